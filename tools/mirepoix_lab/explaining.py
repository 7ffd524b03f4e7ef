"""Turns recordings and loose files into requests for the explain service, and answers them."""

import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from mirepoix.alerts import RAISING
from mirepoix.bus import Outgoing, Record, Subscription
from mirepoix.client import Client
from mirepoix.encoding.service import bus_outputs
from mirepoix.errors import InvalidInputError
from mirepoix.messages import MIB, timestamp
from mirepoix.readings import standardise
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler, Service
from mirepoix.senses.traces import MOMENTS_S
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.fusion_service_pb2 import FuseRequest
from mirepoix.v1.observation_pb2 import Observation, Reading
from mirepoix_explain.means import Means
from mirepoix_explain.memory import REMEMBERED, Memory
from mirepoix_explain.outputs import decision_in
from mirepoix_explain.pictures import draw
from mirepoix_explain.settings import METHODS, ExplainSettings
from mirepoix_explain.summary import can_be_detailed, summarise
from mirepoix_lab.local import LocalModels
from mirepoix_lab.progress import track
from mirepoix_lab.replay.player import START, Cue, Fault
from mirepoix_lab.replay.session import Replay

MEDIA_BYTES = 256 * MIB
RECENT_S = 20
"""As long as fusion keeps an input by default."""
_CALM = ("hazard:none", "hazard:controlled-flame")


class LocalExplainer(LocalModels):
    """Stands in for `Client`. With no alert to delay, it explains in this process."""

    def fuse(self, embeddings: Iterable[Embedding]) -> Context:
        request = FuseRequest(embeddings=embeddings)
        context: Context = self.service("fusion").fuse(request, Call()).context
        return context

    def explain(self, request: ExplainRequest) -> Explanation:
        summary = summarise(request, self.host)
        if request.quick or not can_be_detailed(summary):
            summary.picture = draw(summary)
            return summary
        from mirepoix_explain.detail.breakdowns import detailed

        settings = ExplainSettings.model_validate(self.settings.services.get("explain"))
        request.method = request.method or METHODS[settings.method]
        return detailed(request, summary, Means(self.host, self.settings.models.folders))


Explainer = LocalExplainer | Client


def alerts_of(replay: Replay) -> Iterator[ExplainRequest | Fault]:
    """A request for each alert that is raised, as the service would make it from the bus."""
    listener = _Listener()
    replay.player.add([listener])
    for outcome in replay.play():
        if isinstance(outcome, Fault):
            yield outcome
        elif isinstance(outcome, Alert) and outcome.transition in RAISING:
            request = listener.memory.request_for(outcome)
            listener.memory.attach_media(request, outcome.kitchen)
            yield request


def moment_in(cues: Iterable[Cue], at_s: float | None = None) -> list[Observation]:
    """A recording's readings up to `at_s` or its end, and the last of each other source."""
    readings: deque[Cue] = deque()
    latest: dict[tuple[str | None, str], Cue] = {}
    now_s = 0.0
    for cue in cues:
        if at_s is not None and cue.offset_s > at_s:
            break
        now_s, observation = cue.offset_s, cue.observation
        if observation.readings.readings:
            _drop_impossible(observation)
        if observation.readings.readings:
            observation.source_time.CopyFrom(timestamp(START + now_s))
            readings.append(cue)
        elif not observation.HasField("readings"):
            latest[observation.WhichOneof("content"), observation.source] = cue
        while readings and readings[0].offset_s < now_s + MOMENTS_S[0]:
            readings.popleft()
    recent = (each for each in latest.values() if each.offset_s >= now_s - RECENT_S)
    return [each.observation for each in (*readings, *recent)]


def _drop_impossible(observation: Observation) -> None:
    """As the gateway does, or one glitch would leave the moment unexplained."""
    impossible: list[Reading] = []
    sound, _ = standardise(observation.readings.readings, impossible)
    if impossible:
        del observation.readings.readings[:]
        observation.readings.readings.extend(sound)


def request_about(
    observations: Sequence[Observation], output: str, explainer: Explainer
) -> ExplainRequest:
    """Takes them as one moment, with the part of a video or long sound that scores highest."""
    media, tracks = _encoded(observations, explainer)
    if not tracks:
        raise InvalidInputError("there is nothing to explain at that time")
    best, best_rank, fault = None, -float("inf"), None
    for part in track(range(max(map(len, tracks))), "Judging"):
        context = explainer.fuse(each[min(part, len(each) - 1)] for each in tracks)
        detection = explainer.classify(context, max_labels=1000)
        request = ExplainRequest(detection=detection, output=output)
        try:
            decision = decision_in(request)
        except InvalidInputError as error:
            fault = error  # Another frame may show the meal.
            continue
        assert decision
        score = decision.recorded or 0
        rank = -score if decision.output in _CALM and decision.output != output else score
        if rank > best_rank:
            best, best_rank = request, rank
            used = {each.observation_id for each in decision.inputs}
            best.observations.extend(each for each in media if each.id in used)
    if best is None:
        assert fault
        raise fault
    return best


def _encoded(
    observations: Sequence[Observation], explainer: Explainer
) -> tuple[list[Observation], list[list[Embedding]]]:
    """The media with any transcripts, and the embeddings of each by each encoder."""
    readings = [each for each in observations if each.HasField("readings")]
    media = [each for each in observations if not each.HasField("readings")]
    tracks: dict[tuple[str, str], list[Embedding]] = {}
    for number, observation in enumerate(media):
        observation.id = observation.id or str(number)
        try:
            encoding = explainer.encode([observation])[0]
        except InvalidInputError as error:
            raise InvalidInputError(f"{observation.source}: {error}") from error
        for output in bus_outputs(observation, encoding):
            if isinstance(message := output.message, Embedding):
                tracks.setdefault((observation.id, message.encoder.name), []).append(message)
            elif isinstance(message, Observation):
                media.append(message)
    # Named, so that they share a window, and unique, as a server keeps that window.
    kitchen = f"explain-{uuid.uuid4()}"
    for each in readings:
        each.kitchen, each.source = kitchen, each.source or "log"
    for embedding in explainer.encode(readings)[-1].embeddings if readings else ():
        tracks["", embedding.encoder.name] = [embedding]
    for embedding in (each for found in tracks.values() for each in found):
        embedding.kitchen = ""
        embedding.event_time.CopyFrom(timestamp(START))
    return media, list(tracks.values())


class _Listener(Service, Handler[Observation]):
    subscription = Subscription(REMEMBERED)

    def __init__(self) -> None:
        self.memory = Memory(MEDIA_BYTES, lambda: 0)
        self.handlers = {"explain": self}

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        self.memory.add(message)
        return ()
