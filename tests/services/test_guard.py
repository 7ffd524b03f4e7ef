import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.bus import Record, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.messages import plain_name, seconds, timestamp
from mirepoix.readings import standardise
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Severity
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, HAZARD_NONE, Detection, Mass
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_TEXT, MODALITY_VISION, Embedding
from mirepoix.v1.observation_pb2 import Observation, Reading, Readings
from mirepoix_guard.service import GuardService
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step

UNITS = {"pan": "°C", "air": "°C", "smoke": "1/m"}


def reading(time, sensor, value, place="", late=False, source="", received=None):
    sent = Reading(sensor=sensor, value=value, unit=UNITS[sensor], place=place)
    received = time if received is None else received
    return received, Observation(
        source=source,
        event_time=timestamp(time),
        receive_time=timestamp(received),
        late=late,
        readings=Readings(readings=standardise([sent])[0]),
    )


def series(sensor, values, every=10, start=0, **options):
    return [reading(start + every * i, sensor, each, **options) for i, each in enumerate(values)]


def detection(time, *witnesses, hazard=HAZARD_FIRE, alarm=None):
    """Each witness is a modality and an observation's id, and perhaps its parent's."""
    made = Detection(hazard={"fire_belief": 0.9 if hazard == HAZARD_FIRE else 0})
    for index, (modality, name, *parent) in enumerate(witnesses):
        embedding = Embedding(
            modality=modality,
            observation_id=name,
            parent_id="".join(parent),
            event_time=timestamp(time),
        )
        made.context.inputs.add(embedding=embedding)
        masses = [Mass(hazards=[hazard], mass=0.9)]
        made.findings.add(input_index=index, masses=masses, smoke_alarm=alarm)
        made.hazard.finding_indexes.append(index)
    return time, made


def tick(time):
    return time, None


def run(events, **settings):
    state, alerts = KitchenState("home"), []
    for now, event in events:
        state, new = step(state, event, now, GuardSettings(**settings))
        alerts += new
    return alerts


def told(events, **settings):
    return [
        (
            seconds(alert.event_time),
            alert.kind,
            "cleared"
            if alert.transition == TRANSITION_CLEARED
            else plain_name(Severity.Name(alert.severity)),
        )
        for alert in run(events, **settings)
    ]


