"""The photos of composed episodes."""

import csv
import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from mirepoix import client
from mirepoix.fused import OTHER_DISH
from mirepoix.senses.frames import frames
from mirepoix.vectors import unpack
from mirepoix_lab.composer.draws import BESIDE_OWN_TEST, SETTINGS, Draws, Piece, Pools, found
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.splits import SPLITS, TEST, TRAIN
from mirepoix_lab.fitting import near_duplicates
from mirepoix_lab.media_files import PHOTOS, read
from mirepoix_lab.progress import track
from mirepoix_lab.simulation.views import further, nearer
from mirepoix_lab.tasks.person_seen import blind_frame

_SETTINGS = SETTINGS["camera"]
_ROOMS = {"no-fire": "room", "controlled-fire": "flame", "dangerous-fire": "fire"}
_FOODS = {"chinese": "dishes-chinese", "western": "dishes-western", "ingredients": "ingredients"}


@dataclass(frozen=True)
class Photo:
    file: Path
    dish: str | None = None
    ingredient: str | None = None
    kcal: float | None = None
    candle: bool = False


class Camera:
    """Its kinds are the sources in the settings, with `rooms` as room, flame, fire and fog."""

    def __init__(self, data: Path, media: Path, embeddings: Embeddings, draws: Draws) -> None:
        self._media, self._embeddings, self._draws = media, embeddings, draws
        self.pools = Pools[Photo]()
        self._add_rooms(data / "fire")
        for kind, folder in _FOODS.items():
            self._add_foods(kind, data / folder)
        self._add_meals(data / "meals")
        for split in SPLITS:
            self._add_made(split)
        self._add_views()

    def take(self, split: str, kind: str) -> Piece[Photo]:
        piece = self.pools.take(split, kind, self._draws)
        file = piece.item.file
        if file.parent != self._media:
            file = self._media / "-".join(file.parts[-3:])
            shutil.copyfile(piece.item.file, file)
        return Piece(replace(piece.item, file=file), piece.origin)

    def names(self, kind: str) -> list[str]:
        photos = (each.item for each in self.pools.all(TRAIN, kind))
        return sorted({each.dish or each.ingredient or "" for each in photos})

    def _origins(self, folder: Path, cosine: str) -> dict[Path, str]:
        files = found(folder, PHOTOS)
        vectors = [
            unpack(self._embeddings.of(client.picture("", read(file))).embeddings[0].vector)
            for file in track(files, f"Looking for duplicates in {folder.name}")
        ]
        groups = near_duplicates(np.array(vectors), _SETTINGS["duplicate_cosine"][cosine])
        first: dict[str, str] = {}
        return {
            file: first.setdefault(group, file.relative_to(folder.parent).as_posix())
            for file, group in zip(files, groups, strict=True)
        }

    def _add_rooms(self, folder: Path) -> None:
        origins = self._origins(folder, "rooms")
        pieces = [
            (
                _ROOMS[file.parent.name],
                Piece(Photo(file, candle=file.stem in _SETTINGS["candles"]), origin),
            )
            for file, origin in origins.items()
        ]
        hobs = {origin: TRAIN for file, origin in origins.items() if file.stem in _SETTINGS["hobs"]}
        self.pools.add_split(pieces, hobs, stratum=lambda kind, photo: (kind, photo.candle))

    def _add_foods(self, kind: str, folder: Path) -> None:
        origins = self._origins(folder, "other")
        pieces = []
        for file, origin in origins.items():
            name = file.parent.name
            photo = Photo(file, ingredient=name) if kind == "ingredients" else Photo(file, name)
            pieces.append((kind, Piece(photo, origin)))
        tested = {origin: TEST for file, origin in origins.items() if file.parts[-3] == "val"}
        self.pools.add_split(pieces, tested, BESIDE_OWN_TEST, lambda _, photo: photo.file.parent)

    def _add_meals(self, folder: Path) -> None:
        origins = self._origins(folder, "other")
        rows = csv.DictReader(io.StringIO(read(folder / "labels.csv").decode()))
        photos = [Photo(folder / row["photo"], OTHER_DISH, kcal=float(row["kcal"])) for row in rows]
        self.pools.add_split([("meals", Piece(each, origins[each.file])) for each in photos])

    def _add_made(self, split: str) -> None:
        for number in range(_SETTINGS["made"][split]):
            file = self._media / f"covered-{split}-{number}.jpg"
            blind_frame(self._draws.generator()).save(file, quality=90)
            self.pools.add(split, "covered", Piece(Photo(file), f"simulated/{file.stem}"))
            room = self.pools.take(split, "room", self._draws)
            self.pools.add(split, "fog", self._changed(room, fogged, f"fog-{split}-{number}"))

    def _add_views(self) -> None:
        for kind in _ROOMS.values():
            count = _SETTINGS["views"]["room" if kind == "room" else "flame"]
            for piece in list(self.pools.all(TRAIN, kind)):
                for number in range(1, count):
                    view = self._draws.choice([nearer, further])
                    name = f"{kind}-{piece.item.file.stem}-{number}"
                    self.pools.add(TRAIN, kind, self._changed(piece, view, name))

    def _changed(
        self,
        piece: Piece[Photo],
        change: Callable[[Image.Image, np.random.Generator], Image.Image],
        name: str,
    ) -> Piece[Photo]:
        _, photo = next(frames(read(piece.item.file), 224, 1))
        file = self._media / f"{name}.jpg"
        change(photo, self._draws.generator()).save(file, quality=90)
        return Piece(replace(piece.item, file=file), piece.origin)


def fogged(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    """Seen through drawn steam or smoke."""
    clouds = random.uniform(0.25, 0.9, (5, 5)) * 255
    density = Image.fromarray(clouds.astype(np.uint8)).resize(photo.size, Image.Resampling.BICUBIC)
    haze = Image.new("RGB", photo.size, (int(random.integers(150, 245)),) * 3)
    return Image.composite(haze, photo.filter(ImageFilter.GaussianBlur(1)), density)
