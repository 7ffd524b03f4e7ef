"""Scores teaching on a folder of dishes with `train`, `val` and `classes.csv`.

    python -m benchmarks.dishes [--split train] [FOLDER]

With `--split train` each draw holds out a fifth of `train`, and `val` is never opened: use that to
choose a method. Every answer is the classification service's own. Embeddings are cached.
"""

import argparse
import dataclasses
import hashlib
import os
import pickle
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from mirepoix import paths
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.inference.local import LocalInference
from mirepoix.runner.call import Call
from mirepoix.settings import Settings
from mirepoix.v1.context_pb2 import Context, ContextInput
from mirepoix.v1.detection_pb2 import RECOGNITION_NOT_FOOD, RECOGNITION_RECOGNISED
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.vectors import pack
from mirepoix.weights import Weights
from mirepoix_classification.label_heads import LabelHead, PictureHead, ShippedIngredients
from mirepoix_classification.lessons import SECOND_VIEWS, Lesson
from mirepoix_classification.naming import Namer
from mirepoix_classification.zero_shot import ZeroShot, glossary
from mirepoix_lab import scores
from mirepoix_lab.datasets import class_folders, other_names
from mirepoix_lab.fitting import folds
from mirepoix_lab.local import LocalModels
from mirepoix_lab.media_files import PICTURES
from mirepoix_lab.tasks import dishes

DRAWS = 10
RESAMPLES = 200
NAMER = Namer(Weights())


def encoded(models, folder, split):
    examples = class_folders(folder, PICTURES, split)
    key = hashlib.sha256(b"".join(each.file.read_bytes() for each in examples)).hexdigest()[:16]
    file = paths.cache() / "benchmarks" / f"dishes-{SIGLIP_ENCODER.version}-{key}.pickle"
    if not file.exists():
        views = len(examples) if split == "train" else 0
        photos = dishes.encode(models, models.encoder("vision"), examples, views)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(photos))
    return pickle.loads(file.read_bytes())


def namings(heads, photos):
    for photo in photos:
        embedding = Embedding(encoder=SIGLIP_ENCODER, vector=pack(photo.views[0]))
        named = [(head, head.find(embedding, 5)) for head in heads]
        yield NAMER.namings(Context(inputs=[ContextInput(embedding=embedding)]), named, 5)[0]


def taught(lessons, photos, count, random):
    """From `count` random photos of each, or with None, from all."""
    drawn = []
    for label in lessons:
        own = [each for each in photos if each.label == label]
        order = range(len(own)) if count is None else random.permutation(len(own))[:count]
        drawn += [
            own[at]
            if rank < SECOND_VIEWS
            else dataclasses.replace(own[at], views=own[at].views[:1])
            for rank, at in enumerate(order)
        ]
    return PictureHead(dishes.fit_photos(lessons, drawn, SIGLIP_ENCODER))


def top_1(heads, photos, groups, spelling=None):
    answers = [each.labels[0].name for each in namings(heads, photos)]
    truth = [spelling[each.label] if spelling else each.label for each in photos]
    return scores.share(np.equal(answers, truth), groups)


def auroc(known, familiarity, groups):
    """The interval resamples groups of near-duplicates."""
    index, random = np.unique(groups, return_inverse=True)[1], np.random.default_rng(0)
    count = index.max() + 1
    weights = random.multinomial(count, np.full(count, 1 / count), RESAMPLES)[:, index]
    areas = [100 * roc_auc_score(known, familiarity, sample_weight=each) for each in weights]
    low, high = np.percentile(areas, [2.5, 97.5])
    value = 100 * roc_auc_score(known, familiarity)
    return scores.Score(value=value, low=low, high=high, n=len(known))


def splits(models, folder, split):
    """Each draw's training photos, test photos and their groups. No group is on both sides."""
    photos = encoded(models, folder, "train")
    in_train = len(photos)
    photos += encoded(models, folder, "val") if split == "val" else []
    table = dishes.table_of(photos, SIGLIP_ENCODER)
    if split == "val":
        tests = [np.arange(len(photos)) >= in_train] * DRAWS
    else:
        tests = [test for seed in range(2) for test in folds(table, seed)]
    for test in tests:
        apart = ~np.isin(table.groups, table.groups[test])
        train, held = ([photos[at] for at in np.flatnonzero(rows)] for rows in (apart, test))
        yield train, held, table.groups[test]


