"""What the chart renders, and what it refuses."""

import re
import subprocess
import tomllib

import pytest
import yaml

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.inference.local import LocalInference
from mirepoix.options import overlaid
from mirepoix.settings import SERVICES, load_settings
from mirepoix.web.contracts import built_in_contracts
from tests.support import ROOT
from tests.support.charts import (
    CHART,
    EVERYTHING,
    EXISTING,
    TRIAL,
    RefusedError,
    helm,
    rendered,
    selects,
)
from tests.support.programs import program

MANUAL = (ROOT / "docs/kubernetes.md").read_text(encoding="utf-8")
VITAL = ["gateway", "guard", "notify"]


@pytest.fixture(scope="module")
def plain():
    return rendered(EXISTING)


@pytest.fixture(scope="module")
def everything():
    return rendered(EVERYTHING)


def container(manifests, name):
    return manifests.pods()[name]["spec"]["containers"][0]


def variables(manifests, name):
    return {each["name"]: each for each in container(manifests, name)["env"]}


def check_settings(manifests, folder):
    """Loads each pod's file and variables as its process would."""
    for name in manifests.of("Deployment", "Job").keys() - {"triton"}:
        annotations = manifests.pods()[name]["metadata"]["annotations"]
        (folder / "mirepoix.yaml").write_text(annotations["mirepoix/settings"])
        with pytest.MonkeyPatch.context() as patch:
            for key, each in variables(manifests, name).items():
                secret = f"https://{key.lower().replace('_', '')}.example/{'x' * 32}"
                patch.setenv(key, each.get("value", secret))
            settings = load_settings(folder / "mirepoix.yaml")
        if name in manifests.of("Deployment"):
            assert settings.server.tokens
            assert not settings.server.on_loopback


def test_it_passes_lint_and_has_our_version():
    helm("lint", CHART, "--strict", values=EVERYTHING)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_every_service_has_a_deployment_and_every_contract_a_route(plain, everything):
    assert plain.of("Deployment").keys() == {*SERVICES.names(), "triton"}
    contracts = built_in_contracts()
    assert plain.settings("gateway")["server"]["peers"].keys() == contracts.keys() - {"gateway"}
    (rule,) = everything.of("Ingress")["grpc"]["spec"]["rules"]
    routes = {each["path"]: each["backend"]["service"]["name"] for each in rule["http"]["paths"]}
    for name, contract in contracts.items():
        assert routes[f"/{contract.full_name}"] == f"mirepoix-{name}"


def test_lag_is_read_from_the_groups_that_the_services_join(tmp_path):
    services = yaml.safe_load((CHART / "values.yaml").read_text())["services"]
    given = {"notify": {"contacts": {"anna": {"webhook": {"url": "https://pager.example"}}}}}
    bus = EmbeddedBus(tmp_path)
    for name, values in services.items():
        service = SERVICES.create(name, given.get(name), name, Host(bus, LocalInference()))
        groups = set(values.get("consumerGroups", ()))
        assert groups <= service.handlers.keys()
        assert bool(groups) == bool(service.handlers)
        service.close()
    bus.close()


def test_an_autoscaler_alone_sets_replicas_and_never_to_zero(everything):
    for name in ("guard", "vision"):
        assert "replicas" not in everything.of("Deployment")[name]["spec"]
    assert everything.of("HorizontalPodAutoscaler")["vision"]["spec"]["minReplicas"] == 2
    scaled = everything.of("ScaledObject")["guard"]["spec"]
    (trigger,) = (each["metadata"] for each in scaled["triggers"])
    assert (scaled["minReplicaCount"], trigger["consumerGroup"]) == (2, "live-guard")
    assert (trigger["tls"], trigger["sasl"]) == ("enable", "scram_sha512")
    assert trigger["scaleToZeroOnInvalidOffset"] == "true"
    login = everything.of("TriggerAuthentication")["guard"]["spec"]
    assert [each["parameter"] for each in login["secretTargetRef"]] == ["password", "ca"]
    (user,) = login["configMapTargetRef"]
    assert everything.of("ConfigMap")["guard"]["data"][user["key"]] == "cook"


@pytest.mark.parametrize("values", [EXISTING, TRIAL, EVERYTHING])
def test_each_pod_has_valid_settings_and_a_token_and_no_secret_is_rendered(values, tmp_path):
    manifests = rendered(values)
    check_settings(manifests, tmp_path)
    assert not manifests.of("Secret")
    for pod in manifests.pods().values():
        assert pod["spec"]["enableServiceLinks"] is False
        for each in pod["spec"]["containers"] + pod["spec"].get("initContainers", []):
            assert each["securityContext"]["readOnlyRootFilesystem"]
            assert each["resources"]["limits"]["memory"]
            for variable in each.get("env", ()):
                assert "value" not in variable or not re.search("PASSWORD|SECRET", variable["name"])


@pytest.mark.parametrize("sample", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL))
def test_the_manuals_values_render(sample, tmp_path):
    check_settings(rendered(overlaid(EXISTING, yaml.safe_load(sample))), tmp_path)


