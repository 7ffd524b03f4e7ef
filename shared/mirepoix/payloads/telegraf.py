"""What Telegraf writes with `data_format = "json"`: one metric, or a batch."""

from collections.abc import Iterator

from mirepoix.errors import InvalidInputError
from mirepoix.payloads import Payload
from mirepoix.payloads.format import Faults, check_count
from mirepoix.payloads.points import PointFormat
from mirepoix.payloads.values import object_of, part, shown, word
from mirepoix.v1.device_pb2 import DeviceReport


class Telegraf(PointFormat):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        if not payload.data:
            return
        document = object_of(payload)
        metrics = document.get("metrics", [document])
        if not isinstance(metrics, list):
            raise InvalidInputError(f"metrics must be a list, not {shown(metrics)}")
        check_count(len(metrics), "metrics")
        for position, metric in enumerate(metrics, 1):
            if not (isinstance(metric, dict) and word(metric, "name") and part(metric, "fields")):
                faults.add(f"metric {position} needs a name and fields")
                continue
            tags = {
                key: value if isinstance(value, str) else shown(value).removesuffix(".0")
                for key, value in part(metric, "tags").items()
            }
            time = metric.get("timestamp")
            yield self.report(metric["name"], tags, metric["fields"], time, faults)
