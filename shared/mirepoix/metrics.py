"""Prometheus metrics. `handler` is a consumer group, such as `gateway.alerts`.

No label names a kitchen, a source or a token, so thousands of kitchens add no series.
"""

from prometheus_client import Counter, Gauge, Histogram

from mirepoix.alerts import RAISING, severity_name
from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import Alert

READY = Gauge("mirepoix_ready", "1 while a service is loaded and running", ["service"])
HANDLED = Counter("mirepoix_messages", "Messages taken from the bus and handled", ["handler"])
SHED = Counter("mirepoix_shed", "Messages dropped under overload", ["handler"])
DEAD_LETTERS = Counter("mirepoix_dead_letters", "Messages that failed", ["handler", "code"])
LAG_MESSAGES = Gauge("mirepoix_lag_messages", "Messages waiting for this replica", ["handler"])
LAG_SECONDS = Gauge(
    "mirepoix_lag_seconds", "Age of the batch in hand, or time out of touch", ["handler"]
)
BATCH_SECONDS = Histogram("mirepoix_batch_seconds", "Time to handle a batch", ["handler"])
BATCH_SIZE = Histogram(
    "mirepoix_batch_size", "Messages in a batch", ["handler"], buckets=[2**n for n in range(13)]
)
ALERT_DELAY = Histogram(
    "mirepoix_alert_delay_seconds",
    "From an observation to its alert being raised, or notified",
    ["stage", "severity"],
    buckets=[0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300],
)
CALLS = Counter("mirepoix_grpc_calls", "gRPC calls that ended", ["method", "code"])
CALL_SECONDS = Histogram("mirepoix_grpc_seconds", "Length of gRPC calls", ["method"])


def time_alert(stage: str, alert: Alert, now: float) -> None:
    """A late alert's delay is its source's, so it is left out."""
    if alert.transition in RAISING and not alert.late:
        delay_s = max(0, now - seconds(alert.event_time))
        ALERT_DELAY.labels(stage, severity_name(alert.severity)).observe(delay_s)
