"""Decides when a hob's power is cut, and tells the guard how it went."""

import math
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import structlog

from mirepoix.alerts import RAISING
from mirepoix.errors import MirepoixError, PreconditionError
from mirepoix.host import Host
from mirepoix.messages import seconds, timestamp
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, Alert
from mirepoix.v1.command_pb2 import Command, PowerCut
from mirepoix_notify.actuator import Actuator
from mirepoix_notify.state import Cut, KitchenState
from mirepoix_notify.switches import SwitchSettings

log = structlog.get_logger()

EXPIRY_S = 60
OF_ONE_HOB = frozenset({"pan-overheating", "pan-sensor-lost", "unattended-cooking"})
OF_THE_ROOM = frozenset({"fire", "smoke", "air-temperature", "smoke-alarm"})
READINGS_AT = (0.1, 0.35, 0.7)
"""As parts of the time allowed for confirming. A meter takes a moment to settle."""
MAX_AT_ONCE = 64


@dataclass(slots=True)
class _Job:
    outcome: Future[None]
    gas: threading.Event


class PowerCuts:
    """Works on a kitchen's `cuts`. Use it from one thread."""

    def __init__(self, switches: Sequence[SwitchSettings], host: Host) -> None:
        self._clock = host.clock
        self._actuator = Actuator(switches, host)
        self._switches: dict[str, dict[str, SwitchSettings]] = defaultdict(dict)
        for switch in switches:
            self._switches[switch.kitchen][switch.key] = switch
        self._pool = ThreadPoolExecutor(MAX_AT_ONCE, "power-cut")
        self._jobs: dict[tuple[str, str], _Job] = {}
        self._requests: list[tuple[float, tuple[str, str]]] = []

    def consider(self, state: KitchenState, alert: Alert, now: float) -> None:
        """Note the cuts that a new transition calls for. `advance` makes them."""
        worse = alert.transition in RAISING
        if not (worse and _is_hob_danger(alert) and alert.kitchen in self._switches):
            return
        alert_time = min(seconds(alert.event_time), now)
        if now - alert_time > EXPIRY_S:
            log.warning("too late to cut the power", kitchen=alert.kitchen, alert=alert.id)
            return
        place = alert.place.casefold() if alert.kind in OF_ONE_HOB else ""
        chosen = [
            key
            for key, switch in self._switches[alert.kitchen].items()
            if not place or not switch.place or switch.place.casefold() == place
        ]
        if not chosen:
            log.warning("no switch for this place", kitchen=alert.kitchen, place=alert.place)
        for key in chosen:
            state.cuts.setdefault(key, Cut(alert.id, alert.sequence, alert_time))

    def advance(self, kitchen: str, state: KitchenState, now: float) -> Iterator[Command]:
        """Start the cuts that are noted, and report those that have ended."""
        for key, cut in list(state.cuts.items()):
            switch = self._switches.get(kitchen, {}).get(key)
            job = self._jobs.get((kitchen, key))
            alerts = [incident.alert for incident in state.incidents.values()]
            gas = any(alert.kind == "fuel-gas" for alert in alerts)
            if not switch or not (job or any(map(_is_hob_danger, alerts))):
                del state.cuts[key]
            elif not job:
                self._jobs[kitchen, key] = self._start(switch, cut, gas=gas)
            elif job.outcome.done():
                del state.cuts[key], self._jobs[kitchen, key]
                yield self._report(switch, cut, job.outcome.exception(), now)
            elif gas:
                job.gas.set()
            if incident := state.incidents.get(cut.alert_id):
                state.cut_audience = set(incident.told)

    def request_readings(self, now: float) -> None:
        for due_time, request in self._requests:
            if due_time <= now:
                self._pool.submit(self._actuator.request_reading, *request)
        self._requests = [each for each in self._requests if each[0] > now]

    def keep_only(self, states: dict[str, KitchenState]) -> None:
        """Forget the jobs of kitchens that another replica now owns."""
        self._jobs = {
            (kitchen, key): job
            for (kitchen, key), job in self._jobs.items()
            if kitchen in states and key in states[kitchen].cuts
        }

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._actuator.close()

    def _start(self, switch: SwitchSettings, cut: Cut, *, gas: bool) -> _Job:
        gas_found = threading.Event()
        if gas:
            gas_found.set()

        def check() -> int:
            if gas_found.is_set():
                raise PreconditionError("there is fuel gas, which a relay's spark could light")
            left_s = math.floor(cut.alert_time + EXPIRY_S - self._clock())
            if left_s < 1:
                raise PreconditionError(f"the alert was over {EXPIRY_S} s old before it was sent")
            return min(left_s, EXPIRY_S)

        def turn_off() -> None:
            check()
            self._actuator.turn_off(switch, check)

        return _Job(self._pool.submit(turn_off), gas_found)

    def _report(
        self, switch: SwitchSettings, cut: Cut, failure: BaseException | None, now: float
    ) -> Command:
        about = {"kitchen": switch.kitchen, "switch": switch.switch, "alert": cut.alert_id}
        error = ""
        if failure:
            error = str(failure) if isinstance(failure, MirepoixError) else type(failure).__name__
            log.error("cannot cut the power", **about, cause=error)
        else:
            log.warning("told a switch to cut the power", **about)
            if request := switch.reading_request():
                times = (now + part * switch.confirm_within_s for part in READINGS_AT)
                self._requests += [(time, request) for time in times]
        name = f"cut\n{cut.alert_id}\n{cut.sequence}\n{switch.key}"
        return Command(
            id=str(uuid.uuid5(uuid.NAMESPACE_OID, name)),
            kitchen=switch.kitchen,
            actor="notify",
            issue_time=timestamp(now),
            power_cut=PowerCut(
                alert_id=cut.alert_id,
                place=switch.place or "",
                confirm_within_s=switch.confirm_within_s,
                error=error,
            ),
        )


def _is_hob_danger(alert: Alert) -> bool:
    live = alert.severity == SEVERITY_CRITICAL and not alert.late
    return live and alert.kind in OF_ONE_HOB | OF_THE_ROOM
