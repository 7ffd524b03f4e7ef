"""Logs that are sent to a server are replayed apart from its kitchens, within limits."""

import gzip
import sys

import pytest

from mirepoix.access import Caller
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import DeniedError, InvalidInputError, OverloadedError
from mirepoix.host import Host
from mirepoix.kitchens import Kitchens
from mirepoix.runner.call import Call
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import QUANTITY_PAN_TEMPERATURE
from mirepoix.v1.replay_service_pb2 import ReplayRequest
from mirepoix_lab.replay.service import ReplayService
from tests.support.commands import mirepoix

ROWS = "".join(f"{10 * step},{150 + 5 * step}\n" for step in range(40))
LOG = f"time (s),pan temperature (°C)\n{ROWS}".encode()


def service(*kitchens, **settings):
    host = Host(EmbeddedBus(), None, kitchens=Kitchens(kitchens))
    return ReplayService(ReplayService.Settings(**settings), host)


def test_it_gives_the_commands_alerts(tmp_path):
    (tmp_path / "log.csv").write_bytes(LOG)
    printed = mirepoix("replay", tmp_path / "log.csv", "--json").lines
    replayed = service().replay(ReplayRequest(log=LOG), Call())
    assert printed
    assert [(each.offset_s, each.reason) for each in replayed.alerts] == [
        (each["offset_s"], each["reason"]) for each in printed
    ]
    assert max(replayed.charts[0].values) == 345


def test_a_kitchens_mappings_apply_for_those_who_may_see_it():
    mapping = {"device": "*", "field": "channel 2", "quantity": QUANTITY_PAN_TEMPERATURE}
    replaying = service(Kitchen(name="home", mappings=[mapping]))
    request = ReplayRequest(log=f"time (s),channel 2 (°C)\n{ROWS}".encode(), kitchen="home")
    assert replaying.replay(request, Call()).alert_count
    with pytest.raises(DeniedError):
        replaying.replay(request, Call(caller=Caller("flat", kitchens=frozenset({"other"}))))


def test_a_bad_log_is_refused_with_its_cause_and_no_path():
    with pytest.raises(InvalidInputError, match=r"^it is not UTF-8 text"):
        service().replay(ReplayRequest(log=b"\xff\xfe\x00"), Call())


def test_a_replay_is_stopped_at_its_limit_on_time():
    with pytest.raises(OverloadedError, match=r"takes over 0\.01 s"):
        service(max_duration_s=0.01).replay(ReplayRequest(log=LOG), Call())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_a_replay_is_stopped_at_its_limit_on_memory():
    huge = gzip.compress(LOG + b"1,2\n" * 50_000_000, 1)
    with pytest.raises(OverloadedError, match="256 MiB"):
        service(max_memory_mib=256).replay(ReplayRequest(log=huge), Call())
