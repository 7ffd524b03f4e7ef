"""The figures of a comparison of small networks, and its page."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_fscore_support

from mirepoix_lab.fusing.findings import Table
from mirepoix_lab.fusing.report import titled_page
from mirepoix_lab.scores import share
from mirepoix_lab.small_vision.comparison import (
    ABLATION,
    RIVALS,
    Outcome,
    multiply_adds,
    parameters,
)
from mirepoix_lab.small_vision.photos import Photos
from mirepoix_lab.small_vision.recipes import Recipe

SIDE = 224
"""Operations and speed are given at the published size, whatever the training's."""

Row = dict[str, Any]

_GROUPS = {"Comparison": ["RGBNet", *RIVALS], "Ablation": list(ABLATION)}
_HEADINGS = {
    "accuracy": "accuracy, %",
    "precision": "macro precision, %",
    "recall": "macro recall, %",
    "f1": "macro F1, %",
    "million_parameters": "parameters, millions",
    "million_multiply_adds": "multiply-adds, millions",
    "photos_a_second": "photos a second",
}
_CURVES = ("training loss", "held-out loss", "held-out accuracy, %")
_PUBLISHED = Table(
    "As published",
    "Li, Cai and Huang, FCIS 5(2), 2023, on 30 ChineseFoodNet classes. These cannot be compared "
    "with ours: the photos differ, and the paper describes augmenting before splitting, which "
    "would put copies of test photos in training.",
    {
        name: {"accuracy, %": accuracy}
        for name, accuracy in {
            "RGBNet": 96.7,
            "RGBNet without DFC": 91.3,
            "RGBNet without DFC or dilation": 90.4,
            "MobileNetV2": 80.4,
            "EfficientNet": 80.2,
            "FasterNet": 79.6,
            "ShuffleNet": 78.2,
        }.items()
    },
)


def figures(outcome: Outcome, checked: Photos, photos_a_second: float) -> Row:
    truth = checked.targets.numpy()
    macro = precision_recall_fscore_support(
        truth, outcome.answers, labels=sorted(set(truth)), average="macro", zero_division=0
    )
    precision, recall, f1 = (round(100 * float(each), 1) for each in macro[:3])
    return {
        "accuracy": share(truth == outcome.answers, checked.groups()) | {"unit": "%"},
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "million_parameters": round(parameters(outcome.network) / 1e6, 2),
        "million_multiply_adds": round(multiply_adds(outcome.network, SIDE) / 1e6),
        "photos_a_second": round(photos_a_second),
    }


def line(name: str, row: Row) -> str:
    return (
        "{name}: accuracy {accuracy[value]}% (95% interval {accuracy[low]} to {accuracy[high]}), "
        "macro precision {precision}, recall {recall}, F1 {f1}; {million_parameters} M parameters, "
        "{million_multiply_adds} M multiply-adds, {photos_a_second} photos a second"
    ).format(name=name, **row)


def html(
    rows: Mapping[str, Row],
    outcomes: Sequence[Outcome],
    recipe: Recipe,
    taught: Photos,
    checked: Photos,
) -> str:
    about = (
        f"Each network starts from random weights and runs the published recipe once, for "
        f"{recipe.epochs} epochs at {recipe.side} pixels, on {len(taught):,} photos of "
        f"{len(taught.labels)} classes. Scores are of the last epoch, on {len(checked):,} other "
        f"photos, with 95% intervals. Operations and speed are at {SIDE} pixels, a photo at a time."
    )
    headed = {
        name: {_HEADINGS[key]: cell for key, cell in row.items()} for name, row in rows.items()
    }
    tables = [
        Table(title, "", {name: headed[name] for name in names}) for title, names in _GROUPS.items()
    ]
    plots = [
        (f"{title}: learning curves", _curves([each for each in outcomes if each.name in names]))
        for title, names in _GROUPS.items()
    ]
    return titled_page("RGBNet", about, [*tables, _PUBLISHED], plots)


def _curves(outcomes: Sequence[Outcome]) -> Figure:
    figure = Figure((12, 3.8), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, len(_CURVES))):
        for each in outcomes:
            values = [epoch[column] for epoch in each.curve]
            axes.plot(range(1, len(values) + 1), values, ".-", label=each.name)
        scale = "log" if "loss" in _CURVES[column] else "linear"
        axes.set(xlabel="epoch", ylabel=_CURVES[column], yscale=scale)
    figure.axes[0].legend()
    return figure
