"""The head that names pictures: from example photos, or from names alone."""

import csv
import io

from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead, fingerprint
from mirepoix.runner.call import Call
from mirepoix_classification.zero_shot import ZeroShot
from mirepoix_lab import perception
from mirepoix_lab.datasets import class_folders
from mirepoix_lab.fitting import fit
from mirepoix_lab.job import Evaluation, Training, cross_validated, head_of
from mirepoix_lab.media_files import PICTURES, read
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Scores, top_k
from mirepoix_lab.tasks import pictures

DUPLICATE_COSINE = 0.97


def train(job: Training) -> LinearHead:
    examples = class_folders(job.data, PICTURES, "train")
    encoder = job.models.encoder("vision", job.encoder).model
    encoded = pictures.encode(job.models, examples)
    table = pictures.table_of(encoded, DUPLICATE_COSINE, encoder)
    fitted = fit(table, standardise=False, seed=job.seed)
    trained_on = (fingerprint(data) for _, data, _ in encoded)
    scores = cross_validated(table, fitted)
    return head_of("dishes", "dish", encoder, fitted, scores, trained_on)


def train_names(job: Training) -> LinearHead:
    """The data is a CSV file whose rows are: kind, name, and any other names for the same thing."""
    if job.encoder not in (None, SIGLIP_ENCODER.name):
        raise InvalidInputError(
            f"only {SIGLIP_ENCODER.name} learns from names. For '{job.encoder}', train 'dishes' "
            "on photos"
        )
    text = read(job.data).decode("utf-8-sig", "replace")
    rows = [[cell.strip() for cell in row if cell.strip()] for row in csv.reader(io.StringIO(text))]
    rows = [row for row in rows if row]
    if not rows or min(map(len, rows)) < 2 or "\ufffd" in text:
        raise InvalidInputError(
            f"{job.data} must be UTF-8, with rows like: dish,mapo tofu,麻婆豆腐"
        )
    note(f"Encoding {len(rows):,} names")
    zero_shot = ZeroShot(job.models.host.inference)
    return zero_shot.head([row[1:] for row in rows], [row[0] for row in rows], Call())


def evaluate(job: Evaluation) -> Scores:
    """Scores `--model`, or with none, a choice among the subfolders' names."""
    encoded = pictures.encode(job.models, class_folders(job.data, PICTURES, "val"))
    job.warn_of_leaks("dishes", (data for _, data, _ in encoded))
    truth = [example.label for example, _, _ in encoded]
    names = () if job.model else sorted(set(truth))
    seen = [perception.see(job.models, encoding, names) for _, _, encoding in encoded]
    rankings = [[label.name for label in each.labels] for each in seen]
    return top_k(truth, rankings, pictures.file_groups(encoded, DUPLICATE_COSINE))
