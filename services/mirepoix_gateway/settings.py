"""The gateway's section of the settings."""

from typing import Any

from pydantic import Field

from mirepoix.kitchens.binding import Binding
from mirepoix.options import Options


class IngestTopic(Binding):
    name: str = Field(pattern=r"^[a-zA-Z0-9._-]{1,249}$", description="With no prefix added.")
    format: str = Field(description="A payload plugin, such as senml.")
    options: dict[str, Any] = Field({}, description="The plugin's own settings.")


class GatewaySettings(Options):
    topics: tuple[IngestTopic, ...] = Field((), description="Kafka topics that others write.")
    max_kitchens: int = Field(20_000, ge=1, description="Heard from in a day, or set up.")
    max_sensors: int = Field(500, ge=1, le=2000, description="Of a kitchen, heard from in a day.")
    max_kitchen_watchers: int = Field(
        24, ge=1, description="Pages with live charts at once. Keep it under server.max_streams."
    )
    max_snooze_s: float = Field(3600, ge=1, le=86_400, description="The longest snooze.")
    history_days: float | None = Field(
        365, gt=0, description="How long an incident is kept after it clears. null is for ever."
    )
    recommendation_days: float | None = Field(
        30, gt=0, description="How long a recommendation's explanations are kept. null is for ever."
    )
    audit_days: float | None = Field(
        None, gt=0, description="How long an audit entry is kept. null is for ever."
    )
