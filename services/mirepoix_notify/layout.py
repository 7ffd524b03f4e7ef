"""Our MQTT topics, a kitchen's retained state, and its entities in Home Assistant."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints

from mirepoix.messages import plain_name
from mirepoix.v1.alert_pb2 import Alert, Transition
from mirepoix_notify.notification import Notification, needs_answer

AVAILABILITY_TOPIC = "mirepoix/status"
STATE_TOPIC = "mirepoix/{kitchen}/state"
EVENT_TOPIC = "mirepoix/{kitchen}/event"
ACKNOWLEDGE_TOPIC = "mirepoix/{kitchen}/acknowledge"
PRESS = "PRESS"

MAX_LISTED = 15
"""Home Assistant does not record attributes of over 16 KiB."""
MAX_SUMMARY = 255
"""Home Assistant refuses a longer state."""


def _can_be_published_to(topic: str) -> str:
    if re.search(r"[+#]|^[$\s]|[/\s]$", topic) or not topic.isprintable():
        raise ValueError("it cannot hold + or #, start with $ or a space, or end with / or a space")
    return topic


Topic = Annotated[
    str, StringConstraints(min_length=1, max_length=512), AfterValidator(_can_be_published_to)
]


def slug(kitchen: str) -> str:
    """A kitchen's name in a topic or an id. Only a name that had to change has two underscores."""
    if re.fullmatch(r"[a-zA-Z0-9_-]+", kitchen) and "__" not in kitchen:
        return kitchen
    legible = "-".join(re.findall(r"[a-zA-Z0-9]+", kitchen))
    return f"{legible}__{hashlib.sha256(kitchen.encode()).hexdigest()[:16]}"


def state_messages(kitchen: str, alerts: Iterable[Alert]) -> dict[str, str]:
    """By topic. A late alert is listed but sets no level, as automations act on the level."""
    ranked = sorted(
        alerts,
        key=lambda each: (not each.late, each.severity, each.kind != "drill", needs_answer(each)),
        reverse=True,
    )
    listed = [Notification(alert).fields() for alert in ranked[:MAX_LISTED]]
    worst = listed[0] if listed else None
    live = worst if worst and not worst["late"] else None
    summary = f"{worst['title']}. {worst['reason']}" if worst else "No alerts"
    state = {
        "kitchen": kitchen,
        "level": live["severity"] if live else "ok",
        "drill": bool(live and live["drill"]),
        "unanswered": any(needs_answer(alert) and not alert.late for alert in ranked),
        "summary": summary[:MAX_SUMMARY],
        "alerts": listed,
    }
    return {STATE_TOPIC.format(kitchen=slug(kitchen)): json.dumps(state)}


def discovery_messages(kitchen: str, prefix: str, *, button: bool) -> dict[str, str]:
    """By topic. An empty message removes an entity."""
    if not prefix:
        return {}
    name = slug(kitchen)
    device_id = f"mirepoix_{name}"
    state_topic = STATE_TOPIC.format(kitchen=name)
    entities: dict[tuple[str, str], dict[str, Any]] = {
        ("sensor", "level"): {
            "state_topic": state_topic,
            "value_template": "{{ value_json.level }}",
            "device_class": "enum",
            "options": ["ok", "notice", "warning", "critical"],
            "json_attributes_topic": state_topic,
        },
        ("sensor", "summary"): {
            "state_topic": state_topic,
            "value_template": "{{ value_json.summary }}",
        },
        ("binary_sensor", "danger"): {
            "state_topic": state_topic,
            "value_template": (
                "{{ 'ON' if value_json.level == 'critical' and not value_json.drill else 'OFF' }}"
            ),
            "device_class": "safety",
        },
        ("event", "alert"): {
            "state_topic": EVENT_TOPIC.format(kitchen=name),
            "event_types": [plain_name(each) for each, number in Transition.items() if number],
        },
        ("button", "acknowledge"): {
            "command_topic": ACKNOWLEDGE_TOPIC.format(kitchen=name),
            "payload_press": PRESS,
        },
    }
    messages = {}
    for (component, entity), config in entities.items():
        unique_id = f"{device_id}_{entity}"
        config |= {
            "name": entity.capitalize(),
            "unique_id": unique_id,
            "qos": 1,
            "availability_topic": AVAILABILITY_TOPIC,
            "device": {"identifiers": [device_id], "name": f"Mirepoix {kitchen}"},
            "origin": {"name": "Mirepoix"},
        }
        wanted = button or component != "button"
        topic = f"{prefix}/{component}/mirepoix/{unique_id}/config"
        messages[topic] = json.dumps(config) if wanted else ""
    return messages
