from dataclasses import replace

import numpy as np
import pytest
import torch

from mirepoix.errors import InvalidInputError
from mirepoix.networks import cnn_bilstm
from mirepoix.options import Options
from mirepoix.senses.waves import RATE
from mirepoix.weights import SHIPPED
from mirepoix_audio.cnn_bilstm import CnnBiLstmEncoder
from mirepoix_lab.epochs import Schedule
from mirepoix_lab.job import Evaluation, Training
from mirepoix_lab.simulation.sounds import as_wav
from mirepoix_lab.tasks import sound_encoder
from mirepoix_lab.tasks.clips import Clip


def test_the_export_matches_torch_at_every_length(models):
    encoder = CnnBiLstmEncoder(Options(), models.host)
    assert encoder.version
    encoder.load()
    random = np.random.default_rng(0)
    lengths = (1, RATE // 3, 5 * RATE, 15 * RATE // 2)
    waves = [random.normal(0, 0.1, length).astype(np.float32) for length in lengths]
    network = cnn_bilstm.load(SHIPPED)
    with torch.no_grad():
        mels = sound_encoder._mels([Clip(wave, "", "") for wave in waves])
        expected = torch.cat([network(mel[None]) for mel in mels])
    assert expected.shape == (4, 512)
    np.testing.assert_allclose(encoder.encode(waves), expected, atol=1e-4)


def test_the_shipped_encoder_names_sounds_that_it_never_heard(data, models, tmp_path):
    for name in ("chopping", "microwave", "water-flowing"):
        (tmp_path / name).symlink_to(data / "kitchen-sounds/val" / name)
    assert sound_encoder.evaluate(Evaluation(tmp_path, models))["top-1"]["value"] > 45
    (tmp_path / "violin").symlink_to(tmp_path / "chopping")
    with pytest.raises(InvalidInputError, match="not trained on violin"):
        sound_encoder.evaluate(Evaluation(tmp_path, models))


def write_tones(folder, recordings):
    for label, hertz in (("low", 200), ("high", 3000)):
        (folder / label).mkdir(parents=True)
        for index in range(recordings):
            wave = np.sin(2 * np.pi * (hertz + 9 * index) * np.arange(RATE) / RATE) / 4
            (folder / label / f"{label}{index}.wav").write_bytes(as_wav(wave))
    return folder


def test_training_learns_and_resumes_to_the_same_weights(models, tmp_path, monkeypatch, capsys):
    schedule = Schedule(rate=3e-3, batch=6, most_epochs=3, least_steps=6)
    monkeypatch.setattr(sound_encoder, "SCHEDULE", schedule)
    job = Training(write_tones(tmp_path / "tones", 4), models)
    unbroken = sound_encoder.train(job)
    assert [each["value"] for each in unbroken.card.scores.values()] == [100]

    job, vary, steps = (
        replace(job, checkpoints=tmp_path),
        sound_encoder.varied_batch,
        iter(range(8)),
    )

    def interrupted(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return vary(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(sound_encoder, "varied_batch", interrupted)
        with pytest.raises(KeyboardInterrupt):
            sound_encoder.train(job)
    resumed = sound_encoder.train(job)
    assert "resuming after epoch 1" in capsys.readouterr().err
    np.testing.assert_equal(resumed.tensors, unbroken.tensors)


@pytest.mark.parametrize("seed", range(4))
def test_validation_takes_whole_recordings_and_leaves_every_class(seed):
    names = [("rare", "only")] * 3 + [("common", f"take{index // 2}") for index in range(8)]
    held = sound_encoder._validation_clips([Clip(None, *each) for each in names], seed)
    checked, taught = np.array(names)[held], np.array(names)[~held]
    assert set(checked[:, 0]) == {"common"}
    assert not set(checked[:, 1]) & set(taught[:, 1])


def test_one_recording_of_each_class_is_refused(models, tmp_path):
    with pytest.raises(InvalidInputError, match="two or more recordings"):
        sound_encoder.train(Training(write_tones(tmp_path / "tones", 1), models))
