"""Assembles videos of a real face and a real voice."""

import io

import av
from PIL import Image

from mirepoix.senses.waves import RATE

FRAMES_PER_S = 5


def scene(*faces, shift=0):
    """A wall with faces on it, each smaller than the last."""
    frame = Image.new("RGB", (640, 360), (150, 140, 130))
    for index, face in enumerate(faces):
        side = 220 - 80 * index
        frame.paste(
            Image.open(face).convert("RGB").resize((side, side)), (40 + 320 * index + shift, 60)
        )
    return frame


def clip(frames, wave=None, format="mp4", codec="aac"):
    file = io.BytesIO()
    with av.open(file, "w", format) as container:
        picture = container.add_stream("mpeg4", FRAMES_PER_S, bit_rate=2_000_000)
        picture.width, picture.height = frames[0].size
        if wave is not None:
            sound = container.add_stream(codec, 48_000, layout="stereo")
            samples = av.AudioFrame.from_ndarray(wave[None].copy(), "fltp", "mono")
            samples.rate = RATE
            container.mux([*sound.encode(samples), *sound.encode(None)])
        for frame in frames:
            container.mux(picture.encode(av.VideoFrame.from_image(frame)))
        container.mux(picture.encode(None))
    return file.getvalue()
