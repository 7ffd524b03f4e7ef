"""What the four encoder services have in common: the same logic behind gRPC and the bus."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar, Generic

from mirepoix.access import READ, SEND, needs
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.bus.topics import Topic
from mirepoix.encoding import Encoder
from mirepoix.encoding.batch import Batch, InputT, Packing, Part, packed_rows
from mirepoix.encoding.choice import EncoderChoice
from mirepoix.encoding.gathering import Gathering
from mirepoix.errors import InvalidInputError, PreconditionError, UnavailableError
from mirepoix.host import Host
from mirepoix.inference import streams
from mirepoix.messages import parse, timestamp
from mirepoix.plugins import Choices
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler, Service
from mirepoix.v1 import encoder_service_pb2
from mirepoix.v1.embedding_pb2 import Modality, Model
from mirepoix.v1.encoder_service_pb2 import (
    EncodeRequest,
    EncodeResponse,
    EncodeStreamRequest,
    EncodeStreamResponse,
    Encoding,
    ListEncodersRequest,
    ListEncodersResponse,
)
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.v1.observation_pb2 import Observation

BUS = "bus"
"""The lane of live kitchens."""
MAX_TAKEN = 128
"""From the bus at once."""


class EncoderService(Service, ABC, Generic[InputT]):
    """A subclass says how an observation is cut into the inputs of its encoders."""

    name: ClassVar[str]
    content: ClassVar[str]
    """The field of `Observation` that it reads."""
    topic: ClassVar[Topic]
    default_encoder: ClassVar[str]
    batch_size: ClassVar[int]
    """The most inputs that an encoder is given at once."""
    decodes: ClassVar[bool] = False
    """Whether `parts` takes so long that each input should set off without waiting for the next."""

    def __init__(self, encoders: Choices, host: Host) -> None:
        self._choice = EncoderChoice[InputT](self.name, self.default_encoder, encoders, host)
        self.encoders = self._choice.encoders
        """By name: the default first, and added ones last."""
        self._loaded: set[str] = set()
        self._parallel_runs = host.inference.parallel_runs if host.inference else 1
        self._most_held = streams() * self.batch_size
        self._packings = {name: self._packing(name) for name in self.encoders}
        self._clock = host.clock
        self.handlers = {self.name: _Encoding(self)}
        self.own_threads = {"Encode": 2 * self._most_held}
        self.contract = encoder_service_pb2.DESCRIPTOR.services_by_name[
            f"{self.name.title()}Service"
        ]

    @abstractmethod
    def parts(self, observation: Observation, lane: Hashable | None) -> Iterable[Part[InputT]]:
        """Decode and gate one observation.

        Keep any memory of earlier observations under `lane`, so that gRPC callers cannot disturb
        a live kitchen, or each other. None means that the observation stands alone.
        """

    def expect(self, observations: Iterable[Observation]) -> None:
        """The bus will ask for the parts of these next."""

    def complete(self, observation: Observation, encoding: Encoding, call: Call) -> None:
        """Add to an encoding once its embeddings are there."""

    def load(self) -> None:
        for name in self.encoders:
            self.loaded(name)

    def loaded(self, name: str) -> Encoder[InputT]:
        """One encoder, ready to run. An installed one that was not chosen joins the others."""
        if name not in self._choice.models:
            self._choice.add(name)
        if cause := self._choice.models[name].left_out:
            raise PreconditionError(f"the {self.name} encoder '{name}' is left out: {cause}")
        if name not in self._loaded:
            self.encoders[name].load()
            self._loaded.add(name)
            self._packings.setdefault(name, self._packing(name))
        return self.encoders[name]

    def models(self) -> list[ModelInfo]:
        """What it runs or leaves out. It need not have loaded."""
        return list(self._choice.models.values())

    @needs(READ)
    def list_encoders(self, request: ListEncodersRequest, call: Call) -> ListEncodersResponse:
        return ListEncodersResponse(models=self.models())

    @needs(SEND)
    def encode(self, request: EncodeRequest, call: Call) -> EncodeResponse:
        return EncodeResponse(encodings=self._encode_all(request.observations, call))

    @needs(SEND)
    def encode_stream(
        self, requests: Iterator[EncodeStreamRequest], call: Call
    ) -> Iterator[EncodeStreamResponse]:
        for request in requests:
            yield EncodeStreamResponse(encodings=self._encode_all(request.observations, call))

    def _encode_all(self, observations: Iterable[Observation], call: Call) -> list[Encoding]:
        batch = self._new_batch(call, live=False)
        try:
            for observation in observations:
                call.caller.check_kitchens(observation.kitchen)
                has_time = observation.HasField("source_time")
                time = observation.source_time if has_time else timestamp(self._clock())
                observation.event_time.CopyFrom(time)
                named = observation.kitchen and observation.source
                self._add(batch, observation, ("grpc", call.caller.name) if named else None)
            finished = batch.finish()
        finally:
            batch.cancel()
        for observation, encoding in finished:
            self.complete(observation, encoding, call)
        return [encoding for _, encoding in finished]

    def _packing(self, name: str) -> Packing[InputT]:
        encoder = self.encoders[name]
        work = partial(packed_rows, name, encoder)
        gathering = Gathering(work, self.batch_size, self._parallel_runs, lingers=not self.decodes)
        return Packing(Model(name=name, version=encoder.version), gathering)

    def _new_batch(self, call: Call, live: bool) -> Batch[InputT]:
        modality = Modality.Value(f"MODALITY_{self.name.upper()}")
        group = 1 if self.decodes else self.batch_size
        return Batch(modality, self._packings, self._most_held, group, call, live)

    def _add(self, batch: Batch[InputT], observation: Observation, lane: Hashable | None) -> None:
        if observation.WhichOneof("content") != self.content:
            raise InvalidInputError(f"{self.name} needs an observation with '{self.content}' set")
        batch.add(observation, self.parts(observation, lane))


class _Encoding(Handler[Observation], Generic[InputT]):
    def __init__(self, service: EncoderService[InputT]) -> None:
        self.subscription = Subscription((service.topic,), sheds=True)
        self.batch_size = self._fill = service._most_held
        self._service = service
        self._batch = service._new_batch(Call(), live=True)

    def expect(self, records: Sequence[Record]) -> None:
        if len(records) > 1:
            # `handle` will report one that cannot be read.
            with suppress(InvalidInputError):
                self._service.expect(parse(Observation, each.value) for each in records)

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        self._service._add(self._batch, message, BUS)
        return ()

    def flush(self) -> Iterable[Outgoing]:
        """After an outage, the runner asks again. Another failure spoils only its own part."""
        batch = self._batch
        finished = batch.finish()
        for observation, encoding in finished:
            try:
                self._service.complete(observation, encoding, Call())
            except UnavailableError:
                raise
            except Exception as error:  # With no transcript, an alarm must still be heard.
                batch.failure = error
        self._batch = self._service._new_batch(Call(), live=True)
        if finished:
            # Cores idle at the end of each batch, so cheap ones, of still scenes, are made longer.
            filling = self._fill * len(finished) // max(batch.encoded, 1)
            self.batch_size = max(self._fill, min(filling, MAX_TAKEN))
        for pair in finished:
            yield from bus_outputs(*pair)
        if batch.failure:
            raise batch.failure


def bus_outputs(observation: Observation, encoding: Encoding) -> Iterator[Outgoing]:
    for embedding in encoding.embeddings:
        yield Outgoing(topics.EMBEDDINGS, observation.kitchen, embedding)
    if encoding.transcript:
        words = Observation(
            id=f"{observation.id}/transcript",
            kitchen=observation.kitchen,
            source=observation.source,
            receive_time=observation.receive_time,
            event_time=observation.event_time,
            late=observation.late,
            parent_id=observation.id,
            text=encoding.transcript,
        )
        yield Outgoing(topics.OBSERVATIONS_TEXT, observation.kitchen, words)
