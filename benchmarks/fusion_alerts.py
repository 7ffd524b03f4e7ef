"""Whether learned fusion cries wolf: simulated cooking, with a camera and a microphone.

    python benchmarks/fusion_alerts.py EPISODES [--hours 100]

Every 30 s the kitchen sees a photo and hears a sound, each from some episode with no hazard. So the
scene changes far more often than a real one. The simulator's glitches are on.
"""

import argparse
import itertools
import random
from collections import Counter
from pathlib import Path

from scipy.stats import chi2

from mirepoix.inference.local import LocalInference
from mirepoix.settings import Settings
from mirepoix.v1.embedding_pb2 import MODALITY_TEXT
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.format import Episode, episode_folders
from mirepoix_lab.local import LocalModels
from mirepoix_lab.progress import note
from mirepoix_lab.simulation.episodes import ORDINARY, episode
from mirepoix_lab.simulation.trial import trial

EVERY_S = 30


def harmless_media(folder: Path) -> dict[str, list]:
    """Synthesised timers and beepers are left out, as no kitchen has one in every third sound."""
    embeddings = Embeddings(LocalModels(Settings(), LocalInference()))
    found = {"vision": [], "audio": []}
    for each in map(Episode.at, episode_folders(folder)):
        if {span.hazard for span in each.manifest.labels} == {"none"}:
            beeps = "set-up/microphone tones" in each.manifest.tags
            for event in each.events([]):
                if event.sense == "vision" or (event.sense == "audio" and not beeps):
                    found[event.sense].append(embeddings.of(each.observation(event)).embeddings)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--hours", type=float, default=100)
    options = parser.parse_args()
    media, draws = harmless_media(options.episodes), random.Random(0)

    def perceived(at_s: float):
        for sense, pool in media.items() if at_s % EVERY_S == 0 else ():
            for embedding in draws.choice(pool):
                embedding.source, embedding.observation_id = sense, f"{embedding.modality} {at_s}"
                embedding.parent_id = "heard" * (embedding.modality == MODALITY_TEXT)
                yield embedding

    hours, counts = 0.0, Counter({"learned fusion": 0, "one sense's own head": 0})
    for number in itertools.count():
        if hours >= options.hours:
            break
        result = trial(episode(0, ORDINARY, number), perceived)
        assert not result.dead_letters, result.dead_letters[0]
        hours += result.length_s / 3600
        for each in result.incidents:
            if each.kind == "fire":
                counts[
                    "learned fusion" if "model judges" in each.reason else "one sense's own head"
                ] += 1
                note(f"{result.name}, {each.doing}: {each.reason}")
    print(f"False fire alerts in {hours:.0f} simulated hours, idle time included:")
    for name, count in counts.items():
        low = chi2.ppf(0.025, 2 * count) / 2 if count else 0
        high = chi2.ppf(0.975, 2 * count + 2) / 2
        print(f"  from {name}: {count} (95% interval {low:.1f} to {high:.1f})")


if __name__ == "__main__":
    main()
