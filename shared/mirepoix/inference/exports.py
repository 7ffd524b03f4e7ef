"""Downloads backbones and exports networks, once. After that nothing touches the network."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from mirepoix import paths
from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.inference import Backbone, Network

WEIGHTS = "model.safetensors"

Report = Callable[[str], None]
"""Told in a few words what is under way."""


def exported(network: Network, folders: Mapping[Any, Path], report: Report) -> Path:
    """The folder that holds the network's `model.onnx`."""
    folder = paths.cache() / "networks" / f"{network.name}-{network.version}"
    if folder.exists():
        return folder
    source = network.backbone
    if isinstance(source, Backbone):
        source = backbone_folder(source, folders, report)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # One export at a time across processes, as each takes gigabytes of memory.
    with FileLock(folder.parent / "export.lock"):
        if not folder.exists():
            report(f"preparing {network.name} for this machine (needed once)")
            _export(network, source, folder)
    return folder


def backbone_folder(backbone: Backbone, folders: Mapping[Any, Path], report: Report) -> Path:
    if backbone.name not in folders:
        return _download(backbone, report)
    folder = folders[backbone.name].expanduser()
    setting = f"setting models.folders.{backbone.name}"
    for name in (WEIGHTS, *backbone.files):
        if not (folder / name).is_file():
            raise PreconditionError(f"{setting}: {folder} has no {name}")
    with (folder / WEIGHTS).open("rb") as weights:
        if hashlib.file_digest(weights, "sha256").hexdigest() != backbone.weights_sha256:
            raise PreconditionError(
                f"{setting}: these are not the weights of {backbone.repository} at revision "
                f"{backbone.revision}, which the heads were trained on"
            )
    return folder


def _download(backbone: Backbone, report: Report) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"mininterval": 2, "delay": 1, "leave": False})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.total and msg is None:
                done = f"{self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                report(f"downloading {backbone.repository}: {done}")

    report(f"fetching {backbone.repository}")
    try:
        # With a commit as the revision, a cached file is returned without any request.
        files = [
            hf_hub_download(
                backbone.repository, name, revision=backbone.revision, tqdm_class=Progress
            )
            for name in (*backbone.files, WEIGHTS)
        ]
    except Exception as error:  # The hub's client lets several libraries' errors through.
        raise UnavailableError(
            f"cannot download {backbone.repository} ({type(error).__name__}: {error}). Connect "
            f"once, or point the setting models.folders.{backbone.name} at a copy"
        ) from error
    return Path(files[0]).parent


def _export(network: Network, source: Path, folder: Path) -> None:
    """Export in a child process, so that this one never holds torch."""
    partial = folder.with_name(f"{folder.name}.partial-{os.getpid()}")
    for abandoned in folder.parent.glob("*.partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    partial.mkdir()
    try:
        child = subprocess.run(
            [
                sys.executable,
                "-Pm",
                "mirepoix.networks.export",
                network.definition,
                source,
                partial,
                *filter(None, [network.adapters]),
            ],
            env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"},
            capture_output=True,
            text=True,
        )
        if child.returncode:
            raise PreconditionError(f"exporting {network.name} failed: {child.stderr[-2000:]}")
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
