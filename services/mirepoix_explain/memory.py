"""What is kept from the bus, to explain an alert with."""

from collections.abc import Callable

from google.protobuf.message import Message

from mirepoix.bus import topics
from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import JUDGEMENT_FOOD_SEEN, Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_explain.media import RecentMedia
from mirepoix_explain.outputs import decision_in
from mirepoix_explain.presence import Presence

REMEMBERED = (
    topics.OBSERVATIONS_VISION,
    topics.OBSERVATIONS_AUDIO,
    topics.OBSERVATIONS_TEXT,
    topics.DETECTIONS,
)


class Memory:
    def __init__(self, max_bytes: int, clock: Callable[[], float]) -> None:
        self.media = RecentMedia(max_bytes, clock)
        self._presence = Presence()

    def add(self, message: Message) -> None:
        if isinstance(message, Observation):
            self.media.add(message)
        elif isinstance(message, Detection):
            self._presence.add(message)

    def request_for(self, alert: Alert) -> ExplainRequest:
        if alert.judgement == JUDGEMENT_FOOD_SEEN:  # Who was there has no bearing on it.
            return ExplainRequest(alert=alert)
        time = seconds(alert.detection.context.event_time)
        return ExplainRequest(alert=alert, unseen_s=self._presence.unseen_s(alert.kitchen, time))

    def attach_media(self, request: ExplainRequest, kitchen: str) -> None:
        if decision := decision_in(request):
            request.observations.extend(self.media.behind(kitchen, decision.inputs))

    def forget(self, kitchen: str) -> None:
        self.media.forget(kitchen)
        self._presence.forget(kitchen)
