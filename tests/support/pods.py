"""Runs rendered pods as local processes.

A container's command, variables and files are as the chart gives them, apart from what a kubelet
would make true: a mount path becomes a folder, and a Service's name and port a port on loopback.
"""

import os
import re
import signal
import socket
import subprocess
import uuid
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import grpc
import httpx
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.support import eventually, images
from tests.support.broker import _jars, free_port
from tests.support.charts import NAMESPACE, selects
from tests.support.triton import triton_command

_PORTS = r"\b(?:50051|8642|9464|800[012]|909[234])\b"


class Node:
    """`secrets` holds each Secret's keys by its name, and `bins` each image's programs."""

    def __init__(self, folder, manifests, secrets, bins):
        self.folder = folder
        self.ports = defaultdict(free_port)
        """By component and container port."""
        self.manifests = manifests
        self._pods = manifests.pods()
        self.secrets = secrets
        self._bins = bins
        self._processes = {}
        self._memory = f"mirepoix-test-{uuid.uuid4().hex}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        for each in Path("/dev/shm").glob(f"{self._memory}*"):
            each.unlink(missing_ok=True)

    def address(self, name, port):
        return f"127.0.0.1:{self.ports[name, port]}"

    def claim(self, name):
        return self._made("claims", name)

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def start(self, name, *more):
        """Run the pod's init containers, and start its container with `more` arguments."""
        spec = self._spec(name)
        for container in spec.get("initContainers", ()):
            self._processes[name] = self._process(name, container)
            self.wait(name)
        self._processes[name] = self._process(name, *spec["containers"], more=more)

    def wait(self, name):
        assert self._processes[name].wait(500) == 0, self.log(name)[-4000:]

    def stop(self, name):
        self._processes[name].terminate()
        assert self._processes[name].wait(self._spec(name)["terminationGracePeriodSeconds"]) == 0

    def until(self, name, probe):
        def passes():
            assert self._processes[name].poll() is None, self.log(name)[-4000:]
            return probe()

        return eventually(passes, 300)

    def until_passing(self, name, kind):
        self.until(name, lambda: self.passes(name, kind))

    def passes(self, name, kind):
        """Whether a probe such as `liveness` passes now."""
        (container,) = self._spec(name)["containers"]
        match container[f"{kind}Probe"]:
            case {"exec": {"command": command}}:
                return self._process(name, container | {"command": command}).wait(120) == 0
            case {"httpGet": {"path": path, "port": port}}:
                with suppress(httpx.TransportError):
                    url = f"http://{self.address(name, port)}{path}"
                    return httpx.get(url, trust_env=False).is_success
            case {"grpc": {"service": service, "port": port}}:
                with (
                    suppress(grpc.RpcError),
                    grpc.insecure_channel(self.address(name, port)) as channel,
                ):
                    state = HealthStub(channel).Check(HealthCheckRequest(service=service), 30)
                    return state.status == HealthCheckResponse.SERVING
            case {"tcpSocket": {"port": port}}:
                with (
                    suppress(OSError),
                    socket.create_connection(("127.0.0.1", self.ports[name, port])),
                ):
                    return True
        return False

    def _spec(self, name):
        return self._pods[name]["spec"]

    def _made(self, *parts):
        folder = self.folder.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _process(self, name, container, more=()):
        mounts = {
            each["mountPath"]: self._made(name, each["name"])
            for each in container.get("volumeMounts", ())
        }
        volumes = {each["name"]: each for each in self._spec(name).get("volumes", ())}
        for each in container.get("volumeMounts", ()):
            if claim := volumes.get(each["name"], {}).get("persistentVolumeClaim"):
                mounts[each["mountPath"]] = self.claim(claim["claimName"])

        def local(text):
            return self._local(text, name, mounts)

        for each in container.get("volumeMounts", ()):
            for file, data in self._files(name, volumes.get(each["name"], {}), local).items():
                # A probe mounts them again, perhaps while the container reads them.
                if not (path := mounts[each["mountPath"]] / file).exists():
                    path.write_bytes(data)

        command = [local(each) for each in container.get("command", []) + container.get("args", [])]
        command, env = self._in_image(container["image"], command, local)
        for each in container.get("env", ()):
            if reference := each.get("valueFrom", {}).get("secretKeyRef"):
                env[each["name"]] = self.secrets[reference["name"]][reference["key"]]
            else:
                env[each["name"]] = local(each["value"])
        if "/tmp" in mounts:
            env["TMPDIR"] = str(mounts["/tmp"])
        with (self._made(name) / "log").open("a") as log:
            return subprocess.Popen(
                [*command, *more],
                cwd=self._made("root"),
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _files(self, name, volume, local):
        if reference := volume.get("downwardAPI"):
            annotations = self._pods[name]["metadata"]["annotations"].items()
            fields = {f"metadata.annotations['{key}']": text for key, text in annotations}
            return {
                each["path"]: local(fields[each["fieldRef"]["fieldPath"]]).encode()
                for each in reference["items"]
            }
        if reference := volume.get("secret"):
            keys = self.secrets[reference["secretName"]]
            items = reference.get("items") or [{"key": key, "path": key} for key in keys]
            return {each["path"]: keys[each["key"]] for each in items}
        if reference := volume.get("configMap"):
            (found,) = (
                each
                for each in self.manifests
                if (each["kind"], each["metadata"]["name"]) == ("ConfigMap", reference["name"])
            )
            return {file: local(text).encode() for file, text in found["data"].items()}
        return {}

    def _in_image(self, image, command, local):
        """The command and variables that stand for an image."""
        if command[0] == "tritonserver":
            program, env = triton_command()
            memory = f"--backend-config=python,shm-region-prefix-name={self._memory}"
            return [*program, *command[1:], memory], env
        if not image.startswith("mirepoix:"):
            # Quick to start, rather than quick to run.
            quick = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
            command = [each.replace("/opt/kafka/libs", str(_jars())) for each in command]
            return command, {"PATH": os.environ["PATH"]} | quick
        target = image.rpartition("-")[2]
        env = {key: local(value) for key, value in images.variables(target).items()}
        # pip is the base image's.
        path = os.pathsep.join(map(str, [self._bins[target], images.OWN_BIN]))
        return command, env | {"PATH": path, "OMP_NUM_THREADS": "1"}

    def _local(self, text, name, mounts):
        paths = "|".join(map(re.escape, mounts)) or "(?!)"
        pattern = (
            rf"(?P<service>[\w-]+)\.{NAMESPACE}\.svc:(?P<port>\d+)"
            rf"|(?P<path>(?<![\w./])(?:{paths})(?![\w.-]))"
            rf"|(?P<own>{_PORTS})|0\.0\.0\.0"
        )

        def replacement(found):
            if found["service"]:
                return self.address(*self._behind(found["service"], int(found["port"])))
            if found["path"]:
                return str(mounts[found["path"]])
            return str(self.ports[name, int(found["own"])]) if found["own"] else "127.0.0.1"

        return re.sub(pattern, replacement, text)

    def _behind(self, service, port):
        """The component and container port that a Service leads to."""
        (spec,) = (
            each["spec"]
            for each in self.manifests
            if (each["kind"], each["metadata"]["name"]) == ("Service", service)
        )
        (target,) = (each.get("targetPort", port) for each in spec["ports"] if each["port"] == port)
        (found,) = (
            (name, each["containerPort"])
            for name, pod in self._pods.items()
            if selects({"matchLabels": spec["selector"]}, pod)
            for each in pod["spec"]["containers"][0]["ports"]
            if target in (each["name"], each["containerPort"])
        )
        return found
