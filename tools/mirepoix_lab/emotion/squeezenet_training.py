"""Trains SqueezeNet on the published schedule. Its ImageNet weights are not on the model hub."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from mirepoix.errors import InvalidInputError
from mirepoix.networks.squeezenet import NAME, WIDTHS, SqueezeNet, SqueezeNetCard
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.weights import version_once_written
from mirepoix_classification.emotion.classes import FACE
from mirepoix_classification.emotion.strangeness import Strangeness
from mirepoix_lab.emotion import senses
from mirepoix_lab.emotion.samples import Samples
from mirepoix_lab.epochs import checkpoint_file, keep
from mirepoix_lab.fitting import Fit, Mask, calibrate
from mirepoix_lab.job import Trained, Training
from mirepoix_lab.progress import note
from mirepoix_vision.squeezenet import SLACK, responses

RATE, MOMENTUM, WEIGHT_DECAY = 0.04, 0.9, 2e-4
EPOCHS, BATCH = 12, 16
_LONGEST_GRADIENT = 1


def rate(progress: float) -> float:
    """It falls linearly to nothing, as `progress` goes from 0 to 1."""
    return RATE * (1 - progress)


def train(job: Training, samples: Samples, held: Mask) -> list[Trained]:
    """The `held` inputs train nothing. They calibrate the head, and score it."""
    classes, targets = np.unique(samples.labels[samples.owners], return_inverse=True)
    joins = job.method == "joined"
    torch.manual_seed(job.seed)
    body, last = SqueezeNet(joins), nn.Linear(WIDTHS[-1], len(classes))
    network = nn.Sequential(body, last).to(memory_format=torch.channels_last)
    taught = [samples.inputs[at] for at in np.flatnonzero(~held)]
    _run(network, taught, torch.from_numpy(targets[~held]), job)
    with torch.no_grad():
        batches = (samples.inputs[at : at + BATCH] for at in range(0, len(held), BATCH))
        pooled = torch.cat([body(_stacked([responses(f) for f in each])) for each in batches])
        vectors, logits = pooled.numpy(), last(pooled).numpy()[held]
    scale, _ = calibrate(logits, targets[held, None] == np.arange(len(classes)), least=0.1)
    weight, bias = (scale * each.detach().numpy() for each in (last.weight, last.bias))
    fitted = Fit(classes.tolist(), weight, bias, softmax(scale * logits, axis=1))
    tensors = {key: each.numpy() for key, each in body.state_dict().items()}
    model = Model(name=NAME, version=version_once_written(tensors))
    strangeness = Strangeness.fit(vectors[~held], vectors[held])
    files = np.isin(np.arange(len(samples.files)), samples.owners[held])
    return [
        Trained(NAME, SqueezeNetCard(joins=joins), tensors),
        senses.finished(FACE, model, fitted, strangeness, samples, files),
    ]


def _run(network: nn.Module, faces: Sequence[Image.Image], targets: Tensor, job: Training) -> None:
    epochs, first = job.epochs or EPOCHS, 0
    optimiser = torch.optim.SGD(network.parameters(), RATE, MOMENTUM, weight_decay=WEIGHT_DECAY)
    pixels = torch.from_numpy(np.stack([np.asarray(face) for face in faces]))
    checkpoint = checkpoint_file(job.checkpoints, job.method, job.seed, epochs, pixels, targets)
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        note(f"{NAME}: resuming after epoch {(first := state['epochs'])}")
    half = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    for epoch in range(first, epochs):
        torch.manual_seed(job.seed * 100_003 + epoch)
        batches = torch.randperm(len(faces)).tensor_split(max(1, round(len(faces) / BATCH)))
        total = 0.0
        for step, rows in enumerate(batches):
            optimiser.param_groups[0]["lr"] = rate((epoch + step / len(batches)) / epochs)
            optimiser.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=half):
                logits = network(_stacked([_varied(faces[row]) for row in rows]))
            loss = cross_entropy(logits.float(), targets[rows])
            if not loss.isfinite():
                raise InvalidInputError(f"{NAME} diverged: its loss is no longer a number")
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
            optimiser.step()
            total += loss.item()
        if checkpoint:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            keep(state | {"epochs": epoch + 1}, checkpoint)
        note(f"{NAME}: epoch {epoch + 1} of {epochs}, loss {total / len(batches):.3f}")
    network.eval()


def _varied(face: Image.Image) -> np.ndarray:
    """Any 227×227 of the 250×250, and mirrored half the time."""
    top, left = torch.randint(SLACK + 1, (2,)).tolist()
    return responses(ImageOps.mirror(face) if torch.rand(()) < 0.5 else face, top, left)


def _stacked(faces: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(faces)).contiguous(memory_format=torch.channels_last)
