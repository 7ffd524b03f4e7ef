"""Writes the same readings in each shape of sensor log."""

import gzip
import json
from datetime import UTC, datetime
from itertools import groupby

START = 1_798_891_207
UNITS = {"pan temperature": "°C", "air temperature": "°C", "smoke": "1/m", "smoke alarm": ""}
_ENTITIES = {
    "pan temperature": "sensor.pan_temperature",
    "air temperature": "sensor.kitchen_temperature",
    "smoke": "sensor.kitchen_smoke_per_m",
    "smoke alarm": "binary_sensor.kitchen_smoke",
}
SHAPES = {}


def shape(write):
    """`write` takes rows, each an offset and the values by sensor. It returns lines or objects."""

    def written(rows):
        lines = (each if isinstance(each, str) else json.dumps(each) for each in write(rows))
        return "".join(f"{line}\n" for line in lines).encode()

    SHAPES[write.__name__] = written
    return write


def iso(offset_s):
    return (
        datetime.fromtimestamp(START + offset_s, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
    )


def _text(value):
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def _heading(name):
    return f"{name} ({UNITS[name]})" if UNITS[name] else name


def _samples(rows):
    return [(time, name, value) for time, values in rows for name, value in values.items()]


def _changes(rows):
    """As Home Assistant keeps them: by entity, and only where the value differs."""
    by_name = sorted(_samples(rows), key=lambda each: each[1])
    return [next(run) for _, run in groupby(by_name, key=lambda each: each[1:])]


def _state(time, name, value):
    return {
        "entity_id": _ENTITIES[name],
        "state": _text(value),
        "attributes": {"unit_of_measurement": UNITS[name]} if UNITS[name] else {},
        "last_changed": iso(time),
    }


@shape
def wide_csv(rows):
    yield ",".join(["time (s)", *map(_heading, rows[0][1])])
    yield from (",".join(map(_text, [time, *values.values()])) for time, values in rows)


SHAPES["gzipped_csv"] = lambda rows: gzip.compress(SHAPES["wide_csv"](rows))


@shape
def long_csv(rows):
    yield "timestamp,sensor,value,unit"
    yield from (
        f"{iso(at)},{name},{_text(value)},{UNITS[name]}" for at, name, value in _samples(rows)
    )


@shape
def long_csv_by_sensor(rows):
    yield "Device;Metric;Unit;Elapsed (s);Reading"
    for time, name, value in sorted(_samples(rows), key=lambda each: each[1]):
        yield f"logger 1;{name};{UNITS[name]};{time};{_text(value).replace('.', ',')}"


@shape
def history_csv(rows):
    yield "entity_id,state,last_changed"
    yield from (f"{_ENTITIES[name]},{_text(value)},{iso(at)}" for at, name, value in _changes(rows))


@shape
def history_from_the_api(rows):
    entities = [list(each) for _, each in groupby(_changes(rows), key=lambda each: each[1])]
    minimal = [
        [
            _state(*first),
            *({"state": _text(value), "last_changed": iso(at)} for at, _, value in rest),
        ]
        for first, *rest in entities
    ]
    yield json.dumps(minimal, indent=2)


@shape
def state_lines(rows):
    yield from (_state(*each) for each in sorted(_changes(rows)))


@shape
def wide_json(rows):
    for time, values in rows:
        yield {"time": iso(time)} | {_heading(name): value for name, value in values.items()}


@shape
def long_json(rows):
    for time, name, value in _samples(rows):
        yield {"ts": START + time, "sensor": name, "value": value, "unit": UNITS[name]}


@shape
def observations(rows):
    for time, values in rows:
        readings = [
            {"sensor": name}
            | ({"value": value, "unit": UNITS[name]} if UNITS[name] else {"state": value})
            for name, value in values.items()
        ]
        yield {"kitchen": "home", "sourceTime": iso(time), "readings": {"readings": readings}}


@shape
def senml(rows):
    for time, values in rows:
        records = [
            {"n": name.replace(" ", "_")}
            | (
                {"v": value, "u": UNITS[name].replace("°C", "Cel")}
                if UNITS[name]
                else {"vb": value}
            )
            for name, value in values.items()
        ]
        yield [{"bn": "node:", "bt": START + time} | records[0], *records[1:]]


@shape
def telegraf(rows):
    for time, name, value in _samples(rows):
        fields = {name.replace(" ", "_"): value}
        tags = {"unit": UNITS[name]} if UNITS[name] else {}
        yield {"name": "node", "tags": tags, "fields": fields, "timestamp": START + time}
