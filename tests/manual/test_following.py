"""Follows each page: types its commands and runs its code, in order."""

import re
import shlex
import shutil
import sys
import threading
from pathlib import Path

import httpx
import pytest

from mirepoix.client import Client, readings
from mirepoix.v1.observation_pb2 import QUANTITY_PAN_TEMPERATURE
from tests.manual.pages import PAGES, commands, sample, samples
from tests.manual.props import lay_out
from tests.manual.reader import Reader
from tests.support import ROOT, eventually
from tests.support.home_assistant import HomeAssistantStandIn
from tests.support.notifying import Receiver
from tests.support.servers import certificates

# Commands that begin so are not run here, and why. Ours still have their options checked.
NOT_RUN = {
    ("make ", "source ", "python3 -m venv", "pip install ."): "set-up; see test_install.py",
    (
        "python benchmarks/",
        "python -m benchmarks.",
        "python -m mirepoix_lab.simulation",
    ): "a benchmark",
    (
        "mirepoix compose",
        "mirepoix train sensors",
        "mirepoix train fusion",
        "mirepoix train policy",
        "mirepoix train rgbnet",
        "mirepoix evaluate emotion ",
        "mirepoix evaluate fusion",
        "mirepoix evaluate policy",
        "mirepoix evaluate rgbnet",
        "mirepoix evaluate taste",
    ): "takes minutes; tests/tools runs it on less data",
}
PREPARATIONS = {}


def before(*pages):
    """Marks what a page takes for granted. It may yield, and then check the outcome."""
    return lambda prepare: PREPARATIONS.update(dict.fromkeys(pages, prepare))


@pytest.fixture(scope="module")
def props(data, tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("props"), data)


@pytest.fixture
def reader(props, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(props, tmp_path / "work", symlinks=True))
    with Reader(monkeypatch) as reader:
        yield reader


def check_only(reader, command):
    words = shlex.split(command)
    if words[0] == "mirepoix":
        reader.type(f"{command.replace('$', '')} --help")
    elif words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    elif words[0] == "python" and words[1] != "-m":
        assert (ROOT / words[1]).is_file()


# That page needs Docker or a cluster with nodes. tests/deploy installs the chart with its values.
FOLLOWED = [page for page in PAGES if samples(page, "sh", "python") and page != "kubernetes"]


@pytest.mark.parametrize("page", FOLLOWED)
def test_a_reader_can_follow(page, reader, request):
    outcome = PREPARATIONS.get(page, nothing)(reader, request)
    next(outcome)
    for language, _, text in samples(page, "sh", "python"):
        if language == "python":
            reader.run(text)
            continue
        for command in commands(text):
            if any(map(reader.personal(command).startswith, NOT_RUN)):
                check_only(reader, command)
            else:
                reader.type(command)
    next(outcome, None)


def nothing(*_):
    yield


def hot_pan(reader, source="hob"):
    with Client(reader.own["127.0.0.1:50051"]) as client:
        pan = {"pan temperature": (330, "°C")}
        client.ingest(*(readings("home", pan, source=source) for _ in range(2)))
        return next(client.watch("home")).alert


def on_kafka(reader, request):
    """With a prefix on our topics, as the broker is shared."""
    kafka = request.getfixturevalue("kafka_settings")
    reader.own |= {"127.0.0.1:9092": kafka.servers, '"alerts"': f'"{kafka.prefix}alerts"'}
    reader.type(f"export MIREPOIX_KAFKA__PREFIX={kafka.prefix} MIREPOIX_KAFKA__PARTITIONS=1")


@before("README")
def _(reader, _request):
    yield
    assert "pan-overheating" in reader.printed


@before("api", "notifications")
def _(reader, _request):
    reader.serve("gateway", "guard")
    yield
    assert eventually(lambda: list(reader.server.connect().alerts()))


@before("http")
def _(reader, _request):
    reader.serve("gateway", "guard")
    yield
    assert '"observation_ids":["' in reader.printed
    assert '"kitchens":[' in reader.printed


@before("access")
def _(reader, _request):
    authority, server = certificates(Path("tls"))
    secret = "s" * 32
    reader.type(
        f"export MIREPOIX_SERVER__TOKENS__A__SECRET={secret} MIREPOIX_CA_FILE={authority} "
        "MIREPOIX_SERVER__TOKENS__A__RIGHTS=[administer]"
    )
    reader.own |= {
        "server.pem": server,
        "server.key": server,
        "=ca.pem": f"={authority}",
        "mpx_…": secret,
        "serve --host 0.0.0.0": "serve gateway guard",
        "kitchen.example": "127.0.0.1",
    }
    yield
    assert reader.printed.count("mpx_") == 2


@before("commands")
def _(reader, request):
    on_kafka(reader, request)
    Path("log.csv").write_text(sample("commands", "csv"), encoding="utf-8")
    yield
    assert "330 °C" in hot_pan(reader).reason
    reader.type("mirepoix replay log.csv")
    assert reader.printed.count("' as ") == 3


