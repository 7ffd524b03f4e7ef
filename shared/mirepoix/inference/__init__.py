"""Running exported networks, wherever they are served."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mirepoix.weights import version_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return allowed or 1


def streams() -> int:
    """How many batches of an encoder run side by side, each on a share of the cores.

    Cores that share a batch wait for each other, but more streams would slow a lone photo.
    """
    return max(2, cores() // 4)


@dataclass(frozen=True)
class Backbone:
    """A pretrained model on the hub, pinned so that the heads trained on it stay valid."""

    name: str
    repository: str
    revision: str
    weights_sha256: str
    files: tuple[str, ...]
    """What is needed besides `model.safetensors`."""
    licence: str
    """As its card on the hub states it."""


@dataclass(frozen=True)
class OnCpu:
    """How a network is best run in this process."""

    piece_rows: int | None = None
    """A batch is cut into pieces of so many rows, which may run on separate `streams`."""
    seldom: bool = False
    """It is in memory only while it is in use, and for some minutes after."""
    small: bool = False
    """It gets one thread, as others would spin between runs for longer than a run takes."""


@dataclass(frozen=True)
class Network:
    """A network that is defined in torch, and exported to ONNX on first use."""

    name: str
    version: str
    """Change it with the definition, or a stale export is used."""
    backbone: Backbone | Path
    """A path is a folder of trained weights."""
    definition: str
    """`module:function`. Given the backbone's folder, it returns a `networks.export.Export`."""
    full_precision: bool = False
    """Never use 16-bit floats, even on a processor that has them."""
    lengths: tuple[int, int] | None = None
    """The least and the most of an axis that varies, apart from the batch. TensorRT needs them."""
    adapters: Path | None = None
    """A folder of trained weights that tune the backbone. The definition is given it too."""
    on_cpu: OnCpu = OnCpu()

    @classmethod
    def trained(cls, name: str, folder: Path, definition: str) -> "Network":
        """The weights called `name` in `folder`. Its version is theirs."""
        return cls(name, version_of(folder, name), folder, definition, full_precision=True)


class Port(NamedTuple):
    """An input or an output of a network."""

    name: str
    shape: tuple[int | None, ...] | None
    """None stands for a length, or a whole shape, that may vary."""
    dtype: str


class Session(Protocol):
    """A loaded network. Safe to call from several threads."""

    assets: Path
    """The folder of the files that were exported with it, such as a tokenizer."""

    @property
    def inputs(self) -> list[Port]: ...

    @property
    def outputs(self) -> list[Port]: ...

    def run(self, inputs: Mapping[str, "NDArray[Any]"]) -> list["NDArray[Any]"]:
        """Raises `RuntimeError` if the network fails on them, `UnavailableError` in an outage."""


class Inference(Protocol):
    parallel_runs: int
    """How many runs of a network at once keep it busy."""

    @property
    def folders(self) -> Mapping[Any, Path]:
        """Copies of backbones, by name. Any other comes from the model hub."""

    def declare(self, later: Network | Callable[[], object]) -> None:
        """Name a network that may be loaded later, or a function that would load some.

        It loads nothing. It is how `mirepoix triton write` learns of what `load` does not show.
        """

    def load(self, network: Network) -> Session:
        """May take minutes the first time. Raises `UnavailableError` without the hub or Triton."""

    def load_file(self, file: Path) -> Session:
        """Someone else's ONNX file, in 32-bit floats."""

    def has_loaded(self, network: Network) -> bool: ...

    def has_exact_int8(self) -> bool:
        """Whether int8 products are computed without overflow."""
