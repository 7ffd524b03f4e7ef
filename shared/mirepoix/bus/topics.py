"""Every topic, with the message that it carries and how long that is kept."""

from dataclasses import dataclass

from google.protobuf.message import Message
from google.protobuf.wrappers_pb2 import BytesValue

from mirepoix.messages import parse
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.audit_pb2 import Erasure
from mirepoix.v1.command_pb2 import Command
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.emotion_pb2 import Mood
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.recommendation_pb2 import Recommendation
from mirepoix.v1.runner_pb2 import Checkpoint, DeadLetter
from mirepoix.v1.status_pb2 import Heartbeat, KitchenStatus, UnmappedField
from mirepoix.v1.token_pb2 import Token
from mirepoix.wire import check_parts

TEN_MINUTES = 600
DAY = 86_400
WEEK = 7 * DAY


@dataclass(frozen=True)
class Topic:
    name: str
    message: type[Message]
    retention_s: int | None
    """None for a compacted topic, which keeps the last message of each key for ever.

    There, an empty message deletes its key.
    """
    vital: bool = False
    """A write must reach the disk or fail. Other topics carry on without one, to keep guarding."""
    foreign: bool = False
    """Someone else's topic: it has no prefix, keeps its own settings, and holds any bytes."""

    @classmethod
    def of_others(cls, name: str) -> "Topic":
        return cls(name, BytesValue, DAY, foreign=True)

    @property
    def is_door(self) -> bool:
        """Whether outside producers write it."""
        return self.foreign or self.name.startswith("ingest.")

    def decode(self, value: bytes) -> Message:
        if self.foreign:
            return BytesValue(value=value)
        check_parts(self.message, value)
        return parse(self.message, value)


INGEST_READINGS = Topic("ingest.readings", Observation, DAY)
INGEST_DEVICES = Topic("ingest.devices", DeviceReport, DAY)
INGEST_MEDIA = Topic("ingest.media", Observation, TEN_MINUTES)
OBSERVATIONS_SENSOR = Topic("observations.sensor", Observation, DAY)
OBSERVATIONS_VISION = Topic("observations.vision", Observation, TEN_MINUTES)
OBSERVATIONS_AUDIO = Topic("observations.audio", Observation, TEN_MINUTES)
OBSERVATIONS_TEXT = Topic("observations.text", Observation, TEN_MINUTES)
EMBEDDINGS = Topic("embeddings", Embedding, TEN_MINUTES)
CONTEXTS = Topic("contexts", Context, TEN_MINUTES)
DETECTIONS = Topic("detections", Detection, DAY)
MOODS = Topic("moods", Mood, TEN_MINUTES)
COMMANDS = Topic("commands", Command, DAY, vital=True)
ALERTS = Topic("alerts", Alert, WEEK)
RECOMMENDATIONS = Topic("recommendations", Recommendation, DAY)
EXPLANATIONS = Topic("explanations", Explanation, TEN_MINUTES)
GUARD_STATE = Topic("guard-state", Checkpoint, None)
NOTIFY_STATE = Topic("notify-state", Checkpoint, None)
KITCHENS = Topic("kitchens", Kitchen, None, vital=True)
KITCHEN_STATUS = Topic("kitchen-status", KitchenStatus, None)
HEARTBEATS = Topic("heartbeats", Heartbeat, None)
UNMAPPED_FIELDS = Topic("unmapped-fields", UnmappedField, TEN_MINUTES)
TOKENS = Topic("tokens", Token, None, vital=True)
ERASURES = Topic("erasures", Erasure, None, vital=True)
DEAD_LETTERS = Topic("dead-letters", DeadLetter, WEEK)
REDRIVEN = Topic("redriven", DeadLetter, WEEK)

READ_TOGETHER = (
    (OBSERVATIONS_SENSOR, DETECTIONS, COMMANDS, GUARD_STATE),
    (ALERTS, NOTIFY_STATE),
    (OBSERVATIONS_VISION, OBSERVATIONS_AUDIO, OBSERVATIONS_TEXT, DETECTIONS),
    (DETECTIONS, ALERTS, RECOMMENDATIONS),
)
"""By the guard, notify and explain. Each needs a kitchen in the same partition of all of them."""
BUILT_IN = tuple(topic for topic in tuple(globals().values()) if isinstance(topic, Topic))
