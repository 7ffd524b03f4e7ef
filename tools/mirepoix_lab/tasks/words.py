"""The head that notices when words report a fire."""

import tomllib

import numpy as np

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import MINILM_ENCODER
from mirepoix.linear_head import LinearHead
from mirepoix.vectors import unpack
from mirepoix_lab.fitting import Table, directions, near_duplicates
from mirepoix_lab.job import Training, cross_validated, head_of
from mirepoix_lab.media_files import read
from mirepoix_lab.tuning.ridge import tunable_fit

DUPLICATE_COSINE = 0.9


def train(job: Training) -> LinearHead:
    """The data is a TOML file with two lists of sentences, `fire` and `other`.

    Each `--ordinary` file adds everyday sentences, one a line. They are a class of their own, or
    they would drown the near misses in `other`.
    """
    try:
        lists = tomllib.loads(read(job.data).decode("utf-8-sig"))
        rows = [(label, text) for label in ("fire", "other") for text in lists[label]]
        for file in job.ordinary:
            lines = read(file).decode("utf-8-sig").splitlines()
            rows += [("everyday", line) for line in lines if line.strip()]
    except (ValueError, KeyError) as error:
        raise InvalidInputError(f"{job.data} must be TOML with the lists fire and other") from error
    encoder = job.models.encoder("text", job.encoder).model
    encodings = job.models.encode([client.text("", text) for _, text in rows])
    made = (each for encoding in encodings for each in encoding.embeddings)
    vectors = np.array([unpack(each.vector) for each in made if each.encoder == encoder])
    alike = vectors if encoder == MINILM_ENCODER else directions(vectors)
    groups = near_duplicates(alike, DUPLICATE_COSINE)
    table = Table.of(vectors, [label for label, _ in rows], groups)
    fitted = tunable_fit(job, table, standardise=False)
    scores = cross_validated(table, fitted, each_class=True)
    return head_of("fire-told", "hazard", encoder, fitted, scores)
