"""Calls to Triton's replicas: spread, timed and retried, with failures as our errors."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import tritonclient.grpc as triton
from numpy.typing import NDArray
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.inference.choice import TritonSettings

_CHANNEL = [
    # gRPC's limit of 4 MiB is less than a batch of frames.
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # By default one replica would get every call.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    # By default a replica that came back could be ignored for two minutes.
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    # A node that dies closes no connection. Triton hangs up on much more frequent pings.
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    # Frames must not leave through a proxy that was set for the model hub.
    ("grpc.enable_http_proxy", 0),
]
_Code = grpc.StatusCode
# Another replica may answer: this one is down or full, or has not polled the repository yet.
_WORTH_RETRYING = {str(each) for each in (_Code.UNAVAILABLE, _Code.NOT_FOUND, _Code.CANCELLED)}
_OUTAGES = _WORTH_RETRYING | {str(_Code.DEADLINE_EXCEEDED), str(_Code.RESOURCE_EXHAUSTED)}
_PAUSE_S = 0.05


class TritonClient:
    """Connects on first use. Safe to call from several threads."""

    def __init__(self, settings: TritonSettings) -> None:
        self._settings = settings
        self._client = triton.InferenceServerClient(
            settings.address, creds=_credentials(settings), channel_args=_CHANNEL
        )

    def config(self, model: str) -> Any:
        """Triton gives a model's `ModelConfig` only once that is loaded and warmed up."""
        return self._call(self._client.get_model_config, model).config

    def infer(self, model: str, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """The arrays are read-only."""
        tensors = [
            triton.InferInput(
                name, array.shape, np_to_triton_dtype(array.dtype)
            ).set_data_from_numpy(np.asarray(array))
            for name, array in inputs.items()
        ]
        result = self._call(self._client.infer, model, inputs=tensors)
        return {each.name: result.as_numpy(each.name) for each in result.get_response().outputs}

    def _call(self, method: Callable[..., Any], model: str, **arguments: Any) -> Any:
        tries = 0
        while True:
            try:
                return method(model, client_timeout=self._settings.deadline_s, **arguments)
            except InferenceServerException as error:
                tries += 1
                if error.status() not in _WORTH_RETRYING or tries == self._settings.tries:
                    raise self._error_for(model, error) from error
            time.sleep(_PAUSE_S * (tries - 1))

    def _error_for(self, model: str, error: InferenceServerException) -> Exception:
        where = f"Triton at {self._settings.address}"
        if error.status() == str(_Code.NOT_FOUND):
            return UnavailableError(
                f"{where} has not loaded {model}. It may be loading; or else run "
                "`mirepoix triton write` with this service's settings"
            )
        if error.status() in _OUTAGES:
            return UnavailableError(f"{where} cannot run {model} now: {error.message()}")
        return RuntimeError(f"{where} failed to run {model}: {error.message()}")


def _credentials(settings: TritonSettings) -> grpc.ChannelCredentials | None:
    if not (settings.tls or settings.ca_file or settings.certificate_file):
        return None
    key_file = settings.key_file or settings.certificate_file
    return grpc.ssl_channel_credentials(
        *map(_read, (settings.ca_file, key_file, settings.certificate_file))
    )


def _read(file: Path | None) -> bytes | None:
    try:
        return file.expanduser().read_bytes() if file else None
    except OSError as error:
        raise PreconditionError(f"setting triton: cannot read {file}: {error.strerror}") from error
