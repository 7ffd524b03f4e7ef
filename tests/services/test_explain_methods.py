"""The attribution methods, on games whose answers are known, and what is said of them."""

import io
from itertools import permutations, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mirepoix.shapley import coalitions, shapley_matrix
from mirepoix.v1 import embedding_pb2 as senses
from mirepoix.v1.explanation_pb2 import Attribution, Explanation
from mirepoix.v1.observation_pb2 import QUANTITY_PAN_TEMPERATURE, QUANTITY_SMOKE
from mirepoix_explain.canvas import RAISES
from mirepoix_explain.detail.integrated_gradients import integrated_gradients
from mirepoix_explain.detail.shap import shap
from mirepoix_explain.pictures import draw
from mirepoix_explain.sentences import sentence_for

games = st.integers(1, 4).flatmap(
    lambda players: st.lists(st.floats(-1, 1), min_size=2**players, max_size=2**players)
)


@given(games)
def test_shapley_values_are_the_mean_gains_over_all_orders_and_add_up(values):
    players = len(values).bit_length() - 1
    worth = {
        frozenset(np.flatnonzero(members)): value
        for members, value in zip(coalitions(players), values, strict=True)
    }
    orders, gains = list(permutations(range(players))), np.zeros(players)
    for order, at in product(orders, range(players)):
        gains[order[at]] += worth[frozenset(order[: at + 1])] - worth[frozenset(order[:at])]
    found = shapley_matrix(players) @ values
    assert found == pytest.approx(gains / len(orders), abs=1e-12)
    assert found.sum() == pytest.approx(values[-1] - values[0], abs=1e-12)


def test_equal_players_get_equal_shares_and_an_idle_one_gets_none():
    gloves = [left and (one or other) for left, one, other, _ in coalitions(4)]
    assert shapley_matrix(4) @ gloves == pytest.approx([2 / 3, 1 / 6, 1 / 6, 0])


def pairwise_game(gates):
    return 3 * gates[:, 0] - gates[:, 1] + 2 * gates[:, 1] * gates[:, 2]


def test_both_methods_give_the_known_shares_of_a_game_of_pairs():
    assert shap(pairwise_game, 4, 8, 3).tolist() == pytest.approx([3, 0, 1, 0])
    assert integrated_gradients(pairwise_game, 4, 64).tolist() == pytest.approx([3, 0, 1, 0])


def cliff(gates):
    return torch.sigmoid(300 * (0.75 * gates[:, 0] + 0.25 * gates[:, 1] - 0.61))


def test_integrated_gradients_finds_a_cliff_and_never_scales_up_a_miss():
    assert integrated_gradients(cliff, 2, 64).tolist() == pytest.approx([0.75, 0.25], rel=0.02)
    assert integrated_gradients(cliff, 2, 6).sum() < 0.01


def explained(modality, parts, error=0, **more):
    explanation = Explanation(output="hazard:fire", value=0.93, baseline_value=0.13, **more)
    breakdown = {"attributions": parts, "completeness_error": error}
    explanation.modalities.add(modality=modality, shapley_value=0.9, breakdown=breakdown)
    explanation.modalities.add(modality=senses.MODALITY_AUDIO, shapley_value=-0.1)
    explanation.sentence = sentence_for(explanation)
    return explanation


def trace(quantity, values, shares):
    """From rest, over the last moments."""
    times = [-120, -120, *range(-10 * (len(shares) - 2), 1, 10)]
    return [
        Attribution(
            value=share,
            moment={
                "sensor": "probe",
                "place": "left hob",
                "quantity": quantity,
                "start_s": max(-120, times[at + 1] - 10),
                "end_s": times[at + 1],
                "start_value": values[at],
                "end_value": values[at + 1],
            },
        )
        for at, share in enumerate(shares)
    ]


RISE = [22, 240, 245, 250, 260, 265, 270, 280]


def test_the_sentence_tells_the_rise_that_counted():
    parts = trace(QUANTITY_PAN_TEMPERATURE, RISE, [0.2, *[0.1] * 6])
    parts += trace(QUANTITY_SMOKE, [0, 0.3], [0.1])
    assert explained(senses.MODALITY_SENSOR, parts, unseen_s=750).sentence == (
        "“Fire” scores 93%. For it: the sensors (+90 points), above all that the pan (left hob) "
        "rose 40 °C in a minute, to 280 °C. Against it: the sound (−10 points). "
        "Nobody has been seen for 12 minutes."
    )


def test_it_tells_the_level_when_the_rise_did_not_count_and_no_part_when_they_do_not_add_up():
    parts = trace(QUANTITY_PAN_TEMPERATURE, RISE, [0.84, *[0.01] * 6])
    assert "the pan (left hob) is at 280 °C" in explained(senses.MODALITY_SENSOR, parts).sentence
    assert "pan" not in explained(senses.MODALITY_SENSOR, parts, error=0.5).sentence


def test_the_sentence_and_the_picture_agree_on_the_region():
    parts = [
        Attribution(
            value=0.9 * ((y, x) == (3, 0)),
            region={"left": x / 4, "right": (x + 1) / 4, "top": y / 4, "bottom": (y + 1) / 4},
        )
        for y, x in product(range(4), repeat=2)
    ]
    explanation = explained(senses.MODALITY_VISION, parts)
    assert "above all its lower left" in explanation.sentence
    pixels = np.asarray(Image.open(io.BytesIO(draw(explanation)))).astype(int)
    heat = pixels[-336:-28, 28:336]
    rows, columns = np.nonzero(heat[..., 0] - heat[..., 2] > (RAISES[0] - RAISES[2]) / 2)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (231, 307, 0, 76)


@given(st.lists(st.text(min_size=1, max_size=300), min_size=1, max_size=5))
def test_any_words_are_drawn_as_text(words):
    parts = [Attribution(value=0.5, phrase={"text": each}) for each in (r"$\frac$", *words)]
    picture = Image.open(io.BytesIO(draw(explained(senses.MODALITY_TEXT, parts))))
    assert picture.height < 1000
