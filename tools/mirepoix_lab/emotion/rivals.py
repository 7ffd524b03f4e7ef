"""What the capsule head and Dempster's rule are compared with."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.special import expit, softmax
from sklearn.neural_network import BernoulliRBM
from sklearn.svm import SVC
from torch import Tensor, nn

from mirepoix.networks.fusion_methods import Concatenation, GraphFusion, TensorFusion
from mirepoix.vectors import Floats
from mirepoix_classification.emotion.classes import EMOTIONS, SENSES
from mirepoix_lab.emotion.capsules import CapsuleSettings, train_capsules
from mirepoix_lab.emotion.classifying import Cases, sharpness_for, train_network
from mirepoix_lab.emotion.triples import Triples

Predict = Callable[[Floats], Floats]
"""From inputs to probabilities."""
Learner = Callable[[Cases, Cases, int], Predict]
"""Takes the training and the validation cases, and a seed."""

CLASSES = len(EMOTIONS)
STEP = 8
"""The CNN and the RNN read the input in steps as long as the masses."""
HIDDEN = 64
DROPOUT = 0.25
MOST_SVM_CASES = 5000


def capsule(train: Cases, val: Cases, seed: int) -> Predict:
    trained = train_capsules(train, val, CapsuleSettings(), seed)
    return lambda inputs: softmax(trained.logits(inputs), 1)


def svm(train: Cases, val: Cases, seed: int) -> Predict:
    """With an RBF kernel. The validation cases choose its penalty and calibrate it."""
    rows = np.random.default_rng(seed).permutation(len(train.labels))[:MOST_SVM_CASES]
    fitted = [SVC(C=each).fit(train.inputs[rows], train.labels[rows]) for each in (0.3, 3)]
    best = max(fitted, key=lambda each: each.score(val.inputs, val.labels))

    def scores(inputs: Floats) -> Floats:
        votes, found = best.decision_function(inputs), np.full((len(inputs), CLASSES), -10.0)
        found[:, best.classes_] = votes if votes.ndim > 1 else np.stack([-votes, votes], 1)
        return found.astype(np.float32)

    sharpness = sharpness_for(scores(val.inputs), val.labels)
    return lambda inputs: softmax(sharpness * scores(inputs), 1)


def _network(
    build: Callable[[Cases], nn.Module], train: Cases, val: Cases, seed: int, rate: float = 3e-3
) -> Predict:
    torch.manual_seed(seed)
    network = build(train)

    def loss(inputs: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(inputs), labels)

    train_network(network, loss, train, val, seed, rate)
    return lambda inputs: network(torch.from_numpy(inputs)).softmax(1).detach().numpy()


def _cnn(train: Cases) -> nn.Module:
    return nn.Sequential(
        nn.Dropout(DROPOUT),
        nn.Unflatten(1, (1, -1)),
        nn.Conv1d(1, 32, STEP, stride=STEP),
        nn.ReLU(),
        nn.Conv1d(32, 32, 3, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * train.inputs.shape[1] // STEP, CLASSES),
    )


class _Rnn(nn.Module):
    def __init__(self, train: Cases) -> None:
        super().__init__()
        self.dropout = nn.Dropout(DROPOUT)
        self.lstm = nn.LSTM(STEP, HIDDEN, batch_first=True)
        self.out = nn.Linear(HIDDEN, CLASSES)

    def forward(self, inputs: Tensor) -> Tensor:
        states, _ = self.lstm(self.dropout(inputs).unflatten(1, (-1, STEP)))
        return torch.as_tensor(self.out(states[:, -1]))


def _deep_belief(train: Cases) -> nn.Module:
    """Two restricted Boltzmann machines, trained one on the other, and then tuned with labels."""
    layers: list[nn.Module] = [nn.Dropout(DROPOUT), nn.Sigmoid()]
    visible = expit(train.inputs)
    for width in (2 * HIDDEN, HIDDEN):
        machine = BernoulliRBM(
            width, learning_rate=0.05, batch_size=64, random_state=torch.initial_seed()
        )
        layer = nn.Linear(visible.shape[1], width)
        visible = machine.fit_transform(visible)
        weights = {"weight": machine.components_, "bias": machine.intercept_hidden_}
        layer.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
        # Without the norm, the sigmoids' outputs vary too little to learn from.
        layers += [layer, nn.Sigmoid(), nn.BatchNorm1d(width)]
    return nn.Sequential(*layers, nn.Linear(HIDDEN, CLASSES))


class _FusedFeatures(nn.Module):
    """One of the kitchen's fusion methods, on the features alone: it never sees the masses."""

    def __init__(
        self, method: type[Concatenation | TensorFusion | GraphFusion], train: Cases
    ) -> None:
        super().__init__()
        self._count = count = len(SENSES)
        width = (train.inputs.shape[1] - STEP) // count
        self.projections = nn.Parameter(torch.randn(count, width, HIDDEN) * 0.3)
        self.dropout = nn.Dropout(DROPOUT)
        self.method = method(method.Settings(), count, HIDDEN)  # type: ignore[arg-type]
        self.out = nn.Linear(count * HIDDEN, CLASSES)

    def forward(self, inputs: Tensor) -> Tensor:
        features = inputs[:, :-STEP].unflatten(1, (self._count, -1))
        projected = torch.einsum("nmc,mch->nmh", self.dropout(features), self.projections)
        return torch.as_tensor(self.out(self.method(projected, features.any(-1).float())))


def late(triples: Triples) -> Floats:
    """The product of the heads' probabilities."""
    logs = sum(
        triples.taken(modality, np.log(source.probabilities + 1e-6))
        for modality, source in triples.sources.items()
    )
    product: Floats = softmax(logs, 1)
    return product


CLASSIFIERS: dict[str, Learner] = {
    "capsule network": capsule,
    "SVM": svm,
    "CNN": partial(_network, _cnn),
    "RNN": partial(_network, _Rnn, rate=0.01),
    "deep belief network": partial(_network, _deep_belief),
}
FEATURE_FUSIONS: dict[str, Learner] = {
    name: partial(_network, partial(_FusedFeatures, method))
    for name, method in (("early", Concatenation), ("tensor", TensorFusion), ("graph", GraphFusion))
}
