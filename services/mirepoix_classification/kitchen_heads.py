"""Keeps each kitchen's head in step with what it has taught, and with the encoder."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

import structlog
from cachetools import LRUCache, TTLCache

from mirepoix.errors import MirepoixError, OverloadedError, UnavailableError
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead
from mirepoix.messages import MIB
from mirepoix.runner.call import Call
from mirepoix.vectors import Floats, unpack
from mirepoix_classification.lessons import SECOND_VIEWS, Lesson, fit_lessons
from mirepoix_classification.photos import PhotoEncoder
from mirepoix_classification.taught_store import TaughtStore
from mirepoix_classification.zero_shot import ZeroShot, glossary

log = structlog.get_logger()

CACHE_BYTES = 256 * MIB
MAX_AT_ONCE = 8
"""Calls that are learning. Each holds one of the threads that readings arrive on."""
PHOTOS_AT_ONCE = 4
"""A camera's frame may have to wait for these."""
RETRY_S = 60
REST_S = 15
"""How long frames do without a database that has failed. A locked one takes seconds to say so."""
FOLLOW_S = 5

_Cached = tuple[str, LinearHead | None]


class KitchenHeads:
    def __init__(self, store: TaughtStore, encoder: PhotoEncoder, zero_shot: ZeroShot) -> None:
        self.encoder = encoder
        self._store = store
        self._zero_shot = zero_shot
        self._basis = f"{encoder.model.name} {encoder.model.version} {glossary().head.version}"
        self._cache: LRUCache[str, _Cached] = LRUCache(CACHE_BYTES, _size_of)
        self._tried: TTLCache[tuple[str, str], bool] = TTLCache(100_000, RETRY_S)
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()
        self._places = threading.Semaphore(MAX_AT_ONCE)
        self._background = ThreadPoolExecutor(1, "refit")
        self._stopping = threading.Event()
        self._rested_time = 0.0
        if store.is_remote:
            threading.Thread(target=self._follow_erasures, daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        self._background.shutdown(wait=False, cancel_futures=True)

    def of(self, kitchen: str, call: Call | None) -> LinearHead | None:
        """A call waits for a head that is missing. The bus never does: fires come that way too."""
        if not call and time.monotonic() < self._rested_time:
            return None
        try:
            return self._current(kitchen, call)
        except UnavailableError:
            if not call:
                self._rested_time = time.monotonic() + REST_S
            raise

    def _current(self, kitchen: str, call: Call | None) -> LinearHead | None:
        taught, fitted = self._store.revisions(kitchen, self._basis)
        if taught and call and not fitted:
            with self.learning():
                self.fit(kitchen, call)
            taught, fitted = self._store.revisions(kitchen, self._basis)
        with self._lock:
            if taught and taught != fitted and (kitchen, taught) not in self._tried:
                self._tried[kitchen, taught] = True
                self._background.submit(self._fit_or_log, kitchen)
            if not fitted:
                self._cache.pop(kitchen, None)
                return None
            if (cached := self._cache.get(kitchen)) and cached[0] == fitted:
                return cached[1]
        head = self._store.head(kitchen, self._basis)
        with self._lock:
            self._cache[kitchen] = fitted, head
        return head

    def drop(self, kitchen: str) -> None:
        with self._lock:
            self._cache.pop(kitchen, None)

    @contextmanager
    def learning(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise OverloadedError(f"{MAX_AT_ONCE} calls are learning from photos already")
        try:
            yield
        finally:
            self._places.release()

    def name_vector(self, names: list[str]) -> Floats | None:
        return self._zero_shot.vector(names) if self.encoder.model == SIGLIP_ENCODER else None

    def fit(self, kitchen: str, call: Call) -> None:
        """Returns once the stored head is up to date. Work that is cut short is not lost."""
        with self._lock:
            turn = self._turns.setdefault(kitchen, threading.Lock())
        with turn:
            while True:
                taught, fitted = self._store.revisions(kitchen, self._basis)
                if taught is None or taught == fitted:
                    return
                lessons = self._lessons(kitchen, call)
                head = fit_lessons(lessons, self.encoder.model) if lessons else None
                if self._store.keep_head(kitchen, self._basis, taught, head):
                    return

    def _follow_erasures(self) -> None:
        """A head holds its photos' embeddings, and another replica may have been told to forget."""
        while not self._stopping.wait(FOLLOW_S):
            with suppress(UnavailableError):
                fitted = self._store.fitted(self._basis) if self._cache else {}
                with self._lock:
                    for kitchen, (revision, _) in list(self._cache.items()):
                        if fitted.get(kitchen) != revision:
                            del self._cache[kitchen]

    def _fit_or_log(self, kitchen: str) -> None:
        try:
            self.fit(kitchen, Call(stopping=self._stopping))
        except Exception as error:
            if not self._stopping.is_set():
                bug = not isinstance(error, MirepoixError)
                log.error("cannot relearn", kitchen=kitchen, cause=str(error), exc_info=bug)

    def _lessons(self, kitchen: str, call: Call) -> list[Lesson]:
        photos, lessons = self._photos(kitchen, call), []
        for label in self._store.labels(kitchen):
            call.check()
            vector = self._stored_name(label)
            if vector is not None or photos[label.key]:
                lessons.append(Lesson(label.names, label.kind, vector, photos[label.key]))
        return lessons

    def _stored_name(self, label: Any) -> Floats | None:
        if label.encoder == self.encoder.model.SerializeToString():
            return unpack(label.vectors)
        if (vector := self.name_vector(label.names)) is not None:
            self._store.keep_name(label, self.encoder.model, vector)
        return vector

    def _photos(self, kitchen: str, call: Call) -> defaultdict[str, list[Floats]]:
        """By label. Encodes those that are new, or that another encoder saw."""
        rows, model = self._store.photos(kitchen), self.encoder.model
        views: dict[int, Floats] = {}
        waiting: list[tuple[int, bool]] = []
        counts: defaultdict[str, int] = defaultdict(int)
        for row in rows:
            counts[row.key] += 1
            if row.encoder == model.SerializeToString():
                views[row.id] = unpack(row.vectors).reshape(row.views, -1)
            else:
                waiting.append((row.id, counts[row.key] <= SECOND_VIEWS))
        for start in range(0, len(waiting), PHOTOS_AT_ONCE):
            call.check()
            batch = {
                photo_id: (jpeg, twice)
                for photo_id, twice in waiting[start : start + PHOTOS_AT_ONCE]
                if (jpeg := self._store.jpeg(photo_id))
            }
            if batch:
                fresh = dict(zip(batch, self.encoder.views(list(batch.values())), strict=True))
                self._store.keep_views(model, fresh)
                views |= fresh
        photos = defaultdict(list)
        for row in rows:
            if row.id in views:
                photos[row.key].append(views[row.id])
        return photos


def _size_of(cached: _Cached) -> int:
    head = cached[1]
    size = sum(each.nbytes for each in head.tensors().values()) if head else 0
    return min(size + 1000, CACHE_BYTES)
