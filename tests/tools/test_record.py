"""`mirepoix record` against a live server, and the replay of what it wrote."""

import json
import os
import resource
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from typer.testing import CliRunner

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import DeniedError, InvalidInputError, OverloadedError
from mirepoix.messages import MIB, seconds
from mirepoix.settings import Settings
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR
from mirepoix.v1.observation_pb2 import Observation, Quantity
from mirepoix.weights import SHIPPED
from mirepoix_cli.main import app
from mirepoix_gateway.recording import MAX_RECORDINGS
from mirepoix_lab.episodes.format import EVENTS, MANIFEST, Episode
from mirepoix_lab.episodes.recorder import Recorder
from mirepoix_lab.replay.player import offset_of
from mirepoix_lab.replay.sensor_log import SensorLog
from mirepoix_lab.replay.session import Replay
from mirepoix_lab.simulation.sounds import as_wav
from tests.support import eventually, freeze
from tests.support.commands import MIREPOIX, mirepoix
from tests.support.media import encoded, quadrants
from tests.support.servers import ROOT, serving, token


@contextmanager
def recording(server, folder, *options):
    command = [MIREPOIX, "record", "home", "--out", folder, "--server", server.address, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *options], **pipes) as process:
        try:
            assert "Ctrl+C ends it" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def interrupted(process):
    """Its status, its summary and its messages."""
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert "Traceback" not in err, err
    return process.returncode, json.loads(out), err


@contextmanager
def recorded(api, folder):
    """In this process, for tests that are not of the command."""
    recorder = Recorder(responses := api.record("home"), folder, "home")
    yield recorder
    recorder.stop()
    list(recorder.follow())
    responses.close()


def pan(value, **options):
    return client.readings("home", {"pan": (value, "°C")}, source="hob", **options)


def raised(api):
    return [each for each in api.alerts("home") if each.transition != TRANSITION_CLEARED][::-1]


def gist(alerts):
    return [(each.kind, each.place, each.severity, each.reason) for each in alerts]


def played(path, inference, api=None, sections=(), **options):
    replay = Replay(path, Settings.from_sections(dict(sections)), inference, **options)
    if replay.uses_models:
        replay.add_models(api)
    outcomes = list(replay.play())
    alerts = [each for each in outcomes if isinstance(each, Alert)]
    detections = [each for each in outcomes if isinstance(each, Detection)]
    return [each for each in alerts if each.transition != TRANSITION_CLEARED], detections


@pytest.fixture(params=["embedded", "kafka"])
def sections(request):
    if request.param == "embedded":
        return {}
    return {"kafka": request.getfixturevalue("kafka_settings").model_dump(exclude_unset=True)}


def test_every_sense_of_one_kitchen_is_recorded_privately_with_its_labels(tmp_path, sections):
    folder, photo, sound = tmp_path / "new" / "supper", encoded(quadrants()), as_wav(np.zeros(1600))
    labels = ["--hazard", "None", "--dish", "12", "--ingredients", "egg,rice", "--kcal", "450"]
    with serving("gateway", **sections) as (server, api):
        api.ingest(client.text("home", "before"))
        with recording(server, folder, *labels, "--by", "Ann") as process:
            api.ingest(
                pan(21, place="left"),
                client.picture("home", photo, source="../../camera"),
                client.sound("home", sound, source="/mic"),
                client.text("home", "two eggs"),
                client.text("flat", "next door"),
            )
            heard = Observation(kitchen="home", parent_id="sound", text="a transcript")
            server._services["gateway"]._host.bus.publish(
                [Outgoing(topics.OBSERVATIONS_TEXT, "home", heard)]
            )
            status, summary, _ = interrupted(process)
        end, start = eventually(lambda: len(entries := list(api.audit("home"))) == 2 and entries)
    assert (start.actor, start.action, end.action) == ("Ann", "start-recording", "end-recording")
    counts = [summary[each] for each in ("readings", "pictures", "sounds", "texts", "missed")]
    assert (status, counts) == (0, [1, 1, 1, 1, 0])
    episode = Episode.at(folder)
    seen = {each.sense: episode.observation(each) for each in episode.events([])}
    assert (seen["vision"].source, seen["vision"].picture.data) == ("../../camera", photo)
    assert (seen["audio"].sound.data, seen["text"].text) == (sound, "two eggs")
    [reading] = seen["sensor"].readings.readings
    assert (reading.place, Quantity.Name(reading.quantity)) == ("left", "QUANTITY_PAN_TEMPERATURE")
    [span] = episode.manifest.labels
    assert (span.hazard, span.dish, span.kcal) == ("none", "12", 450)
    assert span.ingredients == ("egg", "rice")
    assert span.end_s == summary["length_s"] > 0
    assert sorted(each.suffix for each in (folder / "media").iterdir()) == [".jpg", ".wav"]
    assert not any(each.stat().st_mode & 0o077 for each in [folder, *folder.rglob("*")])


