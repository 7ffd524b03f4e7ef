"""The recipes that households have imported, each stored with its digest."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

import sqlalchemy as sql
from cachetools import LRUCache

from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix_policy.digest import DIGEST_JSON, Digest
from mirepoix_policy.formats import by_identity, with_notes_of
from mirepoix_policy.home import Home
from mirepoix_policy.reader import Reader
from mirepoix_policy.recipe import Recipe
from mirepoix_policy.shelf import NO_RECIPES, Shelf, starter_shelf
from mirepoix_policy.store import RECIPES, Store

MAX_RECIPES = 200_000
CACHED_RECIPES = 2 * MAX_RECIPES
_BATCH = 500
"""Recipes a transaction, as alerts are written to the same database."""


class Imported(NamedTuple):
    added: int
    unknown: int


class Library:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._reading = WeakValueDictionary[str, threading.Lock]()
        self._shelves = LRUCache[str, tuple[str, Shelf]](
            CACHED_RECIPES, lambda each: len(each[1].digests) + 1
        )

    def shelf(self, home: Home) -> Shelf:
        with self._lock:
            reading = self._reading.setdefault(home.kitchen, threading.Lock())
        with reading:
            with self._lock:
                version, shelf = self._shelves.get(home.kitchen, ("", None))
            if shelf is None or version != home.shelf_version:
                shelf = self._read_shelf(home)
                with self._lock:
                    self._shelves[home.kitchen] = home.shelf_version, shelf
        return shelf

    def forget_all_but(self, kitchens: Collection[str]) -> None:
        with self._lock:
            for kitchen in self._shelves.keys() - set(kitchens):
                del self._shelves[kitchen]

    def add(self, kitchen: str, recipes: Sequence[Recipe], check: Callable[[], None]) -> Imported:
        home = self._store.home(kitchen)
        distinct = by_identity(recipes)
        if self._count_with(kitchen, list(distinct)) > MAX_RECIPES:
            raise InvalidInputError(f"a household has at most {MAX_RECIPES:,} recipes")
        added = unknown = 0
        for ids in _batches(list(distinct)):
            check()
            with self._store.turn(f"recipes {kitchen}"):
                stored = self.recipes(kitchen, ids)
                # A second copy may bring a note that names an allergen.
                merged = {k: with_notes_of(stored.get(k, distinct[k]), distinct[k]) for k in ids}
                changed = {key: each for key, each in merged.items() if stored.get(key) != each}
                new = [each for each in self._write(home, changed) if each.id not in stored]
            added += len(new)
            unknown += sum(not each.fully_known for each in new)
        return Imported(added, unknown)

    def remove(self, kitchen: str, ids: Sequence[str]) -> None:
        with self._store.changing(kitchen) as change:
            for each in set(ids):
                if not change.database.execute(_deleting(kitchen, [each])).rowcount:
                    raise InvalidInputError(
                        f"{each} is a starter recipe. `without_starter_recipes` leaves them all out"
                    )
            change.home.shelf_version = uuid4().hex

    def recipes(self, kitchen: str, ids: Sequence[str]) -> dict[str, Recipe]:
        query = _of(kitchen, RECIPES.c.id, RECIPES.c.recipe).where(RECIPES.c.id.in_(ids))
        with self._store.transaction() as database:
            return {r.id: Recipe.model_validate_json(r.recipe) for r in database.execute(query)}

    def every(self, kitchen: str) -> Iterator[Recipe]:
        with self._store.transaction() as database:
            ids = list(database.scalars(_of(kitchen, RECIPES.c.id)))
        for batch in _batches(ids):
            yield from self.recipes(kitchen, batch).values()

    def _count_with(self, kitchen: str, ids: Sequence[str]) -> int:
        counting = sql.select(sql.func.count()).where(RECIPES.c.kitchen == kitchen)
        count = len(ids)
        with self._store.transaction() as database:
            count += database.execute(counting).scalar_one()
            for batch in _batches(ids):
                count -= database.execute(counting.where(RECIPES.c.id.in_(batch))).scalar_one()
        return count

    def _read_shelf(self, home: Home) -> Shelf:
        query = _of(home.kitchen, RECIPES.c.id, RECIPES.c.digest, RECIPES.c.reader)
        with self._store.transaction() as database:
            rows = database.execute(query.order_by(RECIPES.c.id)).all()
        reader, without = Reader(home.household), home.household.without_starter_recipes
        starters = NO_RECIPES if without else starter_shelf(reader.taught)
        if not rows:
            return starters
        digests = {each.id: each for each in starters.digests}
        imported = {row.id: row.reader in reader.stamps for row in rows}
        digests |= {r.id: DIGEST_JSON.validate_json(r.digest) for r in rows if imported[r.id]}
        del rows
        for ids in _batches([key for key, holds in imported.items() if not holds]):
            digests |= {each.id: each for each in self._digest_again(home.kitchen, ids, reader)}

        def recipe(key: str) -> Recipe:
            if key not in imported:
                return starters.recipe(key)
            if found := self.recipes(home.kitchen, [key]):
                return found[key]
            raise UnavailableError("the recipes have just changed")

        shelf = Shelf(list(digests.values()), recipe)
        shelf.starters = starters.starters
        return shelf

    def _write(self, home: Home, recipes: dict[str, Recipe]) -> list[Digest]:
        reader = Reader(home.household)
        read = [reader.read(each) for each in recipes.values()]
        rows = [
            {"kitchen": home.kitchen, "id": key, "recipe": recipe.model_dump_json()}
            | {"digest": DIGEST_JSON.dump_json(digest).decode(), "reader": stamp}
            for (key, recipe), (digest, stamp) in zip(recipes.items(), read, strict=True)
        ]
        if rows:
            with self._store.changing(home.kitchen) as change:
                change.database.execute(_deleting(home.kitchen, list(recipes)))
                change.database.execute(sql.insert(RECIPES), rows)
                change.home.shelf_version = uuid4().hex
        return [digest for digest, _ in read]

    def _digest_again(self, kitchen: str, ids: Sequence[str], reader: Reader) -> list[Digest]:
        query = _of(kitchen, RECIPES.c.recipe, RECIPES.c.digest, RECIPES.c.reader)
        with self._store.transaction() as database:
            stored = database.execute(query.where(RECIPES.c.id.in_(ids))).all()
        read = [
            reader.read_again(Recipe.model_validate_json(row.recipe), row.digest, row.reader)
            for row in stored
        ]
        rows = [
            {"key": digest.id, "read": row.recipe, "reader": stamp}
            | {"digest": DIGEST_JSON.dump_json(digest).decode()}
            for row, (digest, stamp) in zip(stored, read, strict=True)
        ]
        unchanged = RECIPES.c.id == sql.bindparam("key"), RECIPES.c.recipe == sql.bindparam("read")
        if rows:
            with self._store.transaction() as database:
                own = sql.update(RECIPES).where(RECIPES.c.kitchen == kitchen, *unchanged)
                database.execute(own, rows)
        return [digest for digest, _ in read]


def _of(kitchen: str, *columns: sql.ColumnClause[Any]) -> sql.Select[Any]:
    return sql.select(*columns).where(RECIPES.c.kitchen == kitchen)


def _deleting(kitchen: str, ids: Sequence[str]) -> sql.Delete:
    return sql.delete(RECIPES).where(RECIPES.c.kitchen == kitchen, RECIPES.c.id.in_(ids))


def _batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
