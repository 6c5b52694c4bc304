"""A run of c/cost.c, which works on request, and what /proc says about it and its worker."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from harness import TIMEOUT, Bench, Failure, Figures, Route, background, parse


@dataclass
class Watched:
    pid: int
    stdin: IO[str]
    stdout: IO[str]

    def begin(self) -> None:
        self.stdin.write("\n")
        self.stdin.flush()

    def await_ready(self) -> Figures:
        output = ""
        for line in self.stdout:
            if line == "ready\n":
                return parse(output)
            output += line
        raise EOFError

    def work(self) -> Figures:
        self.begin()
        return self.await_ready()


@contextmanager
def watched(bench: Bench, route: Route, work: str, amount: float) -> Iterator[Watched]:
    command = bench.through(route, [bench.program("cost"), work, str(amount)])
    with (
        TemporaryFile("w+") as stderr,
        background(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr) as process,
    ):
        assert process.stdin and process.stdout
        try:
            # With a server given, `farcl run` execs the program, so this is the client's id.
            yield Watched(process.pid, process.stdin, process.stdout)
        except EOFError:
            stderr.seek(0)
            raise Failure(f"a {route.name} run of {work} ended early:\n{stderr.read()}") from None
        process.stdin.close()
        status = process.wait(TIMEOUT)
        stderr.seek(0)
        bench.verify(route, status, stderr.read())


def processes(bench: Bench, route: Route, client: Watched) -> dict[str, int]:
    """The ids of a client and, through a server that has no other session, of its worker."""
    if not route.url:
        return {"client": client.pid}
    [session] = bench.status(route)["sessions"]
    return {"client": client.pid, "worker": session["worker_pid"]}


def resident_mib(pid: int, fields: str = "VmRSS") -> float:
    """The largest of some fields of the process's status."""
    sizes = re.findall(rf"^(?:{fields}):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    return max(map(int, sizes), default=0) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
