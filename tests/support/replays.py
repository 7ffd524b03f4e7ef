"""Plays a sensor log in this process."""

from mirepoix.inference.local import LocalInference
from mirepoix.messages import plain_name
from mirepoix.settings import Settings
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert, Severity
from mirepoix_lab.replay.player import Player, offset_of


def alerts_of(log, skip_idle=True):
    """The offset, kind and severity of each alert that is raised or escalated."""
    player = Player(Settings(), LocalInference())
    outcomes = [each for cue in log.cues(skip_idle) for each in player.play(cue)]
    return [
        (offset_of(each), each.kind, plain_name(Severity.Name(each.severity)))
        for each in [*outcomes, *player.finish()]
        if isinstance(each, Alert) and each.transition != TRANSITION_CLEARED
    ]
