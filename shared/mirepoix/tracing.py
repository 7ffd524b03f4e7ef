"""OpenTelemetry traces."""

from pydantic import Field

from mirepoix.options import Options


class TracingSettings(Options):
    endpoint: str = Field("", description="A collector's OTLP gRPC URL. Empty sends no traces.")
