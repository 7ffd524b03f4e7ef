"""The graph encoder of sensors, trained to tell hazards and activities from readings alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mirepoix.errors import InvalidInputError
from mirepoix.networks.sensor_graph import NAME, WIDTH, SensorGraph
from mirepoix.senses.traces import KINDS, graph_inputs
from mirepoix.weights import About
from mirepoix_lab.episodes.format import Span
from mirepoix_lab.episodes.splits import TEST, TRAIN, VAL
from mirepoix_lab.epochs import Schedule, checkpoint_file, run_epochs
from mirepoix_lab.fusing.moments import Moment, moments_in
from mirepoix_lab.fusing.targets import UNKNOWN, Targets, labels_of
from mirepoix_lab.job import Trained, Training
from mirepoix_lab.scores import share

SCHEDULE = Schedule(rate=2e-3, weight_decay=0.05, decay=0.92, most_epochs=40)
WEIGHTS = {"hazard": 2, "activity": 1}
SENSOR_DROPOUT = 0.05


def train(job: Training) -> Trained:
    moments = {
        split: [each for each in found if each.series]
        for split, found in moments_in(job.data).items()
    }
    labels = labels_of([_as_sensed(each.labels) for each in moments[TRAIN]])
    if not labels or not moments[VAL]:
        raise InvalidInputError(
            "the episodes need readings in training and validation, with two different hazards "
            "or activities"
        )
    scored = TEST if moments[TEST] else VAL
    inputs = {split: _inputs(moments[split]) for split in {TRAIN, VAL, scored}}
    targets = {
        split: Targets.of([_as_sensed(each.labels) for each in moments[split]], labels, ["sensor"])
        for split in inputs
    }
    torch.manual_seed(job.seed)
    graph, heads = SensorGraph(), nn.Linear(WIDTH, sum(map(len, labels.values())))
    graph.known *= torch.isin(torch.arange(KINDS), inputs[TRAIN][1])

    def loss_of(rows: Tensor) -> Tensor:
        values, kinds, places = (each[rows] for each in inputs[TRAIN])
        nodes = int((kinds > 0).sum(1).max())
        kinds = kinds * (torch.rand(kinds.shape) >= SENSOR_DROPOUT)
        outputs = heads(graph(values[:, :nodes], kinds[:, :nodes], places[:, :nodes]))
        return targets[TRAIN].loss(outputs, rows, WEIGHTS)

    run_epochs(
        nn.ModuleList([graph, heads]),
        len(moments[TRAIN]),
        loss_of,
        lambda: targets[VAL].loss(heads(graph(*inputs[VAL])), slice(None), WEIGHTS),
        SCHEDULE,
        job.seed,
        checkpoint_file(job.checkpoints, job.seed, *inputs[TRAIN], *targets[TRAIN].values.values()),
        "Training the sensor encoder",
    )
    with torch.no_grad():
        outputs = targets[scored].by_head(heads(graph(*inputs[scored])))
    manifests = [each.episode.manifest for each in moments[scored]]
    groups = [
        each.episode.manifest.origins.get("sensor", str(each.episode.folder))
        for each in moments[scored]
    ]
    composed = "composed " * any(each.composed for each in manifests)
    scores = {}
    for head, output in outputs.items():
        truth = targets[scored].values[head]
        if len(known := (truth != UNKNOWN).nonzero()[:, 0]):
            right = (output.argmax(1) == truth)[known]
            name = f"{head} top-1 on {composed}{scored} episodes"
            scores[name] = share(right, [groups[at] for at in known])
    tensors = {name: each.numpy() for name, each in graph.state_dict().items()}
    return Trained(NAME, About(scores=scores), tensors)


def _as_sensed(span: Span) -> Span:
    """A hazard that only the other senses show is none, as far as the readings go."""
    unseen = span.hazard and span.shown_by is not None and "sensor" not in span.shown_by
    hazard = "none" if unseen else span.hazard
    return Span(start_s=span.start_s, end_s=span.end_s, hazard=hazard, activity=span.activity)


def _inputs(moments: Sequence[Moment]) -> list[Tensor]:
    arrays = graph_inputs([[each.trace for each in moment.series] for moment in moments])
    return [torch.tensor(each) for each in arrays.values()]
