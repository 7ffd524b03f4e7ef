"""Puts a user's own encoder into a model folder."""

import filecmp
import io
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import Error as ProtobufError
from PIL import Image

from mirepoix import client
from mirepoix.encoding.added import RECORD, AddedEncoder, add_to, added_to
from mirepoix.encoding.choice import ONNX, encoder_plugins
from mirepoix.errors import InvalidInputError
from mirepoix.fused import SENSES, Sense
from mirepoix.host import Host
from mirepoix.options import suggestion
from mirepoix.senses.waves import RATE
from mirepoix.settings import SERVICES
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_lab.local import LocalModels
from mirepoix_lab.simulation.sounds import as_wav

MAX_ONNX_BYTES = 2_000_000_000
"""One protobuf holds no more."""


def installed() -> dict[str, list[Sense]]:
    """Each encoder plugin, with the modalities that have one of its name."""
    found: dict[str, list[Sense]] = {}
    for modality in SENSES:
        for name in set(encoder_plugins(modality).names()) - {ONNX}:
            found.setdefault(name, []).append(modality)
    return found


def encoder_named(given: str, modality: Sense | None, name: str | None) -> AddedEncoder:
    """`given` is a plugin's name, or an ONNX file."""
    plugins = installed()
    if given in plugins:
        if name:
            raise InvalidInputError("a plugin keeps its own name, so leave out --name")
        modality = modality or plugins[given][0]
        if modality not in plugins[given]:
            raise InvalidInputError(f"'{given}' encodes {plugins[given][0]}, and not {modality}")
        if given == SERVICES.load(modality).default_encoder:
            raise InvalidInputError(f"'{given}' is the default encoder, so there is none to add")
        return AddedEncoder(name=given, modality=modality, plugin=given)
    file = Path(given)
    if not file.is_file():
        hint = suggestion(given, plugins)
        raise InvalidInputError(f"'{given}' is neither a file nor an installed encoder. {hint}")
    if modality in (None, "sensor"):
        raise InvalidInputError("an ONNX file needs --modality vision, audio or text")
    name = name or re.sub(r"[^\w-]+", "-", file.stem)[:48].strip("-")
    if not re.fullmatch(r"\w[\w-]{0,47}", name):
        raise InvalidInputError("--name takes up to 48 letters, digits and hyphens")
    if name in (*plugins, ONNX):
        raise InvalidInputError(f"'{name}' is a plugin's name. Choose another with --name")
    return AddedEncoder(name=name, modality=modality, plugin=ONNX, files={"file": file})


def with_settings(encoder: AddedEncoder, given: Mapping[str, Any], section: Any) -> AddedEncoder:
    """Takes in those from its service's `section` too, so that the folder needs no others."""
    chosen = ((section or {}).get("encoders") or {}).get(encoder.name)
    chosen = dict(chosen) if isinstance(chosen, Mapping) else {}
    if clash := [key for key in given if chosen.get(key, given[key]) != given[key]]:
        path = f"{encoder.modality}.encoders.{encoder.name}.{clash[0]}"
        raise InvalidInputError(f"the setting {path} would overrule that option; remove one")
    settings, files = chosen | dict(given), dict(encoder.files)
    if encoder.plugin == ONNX and "tokenizer" in settings:
        files["tokenizer"] = Path(str(settings.pop("tokenizer")))
    elif encoder.plugin == ONNX and encoder.modality == "text":
        raise InvalidInputError("a text encoder needs --tokenizer, with its tokenizer.json")
    return encoder.model_copy(update={"settings": settings, "files": files})


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """A copy of a model folder to work in. Its changes reach the folder only if all goes well."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        holder = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder))
    except OSError as error:
        raise InvalidInputError(f"cannot write into {folder}: {error.strerror}") from error
    try:
        draft = holder / (folder.resolve().name or "model")
        for pattern in ("*.json", "*.safetensors", f"{RECORD}/*/*"):
            for file in folder.glob(pattern):
                shutil.copy2(file, _made(draft / file.relative_to(folder)))
        yield draft
        for file in [each for each in draft.rglob("*") if each.is_file()]:
            target = folder / file.relative_to(draft)
            if not (target.exists() and filecmp.cmp(file, target)):
                file.replace(_made(target))
    finally:
        shutil.rmtree(holder)
        if is_new:
            with suppress(OSError):  # It is not empty.
                folder.rmdir()


def store(encoder: AddedEncoder, folder: Path, host: Host) -> None:
    """An ONNX file is tried where it lies, so that a fault names it, and then copied."""
    for other in added_to(folder):
        if other.name == encoder.name and other.modality != encoder.modality:
            raise InvalidInputError(
                f"the folder's {other.modality} encoder is '{other.name}'. Choose another --name"
            )
    files = {}
    if encoder.plugin == ONNX:
        model = _whole_model(encoder.files["file"])
        path = f"{encoder.modality}.encoders.{encoder.name}"
        settings = encoder.settings_in(Path())
        encoder_plugins(encoder.modality).create(ONNX, settings, path, host).load()
        place = Path(RECORD, encoder.name)
        files["file"] = place / "model.onnx"
        _made(folder / files["file"]).write_bytes(model)
        if tokenizer := encoder.files.get("tokenizer"):
            files["tokenizer"] = place / "tokenizer.json"
            shutil.copyfile(tokenizer.expanduser(), folder / files["tokenizer"])
    folder.mkdir(exist_ok=True)
    add_to(folder, encoder.model_copy(update={"files": files}))


def width_of(encoder: AddedEncoder, models: LocalModels) -> int:
    """Found by running it as its service would."""
    parts = models.unloaded(encoder.modality).parts(_sample(encoder.modality), None)
    inputs = [part.sample.input for part in parts]
    return len(models.encoder(encoder.modality, encoder.name).encode(inputs)[0])


def _whole_model(file: Path) -> bytes:
    """With any weights that lie in files beside it."""
    try:
        if file.stat().st_size <= MAX_ONNX_BYTES:
            model = onnx.load(file, format="protobuf")
            if not model.graph.node:
                raise ValueError("it holds no network")
            if model.ByteSize() <= MAX_ONNX_BYTES:
                whole: bytes = model.SerializeToString()
                return whole
    except (OSError, ValueError, ProtobufError, onnx.checker.ValidationError) as error:
        raise InvalidInputError(f"cannot read {file} as ONNX: {error}") from error
    raise InvalidInputError(f"{file} is over the limit of 2 GB. Wrap it in a plugin")


def _sample(modality: Sense) -> Observation:
    if modality == "vision":
        Image.radial_gradient("L").save(photo := io.BytesIO(), "PNG")
        return client.picture("", photo.getvalue())
    if modality == "audio":
        return client.sound("", as_wav(np.sin(np.arange(RATE), dtype=np.float32)))
    if modality == "text":
        return client.text("", "The soup is on the hob.")
    return client.readings("", {"pan": (20, "°C")})


def _made(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
