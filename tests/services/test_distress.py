"""A call for help, from its words to its notice. None of this needs a model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.v1 import command_pb2 as pb
from mirepoix.v1.embedding_pb2 import MODALITY_VISION
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix_classification.emotion.calls_for_help import calls_for_help
from mirepoix_explain.summary import summarise
from mirepoix_notify.notification import Notification, needs_answer
from tests.support.guarding import (
    command,
    detection,
    reading,
    run,
    series,
    steady,
    told,
    with_ticks,
)

TYPED, HEARD = pb.DISTRESS_SIGN_TYPED_CALL, pb.DISTRESS_SIGN_HEARD_CALL
VOICE = pb.DISTRESS_SIGN_FRIGHTENED_VOICE
CALLS = """help!
Help.
HEEELP
help help help
Somebody help me, please!
Oh God, help me
Can anyone help me?
I need help
Help! I dropped the pan on my foot
help, the pan is on fire
I've fallen and I can't get up
I can’t breathe
Please call an ambulance
call 911
I burned my hand
Grandma is choking
I think he's having a heart attack
Oh my God I can't breathe!
Mirepoix call an ambulance
Could you call 9-1-1
Help! Is anyone there?
Help! What do I do?
Help me! Find my EpiPen!
help the pan is on fire
help me i'm burning
Help me now!
Help quickly!
Mom's not breathing!
My son can't breathe
Dad has collapsed
I can't get up off the floor
Call the police now
救命！
快叫救护车"""
NOT_CALLS = """help me find a recipe
Can you help me?
I need help with dinner
Help, what can I cook tonight?
Help! What goes with rice?
help me make fire roasted peppers
Thanks for the help
Help yourself
I can't help it
I burned the toast
I cut my finger food into squares
I fell in love with this soup
I can't get up early tomorrow
what do I do if someone is choking
when should I call an ambulance
call 911 555 0100
The beetroot is bleeding into the rice
add an emergency chocolate bar
I need 120 grams of butter
get 000 flour
I'm so full, I can't move.
I burned my hand on this pan last year
Help, gas mark 4 in celsius
help me light the fire
给我打120克奶油
这个菜还能救救吗
帮我找个菜谱
"""


def distress(time, sign=HEARD, said=None):
    issue_time = timestamp(time if said is None else said)
    return command(time, distress={"sign": sign, "fear": 0.8}, issue_time=issue_time)


@pytest.mark.parametrize("text", CALLS.split("\n"))
def test_a_call_for_help_is_one(text):
    assert calls_for_help(text)


@pytest.mark.parametrize("text", NOT_CALLS.split("\n"))
def test_a_request_is_no_call_for_help(text):
    assert not calls_for_help(text)


@given(st.text())
def test_a_shout_for_help_counts_after_anything_but_a_question(text):
    assert calls_for_help(f"so {''.join(filter(str.isalnum, text))}. Help!")


def test_distress_is_one_notice_that_clears_ten_minutes_after_the_last_sign():
    events = with_ticks([distress(time, VOICE) for time in (10, 20, 300)], until=2000, every=10)
    assert told(events) == [(10, "distress", "notice"), (900, "distress", "cleared")]


def test_a_fresh_call_tells_people_again_but_a_redelivery_does_not():
    events = [distress(10, VOICE), distress(20), distress(25), command(30, acknowledge={})]
    events += [distress(100, said=20), distress(200), distress(900, said=200)]
    found = [(time, level) for time, _, level in told(with_ticks(events, until=1000, every=10))]
    assert found == [
        (10, "notice"),
        (20, "notice"),
        (30, "acknowledged"),
        (200, "notice"),
        (800, "cleared"),
    ]


def test_the_notice_reads_well_and_holds_nothing_of_the_speaker(inference):
    (alert,) = run([distress(10, VOICE)])
    assert Notification(alert).title == "Notice: someone may need help in home"
    assert "sounds frightened" in alert.reason
    assert not needs_answer(alert)
    assert alert.WhichOneof("cause") is None
    explanation = summarise(ExplainRequest(alert=alert), Host(EmbeddedBus(), inference))
    assert explanation.sentence == alert.reason
    assert "nothing of the words or the voice is kept" in explanation.missing[0]


HAZARDS = [
    series("pan", range(150, 330, 4), start=100),
    steady("pan", 180, 1400, every=20, noise=1, place="wok"),
    steady("occupancy", False, 1400, 60),
    steady("smoke", 0.2, 100, start=400),
    [reading(50, "leak", True), reading(200, "leak", False)],
    [detection(time, (MODALITY_VISION, f"frame {time}")) for time in (700, 710, 720)],
    [command(450, acknowledge={}), command(800, drill={})],
]


@settings(max_examples=20)
@given(
    st.sets(st.integers(0, len(HAZARDS) - 1), min_size=3),
    st.lists(st.tuples(st.integers(1, 139), st.sampled_from([TYPED, HEARD, VOICE])), min_size=1),
)
def test_distress_never_lowers_silences_or_delays_another_alert(hazards, signs):
    streams = [HAZARDS[each] for each in sorted(hazards)]
    alone = run(with_ticks(*streams, until=1400, every=10))
    distressed = [distress(10 * time, sign) for time, sign in sorted(signs)]
    both = run(with_ticks(*streams, distressed, until=1400, every=10))
    assert [each for each in both if each.kind != "distress"] == alone
    assert len(both) > len(alone) > 0
