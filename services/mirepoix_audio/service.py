"""The audio service."""

import threading
from collections.abc import Hashable, Iterator

from pydantic import Field

from mirepoix import inventory
from mirepoix.bus import topics
from mirepoix.encoding.batch import Part, Sample
from mirepoix.encoding.service import EncoderService
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.linear_head import LinearHead
from mirepoix.options import Options
from mirepoix.plugins import Choices
from mirepoix.runner.call import Call
from mirepoix.senses.transcriber import SPEECH, Transcriber
from mirepoix.senses.waves import decode, loudness_db, windows
from mirepoix.v1.embedding_pb2 import NOVELTY_QUIET
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.vectors import Floats
from mirepoix.weights import SHIPPED, Weights

MAX_TURN_WAIT_S = 0.25
"""So that a long file holds up no microphone."""


class AudioService(EncoderService[Floats]):
    class Settings(Options):
        encoders: Choices = Field({}, description="Plugins to add, set up or turn off.")
        quiet_db: float = Field(-60, ge=-120, le=-20, description="Quieter sound is not encoded.")
        transcribe: bool = Field(True, description="Whether speech is written down.")
        language: str | None = Field(None, description="Such as 'en'. Left out, it is detected.")

    name = "audio"
    content = "sound"
    topic = topics.OBSERVATIONS_AUDIO
    default_encoder = "whisper"
    batch_size = 8
    decodes = True

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings.encoders, host)
        self._settings = settings
        self._inference = host.inference
        self._decoding = threading.Lock()
        self._transcriber: Transcriber | None = None
        self._gate, self._gate_info = _speech_gate(host.weights, settings.transcribe)

    def load(self) -> None:
        super().load()
        # With no gate there are no transcripts, as Whisper would invent words for noise.
        if self._gate and self._gate.encoder.name in self.encoders:
            self._transcriber = Transcriber(self._gate, self._inference, self._settings.language)

    def models(self) -> list[ModelInfo]:
        return [*super().models(), self._gate_info]

    def parts(self, observation: Observation, lane: Hashable | None) -> Iterator[Part[Floats]]:
        for offset_s, window in windows(self._decoded(observation.sound.data)):
            if loudness_db(window) < self._settings.quiet_db:
                yield Part(None, NOVELTY_QUIET, offset_s)
            else:
                # A copy, as a view would keep the whole clip in memory while it waits.
                yield Part(Sample(window.copy()), offset_s=offset_s)

    def complete(self, observation: Observation, encoding: Encoding, call: Call) -> None:
        if self._transcriber:
            data = observation.sound.data
            encoding.transcript = self._transcriber.transcribe(data, encoding.embeddings, call)

    def _decoded(self, data: bytes) -> Floats:
        """In turns, as decoders that run together mostly wait for Python's lock."""
        has_turn = self._decoding.acquire(timeout=MAX_TURN_WAIT_S)
        try:
            return decode(data)
        finally:
            if has_turn:
                self._decoding.release()


def _speech_gate(weights: Weights, wanted: bool) -> tuple[LinearHead | None, ModelInfo]:
    folder = inventory.chosen_folder(weights, SPEECH, (weights.folder, SHIPPED)) or SHIPPED
    info = inventory.of_weights(SPEECH, "head", weights, folder)
    if not wanted:
        info.left_out = inventory.TURNED_OFF
    if info.left_out:
        return None, info
    gate = LinearHead.load(folder, SPEECH)
    if SPEECH not in gate.card.labels:
        raise PreconditionError(f"the {SPEECH} head in {folder} lacks the label '{SPEECH}'")
    info.version = gate.version
    info.reads.add(modality="audio", encoder=gate.encoder)
    return gate, info
