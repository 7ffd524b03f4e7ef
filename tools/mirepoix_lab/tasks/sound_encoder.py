"""Trains the CNN-BiLSTM audio encoder, through a layer that names each subfolder's sounds."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from mirepoix.errors import InvalidInputError
from mirepoix.networks.cnn_bilstm import NAME, WIDTH, CnnBiLstm, assets
from mirepoix.options import Options
from mirepoix.senses.mel import LogMel
from mirepoix.senses.waves import decode, windows
from mirepoix.vectors import Floats
from mirepoix.weights import About, read_card, read_tensors
from mirepoix_audio.cnn_bilstm import CnnBiLstmEncoder
from mirepoix_lab.datasets import class_folders, readable
from mirepoix_lab.epochs import Schedule, checkpoint_file, run_epochs, validation_rows
from mirepoix_lab.fitting import Mask, Table
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.local import LocalModels
from mirepoix_lab.media_files import SOUNDS
from mirepoix_lab.scores import Scores, share, top_k
from mirepoix_lab.tasks.clips import Clip, read_clips
from mirepoix_lab.tasks.spectrograms import varied_batch

SCHEDULE = Schedule(
    rate=3e-3, batch=32, weight_decay=0.05, most_epochs=80, patience=25, decay=0.955
)
VALIDATE_ONE_IN = 8


class SoundEncoderCard(About):
    labels: list[str]
    """Of the layer that trained it, which is kept for `evaluate`."""


def train(job: Training) -> Trained:
    if job.encoder not in (None, NAME):
        raise InvalidInputError(f"sound-encoder trains {NAME}, and takes no other --encoder")
    clips, trained_on = read_clips(class_folders(job.data, SOUNDS, "train"))
    labels = sorted({clip.label for clip in clips})
    held = _validation_clips(clips, job.seed)
    mels = _mels(clips)
    targets = torch.tensor([labels.index(clip.label) for clip in clips])
    taught, checked = (torch.from_numpy(np.flatnonzero(each)) for each in (~held, held))
    torch.manual_seed(job.seed)
    encoder, namer = CnnBiLstm(), nn.Linear(WIDTH, len(labels))
    network = nn.Sequential(encoder, nn.Dropout(0.3), namer)

    def loss_of(batch: Tensor) -> Tensor:
        rows = taught[batch]
        answers = torch.eye(len(labels))[targets[rows]]
        heard, answers = varied_batch([mels[row] for row in rows], answers)
        return cross_entropy(network(heard), answers, label_smoothing=0.05)

    def checked_logits() -> Tensor:
        return torch.cat([network(mels[row][None]) for row in checked])

    run_epochs(
        network,
        len(taught),
        loss_of,
        lambda: cross_entropy(checked_logits(), targets[checked]),
        SCHEDULE,
        job.seed,
        checkpoint_file(job.checkpoints, NAME, job.seed, SCHEDULE, targets, checked, *mels),
    )
    right = (checked_logits().argmax(1) == targets[checked]).numpy()
    recordings = [clips[row].recording for row in checked]
    card = SoundEncoderCard(
        labels=labels, scores={"top-1 on the clips that stopped it": share(right, recordings)}
    )
    state = encoder.state_dict() | namer.state_dict(prefix="namer.")
    tensors = {key: each.numpy() for key, each in state.items()}
    return Trained(NAME, card, tensors | {"trained_on": np.array(sorted(trained_on), np.int64)})


def evaluate(job: Evaluation) -> Scores:
    """Scores the plugin's own vectors, through the layer that was trained with it."""
    if not isinstance(job.models, LocalModels):
        raise InvalidInputError("sound-encoder is scored on this machine, so leave out --server")
    examples = class_folders(job.data, SOUNDS, "val")
    folder = job.models.host.weights.require(NAME)
    labels, tensors = read_card(SoundEncoderCard, folder, NAME).labels, read_tensors(folder, NAME)
    if unknown := sorted({example.label for example in examples} - set(labels)):
        raise InvalidInputError(f"the encoder was not trained on {', '.join(unknown)}")
    encoder = CnnBiLstmEncoder(Options(), job.models.host)
    encoder.load()

    def ranking(data: bytes) -> list[str]:
        vector: Floats = encoder.encode([each for _, each in windows(decode(data))]).mean(0)
        logits = tensors["namer.weight"] @ vector + tensors["namer.bias"]
        return [labels[index] for index in np.argsort(-logits)]

    results = list(readable(examples, ranking, "Listening"))
    job.warn_of_leaks(NAME, (data for _, data, _ in results))
    return top_k(
        [example.label for example, _, _ in results],
        [each for _, _, each in results],
        [example.recording for example, _, _ in results],
    )


def _validation_clips(clips: Sequence[Clip], seed: int) -> Mask:
    names = [clip.label for clip in clips]
    table = Table.of(np.zeros((len(clips), 0)), names, [clip.recording for clip in clips])
    if len(set(names)) < 2:
        raise InvalidInputError("training needs at least two classes with readable files")
    if (held := validation_rows(table, seed, VALIDATE_ONE_IN)) is None:
        raise InvalidInputError(
            "training needs two or more recordings of a class, to know when to stop"
        )
    return held


def _mels(clips: Sequence[Clip]) -> list[Tensor]:
    with TemporaryDirectory() as folder:
        for name, content in assets().items():
            Path(folder, name).write_bytes(content)
        log_mel = LogMel(Path(folder))
    return [torch.from_numpy(log_mel(clip.wave)) for clip in clips]
