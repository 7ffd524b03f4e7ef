"""The default encoder for emotion in a voice."""

from collections.abc import Sequence

from mirepoix.inference.catalogue import WHISPER_VOICE
from mirepoix.senses.waves import trimmed
from mirepoix.vectors import Floats
from mirepoix_audio.whisper import WhisperEncoder


class WhisperVoiceEncoder(WhisperEncoder):
    version = WHISPER_VOICE.version
    network = WHISPER_VOICE

    def encode(self, inputs: Sequence[Floats]) -> Floats:
        return super().encode([trimmed(wave) for wave in inputs])
