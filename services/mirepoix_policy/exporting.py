"""All that the policy holds of a household, as files that other programs can read."""

import base64
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from google.protobuf.json_format import MessageToDict

from mirepoix_policy import history
from mirepoix_policy.cook import Cook
from mirepoix_policy.formats import to_schema_org


def files_of(cook: Cook, kitchen: str) -> Iterator[tuple[str, bytes]]:
    """A file's name, and its next line."""
    home = cook.store.home(kitchen)
    messages = {
        "household": home.household,
        "pantry": home.pantry,
        "plan": home.plan,
        "last-suggestions": home.last,
        "withheld": home.held,
    }
    for name, message in messages.items():
        yield from _lines(
            f"{name}.json", [MessageToDict(message, preserving_proto_field_name=True)]
        )
    yield from _lines("recipes.jsonl", map(to_schema_org, cook.library.every(kitchen)))
    feedback = (
        {"time": _time(each.time), "recipe_id": each.digest.id, "name": each.digest.name}
        | {"outcome": each.kind, "rating": each.rating, "mood": each.mood}
        for each in history.events(cook.store, kitchen, limit=None)
    )
    yield from _lines("feedback.jsonl", feedback)
    choices = (
        each | {"time": _time(each["time"]), "log": base64.b64encode(each["log"]).decode()}
        for each in history.choices(cook.store, kitchen)
    )
    yield from _lines("choices.jsonl", choices)


def _lines(file: str, records: Iterable[dict[str, Any]]) -> Iterator[tuple[str, bytes]]:
    return ((file, f"{json.dumps(each, ensure_ascii=False)}\n".encode()) for each in records)


def _time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat()
