import copy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.bus import Record, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.v1.detection_pb2 import HAZARD_NONE
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_TEXT, MODALITY_VISION
from mirepoix_guard.service import GuardService
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step
from tests.support.guarding import detection, reading, run, series, tick, told, with_ticks


@pytest.mark.parametrize("every", [1, 10, 30])
def test_four_minutes_of_searing_raise_nothing(every):
    values = [20, 120, 220] + [250] * (240 // every + 1)
    assert told(series("pan", values, every)) == []


def test_a_short_burst_in_a_wok_raises_nothing():
    assert told(series("pan", [240] + [280] * 9 + [230] * 20, every=5)) == []


@given(
    st.lists(st.floats(0, 600), max_size=20), st.sampled_from([0.5, 1, 10, 60, 600]), st.booleans()
)
def test_a_pan_at_320_is_always_critical(before, every, sensor_dies):
    events = series("pan", [*before, 320] if sensor_dies else [*before, 320, 320], every)
    events += [tick(events[-1][0] + 120)] * sensor_dies
    assert ("pan-overheating", "critical") in [each[1:] for each in told(events)]


def test_no_setting_lifts_the_pans_ceiling():
    lax = {"limits": [{"level": 900, "severity": "notice"}]}
    assert told(series("pan", [320]), pan=lax) == [(0, "pan-overheating", "critical")]


def test_one_glitched_sample_raises_nothing_while_the_next_is_near():
    assert told(series("pan", [180, 1023, 181, 182])) == []
    assert told(series("pan", [270, 271, 330, 270, 271])) == []
    assert told(series("pan", [1023, 20, 20], every=5)) == [(0, "pan-overheating", "warning")]
    twice = series("pan", [180, 181, 1023, 181])
    assert told([*twice[:3], reading(20.01, "pan", 1023), twice[3]]) == []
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
    events = [*series("air", [22, 22, 70]), tick(25), tick(60), tick(90)]
    assert told(events) == [(55, "air-temperature", "warning"), (80, "air-temperature", "critical")]


@pytest.mark.parametrize(
    ("sensor", "usual", "spike"), [("air", 21, 85), ("pan", 180, 999), ("gas", 0, 100)]
)
def test_a_glitch_that_also_loses_the_next_sample_raises_nothing(sensor, usual, spike):
    events = series(sensor, [usual] * 5 + [spike]), series(sensor, [usual] * 9, start=70)
    assert told(with_ticks(*events)) == []


def test_a_wisp_of_clear_air_does_not_start_a_hold_afresh():
    wavering = ([0.07] * 19 + [0.03]) * 20
    assert [each[1:] for each in told(series("smoke", wavering, every=1))] == [("smoke", "warning")]


def test_what_keeps_coming_back_stays_open_until_it_has_stopped():
    events = with_ticks(series("leak", [True, False, False, False, False] * 20, 30), until=4000)
    assert [each[2] for each in told(events)] == ["critical", "cleared", "critical", "cleared"]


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
    alerts = [each for each in alerts if each.kind == "pan-overheating"]
    assert [(each.sequence, each.transition) for each in alerts] == [(1, 1), (2, 2), (3, 3)]
    assert "has not reported" in alerts[2].reason


def test_a_pan_that_keeps_leaping_is_no_glitch():
    assert [each[2] for each in told(series("pan", [25, 380] * 3))] == ["warning", "critical"]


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
    # The camera is a sensor too, and this one is frozen.
    assert [each for each in run(all_clear) if each.kind != "sensor-fault"] == [
        each for each in run(events) if each.kind != "sensor-fault"
    ]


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


def served(events, restart_at):
    now = [0.0]

    def guard():
        host = Host(EmbeddedBus(), None, clock=lambda: now[0])
        return GuardService(GuardSettings(), host).handlers["guard"]

    handler, outputs = guard(), []
    for index, (now[0], event) in enumerate(events):
        record = Record(topics.OBSERVATIONS_SENSOR, "home", b"", 0)
        outputs += handler.tick(now[0]) if event is None else handler.handle(event, record)
        if index == restart_at:
            snapshot, handler = handler.snapshot("home"), guard()
            assert all(each in outputs for each in handler.restore({"home": snapshot}))
    return [output.message for output in outputs if output.topic == topics.ALERTS]


@given(histories, st.integers(0, 40))
def test_a_restart_after_any_reading_changes_nothing(history, restart_at):
    # Far enough apart that every tick looks at every kitchen.
    events = events_of([(10 + abs(gap), *rest) for gap, *rest in history])
    assert served(events, 2 * restart_at + 1) == served(events, None) == run(events)


def test_state_that_the_first_release_stored_carries_on():
    host = Host(EmbeddedBus(), None, clock=lambda: 1_800_009_000)
    handler = GuardService(GuardSettings(), host).handlers["guard"]
    stored = Path(__file__).with_name("guard_state_format_1.json").read_bytes()
    pan, fire = (each.message for each in handler.restore({"home": stored}))
    assert (pan.kind, fire.kind) == ("pan-overheating", "fire")
    _, hotter = reading(1_800_009_000, "pan", 330)
    [output] = handler.handle(hotter, Record(topics.OBSERVATIONS_SENSOR, "home", b"", 0))
    assert (output.message.id, output.message.sequence) == (pan.id, 2)
    assert output.message.limit == "a pan at 320 °C or more"


@pytest.mark.parametrize("every", [1, 10, 30])
def test_a_pans_trend_warns_before_any_limit_and_sooner_with_nobody_there(every):
    def climbing(rate, top):
        return series(
            "pan",
            [150 + rate * time for time in range(0, int((top - 150) / rate), every)],
            every,
            start=200,
        )

    [deserted] = run([reading(0, "occupancy", False), *climbing(0.3, 280)])
    assert deserted.reading.value < 245
    assert "with nobody there: it will reach 320 in about 5 minutes" in deserted.reason
    assert run(climbing(0.3, 285)) == []
    assert "and climbing" in run(climbing(0.45, 319))[0].reason


def test_a_slow_sensors_one_reading_warns_and_waits_for_the_next():
    events = with_ticks(series("air", [21, 21, 21, 85, 21, 21], every=300))
    assert [each[2] for each in told(events)] == ["warning", "cleared"]
    destroyed = with_ticks(series("air", [21, 21, 21, 85], every=300), until=1400)
    assert told(destroyed) == [
        (990, "air-temperature", "warning"),
        (1350, "air-temperature", "critical"),
    ]


def test_a_flame_is_critical_with_a_hot_pan_whichever_comes_first_but_not_with_a_warm_one():
    flame = detection(25, (MODALITY_VISION, "a"))
    assert told([*series("pan", [250] * 3), flame]) == [(25, "fire", "critical")]
    assert told([flame, reading(30, "pan", 250)])[-1] == (30, "fire", "critical")
    assert told([*series("pan", [150] * 3), flame]) == [(25, "fire", "warning")]
    glitch = [*series("pan", [100, 100, 100]), flame, reading(30, "pan", 900)]
    assert told(glitch) == [(25, "fire", "warning")]


def test_frying_explains_some_smoke_unless_the_cook_has_left_or_there_is_much():
    def smoke(level, *others, rate=0):
        pan = series("pan", [180 + rate * step for step in range(60)])
        events = with_ticks(pan, series("smoke", [level] * 50, start=100), *others)
        return [alert.reason for alert in run(events) if alert.kind == "smoke"]

    assert smoke(0.12) == []
    assert len(smoke(0.12, rate=1.5)) == 1, "oil that only climbs is not being fried in"
    assert (
        "0.12 per metre, and has been over 0.1 for" in smoke(0.12, series("occupancy", [False]))[0]
    )
    assert "0.50 per metre; the limit is 0.45." in smoke(0.5)[0]
