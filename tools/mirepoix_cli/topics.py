"""`mirepoix topics`"""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import PreconditionError
from mirepoix_cli.common import Json, SettingsFile, emit, settings_for_command

if TYPE_CHECKING:
    from mirepoix.bus.kafka import KafkaBus

app = typer.Typer(no_args_is_help=True, help="Set up Kafka's topics.")


@app.command()
def create(
    wait_s: Annotated[
        float, typer.Option(min=0, max=86_400, help="How long to wait for the broker.")
    ] = 300,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Create the topics that are missing, and complete the settings of the rest."""
    from mirepoix.bus import topics

    with kafka_bus(settings_file, "The embedded bus needs no topics.", wait_s) as bus:
        for together in topics.READ_TOGETHER:
            bus.ensure_aligned(together)
        for topic in topics.BUILT_IN:
            name, count = bus.name(topic), len(bus.partitions_of(topic))
            created, kept_s = name in bus.created, topic.retention_s
            fields = {"name": name, "partitions": count, "retention_s": kept_s, "created": created}
            emit(as_json, fields, f"{'created' if created else 'exists '}  {name}  ({count})")


@contextmanager
def kafka_bus(
    settings_file: Path | None, otherwise: str, wait_s: float = 0
) -> Iterator["KafkaBus"]:
    from mirepoix.bus.kafka import KafkaBus
    from mirepoix.runner.retry import persist

    settings = settings_for_command(settings_file).kafka
    if not settings.servers:
        raise PreconditionError(f"the setting kafka.servers is empty. {otherwise}")
    giving_up = threading.Event()
    timer = threading.Timer(wait_s, giving_up.set)
    timer.daemon = True
    timer.start()
    with closing(persist(lambda: KafkaBus(settings), giving_up)) as bus:
        yield bus
