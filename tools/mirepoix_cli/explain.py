"""`mirepoix explain`"""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import count
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mirepoix.errors import InvalidInputError, NotFoundError, needs_extra
from mirepoix_cli.common import (
    SERVER_TIMEOUT_S,
    Json,
    Model,
    Server,
    SettingsFile,
    check_models,
    complain,
    emit,
    inference_for,
    settings_for_command,
)
from mirepoix_cli.replay import MAX_FAULTS_SHOWN, renames_in
from mirepoix_lab.media_files import PICTURES, SOUNDS
from mirepoix_lab.progress import note
from mirepoix_lab.replay.times import DateOrder

if TYPE_CHECKING:
    from mirepoix.v1.alert_pb2 import Alert
    from mirepoix.v1.explanation_pb2 import Explanation
    from mirepoix.v1.observation_pb2 import Observation
    from mirepoix_lab.replay.session import Replay

_AS_REPLAY = "For a sensor log, as in replay."
_ENUM_PREFIXES = {"modality": "MODALITY_", "quantity": "QUANTITY_", "method": "ATTRIBUTION_METHOD_"}


def explain(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="A recording, as for replay. Or photos, sounds and a sensor log."),
    ] = None,
    text: Annotated[str | None, typer.Option(help="Words typed at that moment.")] = None,
    output: Annotated[
        str | None,
        typer.Option(
            metavar="KIND[:NAME]",
            help="hazard, activity, dish, ingredient, kcal, fire, smoke-alarm or label; "
            "such as dish:pizza. By default, the likeliest hazard.",
        ),
    ] = None,
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="Explain this moment of a recording or log."),
    ] = None,
    alert: Annotated[
        str | None, typer.Option(metavar="ID", help="Show what was stored about this alert.")
    ] = None,
    recommendation: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Show why its recipes were suggested or withheld."),
    ] = None,
    method: Annotated[
        Literal["integrated-gradients", "shap"] | None,
        typer.Option(help="By default, the setting explain.method."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="By modality alone.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write the pictures here.")
    ] = None,
    kitchen: Annotated[
        str | None, typer.Option(metavar="NAME", help="Apply this kitchen's mappings and limits.")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help=_AS_REPLAY)] = None,
    header: Annotated[str | None, typer.Option(metavar="A,B", help=_AS_REPLAY)] = None,
    dates: Annotated[DateOrder | None, typer.Option(help=_AS_REPLAY)] = None,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Say why: for each alert of a recording, one moment, or a stored alert or recommendation."""
    paths = paths or []
    of_moment = output is not None or at is not None or text is not None
    if alert is not None or recommendation is not None:
        if alert is not None and recommendation is not None:
            raise InvalidInputError("give --alert or --recommendation, not both")
        if paths or of_moment or method or quick or model or kitchen:
            flag = "--recommendation" if alert is None else "--alert"
            raise InvalidInputError(f"{flag} shows what is stored, so takes no input or method")
        for explanation in _stored(alert, recommendation, server, settings_file):
            if out and recommendation and not explanation.picture:
                _draw(explanation)
            _show(explanation, out, as_json)
        return
    if not paths and text is None:
        raise InvalidInputError("give a recording, some files, --text, --alert or --recommendation")
    if missing := [each for each in paths if not each.exists()]:
        raise InvalidInputError(f"{missing[0]}: there is no such file. An alert's id needs --alert")

    from mirepoix.client import Client
    from mirepoix.v1.explain_service_pb2 import ExplainRequest
    from mirepoix_lab.replay.player import Fault
    from mirepoix_lab.replay.session import Replay

    with needs_extra("models", "explain"):
        from mirepoix_explain.outputs import split_output
        from mirepoix_explain.settings import METHODS
        from mirepoix_lab.explaining import Explainer, LocalExplainer, alerts_of, request_about

    if output is not None:
        split_output(output)
    _make(out)
    settings = settings_for_command(settings_file, model, server)
    if not server:
        check_models(settings)
    inference = inference_for(settings)
    of_moment = of_moment or len(paths) > 1 or paths[0].suffix.lower() in PICTURES | SOUNDS
    replays = [
        Replay(
            each,
            settings,
            inference,
            kitchen=kitchen,
            always_models=of_moment or model is not None,
            renames=renames_in(column or []),
            header=[name.strip() for name in header.split(",")] if header else [],
            dates=dates,
        )
        for each in paths
    ]
    faults: list[str] = []
    with ExitStack() as cleanup:
        client = server and cleanup.enter_context(Client(server, timeout_s=SERVER_TIMEOUT_S))
        explainer: Explainer = client or LocalExplainer(settings, inference)

        def answer(request: ExplainRequest) -> "Explanation":
            request.quick = quick
            if method:
                request.method = METHODS[method]
            if request.observations and not quick:
                note("Tracing it to the parts of each input. A picture takes the longest.")
            return explainer.explain(request)

        if of_moment:
            observations = _moment(paths, replays, at, text)
            explanation = answer(request_about(observations, output or "", explainer))
            _show(explanation, out, as_json)
        else:
            if replays[0].uses_models:
                replays[0].add_models(client or None)
            alerts = 0
            for each in alerts_of(replays[0]):
                if isinstance(each, Fault):
                    faults.append(each.text)
                else:
                    alerts += 1
                    _show(answer(each), out, as_json, each.alert)
            if not alerts:
                note("It raises no alert. --at and --output explain a score at any moment.")
    faults += (fault for each in replays for fault in each.faults)
    for fault in faults[:MAX_FAULTS_SHOWN]:
        complain(fault)
    if faults:
        raise typer.Exit(1)


def _moment(
    paths: Sequence[Path], replays: Sequence["Replay"], at_s: float | None, text: str | None
) -> list["Observation"]:
    from mirepoix.names import MAX_NAME
    from mirepoix.v1.observation_pb2 import Observation
    from mirepoix_lab.explaining import moment_in

    if sum(each.recording.has_readings for each in replays) > 1:
        raise InvalidInputError("give one sensor log at most")
    observations = [] if text is None else [Observation(source="keyboard", text=text)]
    for path, replay in zip(paths, replays, strict=True):
        found = moment_in(replay.cues(), at_s)
        if not found:
            raise InvalidInputError(f"{path}: {next(iter(replay.faults), 'it has nothing then')}")
        if path.suffix.lower() in PICTURES | SOUNDS:
            if at_s is not None and len(paths) == 1:
                raise InvalidInputError("--at is for a recording or a sensor log")
            for each in found:  # Or two photos would be one camera's, and only the last count.
                each.source = "".join(filter(str.isprintable, str(path)))[-MAX_NAME:]
        elif at_s is not None and at_s > replay.length_s:
            raise InvalidInputError(f"{path} ends at {replay.length_s:g} s")
        observations += found
    return observations


def _stored(
    alert_id: str | None,
    recommendation_id: str | None,
    server: str | None,
    settings_file: Path | None,
) -> list["Explanation"]:
    from mirepoix_cli.gateways import any_gateway

    found = []
    with any_gateway(server, settings_file) as client:
        if alert_id:
            found = list(client.explanations(alert_id=alert_id))
        elif recommendation_id:
            found = list(client.recipe_explanations(recommendation_id))
    if not found:
        hint = "`mirepoix alerts` lists ids"
        if alert_id is None:
            hint = "a server that runs explain stores those of a household's recommendations"
        raise NotFoundError(
            f"no explanation of '{alert_id or recommendation_id or ''}' is stored; {hint}"
        )
    found.reverse()
    # Suggestions in their order, and then what was withheld.
    return sorted(found, key=lambda each: (each.alert_sequence, each.recipe.rank or inf))


def _draw(explanation: "Explanation") -> None:
    with needs_extra("models", "drawing an explanation"):
        from mirepoix_explain.pictures import draw

        explanation.picture = draw(explanation)


def _show(
    explanation: "Explanation", out: Path | None, as_json: bool, alert: "Alert | None" = None
) -> None:
    from google.protobuf.json_format import MessageToDict

    from mirepoix_cli.alerts import print_alert

    unnamed = "no-suggestion" if explanation.recommendation_id else "limit"
    name = alert.kind if alert else explanation.recipe.name or explanation.output or unnamed
    file = _save(explanation.picture, out, name) if out and explanation.picture else None
    explanation.ClearField("picture")
    whole = MessageToDict(
        explanation, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    fields = _plain(whole) | {"picture": file and str(file)}
    lines = [explanation.sentence, *explanation.missing]
    if explanation.provisional:
        lines.append("A more detailed explanation was still being worked out.")
    if file:
        lines.append(f"Picture: {file}")
    if alert is None:
        emit(as_json, fields, "\n  ".join(lines))
        return
    print_alert(alert, as_json, **fields)
    if not as_json:
        lines[0] = lines[0].removesuffix(f" {alert.reason}")
        emit(as_json, fields, "\n".join(f"  {each}" for each in lines))


def _plain(value: Any, key: str = "") -> Any:
    """With `MODALITY_VISION` as `vision`, like the other commands."""
    if isinstance(value, dict):
        return {key: _plain(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if key in _ENUM_PREFIXES and isinstance(value, str):
        return value.removeprefix(_ENUM_PREFIXES[key]).lower().replace("_", "-")
    return value


def _make(out: Path | None) -> None:
    try:
        if out:
            out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"cannot write to {out}: {error.strerror}") from error


def _save(picture: bytes, out: Path, name: str) -> Path:
    """Under the next free number, so that no earlier picture is lost."""
    _make(out)
    stem = re.sub(r"\W+", "-", name)[:60].strip("-")
    taken = {each.name.partition("-")[0] for each in out.glob("*.png")}
    number = next(each for each in count(1) if f"{each:03}" not in taken)
    file = out / f"{number:03}-{stem}.png"
    try:
        file.write_bytes(picture)
    except OSError as error:
        raise InvalidInputError(f"cannot write {file}: {error.strerror}") from error
    return file