def test_a_real_fire_replays_to_its_live_alerts_and_later_labels_mark_them(tmp_path, data):
    cues = list(SensorLog((data / "house-fires/SDC12.csv").read_bytes()).cues())
    with serving("gateway", "guard") as (_, api):
        with recorded(api, folder := tmp_path / "fire") as recorder:
            start = time.time()
            for cue in cues:
                cue.observation.kitchen = "home"
                cue.observation.source_time.FromMicroseconds(round((start + cue.offset_s) * 1e6))
            api.ingest(*(cue.observation for cue in cues))
            api.drill("home")  # Which the guard takes after the readings.
            *live, _ = eventually(lambda: (all := raised(api)) and all[-1].kind == "drill" and all)
        first = live[0]
        api.acknowledge(first.id, false_alarm=True, actor="Ann")
    # The server has stopped, so this reads its stored history.
    assert mirepoix("record", "--refresh", tmp_path / "fire", "--json").lines[0]["added"] == 1
    result = mirepoix("replay", folder, "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "openvino" not in result.err
    assert {each.kind for each in live} >= {"pan-overheating", "smoke"}
    assert [(each["kind"], each["reason"]) for each in result.lines] == [
        (each.kind, each.reason) for each in live
    ]
    assert [each["offset_s"] for each in result.lines] == pytest.approx(
        [seconds(each.event_time) - recorder.writer.start for each in live], abs=0.01
    )
    assert [each["false_alarm"] for each in result.lines] == [each.id == first.id for each in live]


def test_a_backlog_and_a_broken_probe_reach_a_replay_as_they_reached_the_guard(tmp_path, inference):
    with serving("gateway", "guard") as (_, api):
        with recorded(api, tmp_path / "one"):
            api.ingest(pan(330, time=time.time() - 600))
            with pytest.raises(InvalidInputError):
                api.ingest(pan(float("nan"), place="right"))
        live = eventually(lambda: raised(api))
    alerts, _ = played(tmp_path / "one", inference)
    assert gist(alerts) == gist(live)
    assert (alerts[0].late, round(offset_of(alerts[0]), -2)) == (True, -600)
    assert Episode.at(tmp_path / "one").events([])[-1].impossible[0].place == "right"


def sensed(detections):
    """The sensors of the last detection, with how many different values each had."""
    inputs = [each.embedding for each in detections[-1].context.inputs]
    traces = [trace for each in inputs if each.modality == MODALITY_SENSOR for trace in each.traces]
    return {each.sensor: len(set(memoryview(each.values).cast("f"))) for each in traces}


def test_a_seen_fire_replays_as_it_was_live_here_or_on_a_server(tmp_path, data, inference):
    flames = min(data.glob("fire/dangerous-fire/kitchen*")).read_bytes()
    names = "gateway", "guard", "vision", "sensor", "fusion", "classification"
    with serving(*names, connection={"timeout_s": 500}) as (_, api):
        with recorded(api, tmp_path / "fire"):
            api.ingest(pan(30, time=time.time() - 20), pan(31, time=time.time() - 10))
            api.ingest(client.picture("home", flames, source="camera"))
            live = eventually(lambda: raised(api))
        assert live[0].kind == "fire"
        results = [played(tmp_path / "fire", inference, each) for each in (None, api)]
    for alerts, detections in results:
        assert [(each.kind, each.severity) for each in alerts] == [("fire", live[0].severity)]
        assert sensed(detections)["pan"] > 1
    here, there = ([each.method for each in found[-1].context.fused] for _, found in results)
    assert here
    assert here == there


def test_models_see_all_of_a_logs_readings_and_manage_with_no_sensor_encoder(tmp_path, inference):
    log = "time (s),pan (°C),humidity (%)\n0,320,40\n10,330,60\n20,335,70\n"
    (tmp_path / "log.csv").write_text(log, encoding="utf-8")
    (tmp_path / "21.txt").write_text("Where is the salt?")
    alerts, detections = played(tmp_path, inference)
    assert sensed(detections) == {"pan": 3, "humidity": 3}
    off = {"sensor": {"encoders": dict.fromkeys(["statistics", "graph"], False)}}
    with serving("text", "classification") as (_, api):
        others = [played(tmp_path, inference, sections=off), played(tmp_path, inference, api)]
    for same, detections in others:
        assert (gist(same)[0], sensed(detections)) == (gist(alerts)[0], {})


def test_a_log_alone_reaches_the_sensor_encoder_when_a_model_is_given(tmp_path):
    (tmp_path / "log.csv").write_text("time (s),pan (C)\n0,320\n10,330\n")
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = mirepoix("replay", tmp_path / "log.csv", "--model", SHIPPED, "--json", env=profiled)
    assert result.lines[0]["kind"] == "pan-overheating"
    assert "mirepoix_sensor.windows" in result.err
    assert "Only the guard" not in result.err


def test_a_full_disk_ends_a_recording_and_keeps_what_it_had(tmp_path):
    with serving("gateway") as (server, api), recording(server, tmp_path / "a") as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (MIB, MIB))
        api.ingest(pan(20), client.picture("home", bytes(2 * MIB)))
        _, err = process.communicate(timeout=60)
    assert (process.returncode, "cannot write to" in err) == (1, True)
    events = Episode.at(tmp_path / "a").events(faults := [])
    assert ([each.sense for each in events], faults) == (["sensor"], [])


