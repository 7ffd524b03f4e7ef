"""Opens a camera's or a microphone's address.

An address may hold a password in its login, its path or its query. So no error here quotes one,
nor any library's message that might.
"""

import io
import logging
import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import av
import httpx
from av.container import InputContainer

from mirepoix.connections import HomeAssistantSettings, tls_context
from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.home_assistant import TOKEN_REFUSED, http_client
from mirepoix.messages import MAX_MESSAGE_BYTES, MIB
from mirepoix_connector.settings import Stream
from mirepoix_connector.tracks import MAX_PIXELS

# httpx logs each request's address, and httpcore each answer's headers. FFmpeg's log is off.
for _library in ("httpx", "httpcore"):
    logging.getLogger(_library).setLevel(logging.WARNING)

SNAPSHOTS = ("jpeg_pipe", "png_pipe", "webp_pipe")
# FFmpeg also reads playlists, which would let a camera make us open files and addresses.
_STREAMS = ("mjpeg", "aac", "flac", "flv", "matroska", "mov", "mp3", "mpegts", "ogg", "wav")
_OPTIONS = {
    # By default FFmpeg studies a stream for 5 s, and we would start that far behind.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "max_pixels": str(MAX_PIXELS),
}
_LOGIN_REFUSED = "it refused the login. Check the user name and password in its address"


class Origin(Protocol):
    def open(self) -> AbstractContextManager[InputContainer]:
        """Failures, in the `with` block too, are `UnavailableError` or `PreconditionError`."""

    def packets(self, container: InputContainer) -> Iterator["av.Packet[Any]"]:
        """Those of the live stream that `open` gave."""

    def close(self) -> None: ...


@contextmanager
def _ffmpeg_errors() -> Iterator[None]:
    try:
        yield
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise PreconditionError(_LOGIN_REFUSED) from None
    except av.ExitError:
        raise UnavailableError("it has stopped answering") from None
    except av.FFmpegError as error:
        raise UnavailableError(f"cannot read it: {error.strerror}") from None


class Rtsp:
    def __init__(self, settings: Stream, media: str) -> None:
        """`media` is "video", "audio" or "video+audio"."""
        self._settings = settings
        if settings.ca_file:
            tls_context(settings.ca_file)  # A bad file is better found now.
        # The wheel's FFmpeg does not know where this system keeps its list.
        ca_file = settings.ca_file or ssl.get_default_verify_paths().cafile
        self._options = _OPTIONS | {
            # UDP loses packets on Wi-Fi, and needs ports opened.
            "rtsp_transport": "tcp",
            "protocol_whitelist": "tcp,tls",
            "allowed_media_types": media,
            "tls_verify": "1",
            **({"ca_file": str(ca_file)} if ca_file else {}),
        }

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        with (
            _ffmpeg_errors(),
            av.open(
                self._settings.address.get_secret_value(),
                "r",
                "rtsp",
                self._options,
                metadata_errors="ignore",
                timeout=self._settings.timeout_s,
            ) as container,
        ):
            yield container

    def packets(self, container: InputContainer) -> Iterator["av.Packet[Any]"]:
        return container.demux()

    def close(self) -> None:
        pass


