"""`mirepoix explain`, as a user runs it."""

import pytest
from PIL import Image

from mirepoix import client
from tests.support import eventually
from tests.support.commands import mirepoix
from tests.support.servers import serving


def test_a_real_fires_alerts_each_name_their_limit(data, tmp_path):
    log, out = data / "house-fires/SDC12.csv", tmp_path / "why"
    out.mkdir()
    (out / "001-mine.png").write_text("mine")
    lines = mirepoix("explain", log, "--out", out, "--json").lines
    replayed = mirepoix("replay", log, "--json").lines
    assert [each["reason"] for each in lines] == [each["reason"] for each in replayed] != []
    for each in lines:
        assert each["limit"] in each["sentence"]
        assert each["limit"]
        assert each["modalities"] == []
        assert Image.open(each["picture"]).format == "PNG"
    assert len(list(out.iterdir())) == 1 + len(lines)


def test_a_log_is_explained_at_the_moment_that_is_asked_for(tmp_path):
    log = tmp_path / "log.csv"
    rows = (f"{time},{100 + time}" for time in range(0, 201, 10))
    log.write_text("\n".join(["time (s),pan (°C)", *rows]), encoding="utf-8")
    [line] = mirepoix("explain", log, "--at", 150, "--method", "shap", "--json").lines
    [share] = line["modalities"]
    assert (share["modality"], share["breakdown"]["method"]) == ("sensor", "shap")
    assert share["breakdown"]["attributions"][-1]["moment"]["end_value"] == 250
    assert share["shapley_value"] == pytest.approx(line["value"] - line["baseline_value"])


def test_a_stored_explanation_is_shown_by_its_alerts_id():
    with serving("gateway", "guard", "explain") as (server, connection):
        connection.ingest(client.readings("home", {"pan": (330, "°C")}))
        [stored] = eventually(lambda: list(connection.explanations()))
        shown = mirepoix("explain", "--alert", stored.alert_id, "--server", server.address)
        unknown = mirepoix("explain", "--alert", "x", "--server", server.address, expect=1)
    assert stored.sentence in shown.out
    assert "no explanation of 'x'" in unknown.err


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ((), "give a recording"),
        (("gone.jpg",), "no such file"),
        (("--text", "a", "--output", "x"), "no output"),
    ],
)
def test_a_mistake_is_named(arguments, fault):
    assert fault in mirepoix("explain", *arguments, expect=1).err


def test_an_impossible_reading_does_not_stop_a_moment_being_explained(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("time (s),pan (C),air (C)\n0,300,21\n10,320,-127\n20,340,21\n")
    [line] = mirepoix("explain", log, "--output", "hazard", "--quick", "--json").lines
    assert line["output"] == "hazard:overheating"
