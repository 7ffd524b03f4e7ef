"""Cameras and microphones, over HTTP and over RTSP from a real MediaMTX."""

import io
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from structlog.testing import capture_logs

from mirepoix.errors import PreconditionError
from mirepoix.options import validate
from mirepoix.senses.waves import RATE, decode
from mirepoix_connector.settings import ConnectorSettings
from tests.support import eventually
from tests.support.connector import WatchedBus, connected, connector, counted
from tests.support.home_assistant import HomeAssistantStandIn
from tests.support.media import encoded
from tests.support.streams import (
    LOGIN,
    TONE_HZ,
    RtspCamera,
    WebCamera,
    number_in,
    numbered_picture,
)


@pytest.fixture
def web():
    with WebCamera() as camera:
        yield camera


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    with RtspCamera(tmp_path_factory.mktemp("rtsp")).filming() as camera:
        yield camera


def watching(address, bus=None, **options):
    camera = {"kitchen": "home", "address": address, "interval_s": 0.05, **options}
    return connector({"cameras": {"hob": camera}}, bus)


def numbers(bus, at_least=0):
    def pictures():
        return [each.picture.data for each in list(bus.media) if each.HasField("picture")]

    eventually(lambda: len(pictures()) >= at_least)
    return [number_in(each) for each in pictures()]


def assert_always_new(shown):
    assert shown == sorted(set(shown))


def assert_a_clip_of_the_tone(bus):
    clip = eventually(lambda: [each for each in list(bus.media) if each.HasField("sound")])[0]
    wave = decode(clip.sound.data)
    assert len(wave) == 5 * RATE
    assert np.abs(np.fft.rfft(wave)).argmax() / 5 == pytest.approx(TONE_HZ, abs=2)
    assert wave.std() == pytest.approx(0.5 / 2**0.5, rel=0.1)


@contextmanager
def complaint_of(address, **options):
    with capture_logs() as logs, watching(address, **options) as bus:
        yield eventually(lambda: [each["cause"] for each in logs if "cause" in each])[0]
    assert "hunter" not in str(logs)
    assert not bus.media


@pytest.mark.parametrize("scheme", ["basic", "digest"])
@pytest.mark.parametrize("path", ["/snapshot", "/mjpeg", "/sloppy-mjpeg"])
def test_http_frames_are_shrunk_and_named(path, scheme):
    with WebCamera(scheme, size=(1280, 720)) as web, watching(web.address(path, LOGIN)) as bus:
        assert_always_new(numbers(bus, 3))
        assert connected("camera", "hob") == 1
    frame = bus.media[0]
    image = Image.open(io.BytesIO(frame.picture.data))
    assert (frame.kitchen, frame.source) == ("home", "hob")
    assert (image.format, image.size) == ("JPEG", (640, 360))
    assert {login.split()[0].lower() for _, login in web.requests if login} == {scheme}


def test_rtsp_gives_frames_and_when_asked_its_sound(rtsp):
    with watching(rtsp.address(), sound=True) as bus:
        assert_a_clip_of_the_tone(bus)
    assert_always_new(numbers(bus, 3))


def test_a_camera_is_not_listened_to_unless_asked(rtsp):
    section = {
        "cameras": {"hob": {"kitchen": "home", "address": rtsp.address()}},
        "microphones": {"ear": {"kitchen": "home", "address": rtsp.address()}},
    }
    with connector(section) as bus:
        assert_a_clip_of_the_tone(bus)
        numbers(bus, len(numbers(bus)) + 1)
    kinds = {(each.source, each.WhichOneof("content")) for each in bus.media}
    assert kinds == {("hob", "picture"), ("ear", "sound")}


@pytest.mark.parametrize("path", ["/sound.wav", "/sound.mp3", "/sound.ogg"])
def test_an_http_microphone_gives_five_second_clips(web, path):
    microphone = {"kitchen": "home", "address": web.address(path)}
    with connector({"microphones": {"ear": microphone}}) as bus:
        assert_a_clip_of_the_tone(bus)
    assert len(web.requests) == 1


def test_a_home_assistant_camera_is_fetched_with_the_token():
    camera = {"kitchen": "home", "entity": "camera.hob", "interval_s": 0.05}
    section = {"cameras": {"hob": camera}, "home_assistant": {"include": []}}
    with HomeAssistantStandIn() as house, connector(section, home_assistant=house.settings) as bus:
        for number in (1, 2):
            house.pictures["camera.hob"] = encoded(numbered_picture(number))
            assert numbers(bus, number)[-1] == number


def test_a_frozen_snapshot_is_sent_once(web):
    web.frozen, before = True, counted("camera", "hob", "stale")
    with watching(web.address("/snapshot")) as bus:
        eventually(lambda: counted("camera", "hob", "stale") >= before + 3)
    assert len(bus.media) == 1


@pytest.mark.parametrize("kind", ["web", "rtsp"])
def test_a_stalled_stream_sends_nothing_and_is_picked_up_again(request, kind):
    camera = request.getfixturevalue(kind)
    address = camera.address("/mjpeg") if kind == "web" else camera.address()
    with watching(address, timeout_s=2) as bus:
        numbers(bus, 2)
        camera.stalled = True
        try:
            eventually(lambda: not connected("camera", "hob"))
            before = len(bus.media)
        finally:
            camera.stalled = False
        assert_always_new(numbers(bus, before + 2))


