"""Cameras and microphones on loopback: over HTTP, and over RTSP through a real MediaMTX."""

import base64
import hashlib
import io
import itertools
import json
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np
import trustme
from PIL import Image

from tests.support import eventually
from tests.support.broker import free_port
from tests.support.media import encoded, recoded
from tests.support.programs import program
from tests.support.web import LoopbackServer

PASSWORD = "hunter2@#"
LOGIN = f"cook:{quote(PASSWORD, safe='')}"
TONE_HZ = 1000
_BITS = 16


def numbered_picture(number, size=(320, 240)):
    """Stripes that spell a number, and still do after any compression."""
    bits = np.array([[255 * (number >> bit & 1) for bit in range(_BITS)]], np.uint8)
    return Image.fromarray(bits).resize(size, Image.Resampling.NEAREST).convert("RGB")


def number_in(jpeg):
    stripes = Image.open(io.BytesIO(jpeg)).convert("L").resize((_BITS, 1), Image.Resampling.BOX)
    return sum(1 << bit for bit, level in enumerate(stripes.tobytes()) if level > 127)


def tone(seconds, rate):
    times = np.arange(round(seconds * rate)) / rate
    return (0.5 * np.sin(2 * np.pi * TONE_HZ * times)).astype(np.float32)


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        camera = self.server.owner
        camera.requests.append((self.path, self.headers["Authorization"]))
        if not self._admitted(camera.scheme):
            challenge = {"basic": 'Basic realm="c"', "digest": 'Digest realm="c", nonce="n"'}
            self._begin(401, "text/plain", WWW_Authenticate=challenge[camera.scheme])
            return
        match urlsplit(self.path).path:
            case path if path in camera.raw:
                self.wfile.write(camera.raw[path].replace(b"{path}", self.path.encode()))
            case "/snapshot":
                picture = camera.picture()
                self._begin(200, "image/jpeg", Content_Length=len(picture))
                self.wfile.write(picture)
            case "/mjpeg" | "/sloppy-mjpeg" as path:
                self._begin(200, "multipart/x-mixed-replace; boundary=frame")
                self._stream(camera, (_part(camera, path == "/mjpeg") for _ in itertools.count()))
            case "/sound.wav":
                self._begin(200, "audio/x-wav")
                shape = struct.pack("<IHHIIHH", 16, 1, 2, 44_100, 176_400, 4, 16)
                # As many do, it gives a length, and carries on past it.
                self.wfile.write(b"RIFF\x24\x10\0\0WAVEfmt " + shape + b"data\0\x10\0\0")
                second = np.repeat(tone(1, 44_100) * 32_767, 2).astype("<i2").tobytes()
                self._stream(camera, itertools.repeat(second))
            case "/sound.mp3" | "/sound.ogg" as path:
                form = ("mp3", "libmp3lame") if path == "/sound.mp3" else ("ogg", "libopus")
                self._begin(200, "application/octet-stream")
                self._stream(camera, [recoded(tone(8, 16_000), *form, 48_000)])
                camera.stopped.wait()
            case _:
                self._begin(404, "text/plain")

    def _admitted(self, scheme):
        given = self.headers["Authorization"] or ""
        if scheme == "basic":
            return given == "Basic " + base64.b64encode(f"cook:{PASSWORD}".encode()).decode()
        if scheme == "digest":
            expected = _md5(_md5("cook", "c", PASSWORD), "n", _md5("GET", self.path))
            return given.startswith("Digest ") and (
                parse_keqv_list(parse_http_list(given[7:]))["response"] == expected
            )
        return True

    def _begin(self, status, kind, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def _stream(self, camera, chunks):
        stopped = camera.stopped
        for chunk in chunks:
            while camera.stalled and not stopped.wait(0.02):
                pass
            self.wfile.write(chunk)
            if stopped.wait(camera.pause_s):
                return


def _part(camera, proper):
    picture = camera.picture()
    if not proper:
        return b"frame\n\n" + picture
    headers = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n" % len(picture)
    return b"--frame\r\n" + headers + b"\r\n" + picture + b"\r\n"


class WebCamera(LoopbackServer):
    """Serves /snapshot, /mjpeg, /sloppy-mjpeg and /sound.{wav,mp3,ogg}.

    `scheme` is "basic", "digest" or None. Each picture shows the next `number`.
    """

    handler = _Handler

    def __init__(self, scheme=None, tls_folder=None, size=(320, 240)):
        super().__init__(tls_folder)
        self.scheme, self.size = scheme, size
        self.number = 0
        self.pause_s = 0.03
        self.stalled = self.frozen = False
        self.requests = []
        self.raw = {}
        """By path, the whole of an answer. `{path}` stands for what was asked for."""

    def address(self, path, login=""):
        scheme = "https" if self.ca_file else "http"
        return f"{scheme}://{login and f'{login}@'}127.0.0.1:{self.port}{path}"

    def picture(self):
        self.number += not self.frozen
        return encoded(numbered_picture(self.number, self.size))


class RtspCamera:
    """MediaMTX, fed with H.264 and G.711 while `filming`. Reading needs the password."""

    def __init__(self, folder, tls=False):
        self.port = free_port()
        self.number = 0
        self.stalled = False
        self.ca_file = None
        self._feed_port = free_port() if tls else self.port
        self._folder = folder
        config = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "rtspAddress": f"127.0.0.1:{self._feed_port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "120s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "cook", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"hob": {}},
        }
        if tls:
            authority, pem, self.ca_file = trustme.CA(), folder / "rtsp.pem", folder / "rtsp-ca.pem"
            authority.cert_pem.write_to_path(self.ca_file)
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
            config |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self.port}",
                "rtspServerCert": str(pem),
                "rtspServerKey": str(pem),
            }
        (folder / "mediamtx.yml").write_text(json.dumps(config))

    def address(self, login=LOGIN, query=""):
        return f"{'rtsps' if self.ca_file else 'rtsp'}://{login}@127.0.0.1:{self.port}/hob{query}"

    @contextmanager
    def filming(self, size=(320, 240), rate=25):
        log = self._folder / "mediamtx.log"
        with log.open("w") as output:
            command = [program("mediamtx"), "mediamtx.yml"]
            process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)

        def listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        ended = threading.Event()
        feeder = threading.Thread(target=self._feed, args=(ended, size, rate), daemon=True)
        try:
            eventually(listening)
            feeder.start()
            eventually(lambda: "is publishing to path" in log.read_text())
            yield self
        finally:
            ended.set()
            process.kill()
            process.wait()
        feeder.join()

    def _feed(self, ended, size, rate):
        address = f"rtsp://127.0.0.1:{self._feed_port}/hob"
        with (
            suppress(av.FFmpegError),
            av.open(address, "w", "rtsp", {"rtsp_transport": "tcp"}) as container,
        ):
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(rate)}
            video = container.add_stream("libx264", rate, options=options)
            video.width, video.height = size
            audio = container.add_stream("pcm_mulaw", 8000, layout="mono")
            samples = tone(1 / rate, 8000)[None]
            due = time.monotonic()
            for index in itertools.count():
                due += 1 / rate
                if ended.wait(due - time.monotonic()):
                    return
                if self.stalled:
                    continue
                self.number += 1
                picture = av.VideoFrame.from_image(numbered_picture(self.number, size))
                sound = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
                picture.pts, sound.pts, sound.rate = index, index * samples.size, 8000
                container.mux([*video.encode(picture), *audio.encode(sound)])
