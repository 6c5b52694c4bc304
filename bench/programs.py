"""Whole processes: their wall time, their start-up and their round trips."""

import secrets
import subprocess
import time
from collections.abc import Iterator
from statistics import median

from harness import HERE, NATIVE, Bench, Failure, Figures, Route, medians, parse
from report import Row

# Each takes a second or two on a large GPU. The last argument is the number of steps.
SIZES = {"nbody": ["65536", "150"], "images": ["3840", "2160", "80"], "solver": ["150000"]}
QUICK_SIZES = {"nbody": ["256", "5"], "images": ["320", "200", "5"], "solver": ["100"]}
# Long enough for the server's next spare worker to load the driver.
WORKER_WARM_UP = 1.0


def wall_time(bench: Bench, route: Route, command: list[str]) -> tuple[float, str]:
    start = time.monotonic()
    output = bench.run(route, command)
    elapsed = time.monotonic() - start
    bench.settle(route)
    return elapsed, output


def programs(bench: Bench) -> Iterator[Row]:
    with bench.server("tls") as tls:
        for name, sizes in (QUICK_SIZES if bench.quick else SIZES).items():
            program = bench.program(name, HERE.parent / "examples" if name == "nbody" else HERE / "c")
            for route in (tls, NATIVE):
                wall_time(bench, route, [program, *sizes[:-1], "1"])  # fills the compiler's cache
            # The server warms its next worker while the native run takes its turn.
            runs = [wall_time(bench, route, [program, *sizes]) for route in (NATIVE, tls) * bench.rounds]
            if len({output for _, output in runs}) != 1:
                raise Failure(f"the results of {name} differ: {runs}")
            native, remote = (median(elapsed for elapsed, _ in runs[turn::2]) for turn in (0, 1))
            yield Row(name, "tls", "s", remote, native, at_most=1.1 * native)


def first_result(bench: Bench, route: Route, salt: int) -> Figures:
    command = [bench.program("first_result"), str(salt)]
    start = time.monotonic()
    figures = parse(bench.run(route, command))
    bench.settle(route)
    return {"start-up": (figures["result_at"] - start) * 1e3, "build": figures["build"]}


def start_up(bench: Bench) -> Iterator[Row]:
    """A repeated build counts as cached if it takes at most half as long as the first."""
    native_salt, remote_salt = secrets.randbits(62), secrets.randbits(62)
    native_runs, remote_runs = [], []
    with bench.server("tls") as tls:
        for _ in range(1 + bench.rounds):
            # Both runs come after the pause, so that neither competes with a worker that is starting.
            time.sleep(WORKER_WARM_UP)
            native_runs.append(first_result(bench, NATIVE, native_salt))
            remote_runs.append(first_result(bench, tls, remote_salt))
    native, remote = medians(native_runs[1:]), medians(remote_runs[1:])
    first_build = remote_runs[0]["build"]
    yield Row(
        "start to first result", "tls", "ms", remote["start-up"], native["start-up"], native["start-up"]
    )
    yield Row("first build", "tls", "ms", first_build, native_runs[0]["build"])
    yield Row("repeated build", "tls", "ms", remote["build"], native["build"], at_most=first_build / 2)


def round_trips(bench: Bench) -> Iterator[Row]:
    """The batches that any command waits for. Its stdout is discarded."""
    with bench.server("tls") as tls:
        subprocess.run(bench.through(tls, bench.command), stdout=subprocess.DEVNULL, check=True)
        bench.settle(tls)
        status = bench.status(tls)
    if "round_trips" not in status:
        raise Failure("this farcl does not count round trips")
    yield Row("round trips", "tls", "count", status["round_trips"])
    yield Row("launches", "tls", "count", status["launches"])
