"""Writes down speech, and nothing else.

Whisper invents words for noise. So a small head first says whether anyone speaks, and what the
decoder then writes is dropped unless it is confident and does not loop.
"""

import json
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from mirepoix.errors import PreconditionError
from mirepoix.inference import Inference
from mirepoix.inference.catalogue import WHISPER_LISTENER, WHISPER_WRITER
from mirepoix.linear_head import LinearHead
from mirepoix.runner.call import Call
from mirepoix.senses.mel import LogMel
from mirepoix.senses.waves import RATE, decode, moment_powers
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.vectors import Floats, unpack

SPEECH = "speech"
"""The name of the gate's weights, and of its label."""
MIN_SPEECH_SCORE = 0.5
PASSAGE = 30 * RATE
# These four are the defaults of Whisper's authors.
MAX_TOKENS = 224
MAX_NO_SPEECH = 0.6
MIN_MEAN_LOG_PROBABILITY = -1.0
MAX_COMPRESSION = 2.4
MAX_REPEATED_TOKENS = 60
"""A repetition that ends this soon is no loop: it may be someone who keeps calling for help."""


def is_speech(gate: LinearHead, window: Floats) -> bool:
    return gate.by_label(window)[SPEECH] >= MIN_SPEECH_SCORE


class Transcriber:
    def __init__(self, gate: LinearHead, inference: Inference, language: str | None) -> None:
        self._gate = gate
        self._listener = inference.load(WHISPER_LISTENER)
        self._writer = inference.load(WHISPER_WRITER)
        self._log_mel = LogMel(self._listener.assets)
        self._tokenizer = Tokenizer.from_file(str(self._writer.assets / "tokenizer.json"))
        config = json.loads((self._writer.assets / "generation_config.json").read_bytes())
        self._start, self._end = config["decoder_start_token_id"], config["eos_token_id"]
        self._task = [config["task_to_id"]["transcribe"], config["no_timestamps_token_id"]]
        self._no_speech = config["no_timestamps_token_id"] - 1
        self._suppressed = config["suppress_tokens"]
        self._suppressed_at_start = config["begin_suppress_tokens"]
        languages = config["lang_to_id"]
        if language and f"<|{language}|>" not in languages:
            raise PreconditionError(f"setting audio.language: Whisper does not know '{language}'")
        self._languages = [languages[f"<|{language}|>"]] if language else list(languages.values())

    def transcribe(self, data: bytes, embeddings: Sequence[Embedding], call: Call) -> str:
        """The words in a sound file, given its windows' embeddings."""
        windows = [each for each in embeddings if each.encoder == self._gate.encoder]
        speaking = [
            bool(each.vector) and is_speech(self._gate, unpack(each.vector)) for each in windows
        ]
        if not any(speaking):
            return ""
        return self.words_in(decode(data), [each.offset_s for each in windows], speaking, call)

    def words_in(
        self, wave: Floats, offsets_s: Sequence[float], speaking: Sequence[bool], call: Call
    ) -> str:
        """Given where each window starts, and whether it holds speech."""
        edges = [*(round(each * RATE) for each in offsets_s), len(wave)]
        # A neighbour is kept too, as it may hold the first or last word.
        kept = np.convolve(speaking, [1, 1, 1])[1:-1] > 0
        runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
        passages = (
            each for start, end in runs for each in _passages(wave[edges[start] : edges[end]])
        )
        return " ".join(filter(None, (self._write(passage, call) for passage in passages)))

    def _write(self, passage: Floats, call: Call) -> str:
        # The decoder loops on anything shorter than the 30 s that it was trained on.
        mel = self._log_mel(np.pad(passage, (0, PASSAGE - len(passage))))
        [heard] = self._listener.run({"mel": mel[None]})
        _, past_port, _ = self._writer.inputs
        past = np.zeros([length or 0 for length in past_port.shape or ()], np.float32)

        def feed(token: int) -> Floats:
            nonlocal past
            call.check()
            logits, present = self._writer.run(
                {"token": np.array([[token]]), "past": past, "heard": heard}
            )
            past = np.concatenate([past, present], 2)
            return logits

        logits = feed(self._start)
        if np.exp(_log_softmax(logits)[self._no_speech]) > MAX_NO_SPEECH:
            return ""
        for token in (max(self._languages, key=lambda each: logits[each]), *self._task):
            logits = feed(token)
        logits[self._suppressed_at_start] = -np.inf
        tokens, log_probabilities = [], []
        for _ in range(MAX_TOKENS):
            logits[self._suppressed] = -np.inf
            token = int(logits[: self._end + 1].argmax())
            log_probabilities.append(_log_softmax(logits[: self._end + 1])[token])
            if token == self._end:
                break
            tokens.append(token)
            logits = feed(token)
        text = self._tokenizer.decode(tokens).strip()
        repeats = len(text.encode()) > MAX_COMPRESSION * len(zlib.compress(text.encode()))
        loops = repeats and len(tokens) > MAX_REPEATED_TOKENS
        unsure = np.mean(log_probabilities) < MIN_MEAN_LOG_PROBABILITY
        return "" if loops or unsure or not any(map(str.isalnum, text)) else text


def _passages(wave: Floats) -> Iterator[Floats]:
    """Pieces of up to 30 s, cut at the quietest moment of the last 5 s to spare words."""
    while len(wave) > PASSAGE:
        earliest = PASSAGE - 5 * RATE
        powers = moment_powers(wave[earliest:PASSAGE])
        cut = earliest + int(powers.argmin()) * 5 * RATE // len(powers)
        yield wave[:cut]
        wave = wave[cut:]
    yield wave


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max()
    result: Floats = shifted - np.log(np.exp(shifted).sum())
    return result
