"""The process in which the replay service plays one log: a job in, and an answer out."""

import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mirepoix.errors import InvalidInputError, MirepoixError, OverloadedError
from mirepoix.inference.local import LocalInference
from mirepoix.kitchens.settings import limits_of, mapping_fields
from mirepoix.logs import configure_logging
from mirepoix.messages import MIB
from mirepoix.readings import unit_of
from mirepoix.settings import LogSettings, Settings
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.replay_service_pb2 import ReplayRequest, ReplayResponse
from mirepoix_explain.child import give_way
from mirepoix_gateway.recent import Key, Trace
from mirepoix_lab.replay.player import Cue, Fault, offset_of
from mirepoix_lab.replay.session import Replay
from mirepoix_lab.replay.times import DateOrder

MAX_ALERTS = 500
MAX_FAULTS = 10
MAX_CHARTS = 12
CHART_STEPS = 300


def replayed(
    request: ReplayRequest, kitchen: Kitchen, default_limits: Mapping[str, Any], file: Path
) -> ReplayResponse:
    if request.dates and request.dates not in list(DateOrder):
        raise InvalidInputError(f"dates must be {' or '.join(DateOrder)}")
    file.write_bytes(request.log)
    session = Replay(
        file,
        _settings(kitchen, default_limits),
        LocalInference(),
        kitchen=kitchen.name or None,
        renames=dict(request.columns),
        dates=DateOrder(request.dates) if request.dates else None,
    )
    assert session.log
    response = ReplayResponse(summary=session.log.summary(), length_s=session.length_s)
    traces: dict[Key, Trace] = {}
    refused = []
    for outcome in session.play(_charted(session, traces)):
        if isinstance(outcome, Fault):
            refused.append(outcome.text)
        elif isinstance(outcome, Alert) and outcome.transition != TRANSITION_CLEARED:
            response.alert_count += 1
            if response.alert_count <= MAX_ALERTS:
                response.alerts.add(
                    offset_s=offset_of(outcome),
                    kind=outcome.kind,
                    place=outcome.place,
                    severity=outcome.severity,
                    reason=outcome.reason,
                )
    faults = [*session.faults, *refused]
    response.faults.extend(faults[:MAX_FAULTS])
    response.fault_count = len(faults)
    response.charts.extend(trace.chart(key) for key, trace in traces.items())
    return response


def _settings(kitchen: Kitchen, default_limits: Mapping[str, Any]) -> Settings:
    set_up = {"time_zone": kitchen.time_zone, "limits": limits_of(kitchen)}
    return Settings.from_sections(
        {
            "guard": default_limits,
            "kitchens": {kitchen.name: set_up} if kitchen.name else {},
            "mappings": [mapping_fields(each, kitchen.name) for each in kitchen.mappings],
        }
    )


def _charted(session: Replay, traces: dict[Key, Trace]) -> Iterator[Cue]:
    step_s = max(session.length_s / CHART_STEPS, 1e-3)
    for cue in session.cues():
        for reading in cue.observation.readings.readings:
            key = cue.observation.source, reading.sensor, reading.place
            if key not in traces and len(traces) < MAX_CHARTS:
                traces[key] = Trace(reading)
                traces[key].unit = unit_of(reading)
            value = float(reading.state) if reading.HasField("state") else reading.value
            if key in traces and abs(value) < float("inf"):
                traces[key].add(cue.offset_s, value, step_s)
        yield cue


def main() -> None:
    folder, memory_mib = sys.argv[1:]
    give_way(19)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_mib) * MIB,) * 2)
    # What a library prints must not mix with the answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    configure_logging(LogSettings(level="error"))
    request, kitchen, default_limits = pickle.load(sys.stdin.buffer)
    file = Path(folder, "log")
    answer: tuple[str, bytes | str]
    try:
        given = ReplayRequest.FromString(request), Kitchen.FromString(kitchen), default_limits
        answer = "", replayed(*given, file).SerializeToString()
    except MirepoixError as error:
        answer = error.code, str(error).removeprefix(f"{file}: ")[:1000]
    except MemoryError:
        answer = OverloadedError.code, ""
    with answers:
        pickle.dump(answer, answers)


if __name__ == "__main__":
    main()
