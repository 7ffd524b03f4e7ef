"""OpenTelemetry traces. Between services, a span travels as a W3C `traceparent`.

Spans hold names of ours, kitchens, ids and error codes: never media, words or an error's text.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from pydantic import Field

from mirepoix.errors import code_of, needs_extra
from mirepoix.options import Options

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

HEADER = "traceparent"
EXPORT_TIMEOUT_S = 3
"""A stop waits for the last export, so a collector that is down must not hold it for long."""

_tracer: "Tracer | None" = None
_current: ContextVar[tuple[str, ...]] = ContextVar("traces", default=())


class TracingSettings(Options):
    endpoint: str = Field(
        "",
        pattern=r"^(https?://[^\s/]+/?)?$",
        description="A collector's OTLP gRPC URL, such as http://collector:4317. Empty sends none.",
    )
    sample_ratio: float = Field(
        0.01, ge=0, le=1, description="The share traced, of what comes with no `traceparent`."
    )


@contextmanager
def exporting(settings: TracingSettings, services: Sequence[str]) -> Iterator[None]:
    """Trace this process, if there is an endpoint."""
    global _tracer
    if not settings.endpoint:
        yield
        return
    with needs_extra("cluster", "tracing.endpoint"):
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

    name = f"mirepoix-{services[0]}" if len(services) == 1 else "mirepoix"
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", name)})
    provider = TracerProvider(ParentBasedTraceIdRatio(settings.sample_ratio), resource, False)
    exporter = OTLPSpanExporter(settings.endpoint, timeout=EXPORT_TIMEOUT_S)
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1000))
    _tracer = provider.get_tracer("mirepoix")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def is_on() -> bool:
    return _tracer is not None


def start(name: str, kind: str, parent: str, attributes: Mapping[str, str | int]) -> "Span | None":
    """None unless it is sampled. With no `parent`, or a damaged one, it may begin a trace."""
    if not (tracer := _tracer):
        return None
    from opentelemetry.trace import SpanKind
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    context = TraceContextTextMapPropagator().extract({HEADER: parent})
    span = tracer.start_span(name, context, SpanKind[kind], attributes)
    return span if span.is_recording() else None


def traceparent(span: "Span") -> str:
    context = span.get_span_context()
    return f"00-{context.trace_id:032x}-{context.span_id:016x}-{context.trace_flags:02x}"


def fail(span: "Span", code: str) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("error.type", code)
    span.set_status(StatusCode.ERROR)


def current() -> tuple[str, ...]:
    """The traces that a message joins if this thread publishes it now."""
    return _current.get()


@contextmanager
def serving(method: str, parent: str) -> Iterator[None]:
    """A span around a call. What the call publishes carries the trace on."""
    if not (span := start(method, "SERVER", parent, {"rpc.method": method})):
        yield
        return
    token = _current.set((traceparent(span),))
    try:
        yield
    except Exception as error:
        fail(span, code_of(error))
        raise
    finally:
        _current.reset(token)
        span.end()