@pytest.mark.parametrize("kind", ["web", "rtsp"])
def test_after_a_hold_up_it_skips_to_the_present(request, kind):
    class HeldBus(WatchedBus):
        waiting, released = threading.Event(), threading.Event()

        def publish(self, outputs):
            self.waiting.set()
            self.released.wait()
            super().publish(outputs)

    camera = request.getfixturevalue(kind)
    address = camera.address("/mjpeg") if kind == "web" else camera.address()
    with watching(address, HeldBus()) as bus:
        assert bus.waiting.wait(60)
        held_from = camera.number
        eventually(lambda: camera.number > held_from + 50)
        bus.released.set()
        assert numbers(bus, 2)[1] > held_from + 30


def test_rtsps_checks_the_certificate_and_outlasts_a_restart(tmp_path):
    camera = RtspCamera(tmp_path, tls=True)
    with camera.filming(), complaint_of(camera.address()) as cause:
        assert "cannot read it" in cause
    with watching(camera.address(), ca_file=camera.ca_file) as bus:
        for _ in range(2):
            with camera.filming():
                assert_always_new(numbers(bus, len(bus.media) + 2))
            eventually(lambda: not connected("camera", "hob"))


def test_https_checks_the_certificate(tmp_path):
    with WebCamera(tls_folder=tmp_path) as web:
        with complaint_of(web.address("/mjpeg")) as cause:
            assert "certificate verify failed" in cause
        with watching(web.address("/mjpeg"), ca_file=web.ca_file) as bus:
            assert_always_new(numbers(bus, 2))


def test_a_wrong_password_is_explained(rtsp):
    with WebCamera("digest") as web:
        for address in (web.address("/mjpeg", "cook:hunter3"), rtsp.address("cook:hunter3")):
            with complaint_of(address) as cause:
                assert "refused the login" in cause


def answer(kind, body, headers=b""):
    return b"HTTP/1.0 200 OK\r\nContent-Type: %s\r\n%s\r\n%s" % (kind, headers, body)


JPEG = encoded(numbered_picture(1))
BAD_ANSWERS = {
    "404 Not Found": b"HTTP/1.0 404 No {path}\r\n\r\n",
    "RemoteProtocolError": b"What is {path}?\r\n\r\n",
    "TooManyRedirects": b"HTTP/1.0 302 Found\r\nLocation: {path}\r\n\r\n",
    "web page": answer(b"text/html", b"<html>{path}</html>"),
    "cannot read it": answer(b"image/jpeg", b""),
    "connection failed": answer(b"image/jpeg", JPEG[:-200], b"Content-Length: %d\r\n" % len(JPEG)),
    "over 16 MiB": answer(b"image/jpeg", JPEG + bytes(17 << 20)),
    "without a whole frame": answer(b"multipart/x-mixed-replace", JPEG[:-2] + bytes(17 << 20)),
    "too large": answer(b"image/png", encoded(Image.new("1", (8000, 8000)), "PNG")),
}


@pytest.mark.parametrize("words", BAD_ANSWERS)
def test_a_bad_answer_is_explained_without_the_address(web, words):
    web.raw["/bad"] = BAD_ANSWERS[words]
    with complaint_of(web.address("/bad?pwd=hunter2", LOGIN)) as cause:
        assert words in cause


def test_a_playlist_is_not_followed(web):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:5", "#EXTINF:5,", web.address("/other.ts")]
    web.raw["/live.m3u8"] = answer(b"application/vnd.apple.mpegurl", "\n".join(lines).encode())
    with complaint_of(web.address("/live.m3u8")):
        assert {path for path, _ in web.requests} == {"/live.m3u8"}


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({}, "either an address or an entity"),
        ({"address": "file:///dev/video0"}, "must start with rtsp://"),
        ({"address": "rtsp://cook:hunter#2@127.0.0.1"}, "# as %23"),
        ({"address": "rtsp://127.0.0.1", "ca_file": "ca.pem"}, "needs an rtsps://"),
        ({"entity": "sensor.pan"}, "must be a camera"),
        ({"entity": "camera.hob", "sound": True}, "pictures only"),
        ({"entity": "camera.hob"}, r"home_assistant\.address"),
    ],
)
def test_a_mistake_in_a_camera_is_named(camera, words):
    with pytest.raises(PreconditionError, match=words):
        connector({"cameras": {"hob": {"kitchen": "home", **camera}}}).__enter__()


_ODD = st.text(":/?#@[]% \n\0℀é.", max_size=3)


@given(st.sampled_from(["rtsp://", "http://", ""]), _ODD, _ODD, _ODD, st.sampled_from([1, -1]))
def test_settings_never_show_a_password(scheme, before, after, end, interval_s):
    address = f"{scheme}cook:{before}hunter2{after}@127.0.0.1{end}?pwd=hunter2"
    section = {"cameras": {"hob": {"kitchen": "a", "address": address, "interval_s": interval_s}}}
    try:
        shown = repr(validate(ConnectorSettings, section))
    except PreconditionError as error:
        shown = f"{error} {error.__cause__}"
    assert "hunter" not in shown
