"""The connector's Prometheus metrics. `source` is a name or a topic filter, never an address."""

from prometheus_client import Counter, Gauge

CONNECTED = Gauge("mirepoix_connector_connected", "1 while a source works", ["kind", "source"])
MESSAGES = Counter(
    "mirepoix_connector_messages",
    "What came from a source: taken, refused as faulty, or dropped as stale",
    ["kind", "source", "outcome"],
)