def test_a_stalled_recorder_holds_up_no_alert_and_says_what_it_missed(tmp_path):
    with serving("gateway", "guard") as (server, api), recording(server, tmp_path / "a") as process:
        freeze(process)
        for _ in range(30):
            api.ingest(client.picture("home", bytes(4 * MIB)))
        api.ingest(pan(330))
        [alert] = eventually(lambda: raised(api))
        api.acknowledge(alert.id, false_alarm=True)
        process.send_signal(signal.SIGCONT)
        status, summary, err = interrupted(process)
    assert (status, summary["readings"], summary["false_alarms"]) == (1, 1, 1)
    assert 0 < summary["missed"] == 30 - summary["pictures"]
    assert f"up to {summary['missed']} observations were missed" in err
    assert (
        sum(each.missed for each in Episode.at(tmp_path / "a").manifest.gaps) == summary["missed"]
    )


def test_a_killed_recorder_or_a_stopped_server_leaves_a_readable_episode(tmp_path):
    killed, cut = tmp_path / "killed", tmp_path / "cut"
    with serving("gateway") as (server, api), recording(server, cut, "--without", "text") as other:
        with recording(server, killed, "--activity", "frying") as process:
            api.ingest(pan(20), client.text("home", "hello"))
            eventually(lambda: (killed / EVENTS).read_text().count("\n") == 2)
            eventually(lambda: Episode.at(killed).manifest.labels[0].end_s)
            process.kill()
        eventually(lambda: "end-recording" in [each.action for each in api.audit()])
        server._rpc.stop()
        _, err = other.communicate(timeout=60)
    assert (other.returncode, "the recording was cut short" in err) == (1, True)
    senses = [[event.sense for event in Episode.at(each).events([])] for each in (killed, cut)]
    assert senses == [["sensor", "text"], ["sensor"]]


def test_only_a_kitchens_administrator_records_it_and_only_a_few_at_once():
    with serving("gateway", server={"tokens": ROOT}) as (server, root):
        [secret] = root.create_tokens([token("flat", "administer", "flat")])
        with client.Client(server.address, token=secret) as limited:
            with pytest.raises(DeniedError):
                next(limited.record("home"))
            with pytest.raises(InvalidInputError, match="kitchen is required"):
                next(limited.record(""))
            streams = [limited.record("flat", [MODALITY_SENSOR]) for _ in range(MAX_RECORDINGS)]
            assert all(next(each).HasField("through_time") for each in streams)
            with pytest.raises(OverloadedError):
                next(root.record("home"))
            entry = next(root.audit("flat"))
            assert (entry.actor, entry.changes[0].new_value) == ("token flat", '["sensor"]')
            assert not list(root.audit("home"))


def test_a_duration_ends_it_and_nothing_is_overwritten(tmp_path):
    with serving("gateway") as (server, _):
        given = "record", "hom", "--out", tmp_path / "a", "--server", server.address
        result = mirepoix(*given, "--duration", "0.3s", "--json")
        assert result.lines[0]["length_s"] == 0.3
        assert "Nothing came from 'hom'" in result.err
        before = (tmp_path / "a" / MANIFEST).read_bytes()
        assert "holds an episode already" in mirepoix(*given, expect=1).err
    assert (tmp_path / "a" / MANIFEST).read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--duration 0", "a time such as 90s"),
        ("--hazard flames", "--hazard: Input should be 'none'"),
        ("--kcal nan", "--kcal"),
        ("--without camera", "Choose from: audio, sensor, text, vision"),
        ("--without vision,audio --without Text,sensor", "no sense to record"),
        ("--out .", "is not empty"),
        ("--refresh .", "takes no kitchen"),
        ("", "no server is running"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").touch()
    result = CliRunner().invoke(app, ["record", "home", "--out", "new", *options.split()])
    assert cause in str(result.exception)
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]
