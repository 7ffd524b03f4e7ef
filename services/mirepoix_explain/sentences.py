"""Puts an explanation into words, saying nothing that its data does not."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product

from mirepoix.readings.quantities import UNCLEAR, describe
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.explanation_pb2 import Attribution, Explanation, ModalityShare, Moment, Region
from mirepoix_explain.recipes import why_withheld
from mirepoix_explain.wording import NOTABLE, SENSES, change, is_switch, level, reading, sensor_of

TELLING = 0.1
"""A part is named if it has this much of its modality's."""
STANDS_OUT = 2
"""A ninth of a picture is named only if it has this many times an even share."""
TRUSTED_ERROR = 0.25
MIN_UNSEEN_S = 120

_ZONES = (
    ("upper left", "top", "upper right"),
    ("left", "middle", "right"),
    ("lower left", "bottom", "lower right"),
)
_THINGS = {
    pb.QUANTITY_PAN_TEMPERATURE: "pan",
    pb.QUANTITY_AIR_TEMPERATURE: "air",
    pb.QUANTITY_OVEN_TEMPERATURE: "oven",
    pb.QUANTITY_OCCUPANCY: "occupancy sensor",
    pb.QUANTITY_PARTICULATES: "level of particles",
    pb.QUANTITY_VOLATILE_ORGANICS: "level of volatile organics",
}
_SPANS = {30: "30 seconds", 60: "a minute", 120: "2 minutes"}

_Parts = Sequence[Attribution]
_Highlight = tuple[str, float]
"""A part in words, and how far it pushes the way that its modality does."""


