"""What learned fusion may add to the guard, and what it may never take away."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mirepoix.alerts import RAISING
from mirepoix.v1 import embedding_pb2 as pb
from mirepoix.v1.alert_pb2 import JUDGEMENT_FUSED, JUDGEMENT_SENSES, TRANSITION_CLEARED
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO as SOUND
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR as READINGS
from mirepoix.v1.embedding_pb2 import MODALITY_TEXT as WORDS
from mirepoix.v1.embedding_pb2 import MODALITY_VISION as FRAME
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step
from tests.support.guarding import command, fused, part, reading, run, series, tick, with_ticks
from tests.support.guarding import told as all_told

ORDINARY, UNSURE, FLAMES = 0.01, 0.48, 0.9
"""The camera's own mass on fire."""
ON = pytest.mark.parametrize("fusion", ["adds", "decides"])


def frames(times, fire, score=0.99, **fields):
    return [fused(at, score, part(FRAME, at, fire, **fields), part(READINGS, at)) for at in times]


def told(events, **settings):
    return [(time, what) for time, kind, what in all_told(events, **settings) if kind == "fire"]


def test_a_sure_situation_warns_and_claims_no_flames():
    [(time, detection)] = events = frames([0], UNSURE)
    [alert] = run(events)
    assert (alert.judgement, alert.detection) == (JUDGEMENT_FUSED, detection)
    assert alert.reason == (
        "There may be a fire: a model judges so, from the picture and the readings together. "
        "Go and look."
    )
    assert told([*events, tick(time + 60)]) == [(0, "warning"), (60, "cleared")]
    assert run(events, fusion="off") == run(events, fused_fire_score=0.995) == []
    assert run(frames([0], UNSURE, score=0.89)) == []


def test_readings_that_break_no_limit_warn_of_nothing_under_ordinary_frames():
    assert run(frames(range(60), ORDINARY)) == []


@ON
@pytest.mark.parametrize(
    "parts",
    [
        [part(READINGS, 0)],
        [part(FRAME, 0)],
        [part(SOUND, 0), part(WORDS, 0, parent_id="a sound")],
        [part(SOUND, 0, novelty=pb.NOVELTY_QUIET), part(READINGS, 0)],
    ],
    ids=["readings", "a frame", "a television", "silence and readings"],
)
def test_one_sense_is_no_fusion(parts, fusion):
    assert run([fused(0, 1, *parts)], fusion=fusion) == []


@ON
@pytest.mark.parametrize("fire", [ORDINARY, 0.3])
def test_a_hot_wok_under_ordinary_frames_never_gets_everyone_out(fusion, fire):
    wok = series("pan", [280] * 30), series("smoke", [0.6] * 30)
    seen = [
        fused(at, 1, part(FRAME, at, fire), part(SOUND, at), part(WORDS, at), part(READINGS, at))
        for at in range(1, 300)
    ]
    events = with_ticks(*wok, seen)
    assert [what for _, what in told(events, fusion=fusion)] == ["warning"]
    assert {each.kind for each in run(events)} == {"fire", "pan-overheating", "smoke"}


@ON
def test_three_frames_that_lean_to_fire_are_critical_and_a_hot_pan_hastens_nothing(fusion):
    events = with_ticks(series("pan", [250] * 3), frames([1, 11, 21], UNSURE))
    assert told(events, fusion=fusion) == [(1, "warning"), (21, "critical")]
    assert "flames" not in run(events, fusion=fusion)[-1].reason


@ON
def test_a_passed_limit_confirms_a_frame_that_leans_to_fire(fusion):
    events = [reading(0, "pan", 330), *frames([1], UNSURE)]
    assert told(events, fusion=fusion) == [(1, "critical")]


@ON
def test_new_readings_under_an_old_or_unchanged_frame_count_for_nothing(fusion):
    old = [fused(at, 0.99, part(FRAME, 0, UNSURE), part(READINGS, at)) for at in range(9)]
    still = frames(range(9, 19), UNSURE, novelty=pb.NOVELTY_UNCHANGED)
    assert told(old + still, fusion=fusion) == [(0, "warning")]


