"""The settings' `notify` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from mirepoix.options import Name, Options, suggestion
from mirepoix_notify.switches import SwitchSettings

MQTT_EVENTS = "notify.mqtt"
"""The contact that stands for each kitchen's event topic."""


def _listed(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]


class RouteSettings(Options):
    kitchens: Names = Field((), description="With no groups either, every kitchen.")
    groups: Names = Field((), description="Adds the kitchens that are in any of these.")
    severity: Literal["notice", "warning", "critical"] = Field("notice", description="The least.")
    contacts: Annotated[
        tuple[Annotated[Names, Field(min_length=1)], ...], BeforeValidator(_listed)
    ] = Field(min_length=1, description="In order. Those in an inner list are told together.")
    next_after_s: float = Field(
        120, ge=0, le=86_400, description="How long a critical waits for each one's answer."
    )


class BoardSettings(Options):
    enabled: bool = Field(True, description="Publish under mirepoix/, if mqtt.address is set.")
    discovery_prefix: str = Field(
        "homeassistant",
        pattern=r"^([\w-]+(/[\w-]+)*)?$",
        max_length=128,
        description="Home Assistant's. Empty for no discovery.",
    )
    acknowledge_button: bool = Field(
        False, description="Anyone who can publish to the broker can then acknowledge."
    )


class NotifySettings(Options):
    contacts: dict[Name, dict[str, Any]] = Field(
        {}, description="By name, each with one notifier and its settings."
    )
    routes: tuple[RouteSettings, ...] = Field(
        (), description="All that match apply. With none, every contact hears everything."
    )
    remind_after_s: float = Field(
        300, gt=0, description="After a critical's last contact, all are rung again this often."
    )
    max_reminders: int = Field(12, ge=0, description="For each critical transition.")
    timeout_s: float = Field(10, gt=0, le=300, description="For the whole of one attempt to send.")
    give_up_after_s: float = Field(86_400, ge=0, description="How long sending is tried.")
    mqtt: BoardSettings = BoardSettings()
    power_cuts: tuple[SwitchSettings, ...] = Field(
        (), description="Switches to turn off on a critical alert that a hob can cause."
    )

    @field_validator("contacts")
    @classmethod
    def _each_has_one_notifier(cls, contacts: dict[str, Any]) -> dict[str, Any]:
        if MQTT_EVENTS in contacts:
            raise ValueError(f"the name '{MQTT_EVENTS}' is taken")
        for name, notifiers in contacts.items():
            if len(notifiers) != 1:
                raise ValueError(f"'{name}' needs one notifier, as in {{webhook: {{url: ...}}}}")
        return contacts

    @model_validator(mode="after")
    def _routes_and_contacts_agree(self) -> Self:
        routed = {name for route in self.routes for step in route.contacts for name in step}
        if unknown := sorted(routed - self.contacts.keys()):
            hint = suggestion(unknown[0], self.contacts) if self.contacts else ""
            raise ValueError(f"a route names '{unknown[0]}', which is no contact. {hint}".strip())
        if self.routes and (idle := sorted(self.contacts.keys() - routed)):
            raise ValueError(f"the contact '{idle[0]}' is in no route, so would hear nothing")
        return self
