"""`mirepoix models add`"""

import json
import shlex
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mirepoix.errors import InvalidInputError, PreconditionError, needs_extra
from mirepoix_cli import lab
from mirepoix_cli.common import Json, SettingsFile, emit, inference_for, settings_for_command
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.encoding.added import AddedEncoder
    from mirepoix.fused import Sense
    from mirepoix_lab.census import Census


def add(
    encoder: Annotated[str, typer.Argument(help="An ONNX file, or an installed plugin's name.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write into.")],
    refit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TASK=DATA",
            help="Train a head or the fusion on it, as `mirepoix train TASK DATA` does. Repeat it.",
        ),
    ] = None,
    modality: Annotated[
        Literal["vision", "audio", "text", "sensor"] | None,
        typer.Option(help="What it encodes, if --refit or the plugin does not say."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="For ONNX. By default, the file's.")] = None,
    mean: Annotated[
        str | None, typer.Option(metavar="R,G,B", help="For pictures. By default, ImageNet's.")
    ] = None,
    std: Annotated[
        str | None, typer.Option(metavar="R,G,B", help="For pictures. By default, ImageNet's.")
    ] = None,
    tokenizer: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="For text: tokenizer.json.")
    ] = None,
    more: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any other setting of the encoder."),
    ] = None,
    licence: Annotated[str, typer.Option(help="The encoder's licence.")] = "",
    non_commercial: Annotated[
        bool, typer.Option("--non-commercial", help="It, or the data, allows no commercial use.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For folds and variations.")] = 0,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Add your own encoder to a model folder, and refit heads on it from your data."""
    with needs_extra("lab", "adding an encoder"):
        from mirepoix_lab import adding
    from mirepoix.yaml_files import parse_yaml
    from mirepoix_lab.census import Census
    from mirepoix_lab.local import LocalModels

    data = {task: Path(path).expanduser() for task, path in _pairs(refit, "--refit").items()}
    modality = _modality(data, modality or ("text" if tokenizer else None))
    given: dict[str, Any] = {
        key: parse_yaml(text, f"--set {key}") for key, text in _pairs(more, "--set").items()
    }
    for key, text in {"mean": mean, "std": std}.items():
        if text:
            given[key] = text.split(",") if "," in text else [text] * 3
    if tokenizer:
        given["tokenizer"] = str(tokenizer)
    settings = settings_for_command(settings_file)
    inference = inference_for(settings)
    added = adding.encoder_named(encoder, modality, name)
    added = adding.with_settings(added, given, settings.services.get(added.modality))
    command = shlex.join(["mirepoix", *sys.argv[1:]])
    about = {"command": command, "licence": licence, "non_commercial": non_commercial}
    with adding.draft_of(out) as draft:
        adding.store(added.model_copy(update=about), draft, LocalModels(settings, inference).host)
        settings = settings_for_command(settings_file, draft)
        width = adding.width_of(added, LocalModels(settings, inference))
        before = Census.of_settings(settings, strict=True)
        _refuse_to_strand(before, added, data)
        [info] = [
            each for each in before.listed if (each.kind, each.name) == ("encoder", added.name)
        ]
        # The fusion comes last, as it takes longest.
        for task in sorted(data, key=lambda task: task == "fusion"):
            note(f"Refitting {task}. {out} changes only once every step has worked.")
            lab.train(
                task,
                data[task],
                draft,
                encoder=None if task == "fusion" else added.name,
                seed=seed,
                data_note=str(data[task]),
                non_commercial=non_commercial or info.non_commercial,
                as_json=as_json,
                settings_file=settings_file,
            )
        _credit(draft, command)
        after = Census.of_settings(settings, strict=True)
    fields = {"encoder": added.name, "modality": added.modality, "version": info.version}
    emit(
        as_json,
        fields | {"width": width, "folder": str(out)},
        f"Added the {added.modality} encoder '{added.name}' to {out}: version {info.version}, "
        f"{width:,} wide. Use it with --model {shlex.quote(str(out))}",
    )
    _tell_of_each_head(after, added, data, as_json)


def _pairs(options: Sequence[str] | None, option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for each in options or ():
        key, _, value = each.partition("=")
        if not key or not value or key in pairs:
            raise InvalidInputError(f"{option} takes NAME=VALUE, once for each name; not '{each}'")
        pairs[key] = value
    return pairs


def _modality(data: dict[str, Path], modality: "Sense | None") -> "Sense | None":
    """Checks the tasks and their data, before any of them takes time."""
    from mirepoix.fused import FUSION, SENSES
    from mirepoix.inventory import ROLES

    reads = {role.task: each for role in ROLES.values() for each in SENSES if each == role.modality}
    for task, path in data.items():
        if task not in (*reads, FUSION):
            tasks = ", ".join([*reads, FUSION])
            raise InvalidInputError(f"--refit has no task '{task}'. Choose from: {tasks}")
        if not path.exists():
            raise InvalidInputError(f"--refit {task}: there is no {path}")
        modality = modality or reads.get(task)
        if reads.get(task, modality) != modality:
            raise InvalidInputError(f"'{task}' reads {reads[task]}, and not {modality}")
    return modality


def _refuse_to_strand(census: "Census", added: "AddedEncoder", tasks: Collection[str]) -> None:
    """An encoder that replaces another of its name leaves that one's heads with nothing to read."""
    from mirepoix.inventory import mismatches, role_of

    for model, _ in mismatches(census.listed):
        role = role_of(model)
        reads_it = any(each.encoder.name == added.name for each in model.reads)
        if reads_it and role and role.task not in tasks:
            raise PreconditionError(
                f"{role.purpose} would stop: the folder's '{model.name}' was trained on another "
                f"'{added.name}'. Add --refit {role.task}=DATA, or choose another --name or --out"
            )


def _credit(draft: Path, command: str) -> None:
    """`train` put the draft, which will be gone, into the command on each card that it wrote."""
    for file in draft.glob("*.json"):
        if draft.parent.name in (text := file.read_text(encoding="utf-8", errors="replace")):
            card = json.loads(text) | {"command": command}
            file.write_text(json.dumps(card, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _tell_of_each_head(
    census: "Census", added: "AddedEncoder", tasks: Collection[str], as_json: bool
) -> None:
    from mirepoix.inventory import role_of

    for model in census.models:
        role = role_of(model)
        if role is None or (role.modality != added.modality and model.kind != "fusion"):
            continue
        read = [each for each in model.reads if each.modality == added.modality]
        reads = read[0].encoder.name if read else None
        refitted = reads == added.name and role.task in tasks
        name = "fusion" if model.kind == "fusion" else model.name
        style = ""
        if model.left_out:
            said, style = f"left out, so no {role.purpose}: {model.left_out}.", "bold yellow"
        elif refitted and name.startswith("fire"):
            style = "bold yellow"
            said = (
                f"refitted. From now on {role.purpose} rests on '{reads}' and on your examples "
                "alone. Read its scores above before you rely on it."
            )
        elif refitted:
            said = "refitted."
        elif reads is None or read[0].missing:
            said, style = f"not refitted, and reads no {added.modality}.", "bold yellow"
        else:
            said = f"not refitted. It works as before, while '{reads}' stays on."
        fields = {"head": name, "refitted": refitted, "reads": reads, "loaded": not model.left_out}
        emit(as_json, fields | {"note": said}, f"  {name}: {said}", style)
