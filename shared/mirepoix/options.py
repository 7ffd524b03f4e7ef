"""The base of every settings class, and errors that name the key at fault."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)

from mirepoix.errors import PreconditionError
from mirepoix.names import MAX_NAME


def _as_written(given: object) -> object:
    return str(given) if isinstance(given, int | float) and not isinstance(given, bool) else given


AS_WRITTEN = BeforeValidator(_as_written)
"""For text that may look like a number: people call a flat 12. `yaml_files` keeps its spelling."""

Name = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_NAME, pattern=r"^\P{Cc}*$"), AS_WRITTEN
]
"""A kitchen's, a device's or the like."""


class Options(BaseModel):
    """A section of the settings. Unknown keys are errors."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        # A traceback must not show a password.
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_section_means_defaults(cls, given: Any) -> Any:
        return {} if given is None else given


OptionsT = TypeVar("OptionsT", bound=Options)


def validate(kind: type[OptionsT], given: object, path: str = "") -> OptionsT:
    """Check one section. `path` is where it lies in the settings, such as `guard.pan`."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(filter(None, [path, *map(str, fault["loc"])]))
            cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
            faults.append(f"setting {key}: {cause}")
        raise PreconditionError("; ".join(faults)) from error


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Sections are merged key by key. Anything else, a list included, is replaced whole."""
    merged = dict(base)
    for key, change in changes.items():
        both = isinstance(change, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = overlaid(base[key], change) if both else change
    return merged


def suggestion(name: str, known: Iterable[str]) -> str:
    """What to say after refusing `name`."""
    choices = sorted(known)
    if close := difflib.get_close_matches(name.lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}."
