import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from mirepoix import client
from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.host import Host
from mirepoix.runner.worker import Worker
from mirepoix.senses.frames import frames
from mirepoix.v1.embedding_pb2 import NOVELTY_FRESH, NOVELTY_UNCHANGED
from mirepoix.vectors import unpack
from mirepoix_vision.key_frames import KeyFrames, Shot
from mirepoix_vision.service import VisionService
from mirepoix_vision.siglip import SiglipEncoder
from tests.support.media import encoded, quadrants, video


def decoded(data):
    return list(frames(data, 224, 0.5))


def assert_upright(frame):
    assert frame.width > frame.height
    corners = np.asarray(frame.resize((2, 2), Image.Resampling.NEAREST), int)
    assert np.abs(corners - np.asarray(quadrants((2, 2)))).max() < 40


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_photo_taken_sideways_comes_out_upright(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = quadrants((2000, 1500)).rotate(90, expand=True)
    [(_, frame)] = decoded(encoded(sideways, format, exif=exif.tobytes()))
    assert_upright(frame)
    assert 224 <= frame.height < 900


@pytest.mark.parametrize("rotation", [0, 90, -90, 180])
def test_a_video_filmed_sideways_comes_out_upright_twice_a_second_and_at_its_end(rotation):
    stored = quadrants().rotate(-rotation, expand=True)
    found = decoded(video([stored] * 13, rotation=rotation))
    assert [offset for offset, _ in found] == pytest.approx([0, 0.5, 1, 1.2])
    assert_upright(found[0][1])


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_is_read_to_its_end(format):
    first = Image.new("RGB", (320, 240))
    found = decoded(
        encoded(first, format, save_all=True, append_images=[quadrants()], duration=200)
    )
    assert len(found) == 2
    assert_upright(found[1][1])


def test_deep_and_unusual_modes_keep_their_brightness():
    grey = Image.new("L", (64, 64), 128)
    deep = Image.fromarray(np.full((64, 64), 128 * 256, np.uint16))
    for data in (
        encoded(deep, "PNG"),
        encoded(grey.convert("CMYK")),
        encoded(grey.convert("P"), "PNG"),
    ):
        assert np.asarray(decoded(data)[0][1]).mean() == pytest.approx(128, abs=2)


NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))
FILES = {each: encoded(NOISE, each) for each in ("JPEG", "PNG", "WEBP", "HEIF")}
FILES["video"] = video([NOISE] * 5)