class Http:
    """Fetched by httpx, so FFmpeg sees only the bytes."""

    def __init__(self, client: httpx.Client, url: str, login: tuple[str, str] | None) -> None:
        self._client, self._url, self._login = client, url, login
        self._body = _Body(iter(()))

    @classmethod
    def at(cls, settings: Stream) -> "Http":
        parts = urlsplit(settings.address.get_secret_value())
        login = unquote(parts.username or ""), unquote(parts.password or "")
        client = httpx.Client(
            verify=tls_context(settings.ca_file),
            timeout=settings.timeout_s,
            follow_redirects=True,
            trust_env=False,  # A proxy meant for the internet must not see the kitchen.
        )
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        return cls(client, url, login if any(login) else None)

    @classmethod
    def of_entity(cls, entity: str, server: HomeAssistantSettings, timeout_s: float) -> "Http":
        return cls(http_client(server, timeout_s), f"/api/camera_proxy/{entity}", None)

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        response = self._request()
        self._body = _Body(response.iter_bytes())
        try:
            self._check(response)
            with _ffmpeg_errors(), self._demuxed(response.headers.get("content-type", "")) as found:
                yield found
        finally:
            response.close()
            # It is the cause of whatever FFmpeg made of the early end.
            if self._body.failure:
                raise UnavailableError(self._body.failure) from None

    def packets(self, container: InputContainer) -> Iterator["av.Packet[Any]"]:
        for packet in container.demux():
            if self._body.ended:
                return  # What FFmpeg still holds is old, or cut off.
            self._body.unused_bytes = 0
            yield packet

    def close(self) -> None:
        self._client.close()

    def _request(self) -> httpx.Response:
        try:
            response = self._client.send(self._client.build_request("GET", self._url), stream=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnavailableError(_cause(error)) from None
        if response.status_code != httpx.codes.UNAUTHORIZED or not self._login or self._client.auth:
            return response
        response.close()
        # Only a camera that asks for it so is sent the password in the clear.
        digest = "digest" in response.headers.get("www-authenticate", "").lower()
        self._client.auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(*self._login)
        return self._request()

    def _check(self, response: httpx.Response) -> None:
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            has_token = "authorization" in self._client.headers
            raise PreconditionError(TOKEN_REFUSED if has_token else _LOGIN_REFUSED)
        if not response.is_success:
            phrase = httpx.codes.get_reason_phrase(response.status_code)
            raise UnavailableError(f"it answered {response.status_code} {phrase}")

    def _demuxed(self, content_type: str) -> InputContainer:
        content_type = content_type.lower()
        if content_type.startswith("text/"):
            raise UnavailableError("it sent text or a web page, not a picture or a stream")
        formats = {"format_whitelist": ",".join(SNAPSHOTS + _STREAMS), "protocol_whitelist": "none"}
        options = _OPTIONS | formats | {"ignore_length": "1"}  # A live WAV's is made up.
        file: _Body | io.BytesIO = self._body
        demuxer = None
        if content_type.startswith("multipart/"):
            # This one looks for the JPEGs. `mpjpeg` refuses parts whose headers are sloppy.
            demuxer = "mjpeg"
            options["probesize"] = "32"  # It has no timestamps for `analyzeduration` to go by.
        elif content_type.startswith("image/"):
            # Whole, so that a picture that was cut off is never sent on.
            file = io.BytesIO(b"".join(iter(lambda: self._body.read(MIB), b"")))
            if self._body.failure:
                raise UnavailableError(self._body.failure)
        return av.open(file, "r", demuxer, options, metadata_errors="ignore")


class _Body:
    """An answer's body as a file. An exception cannot pass through FFmpeg, so it ends instead."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.ended, self.failure = False, ""
        self.unused_bytes = 0
        self._chunks = chunks
        self._chunk = io.BytesIO()

    def read(self, size: int) -> bytes:
        if self.unused_bytes > MAX_MESSAGE_BYTES:
            self.failure = f"it sent over {MAX_MESSAGE_BYTES // MIB} MiB without a whole frame"
            data = b""
        elif not (data := self._chunk.read(size)):
            try:
                self._chunk = io.BytesIO(next(self._chunks, b""))
            except httpx.HTTPError as error:
                self.failure = _cause(error)
            data = self._chunk.read(size)
        self.ended = not data
        self.unused_bytes += len(data)
        return data


def _cause(error: BaseException) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "it has stopped answering"
    inner: BaseException | None = error
    while inner and not isinstance(inner, OSError):
        inner = inner.__cause__ or inner.__context__
    return f"the connection failed: {getattr(inner, 'strerror', None) or type(error).__name__}"
