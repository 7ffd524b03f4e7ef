"""An explanation of a moment: a photo, a sound, a sentence, and a log of so many days."""

from benchmarks.scale import footage, logs
from benchmarks.scale.stopwatch import Stopwatch
from mirepoix import client

SIZES, UNIT = (1, 10), "days"
WORDS = "Is that smoke?"


def measure(watch: Stopwatch, size: int) -> None:
    photo, sound = footage.photo(0), footage.noise(5)
    (watch.folder / "hob.jpg").write_bytes(photo)
    (watch.folder / "hob.flac").write_bytes(sound)
    logs.write(watch.folder / "log.csv", size)
    watch.command("explain log.csv", note="each alert", grows=True)
    watch.command("explain hob.jpg hob.flac log.csv --text", WORDS, grows=True)
    with watch.serving("vision", "audio", "text", "fusion", "classification", "explain") as server:
        sent = [client.picture("home", photo), client.sound("home", sound)]
        sent.append(client.text("home", WORDS))
        for number, each in enumerate(sent):
            each.id = str(number)
        encodings = (server.encode([each])[0] for each in sent)
        context = server.fuse(vector for each in encodings for vector in each.embeddings)
        asked = {"detection": server.classify(context), "observations": sent}
        watch.call("Explain.Explain", **asked, note="the first", once=True)
        watch.call("Explain.Explain", **asked)
        watch.call("Explain.Explain", **asked, quick=True, note="quick")
