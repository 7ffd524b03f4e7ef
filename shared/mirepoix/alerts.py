"""What several services need to know of an alert's severity and transitions."""

from mirepoix.messages import plain_name
from mirepoix.v1.alert_pb2 import TRANSITION_ESCALATED, TRANSITION_OPENED, Severity

RAISING = (TRANSITION_OPENED, TRANSITION_ESCALATED)


def severity_name(severity: Severity.ValueType) -> str:
    return plain_name(Severity.Name(severity))


def severity_named(name: str) -> Severity.ValueType:
    return Severity.Value(f"SEVERITY_{name.upper()}")
