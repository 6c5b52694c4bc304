"""Compiles the workloads, starts servers, and runs a workload natively or through a server."""

import json
import os
import re
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import Any

HERE = Path(__file__).resolve().parent
TIMEOUT = 300

Figures = dict[str, float]


class Failure(Exception):
    """A measurement could not be made, or cannot be trusted."""


@dataclass(frozen=True)
class Route:
    """A way to reach the device: natively, or through the farcl server at `url`."""

    name: str
    url: str | None = None


NATIVE = Route("native")


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"timed out waiting until {what}")
        time.sleep(0.02)


def parse(output: str) -> Figures:
    """Reads the lines of the form "name value unit"."""
    return {name: float(value) for name, value in re.findall(r"^(\w+) ([\d.]+) \S+$", output, re.MULTILINE)}


def medians(runs: Sequence[Figures]) -> Figures:
    return {name: median(run[name] for run in runs) for name in runs[0]}


@contextmanager
def background(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


@dataclass
class Bench:
    farcl: str
    folder: Path
    quick: bool
    rounds: int
    seconds: float
    launches: int
    peer: Path | None
    command: list[str]
    device: str | None = None

    def program(self, name: str, sources: Path = HERE / "c") -> str:
        program = self.folder / name
        if not program.exists():
            flags = shlex.split(os.environ.get("CFLAGS", ""))
            source = sources / f"{name}.c"
            subprocess.run(
                ["cc", "-O2", "-pthread", *flags, "-o", program, source, "-lOpenCL", "-lm"], check=True
            )
        return str(program)

    @contextmanager
    def server(self, name: str) -> Iterator[Route]:
        """A server of its own, for the route "tls" or "unix"."""
        folder = Path(mkdtemp(dir=self.folder))
        folder.chmod(0o755)  # workers may run as another user
        url = folder / "url"
        listen = {"tls": "127.0.0.1:0", "unix": f"unix:{folder}/socket"}[name]
        command = [self.farcl, "serve", "--listen", listen, "--log-level", "warn"]
        command += ["--state-dir", f"{folder}/state", "--url-file", str(url)]
        with background(command, stdin=subprocess.DEVNULL) as process:
            wait_until(
                "the server is up", lambda: process.poll() is not None or (url.exists() and url.read_text())
            )
            if process.returncode is not None:
                raise Failure(f"no server came up on {listen}")
            yield Route(name, url.read_text().strip())

    def status(self, route: Route) -> Any:
        """The server's entry in `farcl status --json`."""
        command = [self.farcl, "status", "--server", str(route.url), "--json"]
        return json.loads(subprocess.check_output(command))["servers"][0]

    def settle(self, route: Route) -> None:
        if route.url:
            wait_until("the server has no sessions", lambda: not self.status(route)["sessions"])

    def through(self, route: Route, command: Sequence[str]) -> list[str]:
        return [self.farcl, "run", "--server", route.url, "--", *command] if route.url else [*command]

    def verify(self, route: Route, status: int, stderr: str) -> None:
        """Checks that a workload succeeded, by the route meant, on the device of every other run."""
        names = re.search(r"^device: +(.*)\nplatform: (.*)$", stderr, re.MULTILINE)
        if status or not names:
            raise Failure(f"a {route.name} run ended with status {status}:\n{stderr}")
        device, platform = names.groups()
        if ("farcl" in platform) != bool(route.url):
            raise Failure(f"a {route.name} run used the wrong platform: {platform}")
        self.device = self.device or device
        if device != self.device:
            raise Failure(f"a {route.name} run used {device}, and an earlier one {self.device}")

    def run(self, route: Route, command: Sequence[str]) -> str:
        run = subprocess.run(self.through(route, command), capture_output=True, text=True, timeout=TIMEOUT)
        self.verify(route, run.returncode, run.stderr)
        return run.stdout

    def in_turns(self, routes: Sequence[Route], command: Sequence[str], rounds: int) -> dict[str, Figures]:
        """Each route's median figures. Taking turns spreads the machine's drift over all routes."""
        runs = [{route.name: parse(self.run(route, command)) for route in routes} for _ in range(rounds)]
        return {route.name: medians([run[route.name] for run in runs]) for route in routes}

    def yardstick(self, *groups: str) -> list[str]:
        """The command for some groups of figures; by default, for the standard table."""
        table = ("latency", "1MiB") if self.quick else ("latency", "1MiB", "256MiB")
        return [self.program("yardstick"), str(self.seconds), *(groups or table)]
