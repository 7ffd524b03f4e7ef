import subprocess
import sys

import pytest

from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_NOTICE, SEVERITY_WARNING
from mirepoix_lab.simulation.episodes import ORDINARY, episode
from mirepoix_lab.simulation.hazards import HAZARDS, Course
from mirepoix_lab.simulation.trial import Raised, Trial, trial
from tests.support import ROOT

SEED = 1


def judged(*raised):
    course = Course(onset_s=100, deadline_s=500, not_before_s=200)
    return Trial("co-400:0", "co-400", "full", "gas", 10, 0, 620, 0, course, raised, [])


def alert(at_s, severity=SEVERITY_CRITICAL, kind="carbon-monoxide"):
    return Raised(at_s, kind, kind, severity, "", "")


def benchmark(*arguments):
    command = [sys.executable, ROOT / "benchmarks/guard.py", "--seed", str(SEED), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "raised",
    [[], [alert(501)], [alert(99)], [alert(300, SEVERITY_WARNING)], [alert(300, kind="smoke")]],
    ids=["none", "late", "before the onset", "too mild", "another kind"],
)
def test_a_hazard_is_missed_without_the_right_alert_in_time(raised):
    assert judged(*raised).missed


def test_an_early_alarm_is_scored_apart_from_a_miss():
    early, timely = judged(alert(150)), judged(alert(150, SEVERITY_WARNING), alert(300))
    assert (early.early, early.missed, early.lead_s) == (True, False, 350)
    assert (timely.early, timely.missed, timely.lead_s) == (False, False, 200)


def test_an_incident_counts_once_at_its_worst():
    assert judged(alert(150, SEVERITY_NOTICE), alert(300)).incidents == [alert(300)]


def test_hours_of_simulated_cooking_raise_no_warning():
    trials = [trial(episode(SEED, ORDINARY, number)) for number in range(4)]
    assert sum(each.cooking_s for each in trials) > 10 * 3600
    raised = [alert for each in trials for alert in each.raised]
    assert [alert for alert in raised if alert.severity >= SEVERITY_WARNING] == []
    assert [cause for each in trials for cause in each.dead_letters] == []


@pytest.mark.parametrize("name", HAZARDS)
def test_a_simulated_hazard_is_caught_in_time(name):
    result = trial(episode(SEED, name, 0))
    assert not result.missed, result.raised
    assert not result.dead_letters
    # No guard can both meet EN 50291 at 300 ppm and wait as UL 2034 asks at 400.
    assert name == "co-400" or not result.early


def test_the_benchmark_reports_both_halves_as_simulated():
    result = benchmark("--hours", "1", "--each", "1", "--only", "water-leak")
    assert result.returncode == 0, result.stderr
    assert "Simulated ordinary cooking" in result.stdout
    assert "Simulated hazards: 0 missed of 1" in result.stdout


def test_the_benchmark_names_the_scenarios_when_given_an_unknown_one():
    result = benchmark("--case", "flood:1")
    assert result.returncode == 2
    assert "water-leak" in result.stderr
