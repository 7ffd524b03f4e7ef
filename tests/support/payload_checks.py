"""What must hold for any bytes in any format. The property tests and the fuzzer share it."""

from mirepoix.errors import InvalidInputError
from mirepoix.names import check_name
from mirepoix.payloads import Payload
from mirepoix.payloads.format import MAX_RECORDS
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.device_pb2 import DeviceReport
from tests.support.payloads import WRITERS, Sample, Sent

NOW = 1_798_891_200.0

# Shapes that the writers never send.
_RARER = {
    "senml": [
        Sent("", b'[{"bver":26,"bn":"a/","bv":1,"t":-5,"n":"b","u":"%","v":0},{"vb":true,"x_":1}]'),
        Sent("a", b'[{"n":"leak","u":"/","v":1,"t":9},{"n":"b:c","vs":"x","s":1},{"bx_":1}]'),
    ],
    "home-assistant": [Sent("", b'{"entity_id":"binary_sensor.a","state":"on","attributes":{}}')],
    "telegraf": [
        Sent("", b'{"metrics":[{"name":"a","tags":{"unit":"F","b":1},"fields":{"temp":1,"v":2}}]}')
    ],
    "influx": [Sent("", b'# c\na\\ b,unit=C,x=y\\,z s="q\\"\n",t_c=1i,u=t,value=nan 17988912\n')],
    "zigbee2mqtt": [
        Sent(
            "", b'{"smoke":true,"state":"ON","last_seen":1798891200000,"device":{"friendlyName":1}}'
        )
    ],
    "tasmota": [
        Sent("stat/a/STATUS8", b'{"StatusSNS":{"E":{"Power":[1,null]},"Switch1":"ON","OBJTMP":1}}')
    ],
    "esphome": [Sent("a/binary_sensor/b/state", b"ON"), Sent("hob/sensor/pan/state", b"nan")],
    "shelly": [
        Sent("shellies/a/ext_temperature/0", b"999"),
        Sent("a/status/devicepower:0", b'{"battery":{"percent":1},"external":{"present":false}}'),
        Sent("a/status", b'{"switch:0":{"apower":1,"output":true},"smoke:0":{"alarm":true}}'),
    ],
}


def examples(name):
    writer = WRITERS[name]()
    return [*writer.announce(), *writer.write(Sample(NOW, 182.4, 25, 0.01)), *_RARER.get(name, [])]


def checked(name, plugin, topic, data):
    """The reports and the fault. Any other exception, or an unsound report, is a failure."""
    reports, fault = [], ""
    try:
        reports.extend(plugin.parse(Payload(data, topic, NOW)))
    except InvalidInputError as error:
        fault = str(error)
        assert 0 < len(fault.encode()) < 4000
    assert len(reports) <= MAX_RECORDS
    for report in reports:
        stored = report.SerializeToString()
        assert DeviceReport.FromString(stored).ByteSize() == len(stored)
        assert len(report.observation.readings.readings) <= MAX_READINGS
        if name != "protobuf":
            _check_built(report.observation)
    return reports, fault


def _check_built(observation):
    assert not observation.kitchen
    assert observation.readings.readings
    assert 0 <= observation.source_time.ToDatetime().year < 9001
    check_name("device", observation.source)
    for reading in observation.readings.readings:
        check_name("field", reading.sensor, required=True)
        check_name("unit", reading.unit)
        assert reading.HasField("value") != reading.HasField("state")
        assert not reading.quantity
