"""`mirepoix compose`"""

from pathlib import Path
from typing import Annotated

import typer

from mirepoix.errors import needs_extra
from mirepoix_cli.common import Json, SettingsFile, emit, inference_for, settings_for_command


def compose(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="The public data sets' folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="An empty folder.")],
    seed: Annotated[int, typer.Option(min=0, help="It does not move sources between splits.")] = 0,
    scale: Annotated[float, typer.Option(min=0.001, max=10, help="Of 12,000 episodes.")] = 1,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Compose labelled episodes from separate photos, sounds and logs, and the simulator."""
    with needs_extra("lab", "composing"):
        from mirepoix_lab.composer import episodes
        from mirepoix_lab.episodes.embeddings import Embeddings
        from mirepoix_lab.local import LocalModels

    settings = settings_for_command(settings_file)
    embeddings = Embeddings(LocalModels(settings, inference_for(settings)))
    for split, count in episodes.compose(data, out, embeddings, seed, scale).items():
        emit(as_json, {"split": split, "episodes": count}, f"{out / split}: {count:,} episodes")
