"""A client's gRPC channel, with its token and TLS."""

import os
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc

from mirepoix.errors import PreconditionError

KEEPALIVE_MS = 20_000
_TLS = "grpcs://"
_OPTIONS = [
    # A long video's embeddings pass the default of 4 MiB.
    ("grpc.max_receive_message_length", -1),
    # The default grows to two minutes, long after a restarted server is back.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # Or a stream would wait for ever on a server that lost its power or its network.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
]


def open_channel(address: str, token: str | None, ca_file: Path | str | None) -> grpc.Channel:
    """None takes the value from the environment."""
    token = (os.environ.get("MIREPOIX_TOKEN", "") if token is None else token).strip()
    ca_file = os.environ.get("MIREPOIX_CA_FILE") if ca_file is None else ca_file
    if not (token.isascii() and token.isprintable()):
        raise PreconditionError("the token holds a character that no token has")
    # A name of this form may stand for many replicas, and the default would use only one.
    spread = [("grpc.lb_policy_name", "round_robin")] if "dns:///" in address else []
    options = [*_OPTIONS, *spread]
    if ca_file or address.startswith(_TLS):
        trusted = grpc.ssl_channel_credentials(_certificates(Path(ca_file)) if ca_file else None)
        channel = grpc.secure_channel(address.removeprefix(_TLS), trusted, options)
    else:
        channel = grpc.insecure_channel(address, options)
    return grpc.intercept_channel(channel, _Bearer(token)) if token else channel


def _certificates(file: Path) -> bytes:
    try:
        ssl.create_default_context(cafile=file.expanduser())  # gRPC would say only "unavailable".
        return file.expanduser().read_bytes()
    except OSError as error:
        raise PreconditionError(f"cannot use the CA file {file}: {error.strerror}") from error


class _Bearer(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """gRPC's own call credentials work only over TLS."""

    def __init__(self, token: str) -> None:
        self._metadata = [("authorization", f"Bearer {token}")]

    def intercept_unary_unary(
        self, continuation: Callable[..., Any], client_call_details: Any, request: Any
    ) -> Any:
        return continuation(client_call_details._replace(metadata=self._metadata), request)

    intercept_unary_stream = intercept_unary_unary
    intercept_stream_stream = intercept_unary_unary  # type: ignore[assignment]