def unknown_dishes(lessons, train, test, groups, count, random):
    """Half of the dishes are taught, and the other half are the unknown ones."""
    half = {label: lessons[label] for label in random.permutation(list(lessons))[::2].tolist()}
    head = taught(half, train, count, random)
    known = np.array([each.label in half for each in test])
    answers = list(namings([head, ShippedIngredients()], test))
    yield "AUROC", auroc(known, [each.familiarity for each in answers], groups)
    recognised = np.array([each.recognition == RECOGNITION_RECOGNISED for each in answers])
    yield "taught ones recognised", scores.share(recognised[known], groups[known])
    yield "unknown ones recognised", scores.share(recognised[~known], groups[~known])
    # The glossary knows the other half too, as it would not know a family's own dishes.
    head.linear.card.covers += [glossary().labels[glossary().row_of(each)] for each in lessons]
    blind = [each.familiarity for each in namings([head, ShippedIngredients()], test)]
    yield "AUROC, if the glossary lacks the unknown ones", auroc(known, blind, groups)


def rows(zero_shot, names, train, test, groups, draw, once):
    """`once` is false when this draw's photos are the last one's."""
    random = np.random.default_rng(draw)
    lessons = {label: Lesson([label], "dish", zero_shot.vector([label]), []) for label in names}
    nameless = {
        label: Lesson([name := f"dish {at}"], "dish", zero_shot.vector([name]), [])
        for at, label in enumerate(names)
    }
    numbers = {label: each.names[0] for label, each in nameless.items()}
    shipped = LabelHead(glossary().head)
    for count in (None, 10, 5, 1) if once else (10, 5, 1):
        head, title = taught(lessons, train, count, random), f"{count or 'all'} a dish"
        yield f"Top-1, {title}", top_1([head, ShippedIngredients()], test, groups)
        yield f"Top-1, {title}, among the shipped dishes too", top_1([head, shipped], test, groups)
    heads = [taught(nameless, train, 5, random), ShippedIngredients()]
    yield "Top-1, 5 a dish, with numbers for names", top_1(heads, test, groups, numbers)
    for count in (None, 10, 5):
        for title, score in unknown_dishes(lessons, train, test, groups, count, random):
            yield f"Half taught, {count or 'all'} a dish: {title}", score
    for column, language in enumerate(("English", "Chinese") if once else ()):
        spelling = {label: each[column] for label, each in names.items()}
        given = list(spelling.values())
        helped = zero_shot.choice(given, Call())
        plain = zero_shot.head([[each] for each in given], ["given"] * len(given), Call())
        for title, head in (("", helped), (", without the glossary", plain)):
            score = top_1([LabelHead(head)], test, groups, spelling)
            yield f"Top-1, {language} names alone{title}", score
    if once:
        spelling = {label: glossary().labels[glossary().row_of(label)] for label in names}
        yield "Top-1, nothing taught or given", top_1([shipped], test, groups, spelling)
        refused = [each.recognition == RECOGNITION_NOT_FOOD for each in namings([shipped], test)]
        yield "Dishes called not food", scores.share(refused, groups)


def main():
    data = Path(os.environ.get("MIREPOIX_DATA", "../shared/data"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=data / "dishes-chinese")
    parser.add_argument("--split", choices=("train", "val"), default="val")
    options = parser.parse_args()
    models = LocalModels(Settings(), LocalInference())
    zero_shot = ZeroShot(models.host.inference)
    found = {}
    for draw, (train, test, groups) in enumerate(splits(models, options.folder, options.split)):
        labels = {each.label for each in train}
        names = {key: each for key, each in other_names(options.folder).items() if key in labels}
        once = options.split == "train" or not draw
        for title, score in rows(zero_shot, names, train, test, groups, draw, once):
            found.setdefault(title, []).append(score)
    print(f"{len(train):,} training photos and {len(test):,} test photos a draw.\n")
    print("| Measure | Percent (95% interval) | Draws | Their range |\n| --- | --- | --- | --- |")
    for title, each in found.items():
        mean, values = scores.mean(each), [score["value"] for score in each]
        interval = "{value:.1f} ({low:.1f} to {high:.1f})".format(**mean)
        print(f"| {title} | {interval} | {len(each)} | {min(values):.1f} to {max(values):.1f} |")


if __name__ == "__main__":
    main()
