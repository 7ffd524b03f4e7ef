"""Who hears of an incident, and when it goes on to the next contact."""

from collections import defaultdict
from collections.abc import Iterable

from mirepoix.alerts import severity_named
from mirepoix.kitchens import Kitchens
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, Alert
from mirepoix_notify.notification import needs_answer
from mirepoix_notify.settings import NotifySettings, RouteSettings
from mirepoix_notify.state import Incident, KitchenState


class Routing:
    """Each method notes in the incident those whom it returns."""

    def __init__(self, settings: NotifySettings, kitchens: Kitchens) -> None:
        self._settings = settings
        self._kitchens = kitchens
        self._everywhere: list[RouteSettings] = []
        self._by_kitchen: dict[str, list[RouteSettings]] = defaultdict(list)
        self._by_group: dict[str, list[RouteSettings]] = defaultdict(list)
        if settings.contacts and not settings.routes:
            self._everywhere.append(RouteSettings(contacts=(tuple(settings.contacts),)))
        for route in settings.routes:
            if not route.kitchens and not route.groups:
                self._everywhere.append(route)
            for kitchen in route.kitchens:
                self._by_kitchen[kitchen].append(route)
            for group in route.groups:
                self._by_group[group].append(route)

    def announce(
        self, state: KitchenState, incident: Incident, now: float, *, was_waiting: bool
    ) -> list[str]:
        """All who should hear of the incident's latest transition.

        `was_waiting` for an answer already, its timers run on. Otherwise a fire that sets off one
        sensor after another would never reach the next contact.
        """
        alert = incident.alert
        incident.reminders = 0
        if not was_waiting:
            incident.told, incident.unreachable = dict.fromkeys(incident.told, now), set()
        for route in self._routes(alert):
            steps = route.contacts if alert.kind == "power-cut-failed" else route.contacts[:1]
            _add(incident, (contact for step in steps for contact in step), now)
        if alert.kind == "power-cut":
            _add(incident, state.cut_audience, now)
            state.cut_audience = set()
        self._add_the_alarmed(state, incident, now)
        return list(incident.told)

    def pass_on(self, state: KitchenState, incident: Incident, now: float) -> list[str]:
        """Those whose turn has come."""
        if not needs_answer(incident.alert):
            return self._add_the_alarmed(state, incident, now)
        added = []
        for route in self._routes(incident.alert):
            due_time = now
            for step in route.contacts:
                if now >= due_time:
                    added += _add(incident, step, now)
                elif not incident.told.keys() >= set(step):
                    break
                waits = [incident.told[each] for each in step if each not in incident.unreachable]
                if waits:
                    due_time = max(waits) + route.next_after_s
        return added

    def remind(self, incident: Incident, now: float) -> list[str]:
        """Everyone, once the last contact has had time to answer."""
        settings = self._settings
        if (
            not needs_answer(incident.alert)
            or incident.reminders >= settings.max_reminders
            or now < max(incident.told.values(), default=now) + settings.remind_after_s
            or any(
                contact not in incident.told
                for route in self._routes(incident.alert)
                for contact in route.contacts[-1]
            )
        ):
            return []
        incident.reminders += 1
        incident.told = dict.fromkeys(incident.told, now)
        return list(incident.told)

    def _add_the_alarmed(self, state: KitchenState, incident: Incident, now: float) -> list[str]:
        """A cut that worked is only a notice, but whoever got a critical will want to know."""
        if incident.alert.kind != "power-cut":
            return []
        alarmed = (
            contact
            for other in state.incidents.values()
            if other.alert.severity == SEVERITY_CRITICAL and other.alert.kind != "drill"
            for contact in other.told
        )
        return _add(incident, alarmed, now)

    def _routes(self, alert: Alert) -> list[RouteSettings]:
        routes = self._everywhere + self._by_kitchen.get(alert.kitchen, [])
        for group in self._kitchens.get(alert.kitchen).groups:
            routes += self._by_group.get(group, [])
        return [route for route in routes if alert.severity >= severity_named(route.severity)]


def _add(incident: Incident, contacts: Iterable[str], now: float) -> list[str]:
    added = [contact for contact in dict.fromkeys(contacts) if contact not in incident.told]
    incident.told.update(dict.fromkeys(added, now))
    return added
