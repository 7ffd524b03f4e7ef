"""The gateway, on gRPC and on the bus."""

import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mirepoix import paging
from mirepoix.access import ADMINISTER, READ, SEND, needs
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.names import check_name
from mirepoix.runner.call import Call
from mirepoix.runner.service import Service
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix_gateway.field_choices import choices_for
from mirepoix_gateway.field_sharing import FieldSharing
from mirepoix_gateway.ingesting import ingest_handlers
from mirepoix_gateway.intake import Intake, summary
from mirepoix_gateway.live import Live
from mirepoix_gateway.settings import GatewaySettings

MAX_OBSERVATIONS = 10_000


class GatewayService(Service):
    Settings = GatewaySettings
    contract = rpc.DESCRIPTOR.services_by_name["GatewayService"]
    page = Path(__file__).parent / "page"

    def __init__(self, settings: GatewaySettings, host: Host) -> None:
        self._host = host
        self._sharing: FieldSharing | None = None
        self._intake = Intake(settings, host)
        self.handlers = ingest_handlers(self._intake, settings, host)
        if not host.storage:
            return
        # Imported here, as a replay needs no database.
        from mirepoix_gateway.audit import Audit
        from mirepoix_gateway.database import Database
        from mirepoix_gateway.erasing import Eraser
        from mirepoix_gateway.explanations import Explanations, StoringExplanations
        from mirepoix_gateway.history import AlertHistory
        from mirepoix_gateway.kitchens import KitchenManager
        from mirepoix_gateway.recording import Recordings
        from mirepoix_gateway.responding import Responses
        from mirepoix_gateway.status import Status
        from mirepoix_gateway.storing import Storing
        from mirepoix_gateway.tokens import TokenManager
        from mirepoix_gateway.watching import Watching

        self._database = Database(host.storage, host.database)
        self._history = history = AlertHistory(self._database)
        self._watching = Watching(host, history)
        self._audit = audit = Audit(self._database, host.clock)
        self._explanations = explanations = Explanations(self._database)
        self._status = Status(host, history, self._intake.unmapped)
        self._live = Live(host.bus, self._intake.recent, settings.max_kitchen_watchers)
        self._responses = Responses(host, history, audit, settings.max_snooze_s)
        self._recordings = Recordings(host, audit)
        self._kitchens = KitchenManager(host, audit, settings.max_kitchens)
        self._tokens = TokenManager(host, audit)
        self._eraser = eraser = Eraser(host, self._database)
        eraser.memories += [self._status.forget_fields, self._intake.recent.forget]
        self.handlers["gateway.alerts"] = Storing(
            settings, host, history, explanations, audit, eraser
        )
        for group, of_recipes in ("gateway.explanations", False), ("gateway.recipes", True):
            self.handlers[group] = StoringExplanations(explanations, eraser, of_recipes=of_recipes)

    def load(self) -> None:
        if self._host.storage:
            self._kitchens.review()
            self._host.bus.table(topics.ERASURES)  # Or the first alert would wait for it.
            self._watching.start()
        if self._host.database.url:  # Only then can there be several replicas.
            self._sharing = FieldSharing(self._host, self._intake.unmapped)

    def close(self) -> None:
        if self._sharing:
            self._sharing.close()
        if self._host.storage:
            self._watching.close()
            self._database.close()

    @needs(SEND)
    def ingest(self, request: rpc.IngestRequest, call: Call) -> rpc.IngestResponse:
        if not 0 < len(request.observations) <= MAX_OBSERVATIONS:
            raise InvalidInputError(f"send from 1 to {MAX_OBSERVATIONS:,} observations")
        ids = [observation.id or str(uuid.uuid4()) for observation in request.observations]
        outputs: list[Outgoing] = []
        faults = []
        for index, observation in enumerate(request.observations):
            if observation.kitchen and not call.caller.has(observation.kitchen):
                continue  # Refused below: a stray name must not hide the token's own hot pan.
            try:
                outputs.extend(self._intake.admit(observation, ids[index], self._host.clock()))
            except InvalidInputError as error:
                faults.append(f"observations[{index}]: {error}")
        self._host.bus.publish(outputs)
        call.caller.check_kitchens(*(each.kitchen for each in request.observations))
        if faults:
            rest = " (the other observations were accepted)" if len(faults) < len(ids) else ""
            raise InvalidInputError(summary(faults) + rest)
        return rpc.IngestResponse(observation_ids=ids)

    @needs(READ)
    def watch(self, request: rpc.WatchRequest, call: Call) -> Iterator[rpc.WatchResponse]:
        return self._watching.stream(request, call.caller.scope(request.kitchen), call)

    @needs(READ)
    def watch_kitchen(
        self, request: rpc.WatchKitchenRequest, call: Call
    ) -> Iterator[rpc.WatchKitchenResponse]:
        return self._live.stream(_own_kitchen(request.kitchen, call), call)

    # It taps a home's camera and microphone.
    @needs(ADMINISTER)
    def record(self, request: rpc.RecordRequest, call: Call) -> Iterator[rpc.RecordResponse]:
        return self._recordings.stream(request, call)

    @needs(READ)
    def list_alerts(self, request: rpc.ListAlertsRequest, call: Call) -> rpc.ListAlertsResponse:
        read = partial(self._history.newest, call.caller.scope(request.kitchen))
        alerts, token = paging.newest_first(request, read)
        return rpc.ListAlertsResponse(alerts=alerts, next_page_token=token)

    @needs(READ)
    def list_explanations(
        self, request: rpc.ListExplanationsRequest, call: Call
    ) -> rpc.ListExplanationsResponse:
        read = partial(self._explanations.newest, call.caller.scope(request.kitchen), request)
        explanations, token = paging.newest_first(request, read)
        return rpc.ListExplanationsResponse(explanations=explanations, next_page_token=token)

    @needs(READ)
    def get_status(self, request: rpc.GetStatusRequest, call: Call) -> rpc.GetStatusResponse:
        return self._status.page(request, call.caller)

    @needs(READ)
    def list_kitchen_summaries(
        self, request: rpc.ListKitchenSummariesRequest, call: Call
    ) -> rpc.ListKitchenSummariesResponse:
        return self._status.summaries(request, call.caller.kitchens)

    # Neither a sensor's token nor a display's may quiet an alert.
    @needs(READ, SEND)
    def acknowledge(self, request: rpc.AcknowledgeRequest, call: Call) -> rpc.AcknowledgeResponse:
        return rpc.AcknowledgeResponse(alert_ids=self._responses.acknowledge(request, call.caller))

    @needs(READ, SEND)
    def snooze(self, request: rpc.SnoozeRequest, call: Call) -> rpc.SnoozeResponse:
        self._responses.snooze(request, call.caller)
        return rpc.SnoozeResponse()

    @needs(ADMINISTER)
    def start_drill(self, request: rpc.StartDrillRequest, call: Call) -> rpc.StartDrillResponse:
        self._responses.drill(request, call.caller)
        return rpc.StartDrillResponse()

    @needs(ADMINISTER)
    def forget_sensors(
        self, request: rpc.ForgetSensorsRequest, call: Call
    ) -> rpc.ForgetSensorsResponse:
        return rpc.ForgetSensorsResponse(sensors=self._responses.forget(request, call.caller))

    @needs(READ)
    def list_false_alarms(
        self, request: rpc.ListFalseAlarmsRequest, call: Call
    ) -> rpc.ListFalseAlarmsResponse:
        read = partial(self._history.false_alarms, call.caller.scope(request.kitchen))
        labels, token = paging.newest_first(request, read)
        return rpc.ListFalseAlarmsResponse(false_alarms=labels, next_page_token=token)

    @needs(ADMINISTER)
    def list_audit_entries(
        self, request: rpc.ListAuditEntriesRequest, call: Call
    ) -> rpc.ListAuditEntriesResponse:
        read = partial(self._audit.newest, call.caller.scope(request.kitchen))
        entries, token = paging.newest_first(request, read)
        return rpc.ListAuditEntriesResponse(entries=entries, next_page_token=token)

    @needs(READ)
    def list_kitchens(
        self, request: rpc.ListKitchensRequest, call: Call
    ) -> rpc.ListKitchensResponse:
        known, scope = self._host.kitchens.all(), call.caller.scope(request.kitchen)
        if scope is not None:
            known = {name: known[name] for name in scope if name in known}
        kitchens, token = paging.page(request, paging.by_name(known, request.page_token))
        return rpc.ListKitchensResponse(kitchens=kitchens, next_page_token=token)

    @needs(ADMINISTER)
    def apply_kitchens(
        self, request: rpc.ApplyKitchensRequest, call: Call
    ) -> rpc.ApplyKitchensResponse:
        return rpc.ApplyKitchensResponse(changed=self._kitchens.apply(request, call.caller))

    @needs(READ)
    def list_field_choices(
        self, request: rpc.ListFieldChoicesRequest, call: Call
    ) -> rpc.ListFieldChoicesResponse:
        return rpc.ListFieldChoicesResponse(choices=choices_for(request.reading))

    @needs(ADMINISTER)
    def map_field(self, request: rpc.MapFieldRequest, call: Call) -> rpc.MapFieldResponse:
        replaces = self._kitchens.map_field(request, call.caller)
        mapping = request.mapping
        self._intake.unmapped.discard(request.kitchen, mapping.device, mapping.field)
        return rpc.MapFieldResponse(replaces_settings_file=replaces)

    @needs(ADMINISTER)
    def delete_kitchens(
        self, request: rpc.DeleteKitchensRequest, call: Call
    ) -> rpc.DeleteKitchensResponse:
        self._kitchens.delete(request, call.caller)
        return rpc.DeleteKitchensResponse()

    @needs(ADMINISTER)
    def export_kitchen(
        self, request: rpc.ExportKitchenRequest, call: Call
    ) -> Iterator[rpc.ExportKitchenResponse]:
        from mirepoix_gateway.audit import Action
        from mirepoix_gateway.exporting import items_of

        kitchen = _own_kitchen(request.kitchen, call)
        self._audit.note(call.caller.actor(request.actor), Action("export", kitchen))
        for item in items_of(kitchen, self._host, self._database, self._intake.unmapped):
            call.check()
            yield item

    @needs(ADMINISTER)
    def erase_kitchen(
        self, request: rpc.EraseKitchenRequest, call: Call
    ) -> rpc.EraseKitchenResponse:
        from mirepoix_gateway.audit import Action

        kitchen = _own_kitchen(request.kitchen, call)
        with self._audit.recording(call.caller.actor(request.actor), [Action("erase", kitchen)]):
            return self._eraser.erase(kitchen)

    @needs(ADMINISTER)
    def create_tokens(
        self, request: rpc.CreateTokensRequest, call: Call
    ) -> rpc.CreateTokensResponse:
        return rpc.CreateTokensResponse(secrets=self._tokens.create(request, call.caller))

    @needs(ADMINISTER)
    def list_tokens(self, request: rpc.ListTokensRequest, call: Call) -> rpc.ListTokensResponse:
        known = self._tokens.listed(call.caller)
        tokens, token = paging.page(request, paging.by_name(known, request.page_token))
        return rpc.ListTokensResponse(tokens=tokens, next_page_token=token)

    @needs(ADMINISTER)
    def revoke_tokens(
        self, request: rpc.RevokeTokensRequest, call: Call
    ) -> rpc.RevokeTokensResponse:
        self._tokens.revoke(request, call.caller)
        return rpc.RevokeTokensResponse()


def _own_kitchen(kitchen: str, call: Call) -> str:
    check_name("kitchen", kitchen, required=True)
    call.caller.check_kitchens(kitchen)
    return kitchen
