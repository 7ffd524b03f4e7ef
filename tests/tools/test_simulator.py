import csv
import io
from collections import Counter
from dataclasses import asdict, replace
from itertools import groupby, pairwise

import numpy as np
import pytest

from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import UNCLEAR
from mirepoix_lab.simulation import pan_fit
from mirepoix_lab.simulation.devices import KITS, SENSORS, Failure, reports
from mirepoix_lab.simulation.episodes import ORDINARY, episode
from mirepoix_lab.simulation.figures import BASES, FIGURES, SETTINGS, Draw
from mirepoix_lab.simulation.hazards import HAZARDS
from mirepoix_lab.simulation.pan import PAN

SEED = 1


@pytest.fixture(scope="module")
def kitchens():
    return [episode(SEED, ORDINARY, number) for number in range(40)]


def dishes(kitchens):
    """Each dish cooked, with the truth while it cooked."""
    for each in kitchens:
        for (start_s, dish), (end_s, _) in pairwise(each.kitchen.story):
            if dish != "off":
                truth = each.kitchen.truth
                yield dish, {name: np.array(truth[name][start_s:end_s]) for name in truth}


def longest_run(flags):
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)


def test_every_figure_has_one_basis_and_names_its_source():
    for section, entries in SETTINGS.items():
        for name, entry in entries.items():
            (basis,) = set(entry) & set(BASES)
            assert ("from" in entry) == (basis != "judged"), f"{section}.{name}"


def test_the_committed_pan_is_the_fit_to_the_real_oil_fires(data):
    fires = pan_fit.oil_fires(data)
    assert [fire.name for fire in fires] == ["SDC12", "SDC13"]
    assert asdict(PAN) == pytest.approx(asdict(pan_fit.fit(fires)), rel=0.01, abs=0)
    for fire in fires:
        assert pan_fit.rms(pan_fit.pan_errors(PAN, fire)) < 6
        assert pan_fit.ignition_s(PAN, fire) == pytest.approx(fire.ignition_s, rel=0.08)


def test_each_sensor_maps_itself_to_a_quantity_of_its_own():
    quantities = {infer(name, unit) for name, unit in SENSORS.values()}
    assert len(quantities - UNCLEAR) == len(SENSORS)


@pytest.mark.parametrize("scenario", [ORDINARY, "oil-on-full-heat"])
def test_a_seed_gives_the_same_reports_and_another_gives_others(scenario):
    first, again, other = (episode(seed, scenario, 3).reports() for seed in (SEED, SEED, SEED + 1))
    assert first == again
    assert first != other


def test_ordinary_cooking_stays_in_its_stated_ranges(kitchens):
    ceilings = {"fry": 235, "sear": 265, "wok": 285, "deep_fry": 205}
    floors = {"fry": 150, "sear": 250, "wok": 280, "deep_fry": 165}
    cooked = set()
    for dish, truth in dishes(kitchens):
        cooked.add(dish)
        if dish in ceilings:
            assert floors[dish] <= truth["pan"].max() <= ceilings[dish]
        elif dish in ("boil", "simmer", "steam"):
            assert 100 <= truth["pan"].max() <= 107
        assert longest_run(truth["pan"] >= 280) <= 45
        assert longest_run(truth["occupancy"] == 0) <= np.max(FIGURES[f"{dish}.away_s"])
        assert truth["oven"].max() <= 271
        assert truth["air"].max() < 50
        assert truth["smoke"].max() < 0.3
        assert truth["carbon_monoxide"].max() <= 15
        assert truth["gas"].max() <= 4.1
    assert cooked == set(FIGURES["session.dishes"])


def test_idle_time_is_not_counted_as_cooking(kitchens):
    least_idle_s = FIGURES["session.each_kitchen"] * FIGURES["session.idle_s"][0]
    assert all(each.cooking_s <= each.kitchen.now_s - least_idle_s for each in kitchens)
    assert {each.kit for each in kitchens} == set(KITS)


def test_a_simmering_hotplate_cycles_like_the_real_one():
    left = episode(SEED, "abandoned-cycled-hob", 0)
    watts = left.kitchen.truth["power"][left.course.onset_s :]
    runs = [(on, len(list(run))) for on, run in groupby(watts, bool)][1:-1]
    assert len(runs) > 100
    assert all(89 <= length <= 120 if on else 112 <= length <= 152 for on, length in runs)


def test_glitches_come_singly_and_at_their_stated_rates():
    hours, interval_s = 500, 10
    sent = reports({"pan": [150.0] * hours * 3600}, KITS["pan"], interval_s, Draw("1"), None)
    values = {report.taken_s: report.values["pan"] for report in sent}
    odd = {at_s for at_s, value in values.items() if abs(value - 150) > 6}
    sentinels = sum(values[at_s] in (85, -127) for at_s in odd)
    gaps = [b - a for a, b in pairwise(sorted(values)) if b - a > interval_s]
    reordered = sum(b.taken_s < a.taken_s for a, b in pairwise(sent))
    assert not odd & {at_s + interval_s for at_s in odd}
    assert sentinels == pytest.approx(0.1 * hours, rel=0.4)
    assert len(odd) - sentinels == pytest.approx(0.1 * hours, rel=0.4)
    assert len(gaps) == pytest.approx(0.2 * hours, rel=0.4)
    assert max(gaps) <= 45 + 2 * interval_s
    assert len(sent) - len(values) == pytest.approx(0.005 * len(values), rel=0.2)
    assert reordered == pytest.approx(0.005 * len(values), rel=0.2)


@pytest.mark.parametrize(("how", "distinct"), [("silent", 0), ("stuck", 1), ("impossible", 1)])
def test_a_failed_sensor_stays_failed_beside_one_that_works(how, distinct):
    truth = {"air": np.linspace(20, 30, 600), "smoke": np.linspace(0, 1, 600)}
    sensors = frozenset({"air", "smoke"})
    sent = reports(truth | {"pan": truth["air"]}, sensors, 5, Draw("1"), Failure("air", how, 300))
    after = [report.values for report in sent if report.taken_s >= 300]
    assert len({values["air"] for values in after if "air" in values}) == distinct
    assert len({values["smoke"] for values in after}) > 20


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_is_sensed_and_recorded_past_its_deadline(name):
    played = episode(SEED, name, 0)
    course = played.course
    sensed = {sensor for report in played.reports() for sensor in report.values}
    assert sensed >= set(HAZARDS[name].needs.split())
    assert course.onset_s < (course.deadline_s or course.not_before_s) < played.kitchen.now_s


def test_oil_ignites_half_a_minute_after_its_deadline():
    played = episode(SEED, "oil-on-full-heat", 0)
    alight_s = np.argmax(np.array(played.kitchen.truth["pan"]) >= PAN.ignition_c)
    assert alight_s - played.course.deadline_s == pytest.approx(30, abs=1)


def test_a_log_holds_every_reading_of_its_kitchen():
    played = replace(episode(SEED, "gas-leak", 0), interval_s=30)
    file = io.StringIO()
    played.write_log(file)
    rows = list(csv.DictReader(file.getvalue().splitlines()))
    logged = Counter(
        (int(row["time (s)"]), heading, float(cell))
        for row in rows
        for heading, cell in row.items()
        if cell and heading != "time (s)"
    )
    assert logged == Counter(
        (report.taken_s, "{} ({})".format(*SENSORS[sensor]), value)
        for report in played.reports()
        for sensor, value in report.values.items()
    )
