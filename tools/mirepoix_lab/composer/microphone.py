"""The sounds of composed episodes: an activity's, with something over it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from mirepoix.senses.waves import RATE, WINDOW_S, decode
from mirepoix.vectors import Floats
from mirepoix_lab.composer.draws import BESIDE_OWN_TEST, SETTINGS, Draws, Piece, Pools, found
from mirepoix_lab.datasets import Example
from mirepoix_lab.episodes.splits import TEST, TRAIN
from mirepoix_lab.media_files import SOUNDS, read
from mirepoix_lab.simulation.sounds import as_wav, harmless_tones, mix, smoke_alarm

_SETTINGS = SETTINGS["microphone"]
_SYNTHESISED = {"alarm": smoke_alarm, "tones": harmless_tones}
_SOURCES = {"alarm": "tones", "crackling": "outdoors"}


@dataclass(frozen=True)
class Clip:
    file: Path
    origins: dict[str, str]


class Microphone:
    def __init__(self, data: Path, media: Path, draws: Draws) -> None:
        self._media, self._draws = media, draws
        self._wave = cache(lambda file: decode(read(file))[: WINDOW_S * RATE])
        self._made: defaultdict[tuple[str, str, str], list[Clip]] = defaultdict(list)
        self._pools = Pools[Path]()
        kinds = {name: kind for kind, names in _SETTINGS["activities"].items() for name in names}
        kinds["stove-fan"] = "fan"
        kitchen = [
            (kinds[file.parent.name], Piece(file, f"kitchen-sounds/{Example(file, '').recording}"))
            for file in found(data / "kitchen-sounds", SOUNDS)
            if file.parent.name in kinds
        ]
        self._add_with_own_test(kitchen)
        actors = [
            ("speech", Piece(file, f"voices/actor-{file.stem[-2:]}"))
            for file in found(data / "voices", SOUNDS)
        ]
        self._add_with_own_test(actors)
        outdoors = [
            (
                "crackling" if name == "fire-crackling" else "outdoors",
                Piece(file, f"other-sounds/{Example(file, '').recording}"),
            )
            for name in ("fire-crackling", "rain", "dog-bark", "baby-cry")
            for file in found(data / "other-sounds" / name, SOUNDS)
        ]
        self._pools.add_split(outdoors)

    def take(self, split: str, activity: str, over: str) -> Clip:
        """`over` is a source in the settings, `alarm` or `crackling`."""
        made = self._made[split, activity, over]
        anew = _SETTINGS["clips"][split] * (_SETTINGS["speech_clips"] if over == "speech" else 1)
        if split == TRAIN and over in _SYNTHESISED:
            anew = 1
        if made and not self._draws.chance(anew):
            return self._draws.choice(made)
        under = self._pools.take(split, activity, self._draws)
        origins = {"audio": under.origin}
        wave: Floats = self._wave(under.item)
        random = self._draws.generator()
        if over != "nothing":
            if over in _SYNTHESISED:
                sound = _SYNTHESISED[over](random)
            else:
                piece = self._pools.take(split, over, self._draws)
                sound, origins["audio-over"] = self._wave(piece.item), piece.origin
            wave = mix(sound, wave, random.uniform(*_SETTINGS["over_db"][_SOURCES.get(over, over)]))
        if self._draws.chance(_SETTINGS["hiss"]):
            hiss = lfilter([1], [1, -(random.uniform(0, 1) ** 2)], random.normal(size=len(wave)))
            wave = mix(wave, hiss, -20 * np.log10(random.uniform(*_SETTINGS["hiss_share"])))
        # One range of levels for all, so that loudness does not tell the source.
        wave = wave * 10 ** random.uniform(-1.3, -0.1) / (np.abs(wave).max() + 1e-9)
        file = self._media / f"{split}-{activity}-{over}-{len(made)}.wav"
        file.write_bytes(as_wav(wave))
        made.append(Clip(file, origins))
        return made[-1]

    def _add_with_own_test(self, pieces: list[tuple[str, Piece[Path]]]) -> None:
        tested = {each.origin: TEST for _, each in pieces if each.item.parts[-3] == "val"}
        self._pools.add_split(pieces, tested, BESIDE_OWN_TEST)
