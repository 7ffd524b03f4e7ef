"""Every topic, with the message that it carries and how long that is kept."""

from dataclasses import dataclass

from google.protobuf.message import Message

from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import Checkpoint, DeadLetter

TEN_MINUTES = 600
DAY = 86_400
WEEK = 7 * DAY


@dataclass(frozen=True)
class Topic:
    name: str
    message: type[Message]
    retention_s: int | None
    """None for a compacted topic, which keeps the last message of each key for ever."""


INGEST_READINGS = Topic("ingest.readings", Observation, DAY)
INGEST_MEDIA = Topic("ingest.media", Observation, TEN_MINUTES)
OBSERVATIONS_SENSOR = Topic("observations.sensor", Observation, DAY)
OBSERVATIONS_VISION = Topic("observations.vision", Observation, TEN_MINUTES)
OBSERVATIONS_AUDIO = Topic("observations.audio", Observation, TEN_MINUTES)
OBSERVATIONS_TEXT = Topic("observations.text", Observation, TEN_MINUTES)
EMBEDDINGS = Topic("embeddings", Embedding, TEN_MINUTES)
CONTEXTS = Topic("contexts", Context, TEN_MINUTES)
DETECTIONS = Topic("detections", Detection, DAY)
ALERTS = Topic("alerts", Alert, WEEK)
GUARD_STATE = Topic("guard-state", Checkpoint, None)
DEAD_LETTERS = Topic("dead-letters", DeadLetter, WEEK)

BUILT_IN = tuple(topic for topic in tuple(globals().values()) if isinstance(topic, Topic))
