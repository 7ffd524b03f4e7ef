"""The Helm chart, rendered by Helm, and a real Kubernetes API server to install it on."""

import json
import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import yaml

from mirepoix import paths
from tests.support import ROOT, eventually
from tests.support.broker import free_port
from tests.support.programs import program
from tests.support.servers import certificates

CHART = ROOT / "deploy/k8s/mirepoix"
NAMESPACE = "kitchens"
TRIAL = yaml.safe_load((CHART / "values-trial.yaml").read_text())
EVERYTHING = yaml.safe_load((ROOT / "tests/deploy/everything.yaml").read_text())
EXISTING = {
    "settings": {
        "kafka": {"servers": "kafka.example:9092"},
        "database": {"url": "postgresql://mirepoix@postgres.example/mirepoix"},
    }
}


class RefusedError(Exception):
    pass


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """With no `kubeconfig` it can reach no cluster, whatever this machine is logged in to."""
    given = [] if values is None else ["--values", "-"]
    done = subprocess.run(
        [program("helm"), *map(str, arguments), "--namespace", NAMESPACE, *given],
        input=json.dumps(values),
        env={"KUBECONFIG": str(kubeconfig), "HOME": str(paths.cache() / "test-helm")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RefusedError(done.stdout + done.stderr)
    return done.stdout


class Manifests(list):
    @classmethod
    def parse(cls, text):
        return cls(each for each in yaml.load_all(text, yaml.CSafeLoader) if each)

    def of(self, *kinds):
        """By component."""
        return {component(each): each for each in self if each["kind"] in kinds}

    def pods(self):
        """The metadata and spec of each component's pods."""
        owners = self.of("Deployment", "StatefulSet", "Job")
        return {name: each["spec"]["template"] for name, each in owners.items()} | self.of("Pod")

    def settings(self, name):
        return yaml.safe_load(self.pods()[name]["metadata"]["annotations"]["mirepoix/settings"])


def component(manifest):
    return manifest["metadata"]["labels"].get("app.kubernetes.io/component", "")


def rendered(values, release="mirepoix"):
    return Manifests.parse(helm("template", release, CHART, values=values))


def selects(selector, pod):
    labels = pod["metadata"]["labels"]
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        each["operator"] == "In" and labels.get(each["key"]) in each["values"]
        for each in selector.get("matchExpressions", ())
    )


@contextmanager
def _running(log, *command):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def running_api_server(folder):
    """Yields an HTTP client of it, and writes `kubeconfig` in the folder. It runs no pods."""
    authority, certificate = certificates(folder)
    token, port = secrets.token_hex(16), free_port()
    address = f"https://127.0.0.1:{port}"
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": address, "certificate-authority": str(authority)}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(config))
    with ExitStack() as stack:
        stack.enter_context(
            _running(
                folder / "etcd.log",
                program("etcd"),
                f"--data-dir={folder / 'etcd'}",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls={peer}",
                "--unsafe-no-fsync",
            )
        )
        server = stack.enter_context(
            _running(
                folder / "api.log",
                program("kube-apiserver"),
                f"--etcd-servers={etcd}",
                f"--secure-port={port}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.0.0.0/24",
                f"--tls-cert-file={certificate}",
                f"--tls-private-key-file={certificate}",
                f"--token-auth-file={folder / 'tokens.csv'}",
                "--anonymous-auth=false",
                f"--service-account-key-file={certificate}",
                f"--service-account-signing-key-file={certificate}",
                f"--service-account-issuer={address}",
                # No controller is there to lift it from a deleted claim.
                "--disable-admission-plugins=StorageObjectInUseProtection",
            )
        )
        client = stack.enter_context(
            httpx.Client(
                base_url=address,
                headers={"Authorization": f"Bearer {token}"},
                verify=ssl.create_default_context(cafile=authority),
                trust_env=False,
                timeout=60,
            )
        )

        def ready():
            assert server.poll() is None, (folder / "api.log").read_text()[-2000:]
            with suppress(httpx.TransportError):
                return client.get("/readyz").is_success

        eventually(ready, 300)
        yield client
