"""Names and figures that sentences and pictures share."""

from mirepoix.readings.quantities import MEASURES
from mirepoix.readings.units import ON_OFF
from mirepoix.v1 import embedding_pb2 as pb
from mirepoix.v1.explanation_pb2 import Moment
from mirepoix.v1.observation_pb2 import Quantity

SUGGESTION = "suggestion"
"""The output whose value is the policy's logit."""
NOTABLE = 0.05
"""A modality or a factor is named if it has this much of the largest Shapley value."""

SENSES = {
    pb.MODALITY_VISION: "the picture",
    pb.MODALITY_AUDIO: "the sound",
    pb.MODALITY_TEXT: "the words",
    pb.MODALITY_SENSOR: "the sensors",
}


def level(value: float, output: str) -> str:
    if output == SUGGESTION:
        return f"{value:.2f}".replace("-", "−")
    return f"{value:,.0f} kcal" if output == "kcal" else f"{points(value, output)}%"


def change(value: float, output: str) -> str:
    if output == SUGGESTION:
        return f"{value:+.2f}".replace("-", "−")
    figure = points(abs(value), output)
    unit = "kcal" if output == "kcal" else "point" if figure == "1" else "points"
    return f"{'−' if value < 0 else '+'}{figure} {unit}"


def points(value: float, output: str) -> str:
    scaled = value if output == "kcal" else 100 * value
    # Nothing short of certain may read as 100%.
    return f"{min(scaled, 99.9):.1f}" if 99.5 <= scaled < 100 else _figure(scaled)


def is_switch(quantity: Quantity.ValueType) -> bool:
    return quantity in MEASURES and MEASURES[quantity].unit == ON_OFF


def reading(value: float, quantity: Quantity.ValueType) -> str:
    if is_switch(quantity):
        return "on" if value >= 0.5 else "off"
    unit = (MEASURES[quantity].unit if quantity in MEASURES else None) or ""
    figure = f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"
    return f"{figure}{' ' * (unit != '%')}{unit.replace('1/m', 'per metre')}".strip()


def sensor_of(moment: Moment) -> tuple[str, str, str, int]:
    return moment.source, moment.sensor, moment.place, moment.quantity


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 0.95 else f"{round(value, 2):g}"
