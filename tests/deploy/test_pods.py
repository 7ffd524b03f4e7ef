"""The trial's containers as local processes, on its own Kafka and a real PostgreSQL and Triton."""

import re
import ssl
import subprocess
from contextlib import closing

import httpx
import pytest
import trustme
from huggingface_hub.constants import HF_HUB_CACHE
from kafka import KafkaAdminClient

from mirepoix import client, paths
from mirepoix.client import Client
from mirepoix.options import overlaid
from tests.support import ROOT, eventually, images
from tests.support.charts import CHART, TRIAL, rendered
from tests.support.notifying import Receiver
from tests.support.pods import Node
from tests.support.postgres import PASSWORD

ADMIN, METRICS = "a" * 32, "m" * 32
SECRET = {
    "admin-token": ADMIN,
    "metrics-token": METRICS,
    "database-password": PASSWORD,
    "kafka-password": "k" * 32,
}
VITAL = ["gateway", "guard", "notify"]
HOT_PAN = [client.readings("flat-12", {"pan": (value, "°C")}) for value in (330, 331)]


@pytest.fixture(scope="module")
def bins(tmp_path_factory):
    return images.built(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    """The trial's own broker."""
    with Node(tmp_path_factory.mktemp("kafka"), rendered(TRIAL), {"mirepoix": SECRET}, {}) as node:
        node.start("kafka")
        node.until_passing("kafka", "readiness")
        yield node


@pytest.fixture
def installed(tmp_path, bins, kafka):
    def node_of(values, secrets):
        manifests = rendered(overlaid(TRIAL, values))
        node = Node(tmp_path, manifests, {"mirepoix": SECRET, **secrets}, bins)
        node.ports["kafka", 9092] = kafka.ports["kafka", 9092]
        return node

    return node_of


def call(web, url, **body):
    answer = web.post(url, json=body, headers={"Authorization": f"Bearer {ADMIN}"}, timeout=120)
    assert answer.is_success, answer.text
    return answer.json()


def told(warden, kind):
    def of_kind():
        return [each for each in warden.accepted("warden") if each["kind"] == kind]

    return eventually(of_kind, 300)[0]


def members(node, group):
    login = {"sasl_plain_username": "mirepoix", "sasl_plain_password": SECRET["kafka-password"]}
    admin = KafkaAdminClient(
        bootstrap_servers=node.address("kafka", 9092),
        security_protocol="SASL_PLAINTEXT",
        sasl_mechanism="PLAIN",
        **login,
    )
    with closing(admin):
        return len(admin.describe_groups([group])[group]["members"])


def fill_model_volume(node):
    # As an earlier run of the job would have left it, to spare the downloads and exports.
    volume = node.claim("mirepoix-models")
    (volume / "backbones").mkdir()
    (volume / "backbones/hub").symlink_to(HF_HUB_CACHE)
    (volume / "cache").symlink_to(paths.cache())
    node.start("models", "--backend=python")  # The Triton at hand has no other.
    node.wait("models")
    # As a read-only mount would, keep out bytecode, which makes Triton load each model again.
    for version in volume.glob("triton-cpu/*/1"):
        (version / "__pycache__").touch()


def test_a_pan_is_guarded_before_any_job_has_run_and_a_fire_passes_through_after(
    installed, postgres, tmp_path
):
    contact = {"notify.contacts.warden.webhook.url": {"name": "contacts", "key": "warden"}}
    # The default networks are slower to load.
    light = {
        "vision": {"encoders": {"siglip2": False, "rgbnet": True}},
        "audio": {"transcribe": False},
    }
    with (
        Receiver() as warden,
        installed(
            {"secretSettings": contact, "settings": light},
            {"contacts": {"warden": warden.url("warden")}},
        ) as node,
        Client(node.address("gateway", 50051), token=ADMIN) as gateway,
        httpx.Client(trust_env=False) as web,
    ):
        services = node.manifests.of("Deployment").keys() - {"triton"}
        api = f"http://{node.address('gateway', 8642)}/v1"

        # There is no Triton yet, and PostgreSQL has no such user or database.
        node.ports["postgres", 5432] = postgres.port
        # One by one, or each would compile the same modules.
        for name in (*VITAL, "text"):
            node.start(name)
            node.until_passing(name, "startup")
        for name in VITAL:
            node.until_passing(name, "readiness")
        gateway.ingest(*HOT_PAN)
        assert told(warden, "pan-overheating")["severity"] == "critical"
        assert all(node.passes(name, "liveness") for name in (*VITAL, "text"))
        assert web.post(f"{api}/GatewayService/ListAlerts", json={}).status_code == 401
        # So in a rollout, a pod that waits for its model takes no kitchen from the old one.
        assert not node.passes("text", "readiness")
        assert (members(node, "text"), members(node, "guard")) == (0, 1)

        # What PostgreSQL's image does with POSTGRES_USER and POSTGRES_PASSWORD.
        with postgres.connect() as connection:
            connection.execute(f"CREATE USER mirepoix PASSWORD '{PASSWORD}'")
            connection.execute("CREATE DATABASE mirepoix OWNER mirepoix")
        for job in ("topics", "migrate"):
            node.start(job)
            node.wait(job)
        fill_model_volume(node)
        for name in ("triton", *services - {*VITAL, "text"}):
            node.start(name)
            node.until_passing(name, "startup")
        for name in ("triton", *services):
            node.until_passing(name, "readiness")
            assert node.passes(name, "liveness")
        node.start("test")
        node.wait("test")
        assert node.log("test").count(": ready") == len(services)

        gateway.ingest(client.text("flat-13", "Help, the oil has gone up in flames!"))
        assert told(warden, "fire")["kitchen"] == "flat-13"
        eventually(lambda: {"fire", "pan-overheating"} <= {each.kind for each in gateway.alerts()})
        eventually(lambda: call(web, f"{api}/GatewayService/ListExplanations").get("explanations"))
        assert call(web, f"{api}/PolicyService/ListRecipes")["recipes"]

        scraper = {"Authorization": f"Bearer {METRICS}"}
        targets = [node.address(name, 9464) for name in services] + [node.address("triton", 8002)]
        pages = [web.get(f"http://{each}/metrics", headers=scraper).text for each in targets]
        files = [*CHART.glob("files/*"), CHART / "templates/monitoring.yaml"]
        named = re.findall(r"\b(?:mirepoix|nv)_\w+", "".join(each.read_text() for each in files))
        served = re.findall(r"# TYPE (\w+)", "".join(pages))
        assert {each.removesuffix("_bucket") for each in named} <= set(served)

        for name in VITAL:
            node.stop(name)
    assert not list((tmp_path / "root").iterdir())


def test_under_tls_the_probes_pass_and_the_gateway_reaches_a_plugin(installed, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1", "*.kitchens.svc")
    tls = {
        "ca.crt": authority.cert_pem.bytes(),
        "tls.crt": issued.cert_chain_pems[0].bytes(),
        "tls.key": issued.private_key_pem.bytes(),
    }
    build = ["build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT / "examples/colour_encoder"]
    subprocess.run([images.OWN_BIN / "uv", "--system-certs", *build], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    vision = {
        "plugins": [f"/wheels/{wheel.name}"],
        "settings": {"vision": {"encoders": {"siglip2": False, "colours": {"bins": 2}}}},
    }
    values = {
        "tls": {"secretName": "tls"},
        "settings": {"kafka": {"prefix": "tls-", "partitions": 1}},
        "defaults": {
            "volumes": [{"name": "wheels", "secret": {"secretName": "wheels"}}],
            "volumeMounts": [{"name": "wheels", "mountPath": "/wheels"}],
        },
        "services": {"vision": vision},
    }
    trust = ssl.create_default_context(cadata=tls["ca.crt"].decode())
    with (
        installed(values, {"tls": tls, "wheels": {wheel.name: wheel.read_bytes()}}) as node,
        httpx.Client(verify=trust, trust_env=False) as web,
    ):
        for name in ("gateway", "vision"):
            node.start(name)
        for name in ("gateway", "vision"):
            node.until(name, lambda name=name: '"event": "ready"' in node.log(name))
        assert node.passes("gateway", "liveness")
        assert node.passes("vision", "readiness")
        listed = call(web, f"https://{node.address('gateway', 8642)}/v1/VisionService/ListEncoders")
        assert "colours" in [each["name"] for each in listed["models"]]
