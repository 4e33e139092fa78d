"""Runs one row against a server: through `qsg bench`, or through a Java driver."""

import json
import select
from collections.abc import Mapping
from pathlib import Path

import processes
from processes import Child
from servers import JAVA, Group, Server, Tools
from work import Period, Row, Sample


def queue_names(count: int) -> list[str]:
    return [f"COMPARE.{number}" for number in range(1, count + 1)]


def bench(tools: Tools, group: Group, row: Row, queues: int, period: Period) -> Sample:
    options = {
        "config": group.config,
        "size": row.size,
        "clients": row.pairs,
        "batch": row.batch,
        "members": 2,
        "queues": queues,
        "warm-up": period.warm_up,
        "seconds": period.seconds,
    }
    command = [str(tools.qsg), "bench", "pairs", "--json", *(f"--{name}={value}" for name, value in options.items())]
    if not row.persistent:
        command.append("--non-persistent")
    sample: Sample = json.loads(processes.run(command, seconds=period.warm_up + period.seconds))
    return sample


class Driver(Child):
    """A JVM that does one run after another."""

    def __init__(self, tools: Tools, log: Path) -> None:
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
        super().__init__([*JAVA, quiet, "-cp", tools.classpath, "openqsg.compare.Driver"], log, piped=True)

    def run(self, server: Server, row: Row, queues: int, period: Period, client: Mapping[str, object]) -> Sample:
        settings = {
            "pairs": row.pairs,
            "subscribers": row.subscribers,
            "size": row.size,
            "batch": row.batch,
            "persistent": row.persistent,
            "queues": ",".join(queue_names(queues)),
            "warm-up": period.warm_up,
            "seconds": period.seconds,
            **{f"cpu.{part}": ",".join(map(str, ids)) for part, ids in server.parts().items()},
            **client,
        }
        assert self.process.stdin and self.process.stdout
        print(*(f"{name}={value}" for name, value in settings.items()), file=self.process.stdin, flush=True)
        patience = period.warm_up + period.seconds + processes.PATIENCE_SECONDS
        answered, _, _ = select.select([self.process.stdout], [], [], patience)
        line = self.process.stdout.readline() if answered else ""
        if not line.startswith("{"):
            raise self.failure(f"the driver gave no result for {row.title}")
        sample: Sample = json.loads(line)
        return sample
