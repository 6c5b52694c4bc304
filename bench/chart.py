#!/usr/bin/env python3
"""Draws the result of `run.py FARCL peer --json FILE` as an SVG."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

ROUTES = {
    "native": ("Native", "#8c959f"),
    "unix": ("farcl, same host", "#0550ae"),
    "tls": ("farcl, TLS", "#54aeff"),
    "pocl-remote": ("PoCL-Remote, no TLS", "#e8871e"),
}
COLUMNS = {
    "Time in µs (shorter is better)": {
        "launch_finish": "Launch and finish",
        "launch_read": "Launch and small read",
        "launch_profiled": "Launch, wait, read profile",
        "temporary": "Create, write, launch, read, release",
        "launch_pipelined": "One of 1,000 pipelined launches",
    },
    "Bandwidth in GB/s (longer is better)": {
        "transfer_1MiB_write": "Write 1 MiB",
        "transfer_1MiB_read": "Read 1 MiB",
        "transfer_256MiB_write": "Write 256 MiB",
        "transfer_256MiB_read": "Read 256 MiB",
    },
}
MARGIN, COLUMN, LABEL, LONGEST_BAR, BAR, GROUP, TOP = 24, 420, 128, 215, 16, 98, 92
INK, FAINT = "#1f2328", "#59636e"


def text(x: float, y: float, words: str, size: int = 12, colour: str = INK, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" fill="{colour}"{weight}>{escape(words)}</text>'


def group(x: int, y: int, title: str, values: dict[str, float]) -> Iterator[str]:
    yield text(x, y, title, bold=True)
    for index, (route, (label, colour)) in enumerate(ROUTES.items()):
        value, top = values[route], y + 8 + index * BAR
        length = max(1.5, LONGEST_BAR * value / max(values.values()))
        yield text(x, top + 10, label, 11, FAINT)
        yield f'<rect x="{x + LABEL}" y="{top}" width="{length:.1f}" height="{BAR - 4}" fill="{colour}"/>'
        yield text(x + LABEL + length + 6, top + 10, f"{value:,.0f}" if value >= 100 else f"{value:.3g}", 11)


def chart(figures: dict[str, dict[str, float]], machine: str) -> Iterator[str]:
    width, height = 2 * COLUMN + MARGIN, TOP + GROUP * max(map(len, COLUMNS.values())) + MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img"'
        ' font-family="Helvetica, Arial, DejaVu Sans, sans-serif">'
    )
    title = "farcl beside the native driver and PoCL-Remote"
    yield f"<title>{title}</title>"
    yield f'<rect width="{width}" height="{height}" fill="white"/>'
    yield text(MARGIN, 34, title, 17, bold=True)
    yield text(MARGIN, 54, f"{machine}. Each group has its own scale.", 12, FAINT)
    for column, (heading, titles) in enumerate(COLUMNS.items()):
        x = MARGIN + column * COLUMN
        yield text(x, TOP - 4, heading, 14)
        yield f'<path d="M{x} {TOP + 4}h{COLUMN - MARGIN}" stroke="#d1d9e0"/>'
        for row, name in enumerate(name for name in titles if name in figures):
            yield from group(x, TOP + 26 + row * GROUP, titles[name], figures[name])
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument(
        "svg", type=Path, nargs="?", default=Path(__file__).parent / "../docs/performance.svg"
    )
    args = parser.parse_args()
    result = json.loads(args.json.read_text())
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    for row in result["parts"].get("peer", []):
        figures[row["name"]].update({"native": row["native"], row["route"]: row["value"]})
    if not figures:
        parser.error(f"{args.json} has no figures of the part peer")
    machine = f"{result['device']}, {result['cores']} cores, loopback"
    args.svg.resolve().parent.mkdir(exist_ok=True)
    args.svg.resolve().write_text("\n".join(chart(figures, machine)) + "\n")


if __name__ == "__main__":
    main()
