import pytest
import torch
from torch import nn

from mirepoix_lab.epochs import Schedule, checkpoint_file, run_epochs

SCHEDULE = Schedule(rate=0.02, batch=8, patience=3, least_steps=4)


def trained(seed=0, checkpoint=None, stop_at_step=None):
    torch.manual_seed(0)
    inputs, targets = torch.randn(2, 16, 12), torch.randn(2, 16, 1)
    targets += inputs[..., :1] * 3
    torch.manual_seed(seed)
    network, steps = nn.Sequential(nn.Dropout(0.1), nn.Linear(12, 1)), []

    def loss_of(rows):
        steps.append(rows)
        if len(steps) == stop_at_step:
            raise KeyboardInterrupt
        return (network(inputs[0, rows]) - targets[0, rows]).square().mean()

    def validation_loss():
        return (network(inputs[1]) - targets[1]).square().mean()

    curve = run_epochs(network, 16, loss_of, validation_loss, SCHEDULE, seed, checkpoint)
    return curve, validation_loss().item(), len(steps)


def test_it_stops_early_at_the_best_epoch_and_a_seed_fixes_the_run():
    curve, loss, _ = trained()
    assert len(curve) < SCHEDULE.most_epochs
    assert loss == curve[-1 - SCHEDULE.patience][1] == min(each for _, each in curve)
    assert curve == trained()[0] != trained(seed=1)[0]


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    checkpoint = checkpoint_file(tmp_path, "run")
    with pytest.raises(KeyboardInterrupt):
        trained(checkpoint=checkpoint, stop_at_step=11)
    curve, loss, steps = trained()
    assert trained(checkpoint=checkpoint) == (curve, loss, steps - 8)


def test_other_data_never_resumes_from_a_checkpoint(tmp_path):
    one, other = torch.zeros(5000), torch.zeros(5000)
    other[2500] = 1
    assert checkpoint_file(tmp_path, one) != checkpoint_file(tmp_path, other)
