"""Finds the words, the speech and the faces in an utterance."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import av
from PIL import Image

from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.linear_head import LinearHead
from mirepoix.media import open_clip
from mirepoix.runner.call import Call
from mirepoix.senses import waves
from mirepoix.senses.faces import FRAME_SIDE, find_faces, key_frames
from mirepoix.senses.frames import frames, is_photo
from mirepoix.senses.transcriber import SPEECH, Transcriber, is_speech
from mirepoix.v1.emotion_pb2 import Utterance
from mirepoix.vectors import Floats
from mirepoix_classification.head_encoder import HeadEncoder

MAX_CLIP_S = 300
MAX_FRAMES = 12
"""Of a video, spread over its length."""
FRAME_INTERVAL_S = 0.25
QUIET_DB = -60


@dataclass
class Cues:
    text: str = ""
    heard: bool = False
    """The text is a transcript."""
    speech: list[Floats] = field(default_factory=list)
    faces: list[Image.Image] = field(default_factory=list)
    face_count: int = 0


class CueFinder:
    def __init__(self, host: Host) -> None:
        self._host = host

    def load(self) -> None:
        """Ahead of need."""
        self._encoder.load()
        _ = self._transcriber

    def cues(self, utterance: Utterance, only_key_frames: bool, call: Call) -> Cues:
        """Key frames are as published. They miss a change of expression before a still camera."""
        cues, transcripts = Cues(utterance.text.strip()), []
        for data in (each.data for each in utterance.media):
            has_sound, has_picture = _tracks(data)
            if has_sound:
                wave = _wave(data)
                offsets_s, windows = zip(*waves.windows(wave), strict=True)
                speaking = list(self._speaking(windows, call))
                cues.speech += (each for each, said in zip(windows, speaking, strict=True) if said)
                if any(speaking) and not cues.text:
                    transcripts.append(self._transcriber.words_in(wave, offsets_s, speaking, call))
            for frame in _chosen_frames(data, only_key_frames, call) if has_picture else ():
                call.check()
                faces = find_faces(frame, self._host.weights)
                cues.faces += (each.picture for each in faces[:1])
                cues.face_count = max(cues.face_count, len(faces))
        if transcript := " ".join(filter(None, transcripts)):
            cues.text, cues.heard = transcript, True
        return cues

    def speech(self, data: bytes, call: Call) -> list[Floats]:
        """The windows of a sound in which someone speaks."""
        windows = [each for _, each in waves.windows(_wave(data))]
        return [w for w, said in zip(windows, self._speaking(windows, call), strict=True) if said]

    def _speaking(self, windows: Iterable[Floats], call: Call) -> Iterator[bool]:
        for window in windows:
            call.check()
            loud = waves.loudness_db(window) >= QUIET_DB
            yield loud and is_speech(self._gate, self._encoder.encode([window])[0])

    @cached_property
    def _gate(self) -> LinearHead:
        return LinearHead.load(self._host.weights.require(SPEECH), SPEECH)

    @cached_property
    def _encoder(self) -> HeadEncoder[Floats]:
        return HeadEncoder("audio", self._gate.encoder, self._host, "the speech head")

    @cached_property
    def _transcriber(self) -> Transcriber:
        return Transcriber(self._gate, self._host.inference, None)


def _tracks(data: bytes) -> tuple[bool, bool]:
    """Whether it has sound, and a picture. A song's cover is no picture of its singer."""
    if is_photo(data):
        return False, True
    with open_clip(data, "a photo, a sound or a video") as clip:
        _check_length((clip.duration or 0) / av.time_base)
        cover = av.stream.Disposition.attached_pic
        return bool(clip.streams.audio), any(cover not in s.disposition for s in clip.streams.video)


def _wave(data: bytes) -> Floats:
    wave = waves.decode(data)
    _check_length(len(wave) / waves.RATE)
    return wave


def _chosen_frames(data: bytes, only_key_frames: bool, call: Call) -> list[Image.Image]:
    def checked() -> Iterator[tuple[float, Image.Image]]:
        for offset_s, frame in frames(data, FRAME_SIDE, FRAME_INTERVAL_S):
            call.check()
            _check_length(offset_s)
            yield offset_s, frame

    chosen, stride = [], 1
    for index, (_, frame) in enumerate(key_frames(checked()) if only_key_frames else checked()):
        if index % stride == 0:
            chosen.append(frame)
        if len(chosen) > MAX_FRAMES:
            chosen, stride = chosen[::2], stride * 2
    return chosen


def _check_length(length_s: float) -> None:
    if length_s > MAX_CLIP_S + 1:  # Codecs pad a clip a little.
        raise InvalidInputError(
            f"emotion is judged in clips of up to {MAX_CLIP_S // 60} minutes; cut this into turns"
        )
