"""How often a kitchen with emotion on raises a distress notice, rightly and wrongly.

python -m benchmarks.distress [requests] [sounds] [speech] [voices]

Each clip and line goes through the services as it would in a kitchen. The rules for words were
written with CLINC150's training lines in view, and the threshold for a voice was chosen on the
training actors; neither is scored here. The whispers and shouts are simulated from acted speech.
"""

import gzip
import json
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import istft, stft

from benchmarks.nutrition import DATA
from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.inference.local import LocalInference
from mirepoix.kitchens import Kitchens
from mirepoix.runner.call import Call
from mirepoix.runner.lockstep import Lockstep
from mirepoix.senses.waves import decode, windows
from mirepoix.settings import SERVICES
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.vectors import Floats
from mirepoix_classification.emotion.calls_for_help import calls_for_help
from mirepoix_classification.emotion.cues import CueFinder
from mirepoix_lab.scores import share
from mirepoix_lab.simulation.sounds import as_wav

INFERENCE = LocalInference()


def report(what: str, hits: Iterable[bool], groups: Iterable[object] = ()) -> None:
    flags = list(hits)
    score = share(flags, list(groups) or range(len(flags)))
    interval = f"{score['value']}% ({score['low']} to {score['high']})"
    print(f"{what}: {sum(flags)} of {len(flags):,}, {interval}", flush=True)


def whispered(wave: Floats) -> Floats:
    """Noise in the shape of the speech's smoothed spectrum, so that it has no pitch."""
    noise = np.random.default_rng(0).normal(size=len(wave))
    shape = uniform_filter1d(np.abs(stft(wave, nperseg=256)[2]), 5, axis=0)
    hiss = istft(shape * stft(noise, nperseg=256)[2], nperseg=256)[1]
    return np.asarray(0.03 * hiss / np.abs(hiss).max(), np.float32)


def shouted(wave: Floats) -> Floats:
    """Too loud for its microphone."""
    return np.asarray((8 * wave / np.abs(wave).max()).clip(-1, 1), np.float32)


def started(*names: str) -> Lockstep:
    lockstep = Lockstep(
        INFERENCE, [topics.COMMANDS], Kitchens([Kitchen(name="home", emotion=True)])
    )
    for name in names:
        service = SERVICES.create(name, None, name, lockstep.host)
        service.load()
        lockstep.add(service)
    return lockstep


def notices(lockstep: Lockstep, clips: Iterable[bytes]) -> Iterable[bool]:
    for data in clips:
        sound = Outgoing(topics.OBSERVATIONS_AUDIO, "home", client.sound("home", data))
        yield bool(lockstep.publish([sound]))


def read(files: Iterable[Path]) -> Iterable[bytes]:
    return (each.read_bytes() for each in files)


def requests() -> None:
    intents = json.loads(gzip.decompress((DATA / "intents/clinc150.json.gz").read_bytes()))
    typed = [text for text, _ in (*intents["val"], *intents["oos_val"])]
    report("Notices on typed requests", map(calls_for_help, typed))
    orders = read(sorted(DATA.glob("spoken-orders/[0-9]*")))
    report("Notices on spoken orders", notices(started("audio", "classification"), orders))


def sounds() -> None:
    whole = started("audio", "classification")
    noise = decode((DATA / "spoken-orders/kitchen-noise.ogg").read_bytes())
    report("Notices on kitchen noise", notices(whole, (as_wav(each) for _, each in windows(noise))))
    files = sorted(DATA.glob("kitchen-sounds/val/*/*"))
    recordings = (each.name.partition("__")[0] for each in files)
    report("Notices on kitchen sounds", notices(whole, read(files)), recordings)


def speech() -> None:
    finder, files = CueFinder(started().host), sorted(DATA.glob("voices/val/*/*"))
    for what, change in (("acted", np.copy), ("whispered", whispered), ("shouted", shouted)):
        clips = (as_wav(change(decode(each))) for each in read(files))
        found = (bool(finder.speech(each, Call())) for each in clips)
        report(f"Speech found in {what} voices", found, (each.stem[-2:] for each in files))


def voices() -> None:
    """The actors' two sentences call for no help, so they need no transcript."""
    lockstep, every = started("classification"), sorted(DATA.glob("voices/val/*/*"))
    for what, wanted in (("frightened", True), ("other", False)):
        files = [each for each in every if (each.parent.name == "fear") == wanted]
        actors = (each.stem[-2:] for each in files)
        report(f"Notices on {what} voices", notices(lockstep, read(files)), actors)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (requests, sounds, speech, voices)}
    for name in sys.argv[1:] or parts:
        parts[name]()
