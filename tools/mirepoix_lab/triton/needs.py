"""Finds the networks that the settings choose, by watching the services load."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from mirepoix.errors import PreconditionError
from mirepoix.inference import Network, Port, Session
from mirepoix.inference.exports import Report, exported
from mirepoix.inference.local import LocalInference
from mirepoix.settings import SERVICES, Settings
from mirepoix_lab.census import MODEL_SERVICES
from mirepoix_lab.local import LocalModels


def needed(
    settings: Settings, report: Report, services: Sequence[str] = ()
) -> list[Network | Path]:
    """Exported, and in the order of loading. A path is a user's ONNX file."""
    watcher = _Watcher(settings.models.folders, report)
    others = [name for name in SERVICES.names() if SERVICES.package(name)[0] != "mirepoix"]
    with closing(LocalModels(settings, watcher)) as models:
        for name in services or [*MODEL_SERVICES, *others]:
            # Loading someone else's service might start it, so that one has to declare.
            models.service(name) if name in MODEL_SERVICES else models.unloaded(name)
        while watcher.loaders:
            try:
                watcher.loaders.pop(0)()
            except PreconditionError as error:
                # A caller that asked for it would be told the same.
                report(f"left out: {error}")
    # A service may have carried on past an export that failed.
    for each in watcher.seen:
        if isinstance(each, Network):
            exported(each, watcher.folders, report)
    return list(watcher.seen)


class _Watcher:
    """An `Inference` that answers as Triton's will, and notes what it is asked for."""

    parallel_runs = 1

    def __init__(self, folders: Mapping[Any, Path], report: Report) -> None:
        self.folders = folders
        self.seen: dict[Network | Path, None] = {}
        self.loaders: list[Callable[[], object]] = []
        self._report = report
        self._local = LocalInference(folders, report, "cpu")

    def declare(self, later: Network | Callable[[], object]) -> None:
        if isinstance(later, Network):
            self.seen[later] = None
        else:
            self.loaders.append(later)

    def load(self, network: Network) -> Session:
        self.seen[network] = None
        folder = exported(network, self.folders, self._report)
        return _Deferred(folder, lambda: self._local.load(network))

    def load_file(self, file: Path) -> Session:
        self.seen[file] = None
        return self._local.load_file(file)

    def has_loaded(self, network: Network) -> bool:
        return network in self.seen

    def has_exact_int8(self) -> bool:
        return False


class _Deferred:
    """Compiled only if a plugin runs it while loading, as few do."""

    def __init__(self, assets: Path, load: Callable[[], Session]) -> None:
        self.assets = assets
        self._load = load

    @property
    def inputs(self) -> list[Port]:
        return self._load().inputs

    @property
    def outputs(self) -> list[Port]:
        return self._load().outputs

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        return self._load().run(inputs)
