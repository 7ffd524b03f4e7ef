"""What services rely on, of the in-process runtimes and of a real Triton alike."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.inference import Port, onnx_runtime
from mirepoix.inference.choice import TritonSettings
from mirepoix.inference.local import LocalInference
from mirepoix.inference.triton import TritonInference
from mirepoix.settings import Settings
from mirepoix_lab.local import LocalModels
from tests.support import eventually, freeze
from tests.support.onnx_files import averaging
from tests.support.servers import certificates
from tests.support.triton import POLLING, add_to_repository, running_triton, tiny_network

X = np.array([[1, 2, 3], [3, 0, 1]])


def client_of(*tritons, **settings):
    address = "ipv4:" + ",".join(each.address for each in tritons)
    return TritonInference(TritonSettings(address=address, **settings))


def answer(inference, network):
    """None in an outage."""
    with suppress(UnavailableError):
        return inference.load(network).run({"x": X})[0].tolist()
    return None


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two versions of a network, which differ in shape, and a user's own file."""
    folder = tmp_path_factory.mktemp("inference")
    (folder / "mine").mkdir()
    apart = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    file = averaging(folder / "mine/own.onnx", ["batch", 3, 8, 8], [2, 3], scale=2, **apart)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIREPOIX_CACHE", str(folder / "cache"))
        old, new = tiny_network("1"), tiny_network("2", width=3)
        yield SimpleNamespace(old=old, new=new, file=file, folder=folder)


@pytest.fixture(scope="module")
def triton(made):
    repository = add_to_repository(made.folder / "models", [made.old, made.new, made.file])
    with running_triton(repository) as running:
        yield running


@pytest.fixture
def one_model(made, tmp_path):
    return add_to_repository(tmp_path / "models", [made.old])


@pytest.fixture(params=["openvino", "onnxruntime", "triton"])
def runtime(request, made, monkeypatch):
    if request.param == "triton":
        return client_of(request.getfixturevalue("triton"))
    # The GPU's runtime, on its kernels for the CPU.
    monkeypatch.setattr("mirepoix.inference.local.has_usable_gpu", lambda: True)
    monkeypatch.setattr(
        onnx_runtime,
        "on_gpu",
        lambda file, _: onnx_runtime.OnnxRuntimeSession(file, "CPUExecutionProvider"),
    )
    return LocalInference(device="cpu" if request.param == "openvino" else "auto")


def test_a_network_loads_once_with_its_ports_and_files(runtime, made):
    runtime.declare(made.old)
    assert not runtime.has_loaded(made.old)
    session = runtime.load(made.old)
    assert runtime.has_loaded(made.old)
    assert runtime.load(made.old) is session
    assert session.inputs == [Port("x", (None, None), "int64")]
    assert session.outputs == [Port("y", (None, 2), "float32")]
    assert (session.assets / "words.txt").read_text() == "the words of 1"


def test_each_version_gives_its_own_answer(runtime, made):
    assert answer(runtime, made.old) == [[10, 20], [30, 0]]
    assert answer(runtime, made.new) == [[10, 20, 30], [30, 0, 10]]
    assert (runtime.load(made.new).assets / "words.txt").read_text() == "the words of 2"


@pytest.mark.parametrize("rows", [1, 32, 33, 300])
def test_a_batch_of_any_size_keeps_its_order_and_is_the_callers_own(runtime, made, rows):
    x = np.random.default_rng(0).integers(0, 4, (5, rows)).T
    session = runtime.load(made.old)
    [y] = session.run({"x": x})
    session.run({"x": 3 - x})
    y += 1
    np.testing.assert_array_equal(y, 10 * x[:, :2] + 1)


def test_threads_get_their_own_answers_whatever_their_lengths(runtime, made):
    session, random = runtime.load(made.old), np.random.default_rng(0)
    inputs = [random.integers(0, 4, (1 + each % 3, 2 + each % 2)) for each in range(100)]
    with ThreadPoolExecutor(12) as pool:
        for x, [y] in zip(inputs, pool.map(lambda x: session.run({"x": x}), inputs), strict=True):
            np.testing.assert_array_equal(y, 10 * x[:, :2])


def test_an_input_that_does_not_fit_is_an_error_and_not_an_outage(runtime, made):
    with pytest.raises(RuntimeError):
        runtime.load(made.old).run({"x": X[None]})
    assert answer(runtime, made.old)


