#!/usr/bin/env python3
"""Measures farcl beside the native driver, in one run, and checks the speed targets.

  loopback     launch latency and bandwidth, through TLS and a Unix socket
  slow-link    launch latency at a round trip of 1 ms
  narrow-link  random and sparse transfers at 1 Gbit/s, beside raw TCP
  programs     the wall time of an N-body simulation, an image pipeline and a solver loop
  start-up     process start to first result, and a repeated build
  cost         both of these:
    footprint    peak memory, memory over many launches, and idle CPU time
    sharing      a small call during a bulk transfer, and eight clients against one
  peer         the loopback figures beside PoCL-Remote's; needs --peer
  round-trips  how many round trips the command after -- takes

The default is every part but the last two. All runs use the first platform that the ICD loader offers,
so OCL_ICD_VENDORS chooses the driver. The targets are set for a GPU host with spare cores; on a small
machine, read the ratios and not the verdicts. Exits 1 if a target is missed, and 2 if a part fails.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import cost
import links
import peer
import programs
from harness import Bench, Failure
from report import Row, heading

PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "loopback": links.loopback,
    "slow-link": links.slow_link,
    "narrow-link": links.narrow_link,
    "programs": programs.programs,
    "start-up": programs.start_up,
    "cost": lambda bench: chain(cost.sharing(bench), cost.footprint(bench)),
    "footprint": cost.footprint,
    "sharing": cost.sharing,
    "peer": peer.peer,
    "round-trips": programs.round_trips,
}
DEFAULT_PARTS = ["loopback", "slow-link", "narrow-link", "programs", "start-up", "cost"]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("farcl", help="the farcl command")
    parser.add_argument("parts", nargs="*", default=DEFAULT_PARTS, metavar="part")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check the benchmark itself")
    parser.add_argument("--rounds", type=int, default=2, help="runs to take the median of (default 2)")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each figure in a round (default 0.1)")
    parser.add_argument("--launches", type=int, default=10**7, help="for flat memory (default ten million)")
    parser.add_argument("--peer", type=Path, metavar="PREFIX", help="where conda-forge's pocl-remote is")
    if "--quick" in sys.argv:
        parser.set_defaults(rounds=1, seconds=0.02, launches=2000)

    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_intermixed_args(sys.argv[1:split])
    args.command = sys.argv[split + 1 :]
    if not shutil.which(args.farcl):
        parser.error(f"{args.farcl} is not a command")
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"no part is named {unknown[0]}; choose from {', '.join(PARTS)}")
    if "peer" in args.parts and not (args.peer and (args.peer / "bin/pocld").exists()):
        parser.error("peer needs --peer PREFIX, a folder that holds bin/pocld")
    if ("round-trips" in args.parts) != bool(args.command):
        parser.error("round-trips and -- COMMAND go together")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def main() -> int:
    args = arguments()
    results: dict[str, list[Row]] = {}
    failures: dict[str, str] = {}
    with TemporaryDirectory(prefix="farcl-bench-") as temporary:
        folder = Path(temporary)
        folder.chmod(0o755)  # workers may run as another user
        bench = Bench(
            args.farcl, folder, args.quick, args.rounds, args.seconds, args.launches, args.peer, args.command
        )
        for part in args.parts:
            print(heading(part), flush=True)
            results[part], start = [], time.monotonic()
            try:
                for row in PARTS[part](bench):
                    results[part].append(row)
                    print(row, flush=True)
            except (Failure, OSError, subprocess.SubprocessError) as error:
                failures[part] = str(error)
                print(f"FAILED: {error}")
            print(f"({time.monotonic() - start:.0f} s)\n", flush=True)

    cores = len(os.sched_getaffinity(0))
    verdicts = [row.met for rows in results.values() for row in rows if row.met is not None]
    if bench.device:
        print(f"{bench.device}, {cores} cores")
    if verdicts:
        print(f"{sum(verdicts)} of {len(verdicts)} targets met")
    if failures:
        print(f"failed: {', '.join(failures)}")
    if args.json:
        parts = {part: [row.as_json() for row in rows] for part, rows in results.items()}
        result = {
            "device": bench.device,
            "cores": cores,
            "quick": args.quick,
            "parts": parts,
            "failures": failures,
        }
        args.json.write_text(json.dumps(result, indent=2) + "\n")
    return 2 if failures else 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
