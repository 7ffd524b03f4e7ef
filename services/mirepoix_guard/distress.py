"""Notices that someone may need help. Nothing else in the guard reads what is kept here."""

from mirepoix.v1 import command_pb2 as pb
from mirepoix.v1.alert_pb2 import JUDGEMENT_DISTRESS, SEVERITY_NOTICE
from mirepoix_guard.state import Concern, Subject

DISTRESS = Subject("distress", "", False)
OPEN_FOR_S = 600
CALL_AGAIN_S = 60
"""Calls within one minute tell people once."""

_SIGNS = {
    pb.DISTRESS_SIGN_TYPED_CALL: "a call for help was typed",
    pb.DISTRESS_SIGN_HEARD_CALL: "a call for help was heard, though it may be a television's",
    pb.DISTRESS_SIGN_FRIGHTENED_VOICE: "a voice sounds frightened, though that is only a guess",
}


def concern_of(distress: pb.Distress, time: float, now: float) -> Concern:
    """A fresh call for help tells people again, even if they have answered. A voice does not."""
    is_voice = distress.sign == pb.DISTRESS_SIGN_FRIGHTENED_VOICE
    sign = _SIGNS.get(distress.sign, "there was a sign of distress")
    score = f" (score {distress.fear:.0%})" if is_voice else ""
    reason = f"Someone may need help: {sign}{score}. Go and look, or call them."
    witness = None if is_voice else f"call:{time // CALL_AGAIN_S:.0f}"
    return Concern(DISTRESS, SEVERITY_NOTICE, reason, now, witness, judgement=JUDGEMENT_DISTRESS)
