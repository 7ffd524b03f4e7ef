"""A simulated log, with a reading a minute from each of five sensors."""

from benchmarks.scale import logs
from benchmarks.scale.stopwatch import Stopwatch

SIZES, UNIT = (36, 365), "days"


def measure(watch: Stopwatch, size: int) -> None:
    logs.write(watch.folder / "log.csv", size)
    watch.command("replay log.csv", grows=True)
    upload = logs.write(watch.folder / "upload.csv", size / 24).read_bytes()
    with watch.serving("replay"):
        watch.call("Replay.Replay", log=upload, note="an hour for each day", grows=True)
