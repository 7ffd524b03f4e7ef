"""Episodes as people edit them and scripts write them."""

import json
import os
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mirepoix.errors import InvalidInputError
from mirepoix.messages import timestamp
from mirepoix.readings import standardise
from mirepoix.v1 import audit_pb2
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_lab.episodes.false_alarms import add_false_alarms, covers
from mirepoix_lab.episodes.format import (
    EVENTS,
    MANIFEST,
    Episode,
    Event,
    EventReading,
    FalseAlarm,
    Manifest,
    Span,
    episode_folders,
)
from mirepoix_lab.replay.folder import Recording
from tests.manual.pages import sample

reusing_the_folder = settings(
    max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
NUMERIC = st.sampled_from(["12", "007", "1.10", "1e3", "1.5e3", "-0.5", "0x1F", "1:30", "no"])
NAMES = NUMERIC | st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=12)
SAVED_AS = st.tuples(st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]))
PAN = {"sensor": "pan", "value": 330, "unit": "°C"}
START = datetime(2027, 1, 31, 18, tzinfo=UTC)


def written(folder, manifest="", events="", saved_as=("", "\n")):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (MANIFEST, manifest), (EVENTS, events):
        (folder / name).write_bytes((saved_as[0] + text.replace("\n", saved_as[1])).encode())
    return Episode.at(folder)


def lines(*events):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in events)


@reusing_the_folder
@given(NAMES, NAMES, st.floats(0, 1e5))
def test_what_is_saved_opens_the_same(tmp_path, name, other, kcal):
    span = Span(start_s=0, end_s=kcal, activity=name, ingredients=(name, other), kcal=kcal)
    manifest = Manifest(kitchen=name, start_time=START, origins={other: name}, labels=(span,))
    Episode(tmp_path, manifest).save()
    assert Episode.at(tmp_path).manifest == manifest


@reusing_the_folder
@given(
    SAVED_AS,
    NUMERIC,
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from("- _"),
)
def test_a_manifest_means_the_same_however_it_is_typed(tmp_path, saved_as, name, case, hyphen):
    text = f"""# Sunday
kitchen: {name}
origins: {{cook: {name}}}
tags:
labels:
  - start_s: 0
    end_s: 5
    hazard: {case(f"controlled{hyphen}flame")}
    dish: {case("none")}
    ingredients: {name}
    shown_by: [{case("vision")}]
"""
    span = {"start_s": 0, "end_s": 5, "hazard": "controlled-flame", "dish": "none"}
    span |= {"ingredients": (name,), "shown_by": ("vision",)}
    manifest = written(tmp_path, text, saved_as=saved_as).manifest
    assert (manifest.kitchen, manifest.origins, manifest.tags) == (name, {"cook": name}, ())
    assert manifest.labels[0].model_dump(exclude_none=True) == span


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 2\nscenes: []", "format 2, and this release reads only format 1; upgrade"),
        ("lables: []", "lables: unknown key"),
        ("labels: {start_s: 0}", "labels: it must be a list"),
        ("labels: [{start_s: 9, end_s: 1}]", "labels.0: end_s is before start_s"),
        ("labels: [{start_s: 0, end_s: 1, hazard: flames}]", "hazard: .*'controlled-flame'"),
        ("labels:\n- start_s: 0\n  end_s: 1\n  ingredients: egg, rice", "list in brackets"),
        ("labels:\n\t- start_s: 0", "indent with spaces"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InvalidInputError, match=f"{MANIFEST}: .*{cause}"):
        written(tmp_path, text)


@reusing_the_folder
@given(SAVED_AS, st.lists(NAMES, min_size=1, max_size=4), st.data())
def test_a_cut_off_last_line_is_named_and_costs_only_itself(tmp_path, saved_as, texts, data):
    events = [{"offset_s": at, "text": text} for at, text in enumerate(texts)]
    episode = written(tmp_path, events=lines(*events), saved_as=saved_as)
    last = lines({"offset_s": 9, "readings": [PAN]}).encode()
    with (tmp_path / EVENTS).open("ab") as file:
        file.write(last[: data.draw(st.integers(1, len(last) - 2))])
    read = episode.events(faults := [])
    assert [each.text for each in read] == texts
    assert faults == [f"{EVENTS}, line {len(texts) + 1}: it is cut off"]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | NAMES,
    lambda each: (
        st.lists(each, max_size=3)
        | st.dictionaries(st.sampled_from([*Event.model_fields, *EventReading.model_fields]), each)
    ),
    max_leaves=8,
)


@reusing_the_folder
@given(JSON, JSON)
def test_no_line_or_reading_hides_a_hot_pan(tmp_path, line, reading):
    text = lines({"offset_s": 5, "source": 12, "readings": [reading, PAN]}, line)
    episode = written(tmp_path, events=text)
    event = next(each for each in episode.events([]) if each.source == "12")
    assert episode.observation(event).readings.readings[-1] == Reading(**PAN)


