"""What to believe of a message that the broker kept for us.

A measurement is true for a moment, and an old one taken as live could cut the hob's power. An
on/off state holds until it changes, and its detector may never say it again.
"""

from mirepoix.messages import LATE_S, seconds, timestamp
from mirepoix.names import MAX_NAME
from mirepoix.readings import unit_of
from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import MEASURES
from mirepoix.readings.units import ON_OFF
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.observation_pb2 import QUANTITY_OCCUPANCY, Reading


def is_dated(report: DeviceReport) -> bool:
    """A wall clock with no zone proves nothing."""
    return report.observation.HasField("source_time") and not report.local_time


def as_retained(report: DeviceReport, now: float) -> bool:
    """Trim a device's last message, of any age, in place. Returns whether anything is left."""
    if is_dated(report) and abs(now - seconds(report.observation.source_time)) <= LATE_S:
        return True
    return _keep_states(report)


def as_queued(report: DeviceReport, earliest_time: float) -> bool:
    """Likewise for one from a long absence of ours, which began at `earliest_time`."""
    if is_dated(report):
        return True
    report.arrival_time.CopyFrom(timestamp(earliest_time))
    return _keep_states(report)


def _keep_states(report: DeviceReport) -> bool:
    states = [each for each in report.observation.readings.readings if _lasts(each, report)]
    report.observation.ClearField("content")
    report.observation.readings.readings.extend(states)
    return bool(states)


def _lasts(reading: Reading, report: DeviceReport) -> bool:
    quantity = reading.quantity or infer(
        reading.sensor[:MAX_NAME],
        unit_of(reading)[:MAX_NAME],
        # The gateway may know that it is in the kitchen.
        f"kitchen {report.observation.source[:MAX_NAME]}",
        report.field_classes.get(reading.sensor, "")[:MAX_NAME],
    )
    if quantity == QUANTITY_OCCUPANCY:
        return False  # Someone who was there once is not watching the hob now.
    return reading.HasField("state") or (quantity in MEASURES and MEASURES[quantity].unit == ON_OFF)
