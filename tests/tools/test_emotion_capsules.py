"""The capsule head against its definition, and the methods that it is compared with."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn import metrics

from mirepoix.errors import PreconditionError
from mirepoix.weights import write
from mirepoix_classification.emotion.capsule import CapsuleCard, CapsuleHead, route, squash
from mirepoix_classification.emotion.classes import CAPSULE, EMOTIONS, SENSES
from mirepoix_lab.emotion import rivals
from mirepoix_lab.emotion.capsules import (
    SPACE,
    CapsuleNetwork,
    CapsuleSettings,
    margin_loss,
    train_capsules,
)
from mirepoix_lab.emotion.classifying import Cases, reductions_of
from mirepoix_lab.emotion.metrics import Judge
from mirepoix_lab.emotion.triples import Source, composed


def triples(seed, rows=70):
    """Simulated sources, whose features and probabilities both tell of the label."""
    random, labels = np.random.default_rng(seed), np.arange(rows) % 7
    sources = {}
    for modality in SENSES:
        evidence = (3 * np.eye(7)[labels] + random.normal(size=(rows, 7))).astype(np.float32)
        names = np.arange(rows).astype(str)
        trust = np.full(rows, 0.9, np.float32)
        sources[modality] = Source(
            evidence, np.array(EMOTIONS)[labels], names, softmax(evidence, 1), trust, names
        )
    return composed(sources, 3, seed)


@pytest.fixture(scope="module")
def cases():
    reductions = reductions_of(triples(0), 8)
    return reductions, *(Cases.of(triples(seed), reductions) for seed in range(3))


@pytest.fixture(autouse=True)
def _few_epochs(monkeypatch):
    monkeypatch.setattr("mirepoix_lab.emotion.classifying.MOST_EPOCHS", 3)


def test_squash_keeps_the_direction_and_takes_the_length_below_one():
    assert squash(np.array([3.0, 4.0])) == pytest.approx(25 / 26 * np.array([0.6, 0.8]))
    assert not squash(np.zeros(2)).any()


def test_routing_follows_the_published_steps_in_numpy_and_in_torch():
    u = np.random.default_rng(0).normal(size=(5, 7, 4))
    b = np.zeros((5, 7))
    for _ in range(3):
        c = softmax(b, 1)
        v = np.array([squash(sum(c[i, j] * u[i, j] for i in range(5))) for j in range(7)])
        b += [[u[i, j] @ v[j] for j in range(7)] for i in range(5)]
    assert route(u[None])[0] == pytest.approx(v)
    assert route(torch.tensor(u)[None], torch)[0].numpy() == pytest.approx(v)


def test_the_loss_is_the_margin_loss_plus_the_weighted_reconstruction():
    loss = margin_loss(torch.tensor([[0.7, 0.5, 0.05]]), torch.tensor([0]))
    assert loss.item() == pytest.approx(0.2**2 + 0.5 * 0.4**2)
    inputs, labels, losses = torch.ones(2, 8), torch.tensor([0, 1]), []
    for weight in (0, 0.05, 0.1):
        torch.manual_seed(0)
        network = CapsuleNetwork(8, CapsuleSettings(reconstruction=weight)).eval()
        losses.append(network.loss(inputs, labels).item())
    assert losses[2] - losses[1] == pytest.approx(losses[1] - losses[0], rel=1e-3)
    assert losses[1] > losses[0]


def test_the_settings_are_those_of_the_search_space():
    assert all(getattr(CapsuleSettings(), name) in values for name, values in SPACE.items())
    assert set(SPACE) == set(vars(CapsuleSettings()))


def test_a_saved_head_answers_as_it_was_trained_even_with_modalities_absent(cases, tmp_path):
    reductions, train, stop, _ = cases
    trained = train_capsules(train, stop, CapsuleSettings(capsules=8, width=8))
    encoders = dict.fromkeys(SENSES, ("plugin", "1"))
    card = CapsuleCard(encoders=encoders, settings={}, sharpness=trained.sharpness)
    write(tmp_path, CAPSULE, card, CapsuleHead(card, reductions, trained.weights).tensors())
    words = triples(5).only("words")
    vectors = {"words": words.taken("words", words.sources["words"].features)}
    served = CapsuleHead.load(tmp_path).probabilities(vectors, words.masses())
    expected = softmax(trained.logits(Cases.of(words, reductions).inputs), 1)
    assert served == pytest.approx(expected, abs=1e-5)
    write(tmp_path, CAPSULE, card, trained.weights)
    with pytest.raises(PreconditionError, match="lacks"):
        CapsuleHead.load(tmp_path)


@pytest.mark.parametrize("name", [*rivals.CLASSIFIERS, *rivals.FEATURE_FUSIONS])
def test_each_method_learns(cases, name):
    _, train, stop, val = cases
    answers = (rivals.CLASSIFIERS | rivals.FEATURE_FUSIONS)[name](train, stop, 0)(val.inputs)
    assert answers.sum(1) == pytest.approx(1, abs=1e-4)
    assert (answers.argmax(1) == val.labels).mean() > 0.6


def test_a_composed_triple_has_one_label_and_a_gap_never_empties_it():
    made = triples(0)
    for modality, source in made.sources.items():
        assert (source.labels[made.rows[modality]] == np.array(EMOTIONS)[made.labels]).all()
    present = sum(made.with_gaps(0).has(each).astype(int) for each in SENSES)
    assert set(present) == {1, 2, 3}


def test_the_metrics_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.choice(7, 300, p=[0.4, *[0.1] * 6])
    # Rounded, so that there are ties.
    said = softmax((np.eye(7)[truth] + random.normal(size=(300, 7))).round(), 1)
    best = said.argmax(1)
    (tn, fp), (fn, tp) = metrics.multilabel_confusion_matrix(truth, best).transpose(1, 2, 0)
    expected = {
        "accuracy": metrics.accuracy_score(truth, best),
        "weighted F1": metrics.f1_score(truth, best, average="weighted"),
        "precision": metrics.precision_score(truth, best, average="macro"),
        "recall": metrics.recall_score(truth, best, average="macro"),
        "F1": metrics.f1_score(truth, best, average="macro"),
        "FPR": np.mean(fp / (fp + tn)),
        "FNR": np.mean(fn / (fn + tp)),
        "MCC": metrics.matthews_corrcoef(truth, best),
        "NPV": np.mean(tn / (tn + fn)),
        "AUC": metrics.roc_auc_score(truth, said, multi_class="ovr"),
    }
    found = Judge(truth, [np.arange(300)])(said)
    assert {name: each.draws[0, 0] / 100 for name, each in found.items()} == pytest.approx(expected)


def test_using_a_source_again_does_not_narrow_an_interval():
    truth, said = np.zeros(40, int), np.eye(7)[np.arange(40) % 2]

    def width(copies):
        groups = [np.tile(np.arange(40), copies), np.arange(40 * copies)]
        score = Judge(np.tile(truth, copies), groups).accuracy(np.tile(said, (copies, 1))).score()
        return score["high"] - score["low"]

    assert width(25) > 100 * 3.5 * (0.25 / 40) ** 0.5
