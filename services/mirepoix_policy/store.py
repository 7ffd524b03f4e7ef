"""The policy's tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sql

from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import NotFoundError
from mirepoix.schemas import Schema
from mirepoix.storage import Storage
from mirepoix.v1.household_pb2 import Household, Pantry, Plan
from mirepoix.v1.recommendation_pb2 import Recommendation
from mirepoix_policy.home import Home

_MESSAGES = ("household", "pantry", "plan", "last", "held")


def _table(name: str, columns: str) -> sql.TableClause:
    return sql.table(name, *map(sql.column, columns.split()))


HOUSEHOLDS = _table("households", f"kitchen shelf_version choices_made {' '.join(_MESSAGES)}")
RECIPES = _table("recipes", "kitchen id recipe digest reader")
CHOICES = _table("choices", "id kitchen time recipe_id probability log")
FEEDBACK = _table("feedback", "kitchen id time choice_id digest outcome rating mood mood_time")
POLICIES = _table("policies", "time replaces weights")
LAST_ERASURE = _table("last_household_erasure", "id")


@dataclass(frozen=True)
class Change:
    """A transaction that has one household to itself. Its `home` is saved when it ends."""

    home: Home
    database: sql.Connection


class Store(Storage):
    def __init__(self, folder: Path, settings: DatabaseSettings) -> None:
        super().__init__(folder, settings, Schema("policy", Path(__file__).parent / "migrations"))

    def kitchens(self, start: str = "") -> list[str]:
        kitchen = HOUSEHOLDS.c.kitchen
        with self.transaction() as database:
            return list(
                database.scalars(sql.select(kitchen).where(kitchen >= start).order_by(kitchen))
            )

    def find(self, kitchen: str) -> Home | None:
        with self.transaction() as database:
            return _home(database, kitchen)

    def home(self, kitchen: str) -> Home:
        if home := self.find(kitchen):
            return home
        raise _no_household(kitchen)

    @contextmanager
    def changing(self, kitchen: str, *, create: bool = False) -> Iterator[Change]:
        update = sql.update(HOUSEHOLDS).where(HOUSEHOLDS.c.kitchen == kitchen)
        with self.transaction(_lock_of(kitchen)) as database:
            if not (home := _home(database, kitchen)):
                if not create:
                    raise _no_household(kitchen)
                home = Home(Household(kitchen=kitchen), shelf_version=uuid4().hex)
                database.execute(sql.insert(HOUSEHOLDS).values(kitchen=kitchen, **_row(home)))
            yield Change(home, database)
            database.execute(update.values(_row(home)))

    def erase(self, kitchen: str) -> None:
        with self.transaction(_lock_of(kitchen), "erasing households") as database:
            database.execute(sql.delete(LAST_ERASURE))
            database.execute(sql.insert(LAST_ERASURE).values(id=uuid4().hex))
            for table in (HOUSEHOLDS, RECIPES, CHOICES, FEEDBACK):
                database.execute(sql.delete(table).where(table.c.kitchen == kitchen))
        self.scrub()

    def last_erasure(self) -> str | None:
        """It changes whenever any replica erases a household."""
        with self.transaction() as database:
            last: str | None = database.scalar(sql.select(LAST_ERASURE.c.id))
        return last


def _lock_of(kitchen: str) -> str:
    return f"household {kitchen}"


def _home(database: sql.Connection, kitchen: str) -> Home | None:
    query = sql.select(HOUSEHOLDS).where(HOUSEHOLDS.c.kitchen == kitchen)
    if not (row := database.execute(query).mappings().first()):
        return None
    return Home(
        Household.FromString(row["household"]),
        Pantry.FromString(row["pantry"]),
        Plan.FromString(row["plan"]),
        Recommendation.FromString(row["last"]),
        Recommendation.FromString(row["held"]),
        row["shelf_version"],
        row["choices_made"],
    )


def _row(home: Home) -> dict[str, object]:
    messages = {name: getattr(home, name).SerializeToString() for name in _MESSAGES}
    return messages | {"shelf_version": home.shelf_version, "choices_made": home.choices_made}


def _no_household(kitchen: str) -> NotFoundError:
    return NotFoundError(
        f"the kitchen {kitchen!r} has no household. `mirepoix household member` makes one"
    )
