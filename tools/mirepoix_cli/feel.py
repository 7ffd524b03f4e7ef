"""`mirepoix feel`"""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix.errors import InvalidInputError
from mirepoix.names import MAX_TEXT
from mirepoix_cli.common import (
    Json,
    Model,
    Server,
    SettingsFile,
    complain,
    emit,
    models_for,
    settings_for_command,
    warn,
)
from mirepoix_lab.media_files import read
from mirepoix_lab.progress import track

if TYPE_CHECKING:
    from mirepoix.v1.classification_service_pb2 import FeelRequest
    from mirepoix.v1.detection_pb2 import Label
    from mirepoix.v1.emotion_pb2 import Feeling, Utterance
    from mirepoix_lab.local import Models

LINES_AT_ONCE, EXPLAINED_AT_ONCE = 1000, 8
CONTEXT_SENT = 8


@dataclass(frozen=True)
class _Input:
    """What one line of the output is about."""

    name: str
    fields: dict[str, Any]
    text: str = ""
    files: Sequence[str] = ()


def feel(
    files: Annotated[
        list[str] | None, typer.Argument(help="Sounds, photos, videos or .txt files.")
    ] = None,
    lines: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Judge each line of this. '-' is standard input."),
    ] = None,
    texts: Annotated[
        list[str] | None, typer.Option("--text", metavar="WORDS", help="Judge these words.")
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="The files and texts are one person at one time.")
    ] = False,
    dialogue: Annotated[
        bool,
        typer.Option(
            "--dialogue", help="The inputs are turns. A blank line starts a new dialogue."
        ),
    ] = False,
    after: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="An earlier turn, oldest first. Implies --dialogue."),
    ] = None,
    explain: Annotated[
        bool | None,
        typer.Option(help="Give each word's share, which is slow. By default, for a single input."),
    ] = None,
    preset: Annotated[str, typer.Option(metavar="NAME", help="'default' or 'published'.")] = "",
    kitchen: Annotated[
        str, typer.Option(metavar="NAME", help="Where it is from. Its `emotion` must be on.")
    ] = "",
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Judge the emotion in words, voices and faces.

    Some laws restrict emotion recognition at work and school.
    """
    from mirepoix.v1.classification_service_pb2 import FeelRequest

    if kitchen and not server:
        raise InvalidInputError("--kitchen goes with --server, which knows the kitchen's switch")
    inputs = _inputs(files or [], texts or [], lines, together)
    request = FeelRequest(
        preset=preset,
        dialogue=dialogue or bool(after),
        earlier_lines=after,
        explain_words=len(inputs) == 1 if explain is None else explain,
        kitchen=kitchen,
    )
    failed = False
    with models_for(settings_for_command(settings_file, model, server), server) as models:
        for given, answer in _answers(models, request, track(inputs, "judged")):
            if isinstance(answer, InvalidInputError):
                failed = True
                complain(f"{given.name}: {answer}")
            else:
                emit(as_json, given.fields | _fields(answer), _for_people(given, answer))
    if failed:
        raise typer.Exit(1)


def _inputs(files: list[str], texts: list[str], lines: str | None, together: bool) -> list[_Input]:
    if together and (lines or not (files or texts)):
        raise InvalidInputError("--together takes files and --text, and not --lines")
    if together:
        text = " ".join(texts)
        return [_Input(", ".join(files) or text, {"files": files, "text": text}, text, files)]
    if not (files or texts or lines):
        raise InvalidInputError("give files, --text WORDS or --lines FILE")
    inputs = [_Input(each, {"file": each}, files=[each]) for each in files]
    inputs += (_Input("--text", {"text": each}, each) for each in texts)
    if lines:
        try:
            text = _decoded(sys.stdin.buffer.read() if lines == "-" else read(Path(lines)))
        except InvalidInputError as error:
            raise InvalidInputError(f"{lines}: {error}") from error
        if not text.strip():
            warn(f"{lines} holds no text.")
        rows = (each.rstrip("\n") for each in io.StringIO(text.rstrip(), newline=None))
        inputs += (
            _Input(f"{lines}, line {number}", {"line": number, "text": each}, each)
            for number, each in enumerate(rows, 1)
        )
    return inputs


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"line {line} is not UTF-8; save the file as UTF-8") from error


def _answers(
    models: "Models", request: "FeelRequest", inputs: Iterable[_Input]
) -> Iterator[tuple[_Input, "Feeling | InvalidInputError"]]:
    """A bad input is reported, and the rest are still answered."""
    for batch in _batches(inputs, EXPLAINED_AT_ONCE if request.explain_words else LINES_AT_ONCE):
        del request.utterances[:]
        try:
            request.utterances.extend(map(_utterance, batch))
            feelings = models.feel(request)
        except InvalidInputError as error:
            if not _goes_alone(batch[0]):
                raise
            yield batch[0], error
            continue
        if request.dialogue:
            _carry_on(request, feelings)
        yield from zip(batch, feelings, strict=True)


def _batches(inputs: Iterable[_Input], size: int) -> Iterator[list[_Input]]:
    for alone, run in groupby(inputs, _goes_alone):
        while batch := list(islice(run, 1 if alone else size)):
            yield batch


def _goes_alone(given: _Input) -> bool:
    """Whether it may be refused, which must not cost the others their answers."""
    return bool(given.files) or len(given.text) > MAX_TEXT


def _utterance(given: _Input) -> "Utterance":
    from mirepoix.v1.emotion_pb2 import Utterance

    utterance, texts = Utterance(), [given.text]
    for file in map(Path, given.files):
        if file.suffix.lower() == ".txt":
            texts.append(_decoded(read(file)))
        else:
            utterance.media.add(data=read(file))
    utterance.text = " ".join(filter(None, texts))
    return utterance


def _carry_on(request: "FeelRequest", feelings: Sequence["Feeling"]) -> None:
    """So that the next call continues this one's dialogue."""
    earlier = list(request.earlier_lines)
    for utterance, feeling in zip(request.utterances, feelings, strict=True):
        if words := utterance.text.strip() or feeling.transcript:
            earlier.append(words)
        elif not utterance.media:
            earlier.clear()
    request.earlier_lines[:] = earlier[-CONTEXT_SENT:]


