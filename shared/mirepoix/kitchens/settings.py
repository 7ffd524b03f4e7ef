"""The settings' `kitchens` and `mappings`, and the same checks for a kitchen sent to the API."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self
from zoneinfo import ZoneInfo

from google.protobuf.json_format import MessageToDict
from pydantic import Field, JsonValue, field_validator, model_validator

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.kitchens.index import LITERAL_STAR, key_of
from mirepoix.names import check_name
from mirepoix.options import Name, Options, suggestion, validate
from mirepoix.readings.quantities import MEASURES, QUANTITIES, describe, name_of
from mirepoix.readings.units import converter
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen
from mirepoix.v1.observation_pb2 import Quantity

MAX_MAPPINGS = 1000
MAX_GROUPS = 32
KITCHEN_PLACEHOLDER = "KITCHEN"


class KitchenSettings(Options):
    time_zone: str = Field("", description="For devices that send local time with no zone.")
    groups: tuple[Name, ...] = Field((), max_length=MAX_GROUPS, description="Alerts go by these.")
    limits: dict[str, JsonValue] = Field({}, description="Keys of `guard` that differ here.")
    emotion: bool = Field(
        False,
        description="Listen for distress, and for the mood after a meal. "
        "Some laws restrict this at work and school.",
    )

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError) as error:
            raise ValueError(f"{name[:64]!r} is no time zone; write it like Europe/Rome") from error


class MappingSettings(Options):
    device: Name = Field(description="A `*` at the end matches any ending.")
    field: Name | None = Field(None, description="Left out, all of the device's fields.")
    kitchen: Name
    place: Name | None = None
    quantity: str | None = Field(None, description="Left out, it is inferred.")
    unit: Name | None = Field(None, description="For a device that sends none.")
    ignore: bool = False

    @field_validator("quantity")
    @classmethod
    def _is_a_quantity(cls, given: str | None) -> str | None:
        name = given and re.sub(r"[\s_]+", "-", given.strip().lower())
        if name and name not in QUANTITIES:
            raise ValueError(f"{name[:64]!r} is no quantity. {suggestion(name, QUANTITIES)}")
        return name

    @model_validator(mode="after")
    def _can_be_applied(self) -> Self:
        if "*" in self.device.replace(LITERAL_STAR, "_")[:-1]:
            raise ValueError(
                f"a * goes only at the end of a device; write {LITERAL_STAR} for one in its name"
            )
        if self.kitchen == KITCHEN_PLACEHOLDER:
            raise ValueError(f"put your kitchen's name in place of {KITCHEN_PLACEHOLDER}")
        if (self.quantity or self.unit) and not self.field:
            raise ValueError("a quantity or a unit needs a field")
        if self.quantity and self.unit:
            quantity = QUANTITIES[self.quantity]
            try:
                converter(self.unit, MEASURES[quantity].unit, describe(quantity))
            except InvalidInputError as error:
                raise ValueError(str(error)) from error
        return self


def kitchens_in(
    sections: Mapping[str, KitchenSettings], mappings: Iterable[MappingSettings]
) -> list[Kitchen]:
    kitchens = {
        name: Kitchen(name=name, time_zone=each.time_zone, groups=each.groups, emotion=each.emotion)
        for name, each in sections.items()
    }
    for name, each in sections.items():
        kitchens[name].limits.update(each.limits)
    for mapping in mappings:
        kitchen = kitchens.setdefault(mapping.kitchen, Kitchen(name=mapping.kitchen))
        fields = mapping.model_dump(exclude={"kitchen", "quantity"})
        kitchen.mappings.add(**fields, quantity=QUANTITIES.get(mapping.quantity or ""))
    check_claims(kitchens.values())
    return list(kitchens.values())


def mapping_fields(mapping: FieldMapping, kitchen: str) -> dict[str, Any]:
    """A mapping as it is written in the settings."""
    known = mapping.quantity in Quantity.values()
    fields = {
        "device": mapping.device,
        "field": mapping.field,
        "kitchen": kitchen,
        "place": mapping.place,
        "quantity": mapping.quantity and (name_of(mapping.quantity) if known else "unknown"),
        "unit": mapping.unit,
        "ignore": mapping.ignore,
    }
    return {key: value for key, value in fields.items() if value}


def limits_of(kitchen: Kitchen) -> dict[str, Any]:
    try:
        return MessageToDict(kitchen.limits)
    except ValueError as error:
        raise InvalidInputError(f"limits: {error}") from error


def check_kitchen(kitchen: Kitchen) -> None:
    """All but its limits, which `mirepoix.settings.check_limits` checks."""
    check_name("name", kitchen.name, required=True)
    if len(kitchen.mappings) > MAX_MAPPINGS:
        raise InvalidInputError(f"a kitchen has at most {MAX_MAPPINGS:,} mappings")
    try:
        validate(KitchenSettings, {"time_zone": kitchen.time_zone, "groups": list(kitchen.groups)})
        for index, mapping in enumerate(kitchen.mappings):
            validate(MappingSettings, mapping_fields(mapping, kitchen.name), f"mappings.{index}")
    except PreconditionError as error:
        raise InvalidInputError(str(error)) from error


def check_claims(kitchens: Iterable[Kitchen]) -> None:
    """Of one kitchen's two mappings for a field, one would be silently lost."""
    for kitchen in kitchens:
        seen = set()
        for mapping in kitchen.mappings:
            if (key := key_of(mapping)) in seen:
                field = f" field '{mapping.field}'" if mapping.field else ""
                raise InvalidInputError(
                    f"device '{mapping.device}'{field} is mapped twice in '{kitchen.name}'"
                )
            seen.add(key)