def test_without_readings_it_counts_when_all_of_its_inputs_are_new():
    old_sound = [fused(at, 0.99, part(FRAME, at), part(SOUND, 0)) for at in range(1, 20)]
    assert told(old_sound) == [(1, "warning")]
    both = [fused(at, 0.99, part(FRAME, at + 0.5), part(SOUND, at // 5 * 5)) for at in range(20)]
    assert told(both) == [(0.5, "warning"), (10.5, "critical")]


def test_a_frame_that_both_paths_report_counts_once_and_makes_one_alert():
    events = frames(range(5), FLAMES)
    assert run(events) == run(events, fusion="off")
    assert told(events) == [(0, "warning"), (2, "critical")]


def test_an_answered_fused_warning_hides_no_flame_that_the_camera_sees():
    flames = frames([100, 300], FLAMES)
    answers = [command(time, acknowledge={}) for time in (50, 150)]
    unsure = frames(range(1, 400, 10), UNSURE, novelty=pb.NOVELTY_UNCHANGED)
    alerts = run(with_ticks(unsure, flames, answers))
    assert [each.judgement for each in alerts if each.transition in RAISING] == [
        JUDGEMENT_FUSED,
        JUDGEMENT_SENSES,
        JUDGEMENT_SENSES,
    ]


def test_the_alert_keeps_the_situation_that_raised_it():
    parts = part(FRAME, 1, source="a"), part(FRAME, 2, UNSURE, source="b"), part(READINGS, 2)
    two_cameras = fused(2, None, *parts, rows={(0, 2): 0.99, (1, 2): 0.95})
    _, alert = run([reading(0, "pan", 330), two_cameras])
    assert [each.fused_index for each in alert.detection.situations] == [1]


def test_a_fusion_that_decides_overrules_only_what_it_fused():
    calm = frames([0], FLAMES, score=0.1)
    assert (told(calm), told(calm, fusion="decides")) == ([(0, "warning")], [])
    alone = fused(0, 0.1, part(FRAME, 0, FLAMES))
    parts = part(FRAME, 0, FLAMES), part(READINGS, 0), part(WORDS, 0, 0.6)
    left_out = fused(0, None, *parts, rows={(0, 1): 0.1})
    [untaught] = frames([0], FLAMES)
    untaught[1].situations[0].ClearField("hazards")
    for event in (alone, left_out, untaught):
        assert told([event], fusion="decides") == [(0, "warning")]


@ON
def test_a_flood_of_sightings_does_not_crowd_out_a_smoke_alarm(fusion):
    first, second = (fused(at, 0, part(SOUND, at, alarm=0.9)) for at in (0, 50))
    flood = frames([at / 4 for at in range(1, 200)], FLAMES)
    assert (50, "smoke-alarm", "critical") in all_told([first, *flood, second], fusion=fusion)


scores = st.sampled_from([0, ORDINARY, 0.3, UNSURE, FLAMES, 0.95])
sensed = st.one_of(
    st.tuples(st.just("pan"), st.sampled_from([20, 180, 250, 280, 300, 330])),
    st.tuples(st.just("smoke"), st.sampled_from([0, 0.12, 0.5, True, False])),
    st.tuples(st.sampled_from(["air", "gas", "co", "hob", "battery"]), st.sampled_from([3, 70])),
    st.tuples(st.just("hob"), st.just(1800)),
    st.tuples(st.sampled_from(["occupancy", "leak"]), st.booleans()),
)
judged = st.tuples(
    st.dictionaries(st.sampled_from([FRAME, SOUND, WORDS, READINGS]), scores, min_size=1),
    scores,
    scores,
)
histories = st.lists(
    st.tuples(st.sampled_from([1, 5, 30, 700]), st.none() | sensed, st.none() | judged),
    min_size=5,
    max_size=30,
)


def events_of(history, blind=False):
    """If `blind`, no model sees any fire, though a smoke alarm is still heard."""
    time, events = 1000, []
    for gap_s, measured, judgement in history:
        time += gap_s
        events += [tick(time), *([reading(time, *measured)] if measured else [])]
        if judgement:
            fires, score, alarm = judgement
            parts = [
                # Sounds and words are often repeated from an earlier context.
                part(each, time if each == FRAME else time // 10 * 10, fire * (not blind), heard)
                for each, fire in fires.items()
                for heard in [alarm if each == SOUND else None]
            ]
            events.append(fused(time, score * (not blind), *parts))
    return events


@given(histories, st.sampled_from(["adds", "decides", "off"]))
@example([(700, ("hob", 1800), ({FRAME: 0, READINGS: 0}, 0.95, 0))] * 6, "decides")
def test_no_model_silences_delays_or_lowers_anything_else(history, fusion):
    def others(alerts):
        kept = [each for each in alerts if each.kind != "fire"]
        for each in kept:
            each.ClearField("detection")
        return kept

    blind = run(events_of(history, blind=True), fusion="off")
    assert others(run(events_of(history), fusion=fusion)) == others(blind)


@given(histories)
def test_a_fusion_that_adds_is_never_later_or_milder_than_the_senses_alone(history):
    states = dict.fromkeys(["off", "adds"], KitchenState("home"))
    for now, event in events_of(history):
        alerts = {}
        for fusion, state in states.items():
            states[fusion], alerts[fusion] = step(state, event, now, GuardSettings(fusion=fusion))
        open_now = {each.subject.kind: each.severity for each in states["adds"].incidents}
        for alert in alerts["off"]:
            assert alert.transition == TRANSITION_CLEARED or open_now[alert.kind] >= alert.severity
