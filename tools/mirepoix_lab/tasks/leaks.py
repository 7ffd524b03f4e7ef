"""Tells when weights are scored on files that they were trained on."""

from collections.abc import Iterable

from mirepoix.linear_head import fingerprint
from mirepoix.weights import Weights, read_tensors
from mirepoix_lab.job import Evaluation
from mirepoix_lab.progress import note


def warn_of_leaks(job: Evaluation, name: str, files: Iterable[bytes]) -> None:
    trained_on = set(read_tensors(Weights(job.model).require(name), name).get("trained_on", ()))
    if leaked := sum(fingerprint(data) in trained_on for data in files):
        note(f"These scores flatter: the {name} weights were trained on {leaked:,} of the files.")