@before("operations")
def _(reader, request):
    on_kafka(reader, request)
    reader.type(reader.personal("export MIREPOIX_KAFKA__SERVERS=127.0.0.1:9092"))
    yield


@before("storage")
def _(reader, _request):
    yield
    reader.type("MIREPOIX_HOME=new-home mirepoix household show > restored.txt")
    assert "peanut" in Path("restored.txt").read_text()


@before("triton")
def _(reader, _request):
    # Without the large networks, as they would take 2 GB.
    reader.configure(
        "vision: {encoders: {siglip2: false, rgbnet: true}}\naudio: {transcribe: false}"
    )
    yield
    assert list(Path("models").glob("*/config.pbtxt"))


@before("gateways")
def _(reader, request):
    on_kafka(reader, request)
    reader.configure(sample("gateways", "yaml"))
    yield
    assert reader.printed.startswith("flat 12 ")


@before("home-assistant")
def _(reader, _request):
    with HomeAssistantStandIn() as home, Receiver() as phone:
        home.set_state("sensor.pan_temperature", 21, unit_of_measurement="°C")
        reader.own |= {
            "http://homeassistant.local:8123": home.section["address"],
            "YOUR-TOKEN": home.token,
            "https://ntfy.sh/": phone.url(""),
            # A reader hears the phone before answering.
            "mirepoix acknowledge --kitchen home": "until mirepoix alerts --open | grep drill; "
            "do sleep 1; done; mirepoix acknowledge --kitchen home",
        }
        reader.configure(sample("home-assistant", "yaml", "connector:"))
        yield
        eventually(lambda: phone.requests)
        for celsius in (330, 331, 332):
            home.set_state("sensor.pan_temperature", celsius)
        eventually(lambda: [each for each in phone.requests if b"The pan" in each.body])


@before("cooking")
def _(reader, _request):
    reader.serve("gateway", "guard", "policy")
    yield
    assert "Sam" in reader.printed


@before("dishes")
def _(reader, _request):
    reader.serve("gateway", "guard", "vision", "fusion", "classification")
    with reader.server.connect() as client:
        reader.given |= {"client": client, "photos": [Path("dinner.jpg").read_bytes()]}
        yield
    assert "Gran's dumplings" in reader.printed


@before("episodes", "fusion")
def _(reader, _request):
    reader.serve("gateway", "guard")
    reader.own |= {"20m": "3s", "serve --model my-model": "status"}
    done = threading.Event()

    def cook():
        with reader.server.connect() as client:
            while not done.wait(0.2):
                client.ingest(readings("home", {"pan temperature": (180, "°C")}))

    threading.Thread(target=cook, daemon=True).start()
    reader.callback(done.set)
    yield
    assert list(Path("episodes").rglob("episode.yaml"))


@before("explanations")
def _(reader, _request):
    reader.serve()
    alert = hot_pan(reader)
    reader.type("mirepoix household member Sam --allergy peanut")
    reader.type("mirepoix suggest --json")
    recommendation = re.search(r'"recommendation_id": ?"(\w+)"', reader.printed)[1]
    with reader.server.connect() as client:
        eventually(lambda: list(client.explanations("home", alert.id)), 300)
    url = f"{reader.own['http://127.0.0.1:8642']}/v1/GatewayService/ListExplanations"
    asked = {"recommendation_id": recommendation}
    eventually(lambda: httpx.post(url, json=asked, timeout=60).json()["explanations"], 300)
    reader.own |= {"alert ID": f"alert {alert.id}", "tion ID": f"tion {recommendation}"}
    yield
    assert list(Path("why").iterdir())


@before("managing")
def _(reader, _request):
    reader.serve("gateway", "guard")
    Path("first.yaml").write_text(sample("managing", "yaml"), encoding="utf-8")
    reader.type("mirepoix kitchens apply first.yaml")
    with reader.server.connect() as client:
        probe = {"Hob probe temperature": (20, "°C"), "Hob probe battery": (90, "%")}
        observation = readings("home", probe)
        observation.readings.readings[0].quantity = QUANTITY_PAN_TEMPERATURE
        client.ingest(observation)
        eventually(lambda: [each for each in client.status().kitchens if each.sensors])
    yield
    assert "flat 12" in Path("kitchens.yaml").read_text()


@before("plugins")
def _(reader, request):
    request.getfixturevalue("monkeypatch").syspath_prepend(Path("site").absolute())
    reader.own["pip install"] = (
        f"uv pip install --python {sys.executable} --no-deps --no-build-isolation --target site"
    )
    yield
    assert "apple-pie" in reader.printed


@before("rgbnet")
def _(reader, _request):
    reader.own["my-model"] = ROOT / "shared/mirepoix/shipped/rgbnet"
    yield