def test_gaps_states_and_quantities_are_read_as_a_script_writes_them(tmp_path):
    gaps = [PAN | {"value": None}, PAN | {"value": float("nan")}]
    readings = [
        {"sensor": "smoke alarm", "value": True},
        {"sensor": 1, "value": "70.5", "unit": "°F", "quantity": "AIR_TEMPERATURE", "place": None},
        PAN | {"quantity": "pan-temp"},
    ]
    text = lines({"offset_s": 0, "readings": gaps}, {"offset_s": 1, "readings": gaps + readings})
    episode = written(tmp_path, events=text + lines({"offset_s": -1, "text": "early"}))
    [event] = episode.events(faults := [])
    (alarm, air), refused = standardise(episode.observation(event).readings.readings)
    assert (alarm.state, air.sensor, round(air.value), refused) == (True, "1", 21, [])
    assert "line 2: readings.4: quantity: there is no quantity 'pan-temp'. Did you" in faults[0]
    assert faults[1:] == [f"{EVENTS}, line 3: offset_s is before the start"]


def test_a_standard_reading_passes_the_gateway_again_unchanged():
    units = {"pan": "°F", "smoke": "%/ft", "methane": "ppm", "co": "mg/m³", "mains": "V"}
    units |= {"pressure": "hPa", "energy": "kWh", "light": "lx", "count": "", "signal": "dBm"}
    sent = [Reading(sensor=name, value=3, unit=unit) for name, unit in units.items()]
    sent += [Reading(sensor=name, state=True, place="hob") for name in ("occupancy", "door")]
    standard, faults = standardise(sent)
    assert not faults
    assert standardise(EventReading.of(each).reading() for each in standard) == (standard, [])


def test_media_may_lie_outside_but_must_be_files(tmp_path):
    (tmp_path / "shared.jpg").write_bytes(b"photo")
    os.mkfifo(tmp_path / "pipe")
    names = "../shared.jpg", "..\\shared.jpg", "link.jpg", "../pipe", "a\0", "x" * 5000
    folder = tmp_path / "one"
    written(folder, events=lines(*({"offset_s": 0, "picture": each} for each in names)))
    (folder / "link.jpg").symlink_to(tmp_path / "shared.jpg")
    recording = Recording.at(folder / EVENTS)
    assert [cue.observation.picture.data for cue in recording.cues()] == [b"photo"] * 3
    assert len(recording.faults) == 3


def test_an_episode_is_found_once_and_several_are_not_replayed_together(tmp_path):
    written(tmp_path / "a" / "one")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to(tmp_path / "a" / "one")
    assert list(episode_folders(tmp_path)) == [tmp_path / "a" / "one"]
    assert Recording.at(tmp_path).episode.folder.name == "one"
    written(tmp_path / "c")
    with pytest.raises(InvalidInputError, match="2 episodes; replay one at a time, such as"):
        Recording.at(tmp_path)


def stored(offset_s, kind="smoke"):
    time = timestamp(START.timestamp() + offset_s)
    alert = Alert(kind=kind, severity="SEVERITY_WARNING", event_time=time, open_time=time)
    return audit_pb2.FalseAlarm(alert=alert, actor="Zoë")


@pytest.mark.parametrize("saved_as", [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    "rest",
    [
        "tags: [a]  # mine",
        "tags:\n  - é  # mine\n...\n",
        "false_alarms:\n# mine\ntags: [a]\n",
        "false_alarms: []  # mine\n",
        "false_alarms:\n  - offset_s: 1\n    kind: fire\n\n# mine\ntags: [a]\n",
    ],
)
def test_adding_false_alarms_keeps_a_persons_edits_and_adds_each_once(tmp_path, rest, saved_as):
    text = f"# Crêpes 🥞\nstart_time: {START.isoformat()}\n{rest}"
    before = written(tmp_path, text, saved_as=saved_as)
    (tmp_path / MANIFEST).chmod(0o600)
    labels = [stored(-1), stored(30), stored(61), stored(40, "drill")]
    [new] = add_false_alarms(before, labels, 60)
    after = Episode.at(tmp_path)
    assert (new.offset_s, new.kind, new.actor) == (30, "smoke", "Zoë")
    expected = {"false_alarms": (*before.manifest.false_alarms, new)}
    assert after.manifest == before.manifest.model_copy(update=expected)
    assert (tmp_path / MANIFEST).read_text(encoding="utf-8").count("# ") == 2
    assert (tmp_path / MANIFEST).stat().st_mode & 0o777 == 0o600
    assert add_false_alarms(after, labels, 60) == []


def test_a_label_covers_its_incident_so_far_and_no_other():
    label = FalseAlarm(offset_s=200, open_s=100, kind="smoke", place="hob", severity="warning")
    same = {"kind": "smoke", "place": "hob", "severity": "SEVERITY_WARNING"}
    covered = [at for at in (50, 100, 150, 210, 250) if covers(label, Alert(**same), at)]
    assert covered == [100, 150, 210]
    for other in {"kind": "fire"}, {"place": ""}, {"severity": "SEVERITY_CRITICAL"}:
        assert not covers(label, Alert(**same | other), 200)


def test_the_manuals_sample_is_an_episode(tmp_path):
    episode = written(tmp_path, sample("episodes", "yaml"), sample("episodes", "json"))
    events = episode.events(faults := [])
    assert (len({each.sense for each in events}), faults) == (4, [])
    assert episode.manifest.start_time == START
