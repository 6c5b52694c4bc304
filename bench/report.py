"""One figure of the benchmark, and its line in the table."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Row:
    name: str
    route: str
    unit: str
    value: float
    native: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        """None for a figure without a target."""
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def as_json(self) -> dict[str, object]:
        return {**asdict(self), "met": self.met}

    def __str__(self) -> str:
        sign, target = ("<=", self.at_most) if self.at_least is None else (">=", self.at_least)
        return line(
            f"{self.name}, {self.unit}",
            self.route,
            number(self.native),
            number(self.value),
            number(self.value / self.native if self.native else None),
            "" if target is None else f"{sign} {number(target)}",
            number(self.value / target if target else None),
            {True: "met", False: "MISSED", None: ""}[self.met],
        )


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.{3 if abs(value) < 1 else 2 if abs(value) < 100 else 0}f}"


def line(name: str, route: str, *cells: str) -> str:
    return (f"{name:44}{route:12}" + "".join(f"{cell:>10}" for cell in cells)).rstrip()


def heading(part: str) -> str:
    return line(f"== {part}", "route", "native", "measured", "/ native", "target", "/ target")