def test_a_secret_goes_only_to_the_pods_that_read_it(everything):
    def having(variable):
        return {
            name
            for name in everything.of("Deployment", "Job")
            if f"MIREPOIX_{variable}" in variables(everything, name)
        }

    assert having("DATABASE__PASSWORD") == {"gateway", "policy", "classification", "migrate"}
    assert having("MQTT__PASSWORD") == {"notify", "connector", "north-wing"}
    assert having("NOTIFY__CONTACTS__WARDEN__WEBHOOK__URL") == {"notify"}
    assert having("CONNECTOR__CAMERAS__HOB__ADDRESS") == {"north-wing"}


def test_a_change_of_model_restarts_neither_the_guard_nor_triton(plain):
    before = plain.pods()
    after = rendered(overlaid(EXISTING, {"settings": {"vision": {"change": 8}}})).pods()
    changed = {name for name in before if before[name] != after[name]}
    assert {"vision", "classification", "models"} <= changed
    assert not changed & {*VITAL, "connector", "triton", "migrate"}


def test_new_settings_change_nothing_that_an_old_pod_reads(plain):
    def beside_pods(manifests):
        return [each for each in manifests if each["kind"] not in ("Deployment", "Job")]

    models = {"trained": "/trained/june", "non_commercial": False}
    after = rendered(overlaid(EXISTING, {"settings": {"guard": {"typo": 1}, "models": models}}))
    assert beside_pods(after) == beside_pods(plain)
    for name in ("policy", "classification", "explain", "models"):
        assert after.settings(name)["models"] == models


def test_settings_that_a_pod_cannot_hold_are_refused():
    kitchens = {"home": {"title": "x" * 250_000}}
    with pytest.raises(RefusedError, match="over 250 kB"):
        rendered(overlaid(EXISTING, {"settings": {"kitchens": kitchens}}))


