"""Judges the results by the project's targets, which are for one log copy. A target with no figures is left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from results import Results
from work import BATCH, LARGE, MB, NON_PERSISTENT, PAIRS, SINGLE, Row

CLIENTS = {"qsg": "our client", "qsg-jms": "IBM's JMS client"}
DUAL_LOGGING_COST = 0.15


@dataclass(frozen=True)
class Verdict:
    work: str
    target: str
    figure: str
    met: bool


def verdicts(results: Results) -> Iterator[Verdict]:
    yield from _rate(results, PAIRS, "qsg", times=1.3)
    yield from _rate(results, PAIRS, "qsg-jms", times=0.85)
    yield from _server_cpu(results)
    yield from _rate(results, SINGLE, "qsg", times=1.6)
    yield from _rate(results, SINGLE, "qsg-jms")
    yield from _tail(results)
    for row in (BATCH, NON_PERSISTENT, LARGE):
        yield from _rate(results, row, "qsg")
    yield from _disk(results)
    yield from _dual_logging(results)


def _ratio(ours: float, theirs: float) -> float:
    """A very short run may see no CPU time pass."""
    return ours / theirs if theirs else float("inf")


def _rate(results: Results, row: Row, system: str, times: float = 1) -> Iterator[Verdict]:
    figures = results.figures(row)
    if figures.keys() >= {system, "artemis"}:
        ours, theirs = figures[system].rate, figures["artemis"].rate
        yield Verdict(
            f"{row.title}, {CLIENTS[system]}",
            f"{times} x Artemis's rate",
            f"{_ratio(ours, theirs):.2f} x: {ours:,.0f}/s against {theirs:,.0f}/s",
            ours >= times * theirs,
        )


def _server_cpu(results: Results) -> Iterator[Verdict]:
    figures = results.figures(PAIRS)
    if figures.keys() >= {"qsg-jms", "artemis"}:
        ours, theirs = figures["qsg-jms"].server_cpu, figures["artemis"].server_cpu
        yield Verdict(
            f"{PAIRS.title}, {CLIENTS['qsg-jms']}",
            "no more server CPU than Artemis",
            f"{_ratio(ours, theirs):.2f} x: {ours:,.0f} µs against {theirs:,.0f} µs",
            ours <= theirs,
        )


def _tail(results: Results) -> Iterator[Verdict]:
    figures = results.figures(SINGLE)
    if figures.keys() >= {"qsg-jms", "artemis"}:
        ours, theirs = figures["qsg-jms"].p99, figures["artemis"].p99
        yield Verdict(
            f"{SINGLE.title}, {CLIENTS['qsg-jms']}",
            "no worse than Artemis at p99",
            f"{ours / 1000:,.2f} ms against {theirs / 1000:,.2f} ms",
            ours <= theirs,
        )


def _disk(results: Results) -> Iterator[Verdict]:
    figures = results.figures(LARGE)
    if "qsg" in figures and results.disk_streamed:
        ours = figures["qsg"].rate * LARGE.size / MB
        disk = max(median(results.disk_streamed), median(results.disk_synced_each_megabyte))
        yield Verdict(
            f"{LARGE.title}, {CLIENTS['qsg']}",
            "a third of the disk's sequential rate",
            f"{ours / disk:.2f} x the disk: {ours:,.0f} MB/s against {disk:,.0f} MB/s",
            ours >= disk / 3,
        )


def _dual_logging(results: Results) -> Iterator[Verdict]:
    figures = results.figures(PAIRS)
    if figures.keys() >= {"qsg", "qsg-dual"}:
        single, dual = figures["qsg"].rate, figures["qsg-dual"].rate
        cost = 1 - _ratio(dual, single)
        yield Verdict(
            f"{PAIRS.title}, two log copies",
            f"costs under {DUAL_LOGGING_COST:.0%}",
            f"costs {cost:.1%}: {dual:,.0f}/s against {single:,.0f}/s",
            cost < DUAL_LOGGING_COST,
        )
