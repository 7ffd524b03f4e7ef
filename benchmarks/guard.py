"""The gateway and the guard, at their defaults, on simulated cooking and simulated hazards.

Seed 0 is for reporting. Debug on any other, and read docs/simulator.md.
"""

import argparse
import itertools
import statistics
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from scipy.stats import binomtest, chi2

from mirepoix.alerts import severity_name
from mirepoix.logs import configure_logging
from mirepoix.settings import LogSettings
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_NOTICE, SEVERITY_WARNING
from mirepoix_lab.progress import track
from mirepoix_lab.simulation.devices import KITS
from mirepoix_lab.simulation.episodes import ORDINARY, episode
from mirepoix_lab.simulation.hazards import HAZARDS
from mirepoix_lab.simulation.trial import Raised, Trial, trial

SEVERITIES = (SEVERITY_CRITICAL, SEVERITY_WARNING, SEVERITY_NOTICE)
HOURS_A_WARNING = 50

Case = tuple[str, int]


def quieten() -> None:
    """Each glitch that the gateway refuses would be a warning."""
    configure_logging(LogSettings(level="error"))


def play(seed: int, case: Case) -> Trial:
    return trial(episode(seed, *case))


def kitchens_for(seed: int, hours: float) -> Iterator[Case]:
    numbers = itertools.count()
    while hours > 0:
        number = next(numbers)
        hours -= episode(seed, ORDINARY, number).cooking_s / 3600
        yield ORDINARY, number


def hours_of(trials: Sequence[Trial]) -> float:
    return sum(each.cooking_s for each in trials) / 3600


def rate(count: int, hours: float) -> str:
    """A count, and Garwood's exact Poisson interval for its rate."""
    low = chi2.ppf(0.025, 2 * count) / 2 if count else 0
    high = chi2.ppf(0.975, 2 * count + 2) / 2
    return f"{count} ({1000 * low / hours:.1f} to {1000 * high / hours:.1f})"


def described(each: Trial) -> str:
    return f"{each.name} ({each.kit}, {each.hob}, every {each.interval_s} s)"


def told(alert: Raised) -> str:
    return (
        f"{alert.at_s:.0f} s, {severity_name(alert.severity)} {alert.kind}, "
        f"during {alert.doing}: {alert.reason}"
    )


def print_rates(label: str, trials: Sequence[Trial], kind: str | None = None) -> None:
    hours = hours_of(trials)
    counts = Counter(
        alert.severity for each in trials for alert in each.incidents if kind in (None, alert.kind)
    )
    cells = "".join(f"{rate(counts[severity], hours):>26}" for severity in SEVERITIES)
    print(f"  {label:22}{hours:7.1f}{cells}")


def print_ordinary(trials: Sequence[Trial]) -> None:
    hours = hours_of(trials)
    idle_hours = sum(each.length_s for each in trials) / 3600 - hours
    observations = sum(each.observations for each in trials)
    print(
        f"\nSimulated ordinary cooking: {hours:,.1f} hours in {len(trials):,} kitchens, with "
        f"{idle_hours:,.0f} idle hours besides; {observations:,} observations"
    )
    print("Incidents at their worst (95% Poisson interval, for 1,000 hours)")
    print(f"  {'':22}{'hours':>7}" + "".join(f"{severity_name(each):>26}" for each in SEVERITIES))
    print_rates("all", trials)
    for kit in KITS:
        if with_kit := [each for each in trials if each.kit == kit]:
            print_rates(f"kit {kit}", with_kit)
    alerts = [alert for each in trials for alert in each.incidents]
    for kind in sorted({alert.kind for alert in alerts}):
        print_rates(kind, trials, kind)
    counts = Counter(alert.severity for alert in alerts)
    allowed = int(hours / HOURS_A_WARNING)
    met = not counts[SEVERITY_CRITICAL] and counts[SEVERITY_WARNING] <= allowed
    print(f"No critical, and at most {allowed} warnings: {'met' if met else 'NOT met'}")


