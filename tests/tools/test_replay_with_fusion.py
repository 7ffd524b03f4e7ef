"""The real logs, with learned fusion reading them beside a camera that sees nothing wrong."""

import pytest

from tests.support.commands import mirepoix


def with_camera(folder, log, photos, every_s):
    (folder / log.name).symlink_to(log)
    for number, photo in enumerate(photos):
        (folder / f"{number * every_s}.jpg").symlink_to(photo)
    return mirepoix("replay", folder, "--json").lines


def from_limits(alerts):
    """A camera that sees nobody also starts the timers of an unwatched pan."""
    ruled = [each for each in alerts if each["limit"] and each["kind"] != "unattended-cooking"]
    return [(each["offset_s"], each["kind"], each["severity"]) for each in ruled]


@pytest.mark.parametrize(("test", "every_s"), [("SDC12", 40), ("SDC13", 40), ("SDC02", 8)])
def test_a_real_fire_keeps_its_alerts_and_fusion_adds_a_fire_warning(data, tmp_path, test, every_s):
    log = data / f"house-fires/{test}.csv"
    rooms = sorted((data / "fire/no-fire").iterdir())[:60]
    alone, fused = (
        mirepoix("replay", log, "--json").lines,
        with_camera(tmp_path, log, rooms, every_s),
    )
    assert from_limits(fused) == from_limits(alone)
    added = [each for each in fused if each["judgement"]]
    assert {(each["kind"], each["judgement"]) for each in added} == {("fire", "fused")}
    assert added[0]["offset_s"] >= alone[0]["offset_s"]


def test_the_quiet_room_stays_quiet(data, tmp_path):
    photos = sorted((data / "dishes-western/val").glob("*/*.jpg"))[::2]
    assert with_camera(tmp_path, data / "quiet-air/twenty-days.csv", photos, 21_000) == []
