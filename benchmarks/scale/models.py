"""Calls to the models, each with so many distinct inputs, or among so many taught photos."""

from itertools import count

from benchmarks.scale import footage
from benchmarks.scale.stopwatch import Stopwatch
from mirepoix import client

SIZES, UNIT = (4, 40), "inputs"
SERVICES = "vision", "audio", "text", "sensor", "fusion", "classification"


def measure(watch: Stopwatch, size: int) -> None:
    photos = [footage.photo(seed) for seed in range(size)]
    with watch.serving(*SERVICES) as server:
        encoding(watch, server, size)
        teaching(watch, photos)
    teaching_with_no_server(watch, photos)


def encoding(watch: Stopwatch, server: client.Client, size: int) -> None:
    sentences, seeds = footage.sentences(size), count()
    makers = {
        "Vision": lambda at: client.picture("home", footage.photo(at)),
        "Audio": lambda at: client.sound("home", footage.noise(5, at)),
        "Text": lambda at: client.text("home", f"{sentences[at % size]} {at}"),
        "Sensor": lambda at: client.readings("home", {"pan": (20 + at % 99, "°C")}),
    }
    embeddings = []
    for service, make in makers.items():
        embeddings += server.encode([make(0)])[0].embeddings
        for method in "Encode", "EncodeStream":
            given = [make(next(seeds)) for _ in range(size)]
            watch.call(f"{service}.{method}", observations=given, grows=True, once=True)
        watch.call(f"{service}.ListEncoders")
    context = watch.call("Fusion.Fuse", embeddings=embeddings, note="one of each sense").context
    watch.call("Classification.Classify", context=context, note="one of each sense")
    watch.call("Fusion.ListFusions")
    watch.call("Classification.ListHeads")
    watch.ask("Classification.Feel", utterances=[{"text": "This loads the model."}])()
    utterances = [{"text": each} for each in sentences]
    watch.call("Classification.Feel", utterances=utterances, grows=True, once=True)


def teaching(watch: Stopwatch, photos: list[bytes]) -> None:
    lessons = [{"name": "stew", "photos": photos}]
    watch.ask("Classification.Teach", kitchen="first", lessons=[{"name": "loaded"}])()
    watch.call("Classification.Teach", kitchen="flat", lessons=lessons, grows=True, once=True)
    watch.call("Classification.ListTaught", kitchen="flat")
    watch.call("Classification.ExportTaught", kitchen="flat", grows=True)
    watch.call("Classification.ForgetTaught", kitchen="flat", grows=True, once=True)


def teaching_with_no_server(watch: Stopwatch, photos: list[bytes]) -> None:
    for number, photo in enumerate(photos):
        (folder := watch.folder / "dishes" / f"dish{number % 2}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(photo)
    watch.command("teach folder dishes", grows=True, once=True)
    watch.command("teach add stew", "dishes/dish0/0.jpg", once=True)
    watch.command("teach list")
    watch.command("teach export taught", grows=True, once=True)
    watch.command("teach forget --all", grows=True, once=True)