def print_hazards(trials: Sequence[Trial]) -> None:
    if owed := [each for each in trials if each.course.deadline_s is not None]:
        missed = sum(each.missed for each in owed)
        interval = binomtest(missed, len(owed)).proportion_ci()
        print(
            f"\nSimulated hazards: {missed} missed of {len(owed)} "
            f"(95% interval: {interval.low:.1%} to {interval.high:.1%})"
        )
        print(f"  {'':28}{'needs':10}{'missed':>10}{'median lead':>14}{'worst lead':>14}")
    for name, group in itertools.groupby(owed, lambda each: each.scenario):
        runs = list(group)
        leads = [float("-inf") if each.lead_s is None else each.lead_s for each in runs]
        median, worst = (
            "never" if lead == float("-inf") else f"{lead:,.0f} s"
            for lead in (statistics.median(leads), min(leads))
        )
        score = f"{sum(each.missed for each in runs)} of {len(runs)}"
        needs = severity_name(HAZARDS[name].severity)
        print(f"  {name:28}{needs:10}{score:>10}{median:>14}{worst:>14}")
    if restrained := [each for each in trials if each.course.not_before_s is not None]:
        print("\nSimulated carbon monoxide: critical before a standard allows an alarm")
    for name, group in itertools.groupby(restrained, lambda each: each.scenario):
        runs = list(group)
        allowed = (runs[0].course.not_before_s - runs[0].course.onset_s) / 60
        after = [(t.caught_s - t.course.onset_s) / 60 for t in runs if t.caught_s is not None]
        earliest = f"earliest at {min(after):.1f} min" if after else "no alarm"
        early = sum(each.early for each in runs)
        print(f"  {name:10}{early} of {len(runs)} before {allowed:.0f} min; {earliest}")


def print_failures(seed: int, trials: Sequence[Trial]) -> None:
    lines = []
    for each in trials:
        if each.course is None:
            lines += [f"False, {described(each)}: {told(alert)}" for alert in each.incidents]
        elif each.missed:
            lines.append(f"Missed, {described(each)}: {timing(each)}")
            lines += [f"    {told(alert)}" for alert in each.raised]
        causes = Counter(each.dead_letters)
        lines += [f"Dead letters, {described(each)}: {n} × {why}" for why, n in causes.items()]
    if lines:
        print(f"\nTo play one again: --seed {seed} --case NAME:NUMBER [--log FILE.csv]")
        print("\n".join(lines))


def timing(each: Trial) -> str:
    deadline = "none" if each.course.deadline_s is None else f"{each.course.deadline_s:.0f} s"
    caught = "never" if each.caught_s is None else f"at {each.caught_s:.0f} s"
    return f"onset {each.course.onset_s} s, deadline {deadline}, caught {caught}"


def print_case(seed: int, case: Case, log: Path | None) -> None:
    played = episode(seed, *case)
    if log:
        with log.open("w", encoding="utf-8") as file:
            played.write_log(file)
    result = trial(played)
    print(f"Simulated {described(result)}" + (f": {timing(result)}" if result.course else ""))
    events = [(at_s, f"{at_s} s, {what}") for at_s, what in played.kitchen.story]
    for _, line in sorted(events + [(alert.at_s, told(alert)) for alert in result.raised]):
        print(f"  {line}")


def case_named(text: str) -> Case:
    scenario, _, number = text.partition(":")
    if scenario not in (ORDINARY, *HAZARDS) or not number.isdecimal():
        names = ", ".join((ORDINARY, *HAZARDS))
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME:NUMBER, with one of {names}")
    return scenario, int(number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--hours", type=float, default=1000, help="of ordinary cooking (1000)")
    parser.add_argument("--each", type=int, default=20, help="runs of each hazard (20)")
    parser.add_argument("--only", nargs="+", choices=HAZARDS, default=HAZARDS, metavar="HAZARD")
    parser.add_argument("--processes", type=int, choices=(1, 2), default=2)
    parser.add_argument("--case", type=case_named, help="play one kitchen, such as ordinary:7")
    parser.add_argument("--log", type=Path, help="write that kitchen's readings to this CSV file")
    options = parser.parse_args()
    if options.log and not options.case:
        parser.error("--log needs --case")
    if not 0 <= options.hours < float("inf") or options.each < 0:
        parser.error("--hours and --each must be finite, and not negative")
    if options.case:
        quieten()
        print_case(options.seed, options.case, options.log)
        return

    print(f"Simulating with seed {options.seed}", file=sys.stderr)
    cases = list(kitchens_for(options.seed, options.hours))
    cases += itertools.product(options.only, range(options.each))
    with ProcessPoolExecutor(options.processes, initializer=quieten) as pool:
        played = pool.map(partial(play, options.seed), cases)
        trials = list(track(played, "Simulated kitchens played", len(cases)))
    print(f"Seed {options.seed}. Every figure below is simulated.")
    if ordinary := [each for each in trials if each.course is None]:
        print_ordinary(ordinary)
    print_hazards([each for each in trials if each.course])
    print_failures(options.seed, trials)


if __name__ == "__main__":
    main()
