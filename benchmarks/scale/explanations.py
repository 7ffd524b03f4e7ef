"""A moment: a photo and, for each day of its log, 5 s of sound and a sentence of three words."""

from benchmarks.scale import footage, logs
from benchmarks.scale.stopwatch import Stopwatch
from mirepoix import client

SIZES, UNIT = (1, 10), "days"
WORDS = "Is that smoke?"


def measure(watch: Stopwatch, size: int) -> None:
    photo, sound, words = footage.photo(0), footage.noise(5 * size), " ".join([WORDS] * size)
    (watch.folder / "hob.jpg").write_bytes(photo)
    (watch.folder / "hob.flac").write_bytes(sound)
    logs.write(watch.folder / "log.csv", size)
    watch.command("explain log.csv", note="each alert", grows=True)
    watch.command("explain hob.jpg hob.flac log.csv --text", words, grows=True)
    with watch.serving("vision", "audio", "text", "fusion", "classification", "explain") as server:
        sent = [client.picture("home", photo), client.sound("home", sound)]
        sent.append(client.text("home", words))
        for number, each in enumerate(sent):
            each.id = str(number)
        encodings = (server.encode([each])[0] for each in sent)
        context = server.fuse(each.embeddings[0] for each in encodings)
        asked = {"detection": server.classify(context), "observations": sent}
        watch.call("Explain.Explain", **asked, note="the first", once=True)
        watch.call("Explain.Explain", **asked)
        watch.call("Explain.Explain", **asked, quick=True, note="quick")
