import pytest

from mirepoix import metrics
from mirepoix.bus import Subscription, topics
from mirepoix.bus.embedded import MAX_RECORDS, EmbeddedBus
from mirepoix.errors import UnavailableError
from tests.support.buses import ids, numbered


def test_a_full_queue_that_sheds_drops_and_counts_the_oldest():
    bus = EmbeddedBus()
    consumer = bus.subscribe("shedding", Subscription((topics.OBSERVATIONS_SENSOR,), sheds=True))
    bus.publish(numbered(range(MAX_RECORDS + 5)))
    assert ids(consumer.poll(1, 0)) == ["5"]
    assert metrics.SHED.labels("shedding").collect()[0].samples[0].value == 5


def test_any_other_full_queue_refuses_and_loses_nothing():
    bus = EmbeddedBus(publish_timeout_s=0.01)
    consumer = bus.subscribe("guard", Subscription((topics.OBSERVATIONS_SENSOR,)))
    bus.publish(numbered(range(MAX_RECORDS)))
    with pytest.raises(UnavailableError, match="guard has fallen behind"):
        bus.publish(numbered(["one more"]))
    assert ids(consumer.poll(2 * MAX_RECORDS, 0)) == list(map(str, range(MAX_RECORDS)))
