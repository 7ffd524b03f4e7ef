"""Divides material into training, validation and test, with each origin on one side."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from mirepoix.errors import InvalidInputError
from mirepoix_lab.episodes.format import Episode, episode_folders
from mirepoix_lab.progress import track

TRAIN, VAL, TEST = SPLITS = "train", "val", "test"
SHARES = {TRAIN: 0.7, VAL: 0.15, TEST: 0.15}


def deal(strata: Mapping[str, Hashable], shares: Mapping[str, float]) -> dict[str, str]:
    """A split for each name, always the same. Training takes a stratum's first, and every split
    has one before any has two."""
    counts: defaultdict[Hashable, dict[str, int]] = defaultdict(lambda: dict.fromkeys(shares, 0))
    splits = {}
    for name in sorted(strata, key=lambda name: hashlib.sha256(name.encode()).digest()):
        count = counts[strata[name]]
        splits[name] = min(shares, key=lambda split: count[split] / shares[split])
        count[splits[name]] += 1
    return splits


def split_episodes(data: Path) -> dict[str, list[Episode]]:
    """Those under a folder named for a split belong to it. The others are dealt out."""
    folders = list(episode_folders(data))
    if not folders:
        raise InvalidInputError(
            f"{data} holds no episode; `mirepoix record` and `mirepoix compose` write them"
        )
    episodes = [Episode.at(folder) for folder in track(folders, "Reading labels")]
    groups = DisjointSet(range(len(episodes)))
    first_with: dict[str, int] = {}
    for at, episode in enumerate(episodes):
        for origin in episode.manifest.origins.values():
            groups.merge(first_with.setdefault(origin, at), at)
    result: dict[str, list[Episode]] = {split: [] for split in SPLITS}
    undecided = {}
    for group in ([episodes[at] for at in sorted(each)] for each in groups.subsets()):
        if split := _named_split(data, group):
            result[split] += group
        else:
            undecided[group[0].folder.relative_to(data).as_posix()] = group
    strata = {name: _stratum(group) for name, group in undecided.items()}
    for name, split in deal(strata, SHARES).items():
        result[split] += undecided[name]
    return result


def _named_split(data: Path, group: Sequence[Episode]) -> str | None:
    named = {
        part: each.folder
        for each in group
        for part in each.folder.relative_to(data).parts[:-1]
        if part in SPLITS
    }
    if len(named) > 1:
        one, other, *_ = named.values()
        raise InvalidInputError(
            f"{one} and {other} are in different splits, but shared origins join them"
        )
    return next(iter(named), None)


def _stratum(group: Sequence[Episode]) -> Hashable:
    hazards = frozenset(span.hazard for each in group for span in each.manifest.labels)
    return hazards, any(each.manifest.false_alarms for each in group)
