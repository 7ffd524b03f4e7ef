"""Limits, and what holds for any input, in every format."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirepoix import client
from mirepoix.payloads.format import MAX_BYTES, MAX_RECORDS
from mirepoix.payloads.home_assistant import report_of
from mirepoix.payloads.values import MAX_NESTING
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.observation_pb2 import Observation
from tests.support.payload_checks import NOW, checked, examples
from tests.support.payloads import WRITERS, Sample, parser

IN_JSON = [name for name in WRITERS if name not in ("protobuf", "influx")]
PARSERS = {name: parser(name) for name in WRITERS}

any_text = st.text(st.characters(exclude_categories=()), max_size=8)
awkward = st.sampled_from(
    [
        *("", " ", "\ud800", "\x00", "x" * 300, "nan", "1e999", "ON", "%"),
        *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
        *(10**400, -(10**30), 1e308, -1e308, 2**63),
    ]
)
any_json = st.recursive(
    awkward | st.none() | st.booleans() | st.floats() | st.integers() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=5,
)


def parse(name, data, topic=None):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return checked(name, parser(name), examples(name)[0].topic if topic is None else topic, data)


def values(reports):
    return [each.value for report in reports for each in report.observation.readings.readings]


def spoil(draw, document):
    """Replace one value or key, at any depth."""
    if not isinstance(document, dict | list) or not document or draw(st.integers(0, 9)) == 0:
        return draw(any_json)
    changed = document.copy()
    key = draw(st.sampled_from(list(changed) if isinstance(changed, dict) else range(len(changed))))
    if isinstance(changed, dict) and draw(st.integers(0, 4)) == 0:
        changed[str(draw(awkward))] = changed.pop(key)
    else:
        changed[key] = spoil(draw, changed[key])
    return changed


@pytest.mark.parametrize("name", WRITERS)
@given(data=st.data())
def test_spliced_bytes_give_sound_reports_or_a_clear_error(name, data):
    topic, message = data.draw(st.sampled_from(examples(name)))
    start, end = (data.draw(st.integers(0, len(message))) for _ in range(2))
    message = message[:start] + data.draw(st.binary(max_size=6)) + message[end:]
    checked(name, PARSERS[name], data.draw(st.just(topic) | any_text), message)


@pytest.mark.parametrize("name", IN_JSON)
@settings(max_examples=250)
@given(data=st.data())
def test_any_value_in_any_place_gives_sound_reports_or_a_clear_error(name, data):
    documents = [each for each in examples(name) if each.data[:1] in b"[{"]
    topic, message = data.draw(st.sampled_from(documents))
    spoilt = spoil(data.draw, json.loads(message))
    checked(name, PARSERS[name], topic, json.dumps(spoilt).encode())
    checked(name, PARSERS[name], examples(name)[-1].topic, examples(name)[-1].data)


@given(data=st.data())
def test_report_of_never_raises(data):
    state = json.loads(examples("home-assistant")[0].data)
    key = data.draw(st.sampled_from(list(state)))
    report = report_of(state | {key: spoil(data.draw, state[key])})
    assert report is None or report.observation.readings.readings[0].sensor == "state"


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=30)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3))
def test_values_come_through_exactly(name, sent):
    messages = WRITERS[name]().write(Sample(NOW, *sent))
    read = [values(checked(name, PARSERS[name], *message)[0]) for message in messages]
    assert set(sent) <= {value for each in read for value in each}


names = st.text(st.sampled_from('ab ,="\\#é'), min_size=1, max_size=6).map("x{}".format)


@given(names, names, names, st.text(st.sampled_from('a ,="\\\n#'), max_size=8))
def test_influx_undoes_any_escaping(measurement, tag, field, text):
    def escaped(name, special=" ,="):
        return re.sub(rf"([\\{special}])", r"\\\1", name)

    string = escaped(text, '"')
    line = f'{escaped(measurement)},k={escaped(tag)} s="{string}",{escaped(field)}=1'
    (report,), fault = checked("influx", PARSERS["influx"], "", line.encode())
    assert (report.observation.source, fault) == (f"{measurement},k={tag}", "")
    assert [each.sensor for each in report.observation.readings.readings] == [field]


@given(key=any_text | awkward.map(str), value=any_json)
def test_no_field_hides_the_pan_beside_it(key, value):
    messages = {
        "zigbee2mqtt": {key: value, "pan": 330},
        "tasmota": {key: value, "pan": 330},
        "telegraf": {"name": "a", "fields": {key: value, "pan": 330}},
        "senml": [{"n": key, "v": value}, {"n": "pan", "v": 330}],
        "shelly": {"method": "NotifyStatus", "params": {key: value, "pm1:0": {"apower": 330}}},
    }
    for name, message in messages.items():
        assert 330 in values(checked(name, PARSERS[name], "a", json.dumps(message).encode())[0])


def test_a_stray_byte_or_a_huge_number_does_not_hide_the_pan():
    message = b'{"note":"20 \xb0C","big":%s,"temperature":330}' % (b"9" * 5000)
    assert values(parse("zigbee2mqtt", message)[0]) == [float("inf"), 330]


@pytest.mark.parametrize("name", WRITERS)
def test_an_empty_payload_is_nothing(name):
    assert parse(name, b"") == ([], "")


@pytest.mark.parametrize("name", [*IN_JSON, "influx"])
def test_the_size_limit_is_exact(name):
    topic, message = examples(name)[0]
    assert parse(name, message.ljust(MAX_BYTES), topic)[1] == ""
    assert "the limit is 1 MiB" in parse(name, message.ljust(MAX_BYTES + 1), topic)[1]


def test_protobuf_may_be_larger_but_not_of_countless_parts():
    def fault(**content):
        return parse("protobuf", Observation(**content).SerializeToString())[1]

    assert fault(picture={"data": bytes(15 * MAX_BYTES)}) == ""
    assert fault(sound={"data": bytes(15 * MAX_BYTES)}) == ""
    assert "the limit is 16 MiB" in fault(picture={"data": bytes(16 * MAX_BYTES)})
    assert "1,000,000 parts" in parse("protobuf", b"\x52\x00" * 2 * MAX_BYTES)[1]
    assert "not a mirepoix.v1.Observation" in parse("protobuf", b"\xff" * 2 * MAX_BYTES)[1]


@pytest.mark.parametrize("name", IN_JSON)
@pytest.mark.parametrize("depth", [MAX_NESTING + 1, 100_000])
def test_deep_nesting_is_refused(name, depth):
    assert "nested more than 16" in parse(name, b'{"a":' * depth + b"1" + b"}" * depth)[1]


def test_nesting_up_to_the_limit_is_read():
    message = b'{"b":[],"a":' + b'{"a":' * (MAX_NESTING - 1) + b"1" + b"}" * MAX_NESTING
    assert values(parse("tasmota", message)[0]) == [1]


@pytest.mark.parametrize(
    ("name", "batch"),
    [
        ("senml", lambda count: [{"n": "a", "v": 1, "t": -each} for each in range(count)]),
        ("telegraf", lambda count: {"metrics": [{"name": "a", "fields": {"b": 1}}] * count}),
        ("influx", lambda count: b"a b=1\n" * count),
    ],
)
def test_the_limit_on_records_is_exact(name, batch):
    assert len(parse(name, batch(MAX_RECORDS))[0]) == MAX_RECORDS
    reports, fault = parse(name, batch(MAX_RECORDS + 1))
    assert not reports
    assert "the limit is 5,000" in fault


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("zigbee2mqtt", lambda fields: dict.fromkeys(fields, 1)),
        ("tasmota", lambda fields: {"ENERGY": {"Power": [1] * len(fields)}}),
        ("senml", lambda fields: [{"n": each, "v": 1} for each in fields]),
        ("telegraf", lambda fields: {"name": "a", "fields": dict.fromkeys(fields, 1)}),
        ("influx", lambda fields: f"a {'=1,'.join(fields)}=1".encode()),
        (
            "protobuf",
            lambda fields: client.readings("a", dict.fromkeys(fields, (1, ""))).SerializeToString(),
        ),
    ],
)
def test_the_limit_on_fields_is_exact(name, message):
    fields = [f"n{each}" for each in range(MAX_READINGS + 1)]
    assert len(values(parse(name, message(fields[1:]))[0])) == MAX_READINGS
    reports, fault = parse(name, message(fields))
    assert not reports
    assert "1,000" in fault


def test_influx_limits_the_fields_of_a_whole_message():
    line = b"a " + b",".join(b"n%d=1" % each for each in range(501)) + b"\n"
    assert len(parse("influx", line * 100)[0]) == 100
    assert "more than 50,000" in parse("influx", line * 101)[1]


def test_many_faults_make_one_short_error():
    assert parse("influx", b"bad\n" * 1000)[1].endswith("; and 997 more")


@pytest.mark.parametrize("name", WRITERS)
def test_a_long_topic_is_refused(name):
    assert "longer than 512" in parse(name, b"1", "a/" * 300)[1]
