"""A drawn fixed camera (640×360, H.264), busy a tenth of the time; noise; made-up sentences."""

from benchmarks.scale import footage
from benchmarks.scale.stopwatch import Stopwatch

SIZES, UNIT = (6, 60), "minutes"
LINES_A_MINUTE = 30


def measure(watch: Stopwatch, size: int) -> None:
    footage.video(watch.folder / "video.mp4", size)
    # An hour is the limit, and a codec may pad the end.
    (watch.folder / "sound.flac").write_bytes(footage.noise(60 * size - 1))
    (watch.folder / "lines.txt").write_text("\n".join(footage.sentences(LINES_A_MINUTE * size)))
    watch.command("see video.mp4", grows=True)
    watch.command("hear sound.flac", grows=True)
    watch.command("feel --lines lines.txt", note=f"{LINES_A_MINUTE} a minute", grows=True)