def test_a_users_own_file_is_an_encoder(runtime, made):
    given = {"file": made.file, "mean": [0, 0, 0], "std": [1, 1, 1]}
    sections = {"vision": {"encoders": {"siglip2": False, "onnx": given}}}
    encoder = LocalModels(Settings.from_sections(sections), runtime).encoder("vision")
    vectors = encoder.encode([Image.new("RGB", (20, 20), each) for each in ("red", "blue")])
    np.testing.assert_allclose(vectors, [[2, 0, 0], [0, 0, 2]], atol=1e-5)


def test_triton_batches_calls_and_a_bad_one_fails_alone(triton, made):
    session, together = client_of(triton).load(made.new), threading.Barrier(16)

    def call(number):
        together.wait()
        try:
            return session.run({"x": np.full((1, 3), number % 4 if number else 99)})[0][0, 0]
        except RuntimeError:
            return None

    def shared_a_batch():
        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(call, range(16))) == [None, *(10 * (np.arange(1, 16) % 4))]
        # No other test sends this version more than two rows.
        return any(each["batch_size"] >= 4 for each in triton.statistics("tiny-2")["batch_stats"])

    eventually(shared_a_batch)


def test_another_version_is_never_used_in_place_of_a_missing_one(triton, made):
    with pytest.raises(UnavailableError, match=r"has not loaded tiny-3.*mirepoix triton write"):
        client_of(triton).load(replace(made.old, version="3"))


def test_files_come_from_triton_into_an_empty_cache(triton, made, monkeypatch, tmp_path):
    monkeypatch.setenv("MIREPOIX_CACHE", str(tmp_path / "empty"))
    assets = client_of(triton).load(made.old).assets
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [assets / "words.txt"]
    monkeypatch.setenv("MIREPOIX_CACHE", str(assets / "words.txt"))
    with pytest.raises(PreconditionError, match="Point MIREPOIX_CACHE"):
        client_of(triton).load(made.old)


def test_a_rollout_adds_and_prunes_under_running_services(made, one_model):
    with running_triton(one_model, flags=POLLING) as triton:
        inference = client_of(triton, tries=1)

        def new_answer():
            assert answer(inference, made.old) == [[10, 20], [30, 0]]
            return answer(inference, made.new)

        assert new_answer() is None
        add_to_repository(one_model, [made.new], keep=2)
        assert eventually(new_answer) == [[10, 20, 30], [30, 0, 10]]
        add_to_repository(one_model, [made.new], keep=1)
        eventually(lambda: answer(inference, made.old) is None)
        assert answer(inference, made.new)


def test_calls_spread_over_replicas_and_outlive_them(made, one_model):
    with running_triton(one_model) as first, running_triton(one_model) as second:
        inference = client_of(first, second)

        def rows_served():
            return np.array(
                [each.statistics("tiny-1")["inference_count"] for each in (first, second)]
            )

        def shared_evenly():
            before = rows_served()
            assert all(answer(inference, made.old) for _ in range(10))
            return (rows_served() - before).tolist() == [10, 10]

        eventually(shared_evenly)
        first.kill()
        assert all(answer(inference, made.old) for _ in range(10))
        second.kill()
        with pytest.raises(UnavailableError, match="cannot run tiny-1 now"):
            inference.load(made.old).run({"x": X})
        first.start()
        assert eventually(lambda: answer(inference, made.old)) == [[10, 20], [30, 0]]


def test_a_triton_that_hangs_is_an_outage_at_the_deadline(triton, made):
    inference = client_of(triton, deadline_s=1)
    eventually(lambda: answer(inference, made.old))
    freeze(triton.process)
    try:
        with pytest.raises(UnavailableError, match="Deadline"):
            inference.load(made.old).run({"x": X})
    finally:
        os.kill(triton.process.pid, signal.SIGCONT)
    assert eventually(lambda: answer(inference, made.old))


def test_tls_checks_both_sides(made, one_model, tmp_path):
    authority, pair = certificates(tmp_path / "ours")
    stranger, _ = certificates(tmp_path / "theirs")
    flags = [
        "--grpc-use-ssl-mutual=true",
        "--grpc-use-ssl=true",
        f"--grpc-server-cert={pair}",
        f"--grpc-server-key={pair}",
        f"--grpc-root-cert={authority}",
    ]
    with running_triton(one_model, flags=flags) as triton:

        def reached(**tls):
            return answer(TritonInference(TritonSettings(address=triton.address, **tls)), made.old)

        assert reached(ca_file=authority, certificate_file=pair)
        assert not reached(ca_file=authority)
        assert not reached(ca_file=stranger, certificate_file=pair)
        assert not reached()
        with pytest.raises(PreconditionError, match=r"cannot read .*absent\.pem"):
            reached(ca_file=tmp_path / "absent.pem")
