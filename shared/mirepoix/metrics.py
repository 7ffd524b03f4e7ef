"""Prometheus metrics. `handler` is a consumer group, such as `gateway.alerts`."""

from prometheus_client import Counter, Gauge, Histogram

READY = Gauge("mirepoix_ready", "1 while a service is loaded and running", ["service"])
HANDLED = Counter("mirepoix_messages", "Messages taken from the bus and handled", ["handler"])
SHED = Counter("mirepoix_shed", "Messages dropped under overload", ["handler"])
DEAD_LETTERS = Counter("mirepoix_dead_letters", "Messages that failed", ["handler", "code"])
BATCH_SECONDS = Histogram("mirepoix_batch_seconds", "Time to handle a batch", ["handler"])
CALLS = Counter("mirepoix_grpc_calls", "gRPC calls that ended", ["method", "code"])
CALL_SECONDS = Histogram("mirepoix_grpc_seconds", "Length of gRPC calls", ["method"])
