"""The chart on a real kube-apiserver, in a namespace that enforces the restricted level."""

from functools import partial

import pytest

from mirepoix.options import overlaid
from tests.support import eventually
from tests.support.charts import (
    CHART,
    EVERYTHING,
    NAMESPACE,
    TRIAL,
    Manifests,
    RefusedError,
    component,
    helm,
    running_api_server,
)

CORE = f"/api/v1/namespaces/{NAMESPACE}"
# Stand-ins that take any fields, as their operators are not here.
CUSTOM = {
    "ServiceMonitor": ("monitoring.coreos.com", "v1"),
    "PrometheusRule": ("monitoring.coreos.com", "v1"),
    "ScaledObject": ("keda.sh", "v1alpha1"),
    "TriggerAuthentication": ("keda.sh", "v1alpha1"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kubernetes")


@pytest.fixture(scope="module")
def api(folder):
    with running_api_server(folder) as client:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = {"metadata": {"name": NAMESPACE, "labels": labels}}
        client.post("/api/v1/namespaces", json=namespace).raise_for_status()
        account = {"metadata": {"name": "default"}}
        client.post(f"{CORE}/serviceaccounts", json=account).raise_for_status()
        for kind, (group, version) in CUSTOM.items():
            plural = f"{kind.lower()}s"
            anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
            served = {"served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
            spec = {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, **served}],
            }
            client.post(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                json={"metadata": {"name": f"{plural}.{group}"}, "spec": spec},
            ).raise_for_status()
            eventually(lambda path=f"/apis/{group}/{version}/{plural}": client.get(path).is_success)
        yield client


@pytest.fixture
def on_cluster(api, folder):
    return partial(helm, kubeconfig=folder / "kubeconfig")


def stored(api, plural, release, group="apps"):
    chosen = {"labelSelector": f"app.kubernetes.io/instance={release}"}
    found = api.get(f"/apis/{group}/v1/namespaces/{NAMESPACE}/{plural}", params=chosen)
    return {component(each): each for each in found.raise_for_status().json()["items"]}


def admission(api, spec):
    """A Deployment is accepted whatever its pods break, so ask about the pod itself."""
    # A StatefulSet's controller adds the volumes of its claims.
    mounted = {each["name"] for each in spec["containers"][0].get("volumeMounts", ())}
    volumes = spec.get("volumes", [])
    claimed = mounted & {"data"} - {each["name"] for each in volumes}
    claims = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claimed]
    pod = {"metadata": {"name": "asked"}, "spec": spec | {"volumes": volumes + claims}}
    return api.post(f"{CORE}/pods", params={"dryRun": "All", "fieldValidation": "Strict"}, json=pod)


def assert_admitted(api, on_cluster, release):
    text = on_cluster("get", "manifest", release) + on_cluster("get", "hooks", release)
    pods = Manifests.parse(text).pods()
    for pod in pods.values():
        answer = admission(api, pod["spec"])
        assert answer.status_code == 201, answer.text
        assert "warning" not in answer.headers
    return pods


def test_every_option_installs_upgrades_and_rolls_back(api, on_cluster):
    def templates():
        deployments = stored(api, "deployments", "live")
        return {name: each["spec"]["template"] for name, each in deployments.items()}

    def jobs():
        return {each["metadata"]["name"] for each in stored(api, "jobs", "live", "batch").values()}

    on_cluster("install", "live", CHART, values=EVERYTHING)
    pods = assert_admitted(api, on_cluster, "live")
    assert {"guard", "north-wing", "triton", "models", "test"} <= pods.keys()
    first, first_jobs = templates(), jobs()
    assert len(first_jobs) == 3

    on_cluster("upgrade", "live", CHART, values=overlaid(EVERYTHING, {"image": {"tag": "next"}}))
    assert [name for name, each in templates().items() if each == first[name]] == ["triton"]
    assert len(jobs() - first_jobs) == 3

    on_cluster("rollback", "live", 1)
    assert (templates(), jobs()) == (first, first_jobs)

    on_cluster("uninstall", "live")
    assert not templates()


def test_the_trial_is_admitted_under_the_longest_release_name(api, on_cluster):
    release = "x" * 53
    assert "This is a trial" in on_cluster("install", release, CHART, values=TRIAL)
    pods = assert_admitted(api, on_cluster, release)
    assert stored(api, "statefulsets", release).keys() == {"kafka", "postgres"}

    as_root = pods["guard"]["spec"] | {"securityContext": {"runAsUser": 0}}
    assert 'violates PodSecurity \\"restricted' in admission(api, as_root).text
    wrong = overlaid(TRIAL, {"services": {"guard": {"volumeMounts": [{"name": "nowhere"}]}}})
    with pytest.raises(RefusedError, match="mountPath"):
        on_cluster("upgrade", release, CHART, values=wrong)
