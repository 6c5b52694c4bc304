"""What a session costs in memory and CPU time, and how queues and sessions share a server."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

from harness import NATIVE, Bench, Figures, Route
from report import Row
from watched import Watched, cpu_seconds, processes, resident_mib, watched

MEMORY_CEILING_MIB = 128
# A leak of one byte for each of ten million launches exceeds this.
FLAT_MIB = 8


def peaks(bench: Bench, route: Route, mebibytes: int) -> Figures:
    with watched(bench, route, "transfer", mebibytes) as client, ThreadPoolExecutor() as pool:
        client.await_ready()
        pids = processes(bench, route, client)
        peak = dict.fromkeys(pids, 0.0)
        work, done = pool.submit(client.work), False
        while not done:
            done = bool(wait([work], 0.005).done)
            # Some sandboxed kernels keep no high-water mark, so the present size is sampled too.
            peak = {side: max(peak[side], resident_mib(pid, "VmHWM|VmRSS")) for side, pid in pids.items()}
        work.result()
    bench.settle(route)
    return peak


def transfer_memory(bench: Bench, routes: list[Route]) -> Iterator[Row]:
    """The native peak has two shares: the program's array, and the rest, which is the driver's."""
    for route in (NATIVE, *routes):
        peaks(bench, route, 1)  # fills the compiler's cache, since a real build has a peak of its own
    for size in (16,) if bench.quick else (256, 2560):
        own = {"client": size, "worker": peaks(bench, NATIVE, size)["client"] - size}
        for route in routes:
            for side, peak in peaks(bench, route, size).items():
                name = f"{side}'s peak above native, {size} MiB"
                yield Row(name, route.name, "MiB", peak - own[side], at_most=MEMORY_CEILING_MIB)


def idle_percent(bench: Bench, route: Route) -> float:
    seconds = 0.5 if bench.quick else 4
    with watched(bench, route, "launches", 1000) as client:
        client.await_ready()
        client.work()
        pids = processes(bench, route, client).values()
        time.sleep(0.1)
        before = sum(map(cpu_seconds, pids))
        time.sleep(seconds)
        return (sum(map(cpu_seconds, pids)) - before) / seconds * 100


def growth(bench: Bench) -> list[Row]:
    """How memory grows from the first tenth of the launches to the last."""
    with bench.server("tls") as tls, watched(bench, tls, "launches", bench.launches // 10) as client:
        client.await_ready()
        client.work()
        before = {side: (pid, resident_mib(pid)) for side, pid in processes(bench, tls, client).items()}
        for _ in range(9):
            client.work()
        return [
            Row(
                f"{side}'s growth, {bench.launches:,} launches",
                "tls",
                "MiB",
                resident_mib(pid) - size,
                None,
                FLAT_MIB,
            )
            for side, (pid, size) in before.items()
        ]


def footprint(bench: Bench) -> Iterator[Row]:
    """Nothing here is timed, so the many launches run beside the rest, on a server of their own."""
    bench.program("cost")  # before two threads ask for it
    with ThreadPoolExecutor() as pool, bench.server("tls") as tls, bench.server("unix") as unix:
        launches = pool.submit(growth, bench)
        yield from transfer_memory(bench, [tls, unix])
        native, *remote = pool.map(lambda route: idle_percent(bench, route), (NATIVE, tls, unix))
        for route, percent in zip((tls, unix), remote, strict=True):
            yield Row("idle client and worker", route.name, "% of a core", percent, native, at_most=0.5)
        yield from launches.result()


def launch_rate(clients: list[Watched]) -> float:
    start = time.monotonic()
    for client in clients:
        client.begin()
    return sum(client.await_ready()["launches"] for client in clients) / (time.monotonic() - start) / 1e3


def one_and_eight(bench: Bench, route: Route) -> tuple[float, float]:
    with ExitStack() as stack:
        clients = [stack.enter_context(watched(bench, route, "busy", 3 * bench.seconds)) for _ in range(8)]
        for client in clients:
            client.await_ready()
        rates = launch_rate(clients[:1]), launch_rate(clients)
        for client in clients:
            client.stdin.close()  # so that they end together
        return rates


def sharing(bench: Bench) -> Iterator[Row]:
    """A call counts as held up if it is later than natively by a tenth of a bulk transfer's time."""
    with bench.server("tls") as tls:
        command = [bench.program("overtake"), "16" if bench.quick else "256", str(3 * bench.seconds)]
        native, remote = bench.in_turns([NATIVE, tls], command, 1).values()
        for name in ("median", "p99"):
            ceiling = native[name] + remote["transfer"] / 10
            yield Row(f"small call during bulk, {name}", "tls", "us", remote[name], native[name], ceiling)
        (native_one, native_eight), (one, eight) = one_and_eight(bench, NATIVE), one_and_eight(bench, tls)
    yield Row("one client", "tls", "launches/ms", one, native_one)
    yield Row("eight clients", "tls", "launches/ms", eight, native_eight, at_least=one)
