"""The command line of scripts/compare."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from work import ROWS, SYSTEMS

LONGEST_SECONDS = 3600
MOST_ROUNDS = 100
MOST_QUEUES = 16


@dataclass(frozen=True)
class Options:
    rows: list[str]
    systems: list[str]
    rounds: int
    seconds: float
    warm_up: float
    compile_time: float
    queues: int
    config: Path | None
    data: Path
    out: Path | None
    redraw: Path | None


def parse() -> Options:
    parser = argparse.ArgumentParser(
        prog="scripts/compare",
        allow_abbrev=False,
        description="Runs the same work on OpenQSG, ActiveMQ Artemis and RabbitMQ, in turn. "
        "See docs/internals/benchmarks.md.",
        epilog="QSG_BIN names a qsg to measure, in place of a release build of this tree.",
    )
    rows, add = [row.name for row in ROWS], parser.add_argument
    add("--rows", type=_some_of(rows), default=rows, help=f"some of {','.join(rows)}")
    add("--systems", type=_some_of(SYSTEMS), help=f"some of {','.join(SYSTEMS)}")
    add("--rounds", type=_between(int, 1, MOST_ROUNDS), default=5, help="take the median of this many (%(default)s)")
    seconds = _between(float, 0, LONGEST_SECONDS)
    add("--seconds", type=_between(float, 0.1, LONGEST_SECONDS), default=2.5, help="measured in a run (%(default)s)")
    add("--warm-up", type=seconds, default=0.5, help="unmeasured seconds before those (%(default)s)")
    add("--compile-time", type=seconds, default=30, help="the most seconds to warm the JVMs on a row (%(default)s)")
    add("--queues", type=_between(int, 1, MOST_QUEUES), default=1, help="OpenQSG's queues (%(default)s)")
    add("--config", type=Path, help="measure the group that `qsg up` runs with this file, as qsg and qsg-jms")
    add("--data", type=Path, default=Path("/var/tmp"), help="a directory on the disk to measure (%(default)s)")
    add("--out", type=Path, help="where to write compare.json, .md and .svg (target/compare)")
    add("--redraw", type=Path, metavar="JSON", help="measure nothing: write the table and plot of an earlier run")
    arguments = parser.parse_args()
    arguments.systems = arguments.systems or (["qsg", "qsg-jms"] if arguments.config else list(SYSTEMS))
    if arguments.config and not arguments.config.is_file():
        parser.error(f"there is no file {arguments.config}")
    if not arguments.data.is_dir():
        parser.error(f"there is no directory {arguments.data}")
    return Options(**vars(arguments))


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(known)}")
        return text.split(",")

    return names


def _between(kind: Callable[[str], float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be from {least} to {most}")
        return kind(text)

    return number


if __name__ == "__main__":
    parse()
