"""The ANA text encoder, against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix_text.ana import TAGS, Term, Vocabulary, sentences
from mirepoix_text.typography import plain

LEXICON = {"delicious": 0.7, "hate": -0.6, "hated": -0.8}
STOP_WORDS = {"the", "is", "a", "i", "do", "not", "with"}


@pytest.fixture(scope="module")
def vocabulary():
    texts = ["Okay, the soup is delicious with warm bread, chef"] * 6
    texts += ["Okay, I do not hate carrots"] * 3 + ["Okay, I hated a carrot, not rice"] * 3
    return Vocabulary.fit([*texts, *["rice"] * 2], LEXICON, STOP_WORDS)


def stems(vocabulary, text):
    return [[term and term.stem for term in each] for each in vocabulary.trigrams(text)]


def test_text_is_folded_and_split_without_special_characters():
    assert sentences("It’s NOT #1... I can't; don't_ask!") == [
        ["it", "not", "1"],
        ["i", "can", "not", "do", "not", "ask"],
    ]


def test_stop_words_and_common_and_rare_words_are_dropped_but_negations_are_kept(vocabulary):
    # "okay" is in over half of the texts, and "rice" is seen five times.
    kept = ["bread", "carrot", "chef", "delici", "hate", "not", "soup", "warm"]
    assert list(vocabulary.polarities) == kept
    assert vocabulary.polarities["hate"] == pytest.approx(-0.7)


def test_only_trigrams_with_a_word_of_sentiment_are_kept(vocabulary):
    assert stems(vocabulary, "The soup is delicious with warm bread, chef") == [
        ["soup", "delici", "warm"],
        ["delici", "warm", "bread"],
    ]
    assert not vocabulary.vector("The soup is warm, chef").any()


def test_a_trigram_stays_within_its_sentence_and_a_short_one_is_filled_up(vocabulary):
    assert stems(vocabulary, "Delicious! Warm bread, chef.") == [["delici", None, None]]


def test_a_trigram_gives_its_words_their_parts_of_speech_and_their_polarities(vocabulary):
    text = "Not delicious carrots"
    assert list(vocabulary.trigrams(text)) == [
        (Term("not", "RB", 0), Term("delici", "JJ", 0.7), Term("carrot", "NNS", 0))
    ]
    names = np.array([*vocabulary.polarities, *TAGS, "positive", "negative"])
    places = vocabulary.vector(text).reshape(3, -1)
    assert [names[each > 0].tolist() for each in places] == [
        ["not", "RB"],
        ["delici", "JJ", "positive"],
        ["carrot", "NN"],
    ]
    assert names[vocabulary.vector("hate")[: len(names)] > 0][-1] == "negative"


@given(st.lists(st.text(max_size=8) | st.sampled_from(["hate", "soup", "not"])).map(" ".join))
def test_any_text_gives_a_unit_vector_or_zeros_and_the_same_once_saved(vocabulary, text):
    vector = vocabulary.vector(text)
    assert np.linalg.norm(vector).round(4) in (0, 1)
    assert np.array_equal(Vocabulary.of(vocabulary.tensors()).vector(text), vector)


@pytest.mark.parametrize("text", ["It’s “ok”…", "It\x92s \x93ok\x94\x85", 'ItÂ\x92s  "ok"...'])
def test_damaged_and_curly_punctuation_reads_as_plain(text):
    assert plain(text) == 'It\'s "ok"...'