@pytest.mark.parametrize("kind", FILES)
def test_a_file_cut_in_half_is_refused(kind):
    with pytest.raises(InvalidInputError, match="cut off"):
        decoded(FILES[kind][: len(FILES[kind]) // 2])


@given(
    st.sampled_from(list(FILES)),
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(kind, damage):
    data = bytearray(FILES[kind])
    for at, value in damage:
        data[at if kind != "video" else -at] = value
    try:
        found = decoded(bytes(data))
    except InvalidInputError:
        return
    assert {frame.mode for _, frame in found} == {"RGB"}


@pytest.mark.filterwarnings("ignore:Image size")
def test_a_picture_with_too_many_pixels_is_refused():
    with pytest.raises(InvalidInputError, match="megapixels"):
        decoded(encoded(Image.new("1", (12_000, 11_000)), "PNG"))


def test_a_playlist_cannot_make_the_service_open_a_file(tmp_path, monkeypatch):
    (tmp_path / "private.mp4").write_bytes(FILES["video"])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError):
        decoded(b"ffconcat version 1.0\nfile private.mp4\n")


@pytest.fixture(scope="module")
def scene(data):
    return Image.open(min(data.glob("photos-full-size/06_*.jpg"))).convert("RGB")


def camera_frame(scene, random):
    noisy = np.asarray(scene) + random.normal(0, 6, (scene.height, scene.width, 3))
    return encoded(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), quality=80)


def test_camera_noise_is_unchanged_but_a_small_flame_anywhere_is_a_key_frame(scene):
    random = np.random.default_rng(0)
    for _ in range(15):
        gate = KeyFrames(16, 60)
        flaming = scene.copy()
        x, y = random.integers(0, scene.width - 12), random.integers(0, scene.height - 16)
        ImageDraw.Draw(flaming).ellipse([x, y, x + 12, y + 16], (255, 160, 30))
        shots = [decoded(camera_frame(each, random))[0][1] for each in (scene, scene, flaming)]
        novelties = [gate.gate(Shot.of(shot), time).novelty for time, shot in enumerate(shots)]
        assert novelties == [NOVELTY_FRESH, NOVELTY_UNCHANGED, NOVELTY_FRESH]


def test_slow_change_adds_up_and_a_still_scene_is_refreshed():
    gate = KeyFrames(16, 60)
    dawn = [gate.gate(Shot.of(Image.new("RGB", (64, 64), (i,) * 3)), 0).novelty for i in range(17)]
    assert [index for index, each in enumerate(dawn) if each == NOVELTY_FRESH] == [0, 16]
    assert gate.gate(Shot.of(Image.new("RGB", (64, 64), (16,) * 3)), 60).novelty == NOVELTY_FRESH


def test_an_unchanged_frame_repeats_its_vector_without_running_the_network(models, monkeypatch):
    encoder = models.service("vision").encoders["siglip2"]
    encode, counts = encoder.encode, []
    monkeypatch.setattr(encoder, "encode", lambda each: counts.append(len(each)) or encode(each))
    photo = encoded(quadrants())
    sent = [client.picture("still", photo, source=each) for each in ("a", "a", "b", "", "")]
    first, second, *others = (each.embeddings[0] for each in models.encode(sent))
    assert (second.novelty, second.vector) == (NOVELTY_UNCHANGED, first.vector)
    assert {each.novelty for each in (first, *others)} == {NOVELTY_FRESH}
    assert sum(counts) == 4


class Shades:
    """Its vector is a frame's shade. It cannot encode black, and has one outage at white."""

    def __init__(self):
        self.outages = 1

    def encode(self, frames):
        shades = np.array([[each.getpixel((0, 0))[0]] for each in frames], np.float32)
        if self.outages and (shades == 255).any():
            self.outages -= 1
            raise UnavailableError("down")
        return np.where(shades == 0, np.nan, shades)


def through_the_bus(monkeypatch, *rounds):
    """Each round has a shade for each camera. Gives the last round's embeddings."""
    monkeypatch.setattr(SiglipEncoder, "encode", Shades().encode)
    bus = EmbeddedBus()
    host = Host(bus, None)
    handler = VisionService(VisionService.Settings(), host).handlers["vision"]
    worker = Worker("vision", handler, host, threading.Event())
    reader = bus.subscribe("test", Subscription((topics.EMBEDDINGS,)))
    for shades in rounds:
        frames = [encoded(Image.new("RGB", (64, 64), (each,) * 3)) for each in shades]
        sent = [client.picture(f"k{at}", each, source="camera") for at, each in enumerate(frames)]
        bus.publish([Outgoing(topics.OBSERVATIONS_VISION, each.kitchen, each) for each in sent])
        while worker.step(0):
            pass
        found = [topics.EMBEDDINGS.decode(each.value) for each in reader.poll(1000, 0)]
    return found


def test_a_change_during_an_outage_is_still_a_change(monkeypatch):
    found = through_the_bus(monkeypatch, [100] * 100, [100] * 100, [255] * 100)
    assert [(each.kitchen, each.novelty) for each in found] == [
        (f"k{at}", NOVELTY_FRESH) for at in range(100)
    ]


def test_a_frame_that_the_encoder_fails_on_costs_no_other_kitchen_its_own(monkeypatch):
    shades = [0 if at == 7 else 50 + at for at in range(100)]
    found = through_the_bus(monkeypatch, [20] * 100, [20] * 100, shades)
    assert [unpack(each.vector)[0] for each in found] == [each for each in shades if each]
