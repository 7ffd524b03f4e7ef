import csv
import os
import shutil

import numpy as np
import pytest

from mirepoix_lab.replay.sensor_log import SensorLog
from mirepoix_lab.simulation.sounds import as_wav, smoke_alarm
from tests.support.commands import mirepoix
from tests.support.replays import alerts_of

FIRES = [2, 4, 5, 7, 8, 9, 10, 12, 13, 15, 31, 33, 34, 35, 37, 38, 39, 40]


def first(alerts, severity, kind=None):
    matching = [each for each in alerts if each["severity"] == severity]
    return min(each["offset_s"] for each in matching if kind in (None, each["kind"]))


@pytest.mark.parametrize("test", ["SDC12", "SDC13"])
def test_a_real_oil_fire_is_caught_minutes_before_it_ignites(data, test):
    with (data / "house-fires/tests.csv").open() as file:
        ignition = next(
            int(row["oil_ignition_s"]) for row in csv.DictReader(file) if row["test"] == test
        )
    log = data / f"house-fires/{test}.csv"
    ignition -= int(log.read_text().splitlines()[1].split(",")[0])
    alerts = mirepoix("replay", log, "--json").lines
    # The pan's sensor must be enough, as most homes have no smoke meter.
    assert ignition - first(alerts, "warning", "pan-overheating") >= 720
    assert ignition - first(alerts, "critical", "pan-overheating") >= 540


@pytest.mark.parametrize("number", FIRES)
def test_every_real_house_fire_is_caught(data, number):
    alerts = alerts_of(SensorLog((data / f"house-fires/SDC{number:02}.csv").read_bytes()))
    assert ("warning" if number == 40 else "critical") in {severity for *_, severity in alerts}


def test_twenty_quiet_days_raise_nothing(data):
    result = mirepoix("replay", data / "quiet-air/twenty-days.csv", "--json")
    assert result.lines == []
    assert "'T (°C)' as air temperature" in result.err


@pytest.fixture
def hot_pan(tmp_path):
    log = tmp_path / "recording" / "log.csv"
    log.parent.mkdir()
    log.write_text("time (s),pan (°C)\n5,20\n15,320\n", encoding="utf-8")
    return log


HEAVY = {"torch", "transformers", "tokenizers", "openvino", "onnx", "onnxruntime", "tritonclient"}
HEAVY |= {"scipy", "sklearn", "av", "PIL", "sqlalchemy", "kafka"}


def with_imports(*arguments):
    result = mirepoix(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    return result, {line.rpartition("|")[2].strip() for line in result.err.splitlines()}


def test_help_loads_no_model_library():
    _, imported = with_imports("--help")
    assert "mirepoix_cli.perceive" in imported
    assert not imported & {*HEAVY, "numpy", "grpc"}


def test_a_log_alone_loads_no_model_library_and_stores_nothing(hot_pan, home):
    result, imported = with_imports("replay", hot_pan, "--json")
    assert [each["severity"] for each in result.lines] == ["critical"]
    assert "mirepoix_guard.step" in imported
    assert not imported & HEAVY
    assert not home.exists()


def test_a_fault_is_named_and_fails_the_command_but_hides_no_alert(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("time,pan (C),air (C)\n0,330,-127\n")
    result = mirepoix("replay", log, expect=1)
    assert "CRITICAL" in result.out
    assert "line 2: sensor 'air': -127 C is not possible" in result.err
    assert "cannot read it" in mirepoix("replay", tmp_path / "absent.csv", expect=1).err


def test_a_folder_plays_its_media_at_their_times(hot_pan, data, models):
    folder = hot_pan.parent
    shutil.copy(data / "fire/controlled-fire/kitchen-image1425.jpg", folder / "1.jpg")
    shutil.copy(min(data.glob("fire/dangerous-fire/kitchen*")), folder / "100-hob.JPG")
    (folder / "200s.wav").write_bytes(as_wav(smoke_alarm(np.random.default_rng(1))))
    hot_pan.rename(folder / "log.txt")
    (folder / "README.txt").write_text("Fire! Fire!")
    (folder / "50.png").write_bytes(b"broken")
    result = mirepoix("replay", folder, "--json", expect=1)
    assert "50.png: this is not a JPEG" in result.err
    assert [(each["offset_s"], each["kind"], each["severity"]) for each in result.lines] == [
        (45, "pan-overheating", "warning"),
        (70, "pan-overheating", "critical"),
        (100, "fire", "critical"),
        (200, "smoke-alarm", "warning"),
    ]
    (folder / "holiday.jpg").touch()
    assert "not 'holiday.jpg'" in mirepoix("replay", folder, expect=1).err


def test_a_real_hob_replays_from_its_gzipped_file_once_its_columns_are_named(data):
    log = data / "appliance-power/cookingstove-2011.12.25.csv.gz"
    assert "--header 'time,hob power (W)'" in mirepoix("replay", log, expect=1).err
    result = mirepoix("replay", log, "--header", "time,hob power (W)", "--json")
    assert "Guarding 'hob power (W)' as hob power." in result.err
    assert "Played 23:59" in result.err
    assert "critical" not in [each["severity"] for each in result.lines]


def test_a_kitchens_mappings_and_limits_apply(tmp_path):
    log, settings = tmp_path / "log.jsonl", tmp_path / "settings.yaml"
    log.write_text('{"time": 0, "probe": 390}\n{"time": 10, "probe": 392}')
    one = """
        mappings:
          - {device: log, field: probe, kitchen: flat, quantity: pan-temperature, unit: °F}
        kitchens:
          flat: {limits: {pan: {limits: [{level: 190, severity: warning}], clear_below: 150}}}
    """

    def replay(text, *options, expect=0):
        settings.write_text(text, encoding="utf-8")
        return mirepoix("replay", log, "--json", "--settings", settings, *options, expect=expect)

    two = one + "      hall: {}"
    for result in replay(one), replay(two, "--kitchen", "flat"):
        assert [each["reason"][:21] for each in result.lines] == ["The pan is at 199 °C;"]
    assert "none of its columns" in replay(two, expect=1).err
    assert "no kitchen named 'flta'" in replay(two, "--kitchen", "flta", expect=1).err


def test_a_pan_whose_cells_go_blank_is_lost_and_a_kettle_is_quiet(tmp_path):
    log = tmp_path / "log.csv"
    rows = (f"{time},{200 + time % 3 if time < 600 else ''}" for time in range(0, 1200, 10))
    log.write_text("\n".join(["time (s),pan (C)", *rows]))
    assert {each["kind"] for each in mirepoix("replay", log, "--json").lines} == {"pan-sensor-lost"}
    log.write_text("time (s),kettle power (W)\n0,2600\n200,0")
    assert mirepoix("replay", log, "--json").lines == []
