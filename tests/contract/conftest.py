from contextlib import closing

import pytest

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.bus.kafka import KafkaBus


@pytest.fixture(params=["embedded", "kafka"])
def open_bus(request, tmp_path):
    """Each call opens the same bus anew, as a restart would."""
    if request.param == "embedded":
        return lambda: closing(EmbeddedBus(tmp_path))
    settings = request.getfixturevalue("kafka_settings")
    return lambda: closing(KafkaBus(settings))


@pytest.fixture
def bus(open_bus):
    with open_bus() as opened:
        yield opened


@pytest.fixture
def kafka_bus(kafka_settings):
    with closing(KafkaBus(kafka_settings)) as opened:
        yield opened