def test_what_alerts_waits_for_nothing_and_connectors_never_overlap(plain, everything):
    assert [each["kind"] for each in plain if "annotations" in each["metadata"]] == ["Pod"]
    for name in VITAL:
        deployment = plain.of("Deployment")[name]["spec"]
        assert deployment["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
        assert "initContainers" not in deployment["template"]["spec"]
        assert "persistentVolumeClaim" not in str(deployment)
        budget = plain.of("PodDisruptionBudget")[name]["spec"]
        assert selects(budget["selector"], deployment["template"])
    for name in ("connector", "north-wing"):
        deployment = everything.of("Deployment")[name]["spec"]
        assert (deployment["replicas"], deployment["strategy"]) == (1, {"type": "Recreate"})


def test_triton_and_its_models_agree_on_the_gpu(plain):
    trial = rendered(TRIAL)
    assert container(plain, "triton")["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert "nvidia.com/gpu" not in str(trial)
    for manifests, on_cpu in ((plain, False), (trial, True)):
        command = container(manifests, "models")["command"]
        assert ("--cpu" in command) == on_cpu
        assert f"--model-repository={command[3]}" in container(manifests, "triton")["args"]


def test_with_sensors_alone_there_is_no_triton_and_no_volume():
    (sample,) = re.findall(r"```yaml\n(# Sensors alone.*?)```", MANUAL, re.DOTALL)
    manifests = rendered(overlaid(EXISTING, yaml.safe_load(sample)))
    assert manifests.of("Deployment").keys() == {*VITAL, "connector", "policy", "replay"}
    assert not manifests.of("PersistentVolumeClaim")


def test_the_network_lets_in_only_those_that_need_each_port():
    manifests = rendered(TRIAL)
    pods = manifests.pods()
    policies = [each["spec"] for each in manifests if each["kind"] == "NetworkPolicy"]

    def admitted(target, port):
        own = [each for each in policies if selects(each["podSelector"], pods[target])]
        assert any("Ingress" in each["policyTypes"] for each in own)
        return {
            name
            for policy in own
            for rule in policy.get("ingress", ())
            if {"port": port} in rule["ports"]
            for peer in rule["from"]
            for name, pod in pods.items()
            if selects(peer["podSelector"], pod)
        }

    models = {"vision", "audio", "text", "sensor", "fusion", "classification", "explain"}
    assert admitted("triton", 8001) == models
    assert admitted("triton", 8000) == set()
    assert admitted("postgres", 5432) == {"gateway", "policy", "classification", "migrate"}
    assert admitted("kafka", 9092) == {*SERVICES.names(), "topics"}
    assert admitted("policy", 50051) == {"gateway", "test"}
    (open_egress,) = (each for each in policies if each.get("egress") == [{}])
    reaching = {name for name, pod in pods.items() if selects(open_egress["podSelector"], pod)}
    assert reaching == {"notify", "connector", "models"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("settings: {kafka: {servers: ''}}", "set settings.kafka.servers"),
        ("settings: {database: {url: ''}}", "set settings.database.url"),
        ("trial: {enabled: true}", "brings its own Kafka"),
        ("settings: {gaurd: {low_battery: 5}}", "gaurd is in no known section"),
        ("services: {guard: {replica: 3}}", "'replica' not allowed"),
        ("settings: {server: {port: 99999}}", "'port'"),
        ("settings: {mqtt: {password: hunter2}}", "a 'password' in its manifest"),
        ("settings: {server: {tokens: {a: {secret: 12}}}}", "a 'secret' in its manifest"),
        ("settings: {database: {url: 'postgresql://a:b@c/d'}}", "address with a password"),
        ("settings: {database: {url: 'postgresql://c/d?user=a&password=b'}}", "with a password"),
        ("secretSettings: {notify.contacts.Anna.webhook.url: {name: a, key: b}}", "Anna"),
        ("services: {connector: {replicas: 2}}", "would each read every source"),
        ("services: {north: {runs: connector, autoscaling: {by: cpu}}}", "would each read"),
        ("services: {guard: {replicas: 13}}", "13 replicas need as many"),
        ("services: {guard: {replicas: 7, autoscaling: {by: cpu}}}", "is below replicas"),
        ("services: {guard: {replicas: 0, autoscaling: {by: lag}}}", "at least 1"),
        ("services: {replay: {autoscaling: {by: lag}}}", "needs consumerGroups"),
        ("triton: {enabled: false}", "needs Triton"),
        ("jobs: {models: {enabled: false}}", "Triton needs its models"),
        ("ingress: {enabled: true, host: a.example}", "shut every client out"),
        ("monitoring: {serviceMonitor: true}", "shut Prometheus out"),
        ("networkPolicy: {egress: {restricted: true}}", "cut off Kafka"),
    ],
)
def test_values_that_would_do_harm_are_refused(values, cause):
    with pytest.raises(RefusedError, match=cause):
        rendered(overlaid(EXISTING, yaml.safe_load(values)))


def test_each_alert_rule_fires_when_it_should_and_not_before(everything, tmp_path):
    rules = everything.of("PrometheusRule")[""]["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    ours = 'namespace="kitchens", release="mirepoix"'
    services = everything.of("Deployment").keys() - {"triton"}
    healthy = {f'mirepoix_ready{{OURS, component="{name}"}}': "1x40" for name in services} | {
        'up{OURS, component="triton"}': "1x40",
        'mirepoix_lag_seconds{OURS, handler="guard"}': "1x40",
        'mirepoix_lag_seconds{OURS, handler="vision"}': "25x40",
        'mirepoix_lag_seconds{namespace="kitchens", release="other", handler="guard"}': "99x40",
        'mirepoix_notifications_total{OURS, contact="anna", outcome="sent"}': "0+1x40",
        'mirepoix_notifications_total{OURS, contact="anna", outcome="failed"}': "0+1x40",
        'mirepoix_dead_letters_total{OURS, handler="guard"}': "3x40",
    }
    delay = 'mirepoix_alert_delay_seconds_bucket{OURS, stage="raised", severity="critical", le='
    faults = {
        "": {},
        "ServiceDown": {'mirepoix_ready{OURS, component="guard"}': "1x27 0x12"},
        "TritonDown": {'up{OURS, component="triton"}': "1x20 0x20"},
        "GuardingLate": {'mirepoix_lag_seconds{OURS, handler="guard"}': "1x27 20x12"},
        "HistoryBehind": {'mirepoix_lag_seconds{OURS, handler="gateway.alerts"}': "0+5x40"},
        "AlertsSlow": {
            delay + '"10"}': "0x40",
            delay + '"30"}': "0+1x40",
            delay + '"+Inf"}': "0+1x40",
        },
        "NotificationsFailing": {
            'mirepoix_notifications_total{OURS, contact="ben", outcome="failed"}': "0+2x40"
        },
        "SourceLost": {'mirepoix_connector_connected{OURS, source="hob"}': "1x20 0x20"},
        "Shedding": {'mirepoix_shed_total{OURS, handler="vision"}': "0+9x40"},
        "DeadLetters": {'mirepoix_dead_letters_total{OURS, handler="vision"}': "_x28 1x12"},
    }
    names = {rule["alert"] for group in rules["groups"] for rule in group["rules"]}
    assert names == {f"Mirepoix{name}" for name in faults if name}
    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": [
                {"series": series.replace("OURS", ours), "values": values}
                for series, values in (healthy | fault).items()
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "30m",
                    "exp_samples": [{"labels": f'{{alertname="Mirepoix{name}"}}', "value": 1}]
                    * bool(name),
                }
            ],
        }
        for name, fault in faults.items()
    ]
    cases = {"rule_files": ["rules.yaml"], "tests": tests}
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(cases))
    board = yaml.safe_load(everything.of("ConfigMap")["dashboard"]["data"]["mirepoix.json"])
    queries = [
        {"record": f"panel_{panel['id']}", "expr": each["expr"].replace("$__rate_interval", "1m")}
        for panel in board["panels"]
        for each in panel["targets"]
    ]
    (tmp_path / "board.yaml").write_text(
        yaml.safe_dump({"groups": [{"name": "a", "rules": queries}]})
    )
    for command in ("check rules rules.yaml board.yaml", "test rules cases.yaml"):
        done = subprocess.run(
            [program("promtool"), *command.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
