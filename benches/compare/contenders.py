"""How each system is set up for each row. docs/internals/benchmarks.md gives the reason for each setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import clients
import processes
from rig import Rig
from servers import Artemis, Group, RabbitMq, Server
from work import BATCH, FAN_OUT, LARGE, MB, NON_PERSISTENT, PAIRS, SINGLE, Period, Row, Sample


@dataclass
class Contender:
    """One system, set up for one row."""

    # The Java driver's name for its client library, if it has one.
    client: ClassVar[str | None] = None

    row: Row
    queues: int
    server: Server

    def run(self, rig: Rig, period: Period) -> Sample:
        raise NotImplementedError

    def settings(self) -> dict[str, object]:
        return {"queues": self.queues}

    def drive(self, rig: Rig, period: Period, settings: Mapping[str, object]) -> Sample:
        assert self.client
        driver = rig.driver(self.client)
        return driver.run(self.server, self.row, self.queues, period, {"client": self.client, **settings})


@dataclass
class QsgBench(Contender):
    server: Group

    def run(self, rig: Rig, period: Period) -> Sample:
        return clients.bench(rig.tools, self.server, self.row, self.queues, period)


@dataclass
class QsgJms(Contender):
    client = "ibm"
    # No MQRFH2 header, and a send that does not wait: the commit reports its failure.
    QUEUE_OPTIONS = "targetClient=1&putAsyncAllowed=1"

    server: Group

    def run(self, rig: Rig, period: Period) -> Sample:
        producers, consumers = (self.server.addresses * 2)[:2]
        self._for_each_queue(rig, "DEFINE QLOCAL({}) QSGDISP(SHARED)")
        settings = {"producers": producers, "consumers": consumers, "queue-options": self.QUEUE_OPTIONS}
        sample = self.drive(rig, period, settings)
        self._for_each_queue(rig, "DELETE QLOCAL({}) QSGDISP(SHARED)")
        return sample

    def settings(self) -> dict[str, object]:
        return super().settings() | {"queue-options": self.QUEUE_OPTIONS}

    def _for_each_queue(self, rig: Rig, command: str) -> None:
        script = "\n".join(map(command.format, clients.queue_names(self.queues)))
        processes.run([rig.tools.qsg, "mqsc", "--config", self.server.config], script)


@dataclass
class ArtemisJms(Contender):
    client = "artemis"

    server: Artemis
    url_options: str = ""

    def run(self, rig: Rig, period: Period) -> Sample:
        return self.drive(rig, period, {"url": f"tcp://127.0.0.1:{self.server.port}?{self.url_options}"})

    def settings(self) -> dict[str, object]:
        return super().settings() | {**self.server.core, "acceptor": self.server.acceptor, "url": self.url_options}


@dataclass
class RabbitMqJava(Contender):
    client = "rabbitmq"

    server: RabbitMq
    prefetch: int
    confirms: bool = True
    queue_type: str = "quorum"

    def run(self, rig: Rig, period: Period) -> Sample:
        return self.drive(rig, period, {"port": self.server.port} | self._client_settings())

    def settings(self) -> dict[str, object]:
        return super().settings() | self._client_settings()

    def _client_settings(self) -> dict[str, object]:
        return {"prefetch": self.prefetch, "confirms": self.confirms, "queue-type": self.queue_type}


def lineup(queues: int, running: Path | None) -> dict[str, list[Contender]]:
    """Each system's rows. `running` is the configuration of a group to use in place of the one with one log copy."""
    single, dual = Group(1, running), Group(2)
    return {
        "qsg": [QsgBench(row, min(queues, row.pairs), single) for row in (PAIRS, SINGLE, BATCH, NON_PERSISTENT, LARGE)],
        "qsg-dual": [QsgBench(row, min(queues, row.pairs), dual) for row in (PAIRS, SINGLE, BATCH, LARGE)],
        "qsg-jms": [QsgJms(row, min(queues, row.pairs), single) for row in (PAIRS, SINGLE, FAN_OUT)],
        "qsg-jms-dual": [QsgJms(row, min(queues, row.pairs), dual) for row in (PAIRS, SINGLE)],
        "artemis": _artemis(),
        "rabbitmq": _rabbitmq(),
    }


def _artemis() -> list[Contender]:
    """The rows want different journals, so there are three brokers."""
    core: dict[str, object] = {
        "security-enabled": "false",
        "critical-analyzer": "false",
        "max-disk-usage": 100,
        "journal-type": "ASYNCIO",
        "journal-min-files": 10,
        "journal-pool-files": 20,
    }
    many = Artemis(core | {"journal-buffer-timeout": 500_000}, "protocols=CORE")
    one = Artemis(core | {"journal-buffer-timeout": 150_000}, "protocols=CORE")
    roomy = {"journal-buffer-timeout": 500_000, "journal-buffer-size": 4 * MB, "journal-file-size": 64 * MB}
    large = Artemis(core | roomy, "protocols=CORE")
    unlimited = "consumerWindowSize=-1;producerWindowSize=-1"
    return [
        ArtemisJms(PAIRS, 16, many, unlimited),
        ArtemisJms(SINGLE, 1, one, unlimited),
        ArtemisJms(BATCH, 16, many, unlimited),
        ArtemisJms(NON_PERSISTENT, 16, many, unlimited),
        ArtemisJms(LARGE, 1, large, f"{unlimited};minLargeMessageSize={2 * MB}"),
        ArtemisJms(FAN_OUT, 1, many, unlimited),
    ]


def _rabbitmq() -> list[Contender]:
    node = RabbitMq()
    return [
        RabbitMqJava(PAIRS, 1, node, prefetch=100),
        RabbitMqJava(SINGLE, 1, node, prefetch=100),
        RabbitMqJava(BATCH, 16, node, prefetch=300),
        RabbitMqJava(NON_PERSISTENT, 1, node, prefetch=100, confirms=False, queue_type="classic"),
        RabbitMqJava(LARGE, 4, node, prefetch=4),
    ]
