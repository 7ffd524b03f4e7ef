from hypothesis import given
from hypothesis import strategies as st

from mirepoix.messages import timestamp
from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_SENSOR,
    MODALITY_VISION,
    NOVELTY_FRESH,
    Embedding,
)
from mirepoix_fusion.contexts import KitchenView, context_of


def embedding(name, time, source="camera", modality=MODALITY_VISION):
    return Embedding(
        observation_id=name,
        event_time=timestamp(time),
        source=source,
        modality=modality,
        novelty=NOVELTY_FRESH,
    )


def held(context):
    return {each.embedding.observation_id: each.age_s for each in context.inputs}


def played(embeddings):
    view, contexts = KitchenView(interval_s=0.5, max_age_s=20), []
    for now, each in embeddings:
        contexts += view.add(each, now) + view.due(now)
    return contexts + view.due(1e9)


def test_a_context_holds_the_latest_of_each_source_with_its_age():
    sound = embedding("sound", 7, "microphone", MODALITY_AUDIO)
    context = context_of([embedding("new", 10), embedding("old", 5), sound])
    assert held(context) == {"new": 0, "sound": 3}


def test_it_never_waits_and_drops_what_is_old():
    contexts = played([(time, embedding(str(time), time, str(time))) for time in (0, 5, 24)])
    assert list(map(held, contexts)) == [{"0": 0}, {"0": 5, "5": 0}, {"5": 19, "24": 0}]


def test_a_slow_sensor_stays_between_its_readings():
    sent = [(0, embedding("pan", 0, "", MODALITY_SENSOR)), (55, embedding("frame", 55))]
    assert held(played(sent)[-1]) == {"pan": 55, "frame": 0}


def test_a_flood_of_readings_is_rate_limited_and_ends_on_the_last():
    flood = [(i / 100, embedding(str(i), i / 100, "", MODALITY_SENSOR)) for i in range(200)]
    contexts = played(flood)
    assert len(contexts) == 5
    assert held(contexts[-1]) == {"199": 0}


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1000), st.integers(0, 99)), max_size=150))
def test_no_key_frame_is_skipped_whatever_its_timing(frames):
    now, sent = 0, []
    for index, (gap, time, camera) in enumerate(frames):
        now += gap
        sent.append((now, embedding(str(index), time, str(camera))))
    carried = {name for context in played(sent) for name in held(context)}
    assert carried == {each.observation_id for _, each in sent}
