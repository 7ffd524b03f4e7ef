"""Dempster-Shafer over the seven emotions, and the heads that feed it."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.encoding.added import read_by_heads
from mirepoix.errors import PreconditionError
from mirepoix.linear_head import Card, LinearHead
from mirepoix.weights import Weights
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_classification.emotion.head import EmotionHead
from mirepoix_classification.emotion.masses import beliefs, combine, discounted, vacuous
from mirepoix_classification.emotion.strangeness import Strangeness

SETS = [{each} for each in EMOTIONS] + [set(EMOTIONS)]
MASSES = (
    st.lists(st.integers(0, 9), min_size=8, max_size=8)
    .filter(any)
    .map(lambda weights: np.array([weights]) / sum(weights))
)


def sure_of(emotion, trust=1.0):
    return discounted([[each == emotion for each in EMOTIONS]], trust)


def by_definition(first, second):
    pairs = [
        (left & right, one * other)
        for left, one in zip(SETS, first[0], strict=True)
        for right, other in zip(SETS, second[0], strict=True)
    ]
    conflict = sum(mass for both, mass in pairs if not both)
    return [sum(mass for both, mass in pairs if both == each) for each in SETS], conflict


@given(MASSES, MASSES)
def test_the_rule_is_dempsters(first, second):
    sums, conflict = by_definition(first, second)
    combined, found = combine([first, second])
    assert found[0] == pytest.approx(conflict)
    assert combined[0] * (1 - conflict) == pytest.approx(sums, abs=1e-12)
    assert combined.sum() == pytest.approx(1)
    assert beliefs(combined).sum() == pytest.approx(1)


@given(MASSES, MASSES, MASSES)
def test_all_at_once_is_voice_with_face_and_then_words(voice, face, words):
    both, first_conflict = combine([voice, face])
    stepwise, second_conflict = combine([both, words])
    together, conflict = combine([words, face, voice])
    assert 1 - conflict == pytest.approx((1 - first_conflict) * (1 - second_conflict), abs=1e-12)
    if conflict < 1 - 1e-9:
        assert together == pytest.approx(stepwise)


@given(MASSES)
def test_an_absent_modality_changes_nothing(masses):
    combined, conflict = combine([masses, vacuous(1)])
    assert combined == pytest.approx(masses)
    assert conflict == 0


def test_total_conflict_is_dont_know_and_spares_the_other_rows():
    voice = np.concatenate([sure_of("joy"), sure_of("joy", 0.5)])
    face = np.concatenate([sure_of("fear"), sure_of("fear", 0.8)])
    combined, conflict = combine([voice, face])
    assert conflict == pytest.approx([1, 0.4])
    assert combined[0] == pytest.approx(vacuous(1)[0])
    assert combined[1] == pytest.approx(np.array([0, 0, 4, 1, 0, 0, 0, 1]) / 6)


@pytest.fixture
def head_and_vectors():
    generator = np.random.default_rng(0)
    vectors = (generator.normal(size=(600, 5)) @ generator.normal(size=(5, 40))).astype("f4")
    vectors += generator.normal(0, 0.1, vectors.shape).astype("f4")
    card = Card(encoder="some", encoder_version="1", labels=["joy", "anger"], kinds=["emotion"] * 2)
    linear = LinearHead("emotion-voice", card, vectors[:2], np.zeros(2, "f4"))
    return EmotionHead(linear, 0.8, Strangeness.fit(vectors[:200], vectors[200:400])), vectors[400:]


def test_a_head_trusts_familiar_input_and_not_noise_of_the_same_size(head_and_vectors, tmp_path):
    made, familiar = head_and_vectors
    made.save(tmp_path)
    head = EmotionHead.load(tmp_path, "emotion-voice")
    noise = np.random.default_rng(1).permuted(familiar, axis=1)
    assert head.masses(familiar)[:, -1].mean() == pytest.approx(0.2, abs=0.01)
    assert np.median(head.masses(noise)[:, -1]) > 0.99
    answers = [EMOTIONS[each] for each in beliefs(head.masses(familiar)).argmax(1)]
    assert answers == [["joy", "anger"][i] for i in made.linear.probabilities(familiar).argmax(1)]


def test_a_head_with_other_labels_is_refused(head_and_vectors, tmp_path):
    head_and_vectors[0].save(tmp_path)
    card = tmp_path / "emotion-voice.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"labels": ["joy", "calm"]}))
    with pytest.raises(PreconditionError, match=r"unknown emotions: .*calm"):
        EmotionHead.load(tmp_path, "emotion-voice")


def test_an_emotion_head_starts_no_encoder_for_every_kitchen(head_and_vectors, tmp_path):
    head_and_vectors[0].save(tmp_path)
    assert read_by_heads(Weights(tmp_path)) == []
