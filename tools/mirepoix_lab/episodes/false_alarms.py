"""Brings a gateway's false-alarm labels into an episode, and matches them with alerts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import yaml

from mirepoix.alerts import severity_name, severity_named
from mirepoix.errors import InvalidInputError
from mirepoix.messages import seconds
from mirepoix.v1 import audit_pb2
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.yaml_files import parse_yaml
from mirepoix_lab.episodes.format import MANIFEST, Episode, FalseAlarm, as_yaml, replace_text

WITHIN_S = 20
"""A replay's timers run in steps of 15 s, so its alert may be that far from the live one."""
_KEY = "false_alarms"


def covers(label: FalseAlarm, alert: Alert, offset_s: float) -> bool:
    """A label says nothing of what its incident became afterwards."""
    open_s = label.offset_s if label.open_s is None else label.open_s
    return (
        label.kind == alert.kind
        and label.place in (None, alert.place)
        and (label.severity is None or alert.severity <= severity_named(label.severity))
        and open_s - WITHIN_S <= offset_s <= label.offset_s + WITHIN_S
    )


def add_false_alarms(
    episode: Episode, stored: Iterable[audit_pb2.FalseAlarm], end_s: float
) -> list[FalseAlarm]:
    """Save those of its kitchen's that it lacks, up to `end_s`, and return them."""
    manifest = episode.manifest
    if not (manifest.start_time and manifest.start_time.tzinfo):
        raise InvalidInputError(
            f"{episode.folder / MANIFEST}: start_time needs a zone, as in 2027-01-31T18:00:00Z"
        )
    known = {_identity(each) for each in manifest.false_alarms}
    found = _within(stored, manifest.start_time.timestamp(), end_s)
    if new := sorted((each for each in found if _identity(each) not in known), key=_identity):
        _save(episode, (*manifest.false_alarms, *new))
    return new


def _identity(label: FalseAlarm) -> tuple[float, str, str]:
    return round(label.offset_s, 3), label.kind, label.place or ""


def _within(
    stored: Iterable[audit_pb2.FalseAlarm], start: float, end_s: float
) -> Iterator[FalseAlarm]:
    for label in stored:
        alert = label.alert
        offset_s, open_s = (
            round(seconds(time) - start, 3) for time in (alert.event_time, alert.open_time)
        )
        if 0 <= offset_s <= round(end_s, 3) and alert.kind != "drill":
            yield FalseAlarm.model_validate(
                {
                    "offset_s": offset_s,
                    "kind": alert.kind,
                    "actor": label.actor,
                    "place": alert.place,
                    "severity": severity_name(alert.severity),
                    "open_s": max(0, open_s) if open_s < offset_s else None,
                }
            )


def _save(episode: Episode, labels: Sequence[FalseAlarm]) -> None:
    """Only that key is written anew, as people keep their own comments in the file."""
    file = episode.folder / MANIFEST
    wanted = [each.model_dump(mode="json", exclude_defaults=True) for each in labels]
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{file}: save it as UTF-8") from error
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode) or root.flow_style:
        replace(episode, manifest=episode.manifest.model_copy(update={_KEY: labels})).save()
        return
    old = next((each for each in root.value if each[0].value == _KEY), None)
    start, end = (old[0].start_mark.index, _end_of(old[1])) if old else (_end_of(root),) * 2
    newline = "\r\n" if "\r\n" in text else "\n"
    if not old:  # After any comment on the last line.
        start = end = len(text) if (at := text.find(newline, end)) < 0 else at
    block = ("" if old else "\n") + as_yaml(_KEY, wanted).rstrip("\n")
    edited = text[:start] + block.replace("\n", newline) + text[end:]
    if parse_yaml(edited, str(file)) != parse_yaml(text, str(file)) | {_KEY: wanted}:
        raise InvalidInputError(f"{file}: its layout leaves no place for {_KEY}")
    replace_text(file, edited)


def _end_of(node: yaml.Node) -> int:
    """A block's own end takes in the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end_of(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)
