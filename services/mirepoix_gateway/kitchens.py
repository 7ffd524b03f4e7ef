"""Setting up kitchens through the API. All are checked before any is written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import structlog
from google.protobuf.struct_pb2 import Value

from mirepoix.access import Caller
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError, NotFoundError, PreconditionError
from mirepoix.host import Host
from mirepoix.kitchens.index import LITERAL_STAR, key_of
from mirepoix.kitchens.settings import check_claims, check_kitchen, limits_of, mapping_fields
from mirepoix.names import MAX_NAME, check_name
from mirepoix.settings import check_limits
from mirepoix.v1.gateway_service_pb2 import (
    ApplyKitchensRequest,
    DeleteKitchensRequest,
    MapFieldRequest,
)
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen
from mirepoix_gateway.audit import Action, Audit
from mirepoix_gateway.claims import Claims
from mirepoix_gateway.intake import summary

log = structlog.get_logger()

MAX_LIMITS_BYTES = 16 * 1024
MAX_LIMITS_DEPTH = 8
MAX_FAULTS = 100


class KitchenManager:
    def __init__(self, host: Host, audit: Audit, max_kitchens: int) -> None:
        self._bus = host.bus
        self._kitchens = host.kitchens
        self._audit = audit
        self._max_kitchens = max_kitchens

    def apply(self, request: ApplyKitchensRequest, caller: Caller) -> list[str]:
        actor = caller.actor(request.actor)
        self._check_count(len(request.kitchens))
        caller.check_kitchens(*(kitchen.name for kitchen in request.kitchens))
        self._check_each(request.kitchens)
        check_claims(request.kitchens)
        with self._audit.turn("kitchens"):
            return self._set(request.kitchens, caller, actor, write=not request.validate_only)

    def map_field(self, request: MapFieldRequest, caller: Caller) -> bool:
        """True if the kitchen is in the settings file too, which then no longer counts."""
        actor = caller.actor(request.actor)
        check_name("kitchen", request.kitchen, required=True)
        caller.check_kitchens(request.kitchen)
        added = FieldMapping()
        added.CopyFrom(request.mapping)
        added.device = added.device.replace("*", LITERAL_STAR)
        with self._audit.turn("kitchens"):
            kitchen = Kitchen(name=request.kitchen)
            kitchen.MergeFrom(self._current()[1].get(request.kitchen, Kitchen()))
            others = [each for each in kitchen.mappings if key_of(each) != key_of(added)]
            kitchen.ClearField("mappings")
            kitchen.mappings.extend([*others, added])
            self._check_each([kitchen])
            self._set([kitchen], caller, actor, write=True)
        return request.kitchen in self._kitchens.configured

    def delete(self, request: DeleteKitchensRequest, caller: Caller) -> None:
        actor = caller.actor(request.actor)
        caller.check_kitchens(*request.names)
        with self._audit.turn("kitchens"):
            managed, before = self._current()
            for name in request.names:
                if name in managed:
                    continue
                if name in before:
                    raise PreconditionError(f"kitchen {name!r} is set up in the settings file")
                raise NotFoundError(f"kitchen {name[:MAX_NAME]!r} is not set up")
            deleted = dict.fromkeys(request.names, Kitchen())
            kept = {name: kitchen for name, kitchen in managed.items() if name not in deleted}
            after = {**self._kitchens.configured, **kept}
            restored = {name: after[name] for name in deleted if name in after}
            if caller.kitchens is not None:
                claims = Claims(before.values())
                for kitchen in restored.values():
                    claims.check_covered(kitchen)
            self._write(actor, "delete-kitchen", deleted, before, after)

    def review(self) -> None:
        """Say where the settings file, which may have been edited, is at odds with the API."""
        in_force = self._kitchens.all()
        configured = self._kitchens.configured.items()
        if replaced := [name for name, kitchen in configured if kitchen != in_force[name]]:
            log.warning("the API's set-up replaces the settings file's", kitchens=summary(replaced))

    def _set(
        self, kitchens: Sequence[Kitchen], caller: Caller, actor: str, *, write: bool
    ) -> list[str]:
        """Returns the names of those that change. Call it in the writers' turn."""
        given = {kitchen.name: kitchen for kitchen in kitchens}
        managed, before = self._current()
        if caller.kitchens is not None:
            claims = Claims(before.values())
            for kitchen in given.values():
                claims.check_covered(kitchen)
        after = {**before, **given}
        if len(after) > len(before):
            self._check_count(len(after))
        if write:
            written = {name: each for name, each in given.items() if each != managed.get(name)}
            self._write(actor, "set-kitchen", written, before, after)
        return [name for name, kitchen in given.items() if kitchen != before.get(name)]

    def _current(self) -> tuple[Mapping[str, Kitchen], Mapping[str, Kitchen]]:
        """Those from the API, and those in force."""
        table = self._bus.table(topics.KITCHENS)
        table.sync()
        managed = table.rows()
        return managed, {**self._kitchens.configured, **managed}

    def _write(
        self,
        actor: str,
        action: str,
        rows: Mapping[str, Kitchen],
        before: Mapping[str, Kitchen],
        after: Mapping[str, Kitchen],
    ) -> None:
        actions = [
            Action(action, name, old=_described(before.get(name)), new=_described(after.get(name)))
            for name in rows
        ]
        with self._audit.recording(actor, actions):
            self._bus.publish([Outgoing(topics.KITCHENS, *row) for row in rows.items()])
        self._bus.table(topics.KITCHENS).sync()

    def _check_count(self, count: int) -> None:
        if count > self._max_kitchens:
            raise InvalidInputError(
                f"that makes {count:,} kitchens, and gateway.max_kitchens is {self._max_kitchens:,}"
            )

    def _check_each(self, kitchens: Sequence[Kitchen]) -> None:
        counts = Counter(kitchen.name for kitchen in kitchens)
        faults = []
        sound_limits = set()
        for kitchen in kitchens:
            try:
                if counts.pop(kitchen.name, 1) > 1:
                    raise InvalidInputError("it is given twice")
                check_kitchen(kitchen)
                limits = kitchen.limits.SerializeToString(deterministic=True)
                if limits not in sound_limits:
                    self._check_limits(kitchen)
                    sound_limits.add(limits)
            except (InvalidInputError, PreconditionError) as error:
                faults.append(f"kitchen {kitchen.name[:MAX_NAME]!r}: {error}")
                if len(faults) == MAX_FAULTS:
                    break
        if faults:
            raise InvalidInputError(f"{summary(faults)} (nothing was changed)")

    def _check_limits(self, kitchen: Kitchen) -> None:
        if kitchen.limits.ByteSize() > MAX_LIMITS_BYTES:
            raise InvalidInputError(f"its limits are over {MAX_LIMITS_BYTES // 1024} KiB")
        if _depth(Value(struct_value=kitchen.limits)) > MAX_LIMITS_DEPTH:
            raise InvalidInputError(f"its limits are nested more than {MAX_LIMITS_DEPTH} deep")
        check_limits(limits_of(kitchen), self._kitchens.default_limits, "limits")


def _depth(value: Value) -> int:
    inner = [*value.struct_value.fields.values(), *value.list_value.values]
    return 1 + max(map(_depth, inner)) if inner else 0


def _described(kitchen: Kitchen | None) -> dict[str, Any]:
    """As the audit trail compares it."""
    if kitchen is None:
        return {}
    mappings = {}
    for mapping in kitchen.mappings:
        fields = mapping_fields(mapping, "")
        mappings[f"{mapping.device}/{mapping.field}" if mapping.field else mapping.device] = [
            fields
        ]
    return {
        "time_zone": kitchen.time_zone or None,
        "groups": list(kitchen.groups) or None,
        "emotion": kitchen.emotion or None,
        "limits": limits_of(kitchen),
        "mappings": mappings,
    }
