"""The yardstick natively, through farcl and through PoCL-Remote, all on one driver.

PoCL-Remote's server has no authentication, so the whole part runs in a network namespace of its own:
`peer` runs this file as a program under `unshare -n`.
"""

import fcntl
import os
import pickle
import select
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import NATIVE, TIMEOUT, Bench, Failure, Figures, Route, background, medians, parse, wait_until
from report import Row

PEER = Route("pocl-remote")
PORT = 10998
LISTENING = f":{PORT:04X} 00000000:0000 0A"
TRIES, SECONDS_TO_NAME_DEVICE = 30, 2
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def peer(bench: Bench) -> Iterator[Row]:
    exchange = bench.folder / "peer.pickle"
    exchange.write_bytes(pickle.dumps((bench, os.readlink("/proc/self/ns/net"))))
    unshare = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-n", "--map-root-user"]
    subprocess.run([*unshare, sys.executable, __file__, exchange], check=True)
    bench.device, rows = pickle.loads(exchange.read_bytes())
    yield from rows


def try_peer(bench: Bench) -> Figures | None:
    """Runs the yardstick through a fresh server. Returns None if the client hangs as it starts."""
    # The server comes with a loader of its own, which by default finds only PoCL-Remote itself.
    server_env = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors", **os.environ, "POCLD_ALLOW_CLIENT_RECONNECT": "1"}
    client_env = {
        **os.environ,
        "OCL_ICD_VENDORS": f"{bench.peer}/etc/OpenCL/vendors/",
        "POCL_DEVICES": "remote",
        "POCL_REMOTE0_PARAMETERS": f"127.0.0.1:{PORT}/0",
    }
    pocld = [f"{bench.peer}/bin/pocld", "--address", "127.0.0.1", "--port", str(PORT)]
    with background(pocld, env=server_env):
        wait_until("pocld listens", lambda: LISTENING in Path("/proc/net/tcp").read_text())
        with background(
            bench.yardstick(), env=client_env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as client:
            if not select.select([client.stderr], [], [], SECONDS_TO_NAME_DEVICE)[0]:
                return None
            stdout, stderr = client.communicate(timeout=TIMEOUT)
    bench.verify(PEER, client.returncode, stderr)
    if "REMOTE" not in stderr:
        raise Failure(f"the platform is not PoCL-Remote's:\n{stderr}")
    return parse(stdout)


def run_peer(bench: Bench) -> Figures:
    """The client of version 7.1 races with its own reconnection as it starts, so it gets several tries."""
    for _ in range(TRIES):
        if figures := try_peer(bench):
            return figures
        print("PoCL-Remote's client hung as it started; trying again", file=sys.stderr)
    raise Failure(f"PoCL-Remote's client hung {TRIES} times")


def compare(bench: Bench) -> Iterator[Row]:
    with bench.server("tls") as tls, bench.server("unix") as unix:
        figures = bench.in_turns([NATIVE, tls, unix], bench.yardstick(), bench.rounds)
    figures[PEER.name] = medians([run_peer(bench) for _ in range(bench.rounds)])
    for name, native in figures.pop("native").items():
        for route, values in figures.items():
            yield Row(name, route, "GB/s" if name.startswith("transfer") else "us", values[name], native)


def main(exchange: Path) -> None:
    bench, outer_namespace = pickle.loads(exchange.read_bytes())
    if os.readlink("/proc/self/ns/net") == outer_namespace:
        raise Failure("PoCL-Remote's server must have a network namespace of its own")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    rows = list(compare(bench))
    exchange.write_bytes(pickle.dumps((bench.device, rows)))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except Failure as failure:
        sys.exit(str(failure))
