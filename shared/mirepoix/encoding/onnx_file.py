"""What the encoders that run a user's own ONNX file have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mirepoix.digests import digest_of, weights_beside
from mirepoix.encoding.batch import InputT
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.inference import Port
from mirepoix.options import Options, suggestion
from mirepoix.vectors import Floats

MAX_WIDTH = 65_536
"""Each embedding crosses the bus, and stays with the alert that it raised."""

Arrays = Mapping[str, NDArray[Any]]


class OnnxSettings(Options):
    file: Path = Field(description="The ONNX file.")
    output: str | None = Field(None, description="The output to read. Left out, the first.")


class OnnxFileEncoder(ABC, Generic[InputT]):
    """Runs one input at a time, so that no vector depends on its neighbours."""

    def __init__(self, settings: OnnxSettings, host: Host) -> None:
        self._inference = host.inference
        self._file = settings.file.expanduser()
        self._output_name = settings.output
        self.version = _version(settings)

    @abstractmethod
    def prepare(self, inputs: Sequence[Port]) -> None:
        """Work out from the network's inputs how to feed it, or raise `self.fault`."""

    @abstractmethod
    def vector(self, given: InputT) -> Floats: ...

    @abstractmethod
    def probes(self) -> Sequence[InputT]:
        """Inputs of different sizes."""

    def load(self) -> None:
        with self._failing("is not an ONNX file that can be run"):
            self._session = self._inference.load_file(self._file)
        names = [each.name for each in self._session.outputs]
        if self._output_name and self._output_name not in names:
            hint = suggestion(self._output_name, names)
            raise self.fault(f"has no output '{self._output_name}'. {hint}")
        self._output = names.index(self._output_name) if self._output_name else 0
        self.prepare(self._session.inputs)
        widths = {len(self.vector(each)) for each in self.probes()}
        if len(widths) > 1:
            raise self.fault("gives vectors whose width changes with the input's length")
        if not 0 < (width := widths.pop()) <= MAX_WIDTH:
            raise self.fault(f"gives {width:,} numbers, and the limits are 1 to {MAX_WIDTH:,}")

    def encode(self, inputs: Sequence[InputT]) -> Floats:
        return np.stack([self.vector(each) for each in inputs])

    def run(self, arrays: Arrays) -> Floats:
        """The output for one input. Its arrays, and so the output, have no axis for the batch."""
        fed, batched = {}, False
        for port in self._session.inputs:
            array = arrays[port.name].astype(port.dtype)
            if port.shape is None or len(port.shape) > array.ndim:
                # A file may have been exported for batches of one size only.
                copies = (port.shape and port.shape[0]) or 1
                array, batched = np.repeat(array[None], copies, 0), True
            fed[port.name] = np.ascontiguousarray(array)
        with self._failing(f"fails on inputs of shape {[each.shape for each in fed.values()]}"):
            output = np.asarray(self._session.run(fed)[self._output], np.float32)
        if output.ndim < 1 + batched or not output.size:
            raise self.fault(f"gives an output of shape {output.shape}, which holds no vector")
        result: Floats = output[0] if batched else output
        return result

    def fault(self, text: str) -> PreconditionError:
        return PreconditionError(f"{self._file} {text}")

    def wrong_inputs(self, wanted: str) -> PreconditionError:
        ports = ", ".join(map(_described, self._session.inputs)) or "nothing"
        return self.fault(f"takes {ports}; but {wanted}")

    @contextmanager
    def _failing(self, text: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            # The lines before the last ones only say where in OpenVINO it happened.
            lines = [each for each in str(error).splitlines() if each and "src/" not in each]
            raise self.fault(f"{text}: {' '.join(lines)[-300:]}") from error


def mean_over_steps(output: Floats) -> Floats:
    """One vector from a vector for each token, patch or moment."""
    mean: Floats = output.reshape(-1, output.shape[-1]).mean(0)
    return mean


def _described(port: Port) -> str:
    lengths = ", ".join(str(each or "any") for each in port.shape) if port.shape else "any"
    return f"'{port.name}' ({port.dtype}: {lengths})"


def _version(settings: OnnxSettings) -> str:
    """From the files' contents and the preprocessing, but not from where the files lie."""
    paths = {key: value.expanduser() for key, value in settings if isinstance(value, Path)}
    others = settings.model_dump_json(exclude=set(paths), exclude_defaults=True)
    return digest_of([*paths.values(), *weights_beside(paths["file"])], start=others.encode())