@pytest.mark.parametrize("every", [1, 10, 30])
def test_four_minutes_of_searing_raise_nothing(every):
    values = [20, 120, 220] + [250] * (240 // every + 1)
    assert told([*series("pan", values, every), tick(1000)]) == []


def test_a_short_burst_in_a_wok_raises_nothing():
    assert told(series("pan", [240] + [280] * 9 + [230] * 20, every=5)) == []


@given(
    st.lists(st.floats(0, 600), max_size=20), st.sampled_from([0.1, 1, 10, 60, 600]), st.booleans()
)
def test_a_pan_at_320_is_always_critical(before, every, sensor_dies):
    events = series("pan", [*before, 320] if sensor_dies else [*before, 320, 320], every)
    events += [tick(events[-1][0] + 90)] * sensor_dies
    assert told(events)[-1][1:] == ("pan-overheating", "critical")


def test_no_setting_lifts_the_pans_ceiling():
    lax = {"limits": [{"level": 900, "severity": "notice"}]}
    assert told(series("pan", [320]), pan=lax) == [(0, "pan-overheating", "critical")]


def test_one_glitched_sample_is_not_critical():
    assert [level for *_, level in told(series("pan", [180, 1023, 181, 182]))] == ["warning"]
    assert told(series("air", [21, 85, 21, 21] + [21] * 10)) == []
    assert told(series("air", [30] * 10 + [0] + [30] * 70, every=1)) == []
    assert told(series("smoke", [0, 5, 0, 0])) == []


def test_an_incident_opens_escalates_and_clears_and_the_next_is_another():
    alerts = run(series("pan", [296, 297, 321, 300, 322] + [200] * 8 + [270, 330]))
    assert [(each.sequence, each.transition) for each in alerts] == [(1, 1), (2, 2), (3, 3), (1, 1)]
    assert len({each.id for each in alerts[:3]}) == 1
    assert alerts[3].id != alerts[0].id
    assert "321 °C" in alerts[1].reason
    assert alerts[1].reading.value == 321


def test_each_place_has_its_own_incident():
    alerts = run([reading(0, "pan", 330, "left"), reading(1, "pan", 330, "right")])
    assert [alert.place for alert in alerts] == ["left", "right"]
    assert "(right)" in alerts[1].reason


@pytest.mark.parametrize("every", [1, 10, 60])
def test_air_that_heats_fast_warns_before_it_is_hot(every):
    values = [22 + 10 * index * every / 60 for index in range(150 // every + 1)]
    assert max(values) < 50
    assert [each[1:] for each in told(series("air", values, every))] == [
        ("air-temperature", "warning")
    ]


def test_a_room_warming_after_an_open_window_raises_nothing():
    assert told(series("air", [5, 8, 11, 14, 17, 20, 22, 22])) == []


def test_a_sensor_that_falls_silent_while_hot_is_believed():
    events = [*series("air", [22, 22, 70]), tick(25), tick(40)]
    assert told(events) == [(35, "air-temperature", "critical")]


def test_a_duplicate_or_an_old_reading_neither_confirms_nor_resets():
    assert told([reading(0, "smoke", 0.5)] * 3) == []
    events = series("pan", [280] * 7)
    events.insert(4, reading(5, "pan", 100))
    assert told(events) == [(60, "pan-overheating", "warning")]


def test_a_clock_that_is_set_back_neither_blinds_nor_confirms():
    def smoke(values):
        return [
            reading(1000 + at - 110 * (at >= 3), "smoke", value, received=at)
            for at, value in enumerate(values)
        ]

    assert [each[1:] for each in told(smoke([0, 0, 0] + [0.5] * 4))] == [("smoke", "critical")]
    puff = [each for event in smoke([0, 0.16, 0.16] + [0] * 60) for each in (event, tick(event[0]))]
    assert told(puff) == []


def test_a_dead_sensor_hides_no_other_and_its_alert_ends_after_an_hour():
    alerts = run([reading(0, "pan", 330), reading(600, "pan", 340, source="new"), tick(4300)])
    assert [(each.sequence, each.transition) for each in alerts] == [(1, 1), (2, 2), (3, 3)]
    assert "has not reported" in alerts[2].reason


def test_a_pan_that_keeps_leaping_is_no_glitch():
    assert [each[2] for each in told(series("pan", [25, 380] * 2))] == ["warning", "critical"]


@pytest.mark.parametrize("every", [1, 10, 40, 120])
def test_a_zero_at_power_on_or_later_is_no_rise(every):
    assert told(series("air", [0] + [29] * 70 + [0] + [29] * 70, every)) == []


def test_a_sender_of_batches_is_not_silent_between_them():
    events = []
    for minute in (1, 2, 3):
        for at in range(60 * minute - 59, 60 * minute + 1):
            events.append(reading(at, "smoke", 0.16 * (at % 60 == 0), received=60 * minute))
        events.append(tick(60 * minute + 59))
    assert told(events) == []


def test_words_warn_even_against_the_camera_but_never_confirm_each_other():
    sentences = [detection(time, (MODALITY_TEXT, str(time))) for time in range(5)]
    for _, each in sentences:
        each.hazard.fire_belief = 0.07
    assert told(sentences) == [(0, "fire", "warning")]


def test_late_readings_face_the_limits_but_do_not_hide_live_ones():
    late, live = run([reading(0, "pan", 330, late=True), reading(900, "pan", 330)])
    assert (late.late, live.late, live.sequence) == (True, False, 1)
    mixed = zip(
        series("pan", [280] * 7, start=900), series("pan", [20] * 7, late=True), strict=True
    )
    assert told([event for pair in mixed for event in pair]) == [
        (960, "pan-overheating", "warning")
    ]


def test_one_frame_warns_however_often_it_is_repeated_and_three_are_critical():
    assert told([detection(0, (MODALITY_VISION, "a"))] * 5) == [(0, "fire", "warning")]
    frames = [detection(time, (MODALITY_VISION, str(time))) for time in range(3)]
    assert told([*frames, tick(100)]) == [
        (0, "fire", "warning"),
        (2, "fire", "critical"),
        (100, "fire", "cleared"),
    ]


def test_a_second_witness_makes_a_flame_critical_at_once():
    both = detection(0, (MODALITY_VISION, "a"), (MODALITY_TEXT, "b"))
    assert told([both]) == [(0, "fire", "critical")]
    with_pan = [reading(0, "pan", 330), detection(1, (MODALITY_VISION, "a"))]
    assert told(with_pan)[-1] == (1, "fire", "critical")


def test_a_sound_and_its_transcript_are_one_witness():
    television = detection(0, (MODALITY_AUDIO, "a"), (MODALITY_TEXT, "a/transcript", "a"))
    assert told([television]) == [(0, "fire", "warning")]


def test_an_alarm_heard_twice_is_critical():
    clips = [detection(t, (MODALITY_AUDIO, str(t)), hazard=HAZARD_NONE, alarm=0.9) for t in (0, 5)]
    assert told(clips) == [(0, "smoke-alarm", "warning"), (5, "smoke-alarm", "critical")]


histories = st.lists(
    st.tuples(
        st.integers(-120, 400).map(lambda quarters: quarters / 4),
        st.sampled_from(["pan", "air", "smoke"]),
        st.floats(0, 1),
        st.booleans(),
    ),
    max_size=40,
)


def events_of(history):
    time, events = 10_000.0, []
    for gap, sensor, level, late in history:
        time += gap
        value = level * {"pan": 400, "air": 80, "smoke": 0.4}[sensor]
        events += [tick(time), reading(time, sensor, value, late=late)]
    return events


@given(histories)
def test_no_detection_changes_what_the_limits_raise(history):
    events = events_of(history)
    all_clear = [
        each
        for event in events
        for each in (event, detection(event[0], (MODALITY_VISION, "a"), hazard=HAZARD_NONE))
    ]
    assert run(all_clear) == run(events)


@given(histories)
def test_transitions_are_numbered_never_fall_and_leave_the_old_state_alone(history):
    state, last = KitchenState("home"), {}
    for now, event in events_of(history):
        before, untouched = state, copy.deepcopy(state)
        state, alerts = step(state, event, now, GuardSettings())
        assert before == untouched
        for alert in alerts:
            sequence, severity = last.get(alert.id, (0, 0))
            assert alert.sequence == sequence + 1
            assert alert.severity >= severity
            last[alert.id] = alert.sequence, alert.severity


@given(histories, st.integers(0, 40))
def test_a_restart_after_any_reading_changes_nothing(history, restart_at):
    now = [0.0]

    def guard():
        host = Host(EmbeddedBus(), None, clock=lambda: now[0])
        return GuardService(GuardSettings(), host).handlers["guard"]

    handler, outputs, events = guard(), [], events_of([(abs(gap), *rest) for gap, *rest in history])
    for index, (now[0], event) in enumerate(events):
        record = Record(topics.OBSERVATIONS_SENSOR, "home", b"", 0)
        outputs += handler.tick(now[0]) if event is None else handler.handle(event, record)
        if index == 2 * restart_at + 1:
            snapshot, handler = handler.snapshot("home"), guard()
            assert all(each in outputs for each in handler.restore({"home": snapshot}))
    assert [output.message for output in outputs] == run(events)
