"""On the bus: distress and mood, in the kitchens that have turned emotion on.

These handlers have threads of their own, so that no detection of fire waits for them, and a typed
call for help waits for no model.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import structlog
from cachetools import TTLCache

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError, MirepoixError
from mirepoix.host import Host
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler
from mirepoix.v1 import command_pb2 as pb
from mirepoix.v1.emotion_pb2 import Mood
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_classification.emotion import masses
from mirepoix_classification.emotion.calls_for_help import calls_for_help
from mirepoix_classification.emotion.classes import EMOTIONS, SENTIMENTS, VOICE, WORDS
from mirepoix_classification.emotion.preset import Evidence
from mirepoix_classification.emotion.settings import EmotionSettings
from mirepoix_classification.emotion.words import Line, read_lines

if TYPE_CHECKING:
    from mirepoix_classification.emotion.feeler import Feeler

log = structlog.get_logger()

CLEAR_SHARE = 0.6
"""Of the emotions' mass, on one, for a remark to count. "Stop the timer!" leans to anger."""
MIN_TRUST = 0.1
TRANSCRIPT_WITHIN_S = 60
MAX_VOICES = 1000
RETRY_S = 60

_FEAR = EMOTIONS.index("fear")
_VALENCES = [
    (each in SENTIMENTS["positive"]) - (each in SENTIMENTS["negative"]) for each in EMOTIONS
]


class HearingCalls(Handler[Observation]):
    subscription = Subscription((topics.OBSERVATIONS_TEXT,), sheds=True)

    def __init__(self, host: Host) -> None:
        self._host = host

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        if _is_wanted(message, self._host) and calls_for_help(message.text):
            sign = pb.DISTRESS_SIGN_HEARD_CALL if message.parent_id else pb.DISTRESS_SIGN_TYPED_CALL
            yield _command(message, pb.Distress(sign=sign))


class HearingFeelings(Handler[Observation]):
    subscription = Subscription((topics.OBSERVATIONS_AUDIO, topics.OBSERVATIONS_TEXT), sheds=True)
    batch_size = 8

    def __init__(self, feeler: Callable[[], "Feeler"], settings: EmotionSettings, host: Host):
        self._feeler, self._fear, self._host = feeler, settings.fear, host
        self._voices = TTLCache[tuple[str, str], Evidence](
            MAX_VOICES, TRANSCRIPT_WITHIN_S, host.clock
        )
        self._failed = TTLCache[bool, bool](2, RETRY_S, host.clock)

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        is_sound = message.HasField("sound")
        if not _is_wanted(message, self._host) or is_sound in self._failed:
            return
        try:
            yield from self._hear(message) if is_sound else self._read(message)
        except InvalidInputError:
            pass  # Its encoder's service reports a damaged clip.
        except MirepoixError as error:
            log.error("emotion is left out for a minute", cause=str(error))
            self._failed[is_sound] = True

    def tick(self, now: float) -> Iterable[Outgoing]:
        self._voices.expire()
        return ()

    def _hear(self, sound: Observation) -> Iterator[Outgoing]:
        feeler = self._feeler()
        if not (speech := feeler.finder.speech(sound.sound.data, Call())):
            return
        # Window by window, so that a calm minute does not hide a frightened moment.
        voice = feeler.preset.read(VOICE, [[each] for each in speech], Call())
        # Not the belief: most real speech is too unlike the actors' to be trusted that far.
        familiar = voice.masses[:, :-1].sum(1) >= MIN_TRUST
        scores = feeler.preset.head(VOICE).probabilities(voice.vectors)[familiar, _FEAR]
        fear = float(scores.max(initial=0))
        if fear > self._fear:
            yield _command(sound, pb.Distress(sign=pb.DISTRESS_SIGN_FRIGHTENED_VOICE, fear=fear))
        self._voices[sound.kitchen, sound.id] = Evidence(
            voice.vectors.mean(0, keepdims=True), voice.masses.mean(0, keepdims=True)
        )

    def _read(self, words: Observation) -> Iterator[Outgoing]:
        if not words.text.strip():
            return
        line = Line(words.text, heard=bool(words.parent_id))
        evidence = {WORDS: read_lines(self._feeler().preset, [line], Call())}
        if voice := self._voices.pop((words.kitchen, words.parent_id), None):
            evidence[VOICE] = voice
        combined, _ = masses.combine([each.masses for each in evidence.values()])
        felt = combined[0, :-1] * _VALENCES
        if abs(felt).max() > CLEAR_SHARE * combined[0, :-1].sum():
            valence = float(felt.sum())
            mood = Mood(kitchen=words.kitchen, event_time=words.event_time, valence=valence)
            yield Outgoing(topics.MOODS, words.kitchen, mood)


def _is_wanted(observation: Observation, host: Host) -> bool:
    return not observation.late and host.kitchens.get(observation.kitchen).emotion


def _command(observation: Observation, distress: pb.Distress) -> Outgoing:
    command = pb.Command(
        id=f"distress:{observation.id}",
        kitchen=observation.kitchen,
        actor="classification",
        issue_time=observation.receive_time,
        distress=distress,
    )
    return Outgoing(topics.COMMANDS, observation.kitchen, command)
