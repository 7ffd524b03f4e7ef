from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from mirepoix_lab.episodes.format import Manifest, Span
from mirepoix_lab.fusing.examples import Examples
from mirepoix_lab.fusing.findings import Table
from mirepoix_lab.fusing.metrics import SAFETY_ERRORS, SAFETY_F1, Answers, Estimate, estimates
from mirepoix_lab.fusing.report import page


def answers(real, danger, photos=None):
    spans = [Span(start_s=0, end_s=0, hazard="fire" if each else "none") for each in real]
    names = list(map(str, range(len(spans))))
    manifests = [Manifest(origins={"vision": str(each)}) for each in photos or names]
    scores = np.stack([danger * 0.5, 1 - danger, danger * 0.5], 1)
    labels = {"hazard": ["fire", "none", "smoke"]}
    return Answers(labels, {"hazard": scores}, Examples({}, spans, manifests, names))


def test_safety_f1_is_scikit_learns_with_the_dangers_added_up():
    random = np.random.default_rng(0)
    real, danger = random.random(300) < 0.3, random.random(300)
    assert estimates([answers(real, danger)])[SAFETY_F1].value == pytest.approx(
        100 * f1_score(real, danger >= 0.5)
    )


def test_using_each_photo_ten_times_does_not_narrow_the_interval():
    wrong = (np.arange(100) < 20).astype(float)
    once = answers(np.zeros(100), wrong)
    repeated = answers(np.zeros(1000), np.tile(wrong, 10), list(range(100)) * 10)
    for each in (once, repeated):
        margin = estimates([each])[SAFETY_ERRORS].margin(each.examples)
        assert margin == pytest.approx(196 * (0.2 * 0.8 / 100) ** 0.5, rel=0.02)


def test_no_errors_still_has_an_interval():
    right = answers(np.zeros(50), np.zeros(50))
    assert estimates([right])[SAFETY_ERRORS].score(right.examples)["high"] > 5


def test_many_moments_of_one_episode_are_no_certainty():
    right = answers(np.zeros(50), np.zeros(50))
    examples = replace(right.examples, episodes=["one"] * 50)
    errors = estimates([right])[SAFETY_ERRORS]
    assert errors.score(examples)["high"] > 75
    assert np.isnan(errors.score(examples, "kcal")["high"])


def test_paired_tests_on_known_differences():
    tests = Estimate(np.array([1.0, 2, 3, 4, 5]), np.zeros(1), np.ones(1, bool)).tests()
    expected = {"paired t, p": 0.01324, "Wilcoxon, p": 0.0625, "Cohen's d": 1.897}
    assert tests == pytest.approx(expected, rel=1e-3)


def test_a_tag_in_the_report_stays_text():
    assert "<script>" not in page("", [Table("", "", {"<script>": {"<script>": 1.0}})], [])
