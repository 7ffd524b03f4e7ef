"""Which kitchens an input feeds."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from mirepoix.errors import InvalidInputError
from mirepoix.names import MAX_NAME
from mirepoix.options import Name, Options
from mirepoix.v1.device_pb2 import DeviceReport


class Binding(Options):
    """The base of the settings of a Kafka topic, an MQTT topic or Home Assistant's entities."""

    kitchen: Name | None = Field(None, description="For devices that no mapping claims.")
    only_kitchens: tuple[Name, ...] = Field((), description="All that it may feed. Empty for any.")

    @model_validator(mode="after")
    def _may_feed_its_own_kitchen(self) -> Self:
        if self.kitchen and self.only_kitchens and self.kitchen not in self.only_kitchens:
            raise ValueError("kitchen must be one of only_kitchens")
        return self

    def bind(self, report: DeviceReport) -> DeviceReport:
        """Mark the report, in place, with where it may go."""
        sole = self.only_kitchens[0] if len(self.only_kitchens) == 1 else ""
        report.default_kitchen = self.kitchen or sole
        report.ClearField("allowed_kitchens")
        if self.only_kitchens:
            report.allowed_kitchens.extend(self.only_kitchens)
        return report


def check_allowed(kitchen: str, allowed: Sequence[str]) -> None:
    if allowed and kitchen not in allowed:
        raise InvalidInputError(f"its topic is not bound to the kitchen {kitchen[:MAX_NAME]!r}")
