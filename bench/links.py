"""The yardstick over loopback, a slow link and a narrow link, beside raw TCP over the same link."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from harness import NATIVE, TIMEOUT, Bench, Failure, Figures, Route, background, parse
from report import Row

BLOCKING = ("launch_finish", "launch_read", "launch_profiled", "temporary")
# Multiples of the native figure.
PIPELINED_CEILING = {"tls": 1.15, "unix": 1.05}
BANDWIDTH_FLOORS = {
    "transfer_1MiB_write": {"tls": 0.25, "unix": 0.6},
    "transfer_1MiB_read": {"tls": 0.25, "unix": 0.6},
    "transfer_256MiB_write": {"tls": 0.8, "unix": 2.0},
    "transfer_256MiB_read": {"tls": 0.5, "unix": 1.2},
}

# The round trip in seconds, and bits per second.
Shape = tuple[float, float]
SLOW: Shape = (1e-3, 0)
NARROW: Shape = (0, 1e9)


@contextmanager
def listening(*command: str) -> Iterator[int]:
    with background(command, stdout=subprocess.PIPE) as process:
        port = process.stdout and process.stdout.readline()
        if not port:
            raise Failure(f"{command[0]} did not start")
        yield int(port)


@contextmanager
def link(bench: Bench, port: int, shape: Shape | None) -> Iterator[int]:
    if shape is None:
        yield port
    else:
        with listening(bench.program("link"), str(port), *map(str, shape)) as entrance:
            yield entrance


@contextmanager
def behind_link(bench: Bench, server: Route, name: str, shape: Shape) -> Iterator[Route]:
    url = str(server.url)
    port = urlsplit(url).port or 0
    with link(bench, port, shape) as entrance:
        yield Route(name, url.replace(f"127.0.0.1:{port}", f"127.0.0.1:{entrance}"))


def raw_tcp(bench: Bench, test: str, shape: Shape | None = None) -> Figures:
    wire = bench.program("wire")
    with listening(wire, "serve") as port, link(bench, port, shape) as entrance:
        command = [wire, test, str(entrance), str(2 * bench.seconds)]
        return parse(subprocess.check_output(command, text=True, timeout=TIMEOUT))


def loopback(bench: Bench) -> Iterator[Row]:
    wire = raw_tcp(bench, "ping")["ping"]
    yield Row("wire", "raw TCP", "us", wire)
    with bench.server("tls") as tls, bench.server("unix") as unix:
        figures = bench.in_turns([NATIVE, tls, unix], bench.yardstick(), bench.rounds)
    for route, allowance in (("tls", 2 * wire), ("unix", 5)):
        for name, native in figures["native"].items():
            value = figures[route][name]
            if name in BANDWIDTH_FLOORS:
                yield Row(name, route, "GB/s", value, native, at_least=native * BANDWIDTH_FLOORS[name][route])
            else:
                ceiling = native + allowance if name in BLOCKING else native * PIPELINED_CEILING[route]
                yield Row(name, route, "us", value, native, at_most=ceiling)


def slow_link(bench: Bench) -> Iterator[Row]:
    ping = raw_tcp(bench, "ping", SLOW)["ping"]
    yield Row("ping", "raw TCP", "us", ping)
    with bench.server("tls") as tls, behind_link(bench, tls, "slow", SLOW) as slow:
        figures = bench.in_turns([NATIVE, tls, slow], bench.yardstick("latency"), 1)
    for name, native in figures["native"].items():
        ceiling = native + ping + 300 if name in BLOCKING else figures["tls"][name] + 2
        yield Row(name, "tls", "us", figures["slow"][name], native, at_most=ceiling)


def narrow_link(bench: Bench) -> Iterator[Row]:
    """Raw TCP stands in the native column. Sparse data has to beat it."""
    raw = raw_tcp(bench, "stream", NARROW)
    bench.run(NATIVE, [bench.program("first_result"), "0"])  # names the device
    with bench.server("tls") as tls, behind_link(bench, tls, "narrow", NARROW) as narrow:
        figures = parse(bench.run(narrow, bench.yardstick("random", "sparse")))
    for data, floor in (("random", 0.9), ("sparse", 1.0)):
        for way, rate in raw.items():
            value = figures[f"transfer_{data}_{way}"]
            name = f"{data} {way} beside raw TCP"
            yield Row(name, "tls", "MB/s", value * 1e3, rate * 1e3, at_least=floor * rate * 1e3)
