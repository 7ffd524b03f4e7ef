"""Times each payload format on ordinary messages, and on the costliest that its limits allow.

python -m benchmarks.payloads
"""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mirepoix.errors import InvalidInputError
from mirepoix.payloads import Payload, PayloadFormat
from mirepoix.payloads.format import MAX_BYTES, MAX_RECORDS
from mirepoix.payloads.influx import MAX_COMMAS
from tests.support.payload_checks import NOW
from tests.support.payloads import WRITERS, Sample, Sent, parser

RUNS = 5


def cpu_seconds(plugin: PayloadFormat, messages: Sequence[Sent]) -> float:
    start = time.process_time()
    for topic, data in messages:
        with suppress(InvalidInputError):
            for _ in plugin.parse(Payload(data, topic, NOW)):
                pass
    return time.process_time() - start


def large(scale: float) -> Iterator[tuple[str, str, Sent]]:
    """At a `scale` of 1, each is at a limit."""
    count, size = int(MAX_RECORDS * scale), int(MAX_BYTES * scale) - 100

    def filled(start: bytes, part: bytes, end: bytes = b"") -> Sent:
        return Sent("a", start + part * (size // len(part)) + end)

    def whole(document: object) -> Sent:
        return Sent("a", json.dumps(document, separators=(",", ":")).encode())

    metric = {"name": "hob", "fields": {"pan_c": 1, "air_c": 2}, "timestamp": NOW}
    keys = [f"{each:x}" for each in range(size // 11)]
    wide = b"a " + b",".join(b"%x=1" % each for each in range(1000)) + b"\n"
    yield "senml", "full pack", whole([{"n": "a", "v": 1, "t": -each} for each in range(count)])
    yield "telegraf", "full batch", whole({"metrics": [metric] * count})
    yield "influx", "full batch", Sent("", b"hob,a=b pan_c=1,air_c=2 1798891200\n" * count)
    yield "influx", "widest lines", Sent("", wide * int(MAX_COMMAS * scale / 1000))
    yield "influx", "too many fields", filled(b"", b"a b=" + b"," * 990 + b"\n")
    yield "influx", "open quotes", filled(b"", b'm x",a="' + b"y" * 300 + b"\n")
    yield "influx", "backslashes", filled(b"a", b"\\", b" b=1")
    yield "zigbee2mqtt", "too many fields", whole(dict.fromkeys(keys, 1))
    yield "zigbee2mqtt", "too deep", filled(b"", b"[")
    yield "zigbee2mqtt", "too large", Sent("a", b" " * 16 * MAX_BYTES)
    yield "tasmota", "too many fields", whole(dict.fromkeys(keys, 1))
    yield "tasmota", "empty lists", filled(b'{"a":[', b"[],", b"1]}")
    yield "shelly", "long number", filled(b'{"method":', b"1", b"}")


def main() -> None:
    print(f"format          messages a second of CPU: median (least to most) of {RUNS} runs")
    for name, make in WRITERS.items():
        writer, plugin = make(), parser(name)
        samples = (Sample(NOW + step, 100 + step / 7, 25, 0.01) for step in range(5000))
        messages = [sent for sample in samples for sent in writer.write(sample)]
        rates = sorted(len(messages) / cpu_seconds(plugin, messages) for _ in range(RUNS))
        print(f"{name:15} {statistics.median(rates):8,.0f} ({rates[0]:,.0f} to {rates[-1]:,.0f})")
    print("\nformat          message            ms at a tenth of the limit, and at the limit")
    for (name, case, tenth), (*_, full) in zip(large(0.1), large(1), strict=True):
        times = (min(cpu_seconds(parser(name), [each]) for _ in range(3)) for each in (tenth, full))
        print(f"{name:15} {case:16}", *(f"{each * 1000:8.1f}" for each in times))


if __name__ == "__main__":
    main()
