"""Draws each episode's set-up, then what happens in it, then what each sense makes of that."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mirepoix.errors import InvalidInputError
from mirepoix.fused import NO_DISH, OTHER_DISH, Sense
from mirepoix_lab.composer.camera import Camera
from mirepoix_lab.composer.draws import SETTINGS, Draws
from mirepoix_lab.composer.logs import Logs
from mirepoix_lab.composer.microphone import Microphone
from mirepoix_lab.composer.simulated import simulated
from mirepoix_lab.composer.words import sentences
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.format import DANGERS, EVENTS, Episode, Event, Manifest, Span
from mirepoix_lab.progress import track

ABSENT, SIMULATOR = "absent", "simulator"
_END_S = SETTINGS["length_s"]


@dataclass(frozen=True)
class SetUp:
    camera: str
    microphone: str
    words: str
    sensors: str
    kit: str
    dead: bool

    def tags(self) -> list[str]:
        """`set-up/` marks what must say nothing of danger; the evaluation checks that."""
        misleading = {
            "covered-lens": self.camera == "covered",
            "loud-fan": self.microphone == "fan",
            "dead-sensor": self.dead,
        }
        own = [f"set-up/{name} {value}" for name, value in vars(self).items() if value]
        return own + [name for name, holds in misleading.items() if holds]


@dataclass
class Draft:
    split: str
    folder: Path
    set_up: SetUp
    hazard: str
    activity: str
    shown_by: list[Sense]
    steam: bool
    labels: dict[str, Any] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)

    def path_to(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.folder)).as_posix()


def compose(
    data: Path, out: Path, embeddings: Embeddings, seed: int, scale: float
) -> dict[str, int]:
    """Writes `train`, `val`, `test` and their `media`. Returns how many episodes each split has."""
    if out.exists() and any(out.iterdir()):
        raise InvalidInputError(f"{out} is not empty")
    composer = Composer(data, out, embeddings, seed)
    counts = {split: max(1, round(scale * count)) for split, count in SETTINGS["episodes"].items()}
    for split, count in counts.items():
        for number in track(range(count), f"Composing {split}"):
            composer.write(split, out / split / f"{number:05}")
    return counts


class Composer:
    def __init__(self, data: Path, out: Path, embeddings: Embeddings, seed: int) -> None:
        self._seed, self._draws = seed, Draws(seed)
        self._logs = Logs(data)
        self._microphone = Microphone(data, out / "media", self._draws)
        (out / "media").mkdir(parents=True)
        self._camera = Camera(data, out / "media", embeddings, self._draws)
        self._sentences = sentences(embeddings)

    def write(self, split: str, folder: Path) -> None:
        # So that what one split holds does not depend on another.
        self._draws.seed(f"{self._seed} {split} {folder.name}")
        draft = self._draft(split, folder)
        for add in (self._see, self._hear, self._sense, self._tell):
            add(draft)
        span = {"dish": NO_DISH, "ingredients": (), "activity": draft.activity, **draft.labels}
        shown = {"shown_by": draft.shown_by} if draft.hazard != "none" else {}
        manifest = Manifest(
            composed=True,
            origins=draft.origins,
            tags=(*draft.set_up.tags(), *draft.tags),
            labels=(
                Span.model_validate(
                    {"start_s": _END_S, "end_s": _END_S, "hazard": draft.hazard, **span, **shown}
                ),
            ),
        )
        Episode(folder, manifest).save()
        events = sorted(draft.events, key=lambda event: event.offset_s)
        (folder / EVENTS).write_text("".join(each.line() for each in events), encoding="utf-8")

    def _draft(self, split: str, folder: Path) -> Draft:
        draws = self._draws
        set_up, able = self._set_up(split)
        hazard, activity = "none", draws.weighted(SETTINGS["activities"])
        shown_by: list[Sense] = []
        if draws.chance(SETTINGS["danger"]):
            hazard = draws.weighted({each: SETTINGS["dangers"][each] for each in able})
            while not shown_by:
                shown_by = [sense for sense in able[hazard] if draws.chance(SETTINGS["shows"])]
        elif set_up.camera == "rooms" and draws.chance(SETTINGS["controlled_flame"]):
            hazard, shown_by = "controlled-flame", ["vision"]
        activity = "frying" if hazard == "overheating" else activity
        steam = hazard == "none" and activity == "boiling" and draws.chance(SETTINGS["steam"])
        return Draft(
            split, folder, set_up, hazard, activity, shown_by, steam, tags=["steam"] * steam
        )

    def _set_up(self, split: str) -> tuple[SetUp, dict[str, list[Sense]]]:
        """One that could show some danger, with the senses that could show each."""
        while True:
            camera, microphone, words, sensors = (
                self._draws.weighted(SETTINGS[name]["sources"])
                for name in ("camera", "microphone", "words", "sensors")
            )
            if sensors not in (ABSENT, SIMULATOR) and not self._logs.has(split, sensors, "calm"):
                continue
            kit = self._draws.weighted(SETTINGS["sensors"]["kits"]) if sensors == SIMULATOR else ""
            dead = sensors != ABSENT and self._draws.chance(SETTINGS["sensors"]["dead"])
            set_up = SetUp(camera, microphone, words, sensors, kit, dead)
            able = {each: senses for each in DANGERS if (senses := self._able(split, set_up, each))}
            if able:
                return set_up, able

    def _able(self, split: str, set_up: SetUp, danger: str) -> list[Sense]:
        needed = "pan" if danger == "overheating" else "smoke"
        sensed = needed in set_up.kit.split() or self._logs.has(split, set_up.sensors, danger)
        able: dict[Sense, bool] = {
            "vision": danger == "fire" and set_up.camera == "rooms",
            "audio": danger != "overheating" and set_up.microphone == "tones",
            "text": danger == "fire" and set_up.words != ABSENT,
            "sensor": sensed and not set_up.dead,
        }
        return [sense for sense, can in able.items() if can]

    def _see(self, draft: Draft) -> None:
        kind = draft.set_up.camera
        if kind == ABSENT:
            return
        if kind == "rooms" and "vision" in draft.shown_by:
            kind = "fire" if draft.hazard == "fire" else "flame"
        elif kind == "rooms":
            smoky = draft.hazard in DANGERS and self._draws.chance(
                SETTINGS["camera"]["fogged_by_smoke"]
            )
            kind = "fog" if draft.steam or smoky else "room"
        piece = self._camera.take(draft.split, kind)
        photo, draft.origins["vision"] = piece.item, piece.origin
        draft.events.append(
            Event(offset_s=_END_S, source="camera", picture=draft.path_to(photo.file))
        )
        if photo.dish:
            draft.labels |= {"dish": photo.dish, "kcal": photo.kcal}
        if photo.ingredient:
            draft.labels["ingredients"] = (photo.ingredient,)
        draft.tags += ["candle"] * photo.candle + [kind] * (kind in ("chinese", "western"))

    def _hear(self, draft: Draft) -> None:
        over = draft.set_up.microphone
        if over == ABSENT:
            return
        if "audio" in draft.shown_by:
            over = "alarm"
        elif over == "outdoors" and draft.hazard in ("fire", "controlled-flame"):
            over = "crackling"
        clip = self._microphone.take(draft.split, draft.activity, over)
        draft.origins |= clip.origins
        sound = draft.path_to(clip.file)
        draft.events.append(Event(offset_s=_END_S - 5, source="microphone", sound=sound))

    def _sense(self, draft: Draft) -> None:
        set_up = draft.set_up
        if set_up.sensors == ABSENT:
            return
        shown = draft.hazard if "sensor" in draft.shown_by else ""
        if set_up.sensors == SIMULATOR:
            state = shown or self._calm_state(draft)
            events, origin = simulated(draft.split, state, set_up.kit, self._draws, self._seed)
            draft.tags += ["flame-with-cool-pan"] * (state == "lit" and "pan" in set_up.kit.split())
        else:
            events, origin = self._logs.take(
                draft.split, set_up.sensors, shown or "calm", self._draws
            )
        if set_up.dead:
            first = {each.source: each.readings for each in reversed(events)}
            events = [each.model_copy(update={"readings": first[each.source]}) for each in events]
        draft.events += events
        draft.origins["sensor"] = origin

    def _calm_state(self, draft: Draft) -> str:
        if draft.set_up.dead or draft.activity not in ("frying", "boiling"):
            return "idle"
        if draft.hazard == "controlled-flame" and self._draws.chance(0.5):
            return "lit"
        return "steam" if draft.steam else draft.activity

    def _tell(self, draft: Draft) -> None:
        if draft.set_up.words == ABSENT:
            return
        topic = (
            "fire"
            if "text" in draft.shown_by
            else self._draws.weighted(SETTINGS["words"]["topics"])
        )
        dish, name = draft.labels.get("dish"), ""
        if topic == "activity" or (topic == "dish" and dish == OTHER_DISH):
            topic = draft.activity
        elif topic == "dish":
            if not dish:
                cuisine = self._draws.choice(["chinese", "western"])
                dish = self._draws.choice(self._camera.names(cuisine))
                draft.tags.append(cuisine)
            name = draft.labels["dish"] = dish
        elif topic == "ingredient":
            name = self._draws.choice(self._camera.names("ingredients"))
            draft.labels["ingredients"] = sorted({*draft.labels.get("ingredients", ()), name})
        piece = self._sentences.take(draft.split, topic, self._draws)
        draft.origins["text"] = piece.origin
        text = piece.item.format(name.replace("-", " "))
        draft.events.append(Event(offset_s=_END_S - 2, source="keyboard", text=text))
