"""Kitchens as YAML, in the shape of the settings' `kitchens` and `mappings`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.kitchens.index import key_of
from mirepoix.kitchens.settings import kitchens_in, limits_of, mapping_fields
from mirepoix.options import validate
from mirepoix.settings import KitchenSections
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.yaml_files import MAX_BYTES, parse_yaml


class KitchenFile(KitchenSections):
    @classmethod
    def read(cls, file: Path) -> "KitchenFile":
        try:
            with file.open("rb") as stream:
                sections = parse_yaml(stream.read(MAX_BYTES + 1), str(file)) or {}
        except OSError as error:
            raise PreconditionError(f"cannot read {file}: {error.strerror}") from error
        if isinstance(sections, list):  # Lines pasted from `mirepoix status`.
            sections = {"mappings": sections}
        if not isinstance(sections, dict):
            raise PreconditionError(f"{file} must hold 'key: value' lines, or a list of mappings")
        try:
            given = validate(cls, sections)
        except PreconditionError as error:
            raise InvalidInputError(f"{file}: {error}") from error
        if not given.kitchens and not given.mappings:
            raise InvalidInputError(f"{file} has no `kitchens` and no `mappings`")
        return given

    def laid_over(self, present: Iterable[Kitchen]) -> list[Kitchen]:
        """A kitchen that only `mappings` names keeps the rest of its set-up."""
        given = {each.name: each for each in kitchens_in(self.kitchens, self.mappings)}
        if partial := given.keys() - self.kitchens.keys():
            for old in present:
                if old.name in partial:
                    both = [*old.mappings, *given[old.name].mappings]
                    given[old.name] = Kitchen(
                        name=old.name,
                        time_zone=old.time_zone,
                        groups=old.groups,
                        emotion=old.emotion,
                        limits=old.limits if old.limits else None,
                        mappings={key_of(each): each for each in both}.values(),
                    )
        return list(given.values())


def fields_of(kitchen: Kitchen) -> dict[str, Any]:
    return {
        "name": kitchen.name,
        "time_zone": kitchen.time_zone,
        "groups": list(kitchen.groups),
        "emotion": kitchen.emotion,
        "limits": _sorted(limits_of(kitchen)),
        "mappings": [mapping_fields(each, kitchen.name) for each in kitchen.mappings],
    }


def to_yaml(kitchens: Sequence[Kitchen]) -> str:
    sections: dict[str, Any] = {"kitchens": {}, "mappings": []}
    for fields in map(fields_of, kitchens):
        sections["mappings"] += fields.pop("mappings")
        name = fields.pop("name")
        sections["kitchens"][name] = {key: value for key, value in fields.items() if value}
    return yaml.dump(
        sections,
        Dumper=yaml.CSafeDumper,
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
        width=4096,
    )


def _sorted(value: Any) -> Any:
    """A protobuf map has no order, and its numbers are all floats."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_sorted(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
