"""Each command with no server running and next to no input, so this is its start-up."""

from benchmarks.scale import footage, logs
from benchmarks.scale.stopwatch import Stopwatch

SIZES, UNIT = (1,), "home"


def measure(watch: Stopwatch, size: int) -> None:
    logs.write(watch.folder / "log.csv", 0.01)
    (watch.folder / "photo.jpg").write_bytes(footage.photo(0))
    (watch.folder / "sound.flac").write_bytes(footage.noise(5))
    watch.command("migrate", note="of a new home", once=True)
    for line in (
        "--help",
        "replay log.csv",
        "settings",
        "models",
        "status",
        "alerts",
        "suggest",
        "see photo.jpg",
        "hear sound.flac",
        "feel --text Lovely",
    ):
        watch.run(line)  # A first run may compile code, or export a model.
        watch.command(line)