def sentence_for(explanation: Explanation) -> str:
    output, shares = explanation.output, explanation.modalities
    said = [_verdict(output, level(explanation.value, output))]
    largest = max(abs(each.shapley_value) for each in shares)
    headings = ("Raised by", "Lowered by") if output == "kcal" else ("For it:", "Against it:")
    for sign, heading in zip((1, -1), headings, strict=True):
        ranked = sorted(shares, key=lambda each: -sign * each.shapley_value)
        notable = [each for each in ranked if sign * each.shapley_value > NOTABLE * largest]
        if notable:
            said.append(f"{heading} {'; '.join(_clause(each, output) for each in notable)}")
    if not largest:
        said.append(f"It was judged on {' and '.join(SENSES[each.modality] for each in shares)}")
    if explanation.unseen_s >= MIN_UNSEEN_S:
        minutes = int(explanation.unseen_s // 60)
        length = f"{minutes} minutes" if minutes < 180 else f"{minutes // 60} hours"
        said.append(f"Nobody has been seen for {length}")
    opening = f"{why_withheld(explanation.recipe)} " if explanation.HasField("recipe") else ""
    return f"{opening}{'. '.join(said)}."


def _verdict(output: str, figure: str) -> str:
    kind, _, name = output.partition(":")
    if kind == "kcal":
        return f"The meal comes to {figure}"
    if kind == "hazard":
        subject = "No hazard" if name == "none" else name.replace("-", " ").capitalize()
        return f"“{subject}” scores {figure}"
    if kind == "fire":
        return f"Belief in a fire is {figure}"
    return f"The {kind} “{name}” scores {figure}" if name else f"A smoke alarm scores {figure}"


def _clause(share: ModalityShare, output: str) -> str:
    clause = f"{SENSES[share.modality]} ({change(share.shapley_value, output)})"
    parts = share.breakdown.attributions
    if not parts or share.breakdown.completeness_error > TRUSTED_ERROR:
        return clause
    highlight = _HIGHLIGHTS[parts[0].WhichOneof("part") or ""]
    words, push = highlight(parts, 1 if share.shapley_value > 0 else -1)
    return f"{clause}, above all {words}" if push >= TELLING * abs(share.shapley_value) else clause


def _zone(parts: _Parts, sign: int) -> _Highlight:
    zones = (
        (
            f"its {_ZONES[row][column]}",
            sum(sign * each.value * _share_in(each.region, row, column) for each in parts),
        )
        for row, column in product(range(3), repeat=2)
    )
    words, push = max(zones, key=lambda zone: zone[1])
    return words, push * (push >= STANDS_OUT * sign * _total(parts) / 9)


def _share_in(region: Region, row: int, column: int) -> float:
    def overlap(start: float, end: float, third: int) -> float:
        return max(0, min(end, (third + 1) / 3) - max(start, third / 3)) / (end - start)

    return overlap(region.left, region.right, column) * overlap(region.top, region.bottom, row)


def _stretch(parts: _Parts, sign: int) -> _Highlight:
    """The best run of up to a third of the stretches, and its band if one band holds most of it."""
    times = sorted({(each.stretch.start_s, each.stretch.end_s) for each in parts})
    runs = [
        [each for each in parts if start <= each.stretch.start_s < end]
        for first, (start, _) in enumerate(times)
        for _, end in times[first : first + max(1, len(times) // 3)]
    ]
    run = max(runs, key=lambda run: sign * _total(run))
    bands = defaultdict(list)
    for each in run:
        bands[each.stretch.low_hz / 1000, each.stretch.high_hz / 1000].append(each)
    (low, high), band = max(bands.items(), key=lambda band: sign * _total(band[1]))
    start, end = min(each.stretch.start_s for each in run), max(each.stretch.end_s for each in run)
    words = f"from {start:.1f} to {end:.1f} s"
    if sign * _total(band) > 0.5 * sign * _total(run):
        words += f", between {low:.1f} and {high:.1f} kHz"
    return words, sign * _total(run)


def _phrases(parts: _Parts, sign: int) -> _Highlight:
    ranked = sorted(enumerate(parts, 1), key=lambda each: -sign * each[1].value)[:2]
    best = [each for each in ranked if sign * each[1].value >= sign * ranked[0][1].value / 2]
    names = [
        f"“{each.phrase.text[:60]}”" if each.phrase.text else f"part {number} of {len(parts)}"
        for number, each in best
    ]
    return " and ".join(names), sign * _total([each for _, each in best])


def _sensor(parts: _Parts, sign: int) -> _Highlight:
    sensors = defaultdict(list)
    for each in parts:
        sensors[sensor_of(each.moment)].append(each)
    own = max(sensors.values(), key=lambda each: sign * _total(each))
    last = max((each.moment for each in own), key=lambda moment: moment.end_s)
    now = reading(last.end_value, last.quantity)
    state = f"is {now}" if is_switch(last.quantity) else f"is at {now}"
    changes = [each for each in own if each.moment.start_s < each.moment.end_s]
    # Its changes are told if they did a fair part of the work, and not only its level.
    if not is_switch(last.quantity) and sign * _total(changes) >= sign * _total(own) / 3:
        for span_s, span in _SPANS.items():
            recent = [each for each in changes if each.moment.start_s >= -span_s]
            rise = sum(each.moment.end_value - each.moment.start_value for each in recent)
            if rise and sign * _total(recent) >= 0.75 * sign * _total(changes):
                way = "rose" if rise > 0 else "fell"
                state = f"{way} {reading(abs(rise), last.quantity)} in {span}, to {now}"
                break
    return f"that {_thing(last)} {state}", sign * _total(own)


def _thing(moment: Moment) -> str:
    name = _THINGS.get(moment.quantity, describe(moment.quantity))
    if moment.quantity in UNCLEAR:
        name = f"sensor “{moment.sensor}”"
    return f"the {name} ({moment.place})" if moment.place else f"the {name}"


def _total(parts: _Parts) -> float:
    return sum(each.value for each in parts)


_HIGHLIGHTS: dict[str, Callable[[_Parts, int], _Highlight]] = {
    "region": _zone,
    "stretch": _stretch,
    "phrase": _phrases,
    "moment": _sensor,
}
