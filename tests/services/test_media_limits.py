"""Run with `-s` to see each file's peak memory."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mirepoix.errors import InvalidInputError
from mirepoix.mp4_header import claimed_frames
from mirepoix.senses.frames import frames
from mirepoix.senses.waves import RATE, decode
from tests.support import ROOT, require
from tests.support import outsized_media as make
from tests.support.decode_in_child import STATUS
from tests.support.media import encoded, recoded

REFUSED_PICTURES = {
    "PNG": (lambda: make.png(12_000, 10_001, rows=False), "120 megapixels"),
    "giant PNG": (lambda: make.png(60_000, 60_000, frames=2, rows=False), "120 megapixels"),
    "thin PNG": (lambda: make.png(1, 100_000_000, rows=False), "65,535 pixels a side"),
    "WebP": (lambda: make.webp(12_000, 10_000), "51 megapixels"),
    "HEIC": (lambda: make.heic((12_000, 11_000)), "120 megapixels"),
    "transparent HEIC": (lambda: make.heic((12_000, 10_000), "RGBA"), "51 megapixels"),
    "HEIC that understates": (lambda: make.heic((64, 64), real=(1024, 1024)), "damaged"),
    "TIFF tile": (lambda: make.tiff_with_tiles_of(32_000), "51 megapixels"),
    "JPEG": (lambda: make.progressive_jpeg(12_000, 11_000), "120 megapixels"),
    "JPEG scans": (lambda: make.progressive_jpeg(12_000, 10_000, 5000), "100 scans"),
    "GIF canvas": (lambda: make.gif(12_000, 10_000, 4), "9 megapixels"),
    "GIF that grows": (lambda: make.gif(8, 8, 3, last_at=(13_000, 13_000)), "9 megapixels"),
    "GIF frames": (lambda: make.gif(8, 8, 700_000), "10,000 frames"),
    "GIF pixels": (lambda: make.gif(1920, 1080, 5000), "1,000 megapixels"),
    "GIF length": (lambda: make.gif(8, 8, 100, delay_s=60), "3600 s"),
    "video frame": (lambda: make.h264((8192, 4608)), "36 megapixels"),
    "video length": (make.two_hours_of_video_that_claim_a_second, "3600 s"),
    "MP4 index": (lambda: make.mp4_that_claims(20_000_000), "500,000 frames"),
}
REFUSED_SOUNDS = {
    "1 Hz": (lambda: make.wav(1, 8, 3500), "sample rate of 1 Hz"),
    "100 MHz": (lambda: make.wav(100_000_007, 1, 4_000_000), "sample rate"),
    "channels": (lambda: make.wav(8000, 60_000, 100), "64 channels"),
    "hours of silence": (lambda: make.silent_flac(5 * 3600, 5 * 3600), "3600 s"),
    "hours that claim a second": (lambda: make.silent_flac(5 * 3600, 1), "3600 s"),
    "one long frame": (lambda: make.sound_in_packets(1, 14_000_000), "30 s"),
    "tiny frames": (lambda: make.sound_in_packets(500_100, 4), "500,000 frames"),
}
ACCEPTED = {
    "PNG": ("picture", lambda: make.png(12_000, 10_000), 600),
    "thin PNG": ("picture", lambda: make.png(65_000, 670), 300),
    "progressive JPEG": ("picture", lambda: make.progressive_jpeg(12_000, 10_000), 1000),
    "WebP": ("picture", lambda: make.webp(8192, 6144), 900),
    "GIF": ("picture", lambda: make.gif(3840, 2160, 20, delay_s=0.2), 300),
    "8K video": ("picture", lambda: make.h264((7680, 4320), 18), 1200),
    "an hour of sound": ("sound", lambda: make.silent_flac(3600, 3600), 300),
    "64 channels": ("sound", lambda: make.wav(4000, 64, 250_000), 100),
    "768 kHz": ("sound", lambda: make.wav(767_999, 1, 4_000_000), 100),
}


@pytest.fixture
def decode_in_child(tmp_path, request):
    require(STATUS.exists(), "peak memory is read from Linux's /proc")

    def run(kind, data, callers=1):
        assert len(data) < 16 << 20
        (tmp_path / "file").write_bytes(data)
        command = ["-m", "tests.support.decode_in_child", kind, tmp_path / "file", str(callers)]
        result = json.loads(subprocess.check_output([sys.executable, *command], cwd=ROOT))
        print(request.node.name, f"{len(data):,} bytes", result)
        return result

    return run


@pytest.mark.parametrize("name", REFUSED_PICTURES | REFUSED_SOUNDS)
def test_a_file_over_a_limit_is_refused_in_little_memory_before_any_of_it_is_encoded(
    decode_in_child, name
):
    build, cause = (REFUSED_PICTURES | REFUSED_SOUNDS)[name]
    result = decode_in_child("sound" if name in REFUSED_SOUNDS else "picture", build())
    assert cause in result["refusal"]
    assert result["parts"] == 0
    assert result["peak_mib"] < 100


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_file_at_a_limit_is_read_within_the_stated_memory(decode_in_child, name):
    kind, build, most_mib = ACCEPTED[name]
    result = decode_in_child(kind, build())
    assert result["refusal"] is None
    assert result["parts"] > 0
    assert result["peak_mib"] < most_mib


def test_large_photos_from_several_callers_do_not_add_up(decode_in_child):
    result = decode_in_child("picture", make.webp(8192, 6144), callers=4)
    assert result["refusal"] is None
    assert result["peak_mib"] < 1200


@pytest.mark.parametrize(
    ("size", "pixels", "cause"),
    [((8192, 4608), "yuv420p", "megapixels|damaged"), ((5120, 2880), "yuv444p10le", "54 MiB")],
)
def test_a_video_that_grows_midway_is_refused(decode_in_child, size, pixels, cause):
    data = make.h264((64, 64), 60, "mpegts") + make.h264(size, 3, "mpegts", pixels)
    result = decode_in_child("picture", data)
    assert any(each in result["refusal"] for each in cause.split("|"))
    assert result["peak_mib"] < 300


def test_shrinking_in_strips_gives_the_same_pixels_as_shrinking_whole():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (2203, 3001, 3), np.uint8))
    [(_, frame)] = frames(encoded(noise, "BMP"), 336, 0.5)
    assert frame == noise.reduce(3)


def test_uncompressed_sound_in_a_mov_is_not_taken_for_too_many_frames():
    sound = recoded(np.zeros(20 * RATE, np.float32), "mov", "pcm_s16le", 48_000)
    assert len(decode(sound)) == 20 * RATE


MP4 = make.h264((32, 32), 7, "mp4")


def test_an_mp4s_frames_are_counted_from_its_header():
    assert claimed_frames(MP4) == 7
    assert claimed_frames(make.wav(8000, 1, 100) + MP4) == 0


@given(st.lists(st.tuples(st.integers(0, len(MP4) - 1), st.binary(max_size=4)), max_size=4))
def test_a_damaged_mp4_is_read_or_refused(damage):
    data = bytearray(MP4)
    for at, written in damage:
        data[at : at + len(written)] = written
    try:
        found = list(frames(bytes(data), 224, 0.5))
    except InvalidInputError:
        return
    assert {frame.mode for _, frame in found} == {"RGB"}
