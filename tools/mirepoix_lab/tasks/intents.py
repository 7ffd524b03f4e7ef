"""How many of other people's requests are understood, and how many of the rest are declined."""

import csv
import gzip
import io
import json
import zlib
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix_lab.job import Evaluation
from mirepoix_lab.media_files import read
from mirepoix_lab.scores import Scores, share
from mirepoix_policy.words import understand

FILE = "clinc150.json.gz"
OUT_OF_SCOPE = "oos"
OURS = {
    "meal_suggestion": {"suggest"},
    "recipe": {"recipe"},
    "ingredients_list": {"recipe", "allergens"},
    "calories": {"nutrition"},
    "nutrition_info": {"nutrition"},
    "shopping_list": {"shopping-list"},
}
"""The intents of CLINC150 that we answer, and the right names for each."""
CHANGING = {"pantry-add", "pantry-remove", "feedback", "restrict", "presence"}


def evaluate(job: Evaluation) -> Scores:
    """The data is a folder with CLINC150, or a CSV file of talk that is not meant for us."""
    return _overheard(job.data) if job.data.suffix == ".csv" else _requests(job.data)


def _overheard(file: Path) -> Scores:
    try:
        rows = csv.DictReader(io.StringIO(read(file).decode("utf-8-sig")), restval="")
        names = [understand(row["Utterance"]).name for row in rows]
    except (ValueError, KeyError, csv.Error) as error:
        raise InvalidInputError(f"{file} must be UTF-8, with a column named Utterance") from error
    return _shares(
        {
            "declined": [name == "none" for name in names],
            "taken as a change": [name in CHANGING for name in names],
        }
    )


def _requests(folder: Path) -> Scores:
    """Scores the splits that the rules were not written from: val, and test if it is there."""
    try:
        splits = json.loads(gzip.decompress(read(folder / FILE)))
        names = ["val", "oos_val", *(each for each in ("test", "oos_test") if each in splits)]
        rows = [(label, understand(text).name) for name in names for text, label in splits[name]]
    except (
        InvalidInputError,
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        KeyError,
        TypeError,
    ) as error:
        raise InvalidInputError(
            f"{folder} must hold CLINC150 as {FILE}, with the splits val and oos_val"
        ) from error
    ours = [(label, name) for label, name in rows if label in OURS]
    rest = [(label, name) for label, name in rows if label not in OURS]
    hits = {
        "understood": [name in OURS[label] for label, name in ours],
        **{
            f"understood, {intent}": [
                name in OURS[label] for label, name in ours if label == intent
            ]
            for intent in OURS
        },
        "other intents declined": [name == "none" for label, name in rest if label != OUT_OF_SCOPE],
        "out of scope declined": [name == "none" for label, name in rest if label == OUT_OF_SCOPE],
        "taken as a change": [name in CHANGING for _, name in rows],
    }
    return _shares(hits)


def _shares(hits: dict[str, list[bool]]) -> Scores:
    if not any(hits.values()):
        raise InvalidInputError("there are no sentences to score")
    return {metric: share(each, range(len(each))) for metric, each in hits.items() if each}
