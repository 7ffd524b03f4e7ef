import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

from mirepoix.errors import OverloadedError
from mirepoix.runner.turns import MAX_WAITING
from mirepoix.v1.policy_service_pb2 import RetrainRequest, RetrainResponse
from mirepoix_policy.service import PolicyService
from tests.support.servers import serving


def test_a_busy_service_refuses_calls_and_leaves_threads_for_the_rest(monkeypatch):
    released, running = threading.Event(), []

    def slow(*_):
        running.append(1)
        released.wait(60)
        return RetrainResponse()

    monkeypatch.setattr(PolicyService, "retrain", slow)
    with serving("gateway", "policy") as (_, client), ThreadPoolExecutor(40) as callers:
        calls = [callers.submit(client.policy.Retrain, RetrainRequest()) for _ in range(40)]
        ended = as_completed(calls)
        refused = [next(ended).exception() for _ in range(40 - 2 - MAX_WAITING)]
        assert {type(each) for each in refused} == {OverloadedError}
        assert list(client.alerts()) == []
        assert len(running) <= 2
        released.set()
        assert [each.exception() for each in ended] == [None] * (2 + MAX_WAITING)