def _fields(feeling: "Feeling") -> dict[str, Any]:
    cues = {
        each.modality: {
            "emotion": each.emotion,
            "belief": round(each.belief, 4),
            "trust": round(each.trust, 4),
            "share": round(each.share, 4),
        }
        for each in feeling.cues
    }
    return {
        "emotion": feeling.emotion or None,
        "beliefs": _scores(feeling.beliefs),
        "conflict": round(feeling.conflict, 4),
        "sentiment": feeling.sentiment or None,
        "sentiments": _scores(feeling.sentiments),
        "uncertainty": round(feeling.uncertainty, 4),
        "modalities": cues,
        "phrases": [{"text": each.text, "share": round(each.share, 4)} for each in feeling.phrases],
        "transcript": feeling.transcript,
        "faces": feeling.face_count,
        "explanation": feeling.explanation,
    }


def _scores(labels: Iterable["Label"]) -> dict[str, float]:
    """By name, so that every line has its columns in one order."""
    return dict(sorted((each.name, round(each.score, 8)) for each in labels))


def _for_people(given: _Input, feeling: "Feeling") -> str:
    verdict = f"{feeling.emotion} {feeling.beliefs[0].score:.0%}" if feeling.emotion else ""
    if "line" in given.fields and not feeling.phrases:
        return f"{verdict:14}{given.text}".rstrip()
    lines = [given.name if given.files else given.text]
    if feeling.emotion:
        others = ", ".join(f"{each.name} {each.score:.0%}" for each in feeling.beliefs[1:3])
        conflict = f"; conflict {feeling.conflict:.2f}" if len(feeling.cues) > 1 else ""
        lines.append(f"{verdict}, {others}; {feeling.sentiment} overall{conflict}")
    if feeling.transcript:
        lines.append(f'"{feeling.transcript}"')
    lines.append(feeling.explanation)
    if feeling.phrases:
        lines.append(
            "  ".join(f"{each.text} [{100 * each.share:+.0f}]" for each in feeling.phrases)
        )
    return "\n  ".join(lines)
