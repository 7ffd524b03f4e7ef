"""The explain service, on gRPC and on the bus. Its own process never loads torch."""

from concurrent.futures import wait

from mirepoix.access import SEND, needs
from mirepoix.bus import topics
from mirepoix.host import Host
from mirepoix.runner.call import Call
from mirepoix.runner.service import Service
from mirepoix.v1 import explain_service_pb2 as rpc
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_explain.alerts import ExplainingAlerts
from mirepoix_explain.means import Means
from mirepoix_explain.pictures import draw
from mirepoix_explain.recommendations import ExplainingRecommendations
from mirepoix_explain.settings import METHODS, ExplainSettings
from mirepoix_explain.summary import can_be_detailed, summarise
from mirepoix_explain.workshop import Workshop

CHECK_S = 0.25


class ExplainService(Service):
    Settings = ExplainSettings
    contract = rpc.DESCRIPTOR.services_by_name["ExplainService"]

    def __init__(self, settings: ExplainSettings, host: Host) -> None:
        self._method = METHODS[settings.method]
        self._host = host
        self._workshop = Workshop(settings, Means(host, host.inference.folders))
        self.handlers = {
            "explain": ExplainingAlerts(settings, host, self._workshop),
            "explain.recommendations": ExplainingRecommendations(host),
        }

    def load(self) -> None:
        draw(Explanation(sentence="So that no alert's explanation waits for a typeface."))
        self._host.bus.table(topics.ERASURES)

    def close(self) -> None:
        self._workshop.close()

    @needs(SEND)
    def explain(self, request: rpc.ExplainRequest, call: Call) -> rpc.ExplainResponse:
        call.caller.check_kitchens(
            request.alert.kitchen,
            request.alert.detection.context.kitchen,
            request.detection.context.kitchen,
            request.recommendation.kitchen,
        )
        request.method = request.method or self._method
        summary = summarise(request, self._host)
        wanted = not request.quick and can_be_detailed(summary)
        if wanted and (detailed := self._detailed(request, summary, call)):
            return rpc.ExplainResponse(explanation=detailed)
        summary.picture = draw(summary)
        return rpc.ExplainResponse(explanation=summary)

    def _detailed(
        self, request: rpc.ExplainRequest, summary: Explanation, call: Call
    ) -> Explanation | None:
        result = self._workshop.for_call(request, summary)
        try:
            while not wait([result], CHECK_S).done:
                call.check()
        finally:
            result.cancel()
        if error := result.exception():
            summary.missing.append(f"No breakdowns: {error}.")
            return None
        return result.result()
