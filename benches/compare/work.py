"""The kinds of work and the systems that are compared, and what one run of one gives."""

from dataclasses import dataclass
from typing import TypedDict

KB = 1024
MB = KB * KB


@dataclass(frozen=True)
class Row:
    """Pairs of producer and consumer, each of which commits after `batch` messages.

    With `subscribers`, the producers publish to one topic, and its durable subscribers take the consumers' place.
    """

    name: str
    title: str
    pairs: int = 16
    size: int = KB
    batch: int = 1
    persistent: bool = True
    subscribers: int = 0


PAIRS = Row("pairs", "16 pairs")
SINGLE = Row("single", "1 pair", pairs=1)
BATCH = Row("batch", "16 pairs, 50 to a commit", batch=50)
NON_PERSISTENT = Row("non-persistent", "16 pairs, non-persistent", persistent=False)
LARGE = Row("large", "4 pairs, 1 MB", pairs=4, size=MB)
FAN_OUT = Row("fan-out", "4 publishers, 10 subscribers", pairs=4, subscribers=10)
ROWS = (PAIRS, SINGLE, BATCH, NON_PERSISTENT, LARGE, FAN_OUT)


@dataclass(frozen=True)
class Period:
    """How long a run goes unmeasured, and then measured."""

    warm_up: float
    seconds: float


class Sample(TypedDict):
    """What is read of the JSON that `qsg bench` and the Java drivers print. CPU is for each message."""

    rate: float
    latency_us: dict[str, float]
    commit_us: dict[str, float]
    server_cpu_us: dict[str, float]
    client_cpu_us: float
    lost: int
    repeated: int
    # Added here: the share of a core that JIT compilers took meanwhile, and that other programs did.
    compiling: float
    foreign: float


# Each system, as reached through one client.
SYSTEMS = {
    "qsg": "OpenQSG",
    "qsg-dual": "OpenQSG, two log copies",
    "qsg-jms": "OpenQSG, IBM's JMS client",
    "qsg-jms-dual": "OpenQSG, IBM's JMS client, two log copies",
    "artemis": "Artemis",
    "rabbitmq": "RabbitMQ",
}
PEERS = ("artemis", "rabbitmq")
