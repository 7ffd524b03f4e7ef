"""The text service."""

from collections.abc import Hashable, Iterable

from pydantic import Field

from mirepoix.bus import topics
from mirepoix.encoding.batch import Part, Sample
from mirepoix.encoding.service import EncoderService
from mirepoix.host import Host
from mirepoix.names import check_text
from mirepoix.options import Options
from mirepoix.plugins import Choices
from mirepoix.v1.observation_pb2 import Observation


class TextService(EncoderService[str]):
    class Settings(Options):
        encoders: Choices = Field({}, description="Plugins to add, set up or turn off.")

    name = "text"
    content = "text"
    topic = topics.OBSERVATIONS_TEXT
    default_encoder = "minilm"
    batch_size = 32

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings.encoders, host)

    def parts(self, observation: Observation, lane: Hashable | None) -> Iterable[Part[str]]:
        check_text(observation.text)
        return [Part(Sample(observation.text))]
