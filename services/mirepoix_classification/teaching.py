"""Teach, and the calls that list, export and forget what was taught."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from mirepoix import paging
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.names import check_name, name_key
from mirepoix.runner.call import Call
from mirepoix.v1 import classification_service_pb2 as rpc
from mirepoix.v1.embedding_pb2 import Model
from mirepoix_classification.kitchen_heads import KitchenHeads
from mirepoix_classification.photos import COPY_SIDE, PhotoEncoder, small_copy
from mirepoix_classification.taught_store import MAX_LABELS, Entry, TaughtStore
from mirepoix_classification.zero_shot import DISH, INGREDIENT, SCENE, ZeroShot, glossary

MAX_OTHER_NAMES = 8
MAX_PHOTOS_A_CALL = 200
NOTICE = (
    f"A small copy of each photo is stored ({COPY_SIDE} pixels on its shorter side, with no place "
    "or time), to learn from again if the encoder changes. `mirepoix teach forget` erases them."
)


class Teaching:
    def __init__(
        self, folder: Path, encoder: Model | None, zero_shot: ZeroShot, host: Host
    ) -> None:
        """With no `encoder`, what is stored can still be listed, exported and forgotten."""
        self._store = TaughtStore(folder, host.database)
        self.heads = None
        if encoder:
            self.heads = KitchenHeads(self._store, PhotoEncoder(encoder, host), zero_shot)

    def close(self) -> None:
        if self.heads:
            self.heads.close()
        self._store.close()

    def teach(self, request: rpc.TeachRequest, call: Call) -> rpc.TeachResponse:
        _check(request.lessons)
        if not (heads := self.heads):
            raise PreconditionError("teaching needs the dishes head, which is off")
        kitchen, response = request.kitchen, rpc.TeachResponse(notice=NOTICE)
        with heads.learning():
            copies = list(_copies(request.lessons, response, call))
            # Whatever may not load does so first, so that a failure stores nothing.
            if any(copies):
                heads.encoder.load()
            entries = self._entries(request, copies, heads, call)
            if not entries:
                raise InvalidInputError(f"no photo could be read: {response.skipped[0].cause}")
            self._store.add(kitchen, entries, heads.encoder.model)
            heads.fit(kitchen, call)
        response.labels.extend(self._store.listed(kitchen))
        return response

    def listed(self, kitchen: str) -> rpc.ListTaughtResponse:
        return rpc.ListTaughtResponse(labels=self._store.listed(kitchen))

    def export(self, request: rpc.ExportTaughtRequest) -> rpc.ExportTaughtResponse:
        lessons, token = paging.page(request, self._stored(request.kitchen, request.page_token))
        return rpc.ExportTaughtResponse(lessons=lessons, next_page_token=token)

    def forget(self, request: rpc.ForgetTaughtRequest) -> rpc.ForgetTaughtResponse:
        for name in request.names:
            check_name("a name", name, required=True)
        forgotten = self._store.forget(request.kitchen, request.names)
        if self.heads:
            self.heads.drop(request.kitchen)
            self.heads.of(request.kitchen, None)  # What is left is learnt again.
        return rpc.ForgetTaughtResponse(forgotten=forgotten)

    def _entries(
        self,
        request: rpc.TeachRequest,
        copies: Sequence[dict[str, bytes]],
        heads: KitchenHeads,
        call: Call,
    ) -> list[Entry]:
        known = {name_key(each.name): each for each in self._store.listed(request.kitchen)}
        entries = []
        for lesson, jpegs in zip(request.lessons, copies, strict=True):
            call.check()
            if lesson.photos and not jpegs:
                continue
            before = known.get(key := name_key(lesson.name), rpc.TaughtLabel())
            if not (jpegs or before.photos or heads.encoder.model == SIGLIP_ENCODER):
                raise InvalidInputError(
                    f"{lesson.name!r} needs a photo: only {SIGLIP_ENCODER.name} learns from names"
                )
            others = list(dict.fromkeys([*before.other_names, *lesson.other_names]))
            if len(others) > MAX_OTHER_NAMES:
                raise InvalidInputError(f"a label has at most {MAX_OTHER_NAMES} other names")
            names = [lesson.name.strip(), *others]
            kind = lesson.kind or before.kind or glossary().kind_of(*names)
            entries.append(Entry(names, kind, heads.name_vector(names), jpegs))
            photos = before.photos + len(jpegs)
            known[key] = rpc.TaughtLabel(other_names=names[1:], kind=kind, photos=photos)
        return entries

    def _stored(self, kitchen: str, token: str) -> Iterator[tuple[str, rpc.StoredLesson]]:
        """The labels, and then the photos. A token is a photo's id, or 0, and a label's key."""
        number, _, first_key = (token or "0 ").partition(" ")
        first_photo = paging.number_in(number)
        labels = {each.key: each for each in self._store.labels(kitchen)}
        for key, label in sorted(labels.items()):
            if not first_photo and key >= first_key:
                name, *others = label.names
                lesson = rpc.DishLesson(name=name, other_names=others, kind=label.kind)
                yield f"0 {key}", _stored(lesson, label.encoder, label.vectors)
        for photo in self._store.photos(kitchen):
            wanted = photo.id >= first_photo and photo.key in labels
            if wanted and (jpeg := self._store.jpeg(photo.id)):
                lesson = rpc.DishLesson(name=labels[photo.key].names[0], photos=[jpeg])
                yield str(photo.id), _stored(lesson, photo.encoder, photo.vectors)


def _stored(lesson: rpc.DishLesson, encoder: bytes, vectors: bytes) -> rpc.StoredLesson:
    return rpc.StoredLesson(lesson=lesson, encoder=Model.FromString(encoder), vectors=vectors)


def _check(lessons: Sequence[rpc.DishLesson]) -> None:
    if not 0 < len(lessons) <= MAX_LABELS:
        raise InvalidInputError(f"send from 1 to {MAX_LABELS} lessons")
    if sum(len(each.photos) for each in lessons) > MAX_PHOTOS_A_CALL:
        raise InvalidInputError(f"send at most {MAX_PHOTOS_A_CALL} photos in one call")
    for lesson in lessons:
        if len(lesson.other_names) > MAX_OTHER_NAMES:
            raise InvalidInputError(f"give at most {MAX_OTHER_NAMES} other names for a label")
        for name in (lesson.name, *lesson.other_names):
            check_name("a name", name, required=True)
        if lesson.kind not in ("", DISH, INGREDIENT, SCENE):
            raise InvalidInputError(f"a kind is '{DISH}', '{INGREDIENT}' or '{SCENE}'")


def _copies(
    lessons: Sequence[rpc.DishLesson], response: rpc.TeachResponse, call: Call
) -> Iterator[dict[str, bytes]]:
    """Each lesson's, by digest. Those that cannot be read are added to the response."""
    for lesson_index, lesson in enumerate(lessons):
        jpegs = {}
        for index, data in enumerate(lesson.photos):
            call.check()
            try:
                jpegs[hashlib.sha256(data).hexdigest()] = small_copy(data)
            except InvalidInputError as error:
                response.skipped.add(lesson_index=lesson_index, photo_index=index, cause=str(error))
        yield jpegs
