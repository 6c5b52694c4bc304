"""Installs a conda-forge package where there is no conda: conda_install.py PREFIX PACKAGE."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix: str, package: str) -> None:
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, execute_link_scripts=True, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
