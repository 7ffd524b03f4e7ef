"""The explain service, with the real networks and whatever weights are shipped."""

import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from copy import copy

import numpy as np
import pytest
import torch
from PIL import Image

from mirepoix import client
from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.bus.kafka import KafkaBus
from mirepoix.client import Client
from mirepoix.errors import DeniedError, InvalidInputError, OverloadedError
from mirepoix.host import Host
from mirepoix.messages import MIB, timestamp
from mirepoix.runner.worker import Worker
from mirepoix.senses.waves import RATE, decode
from mirepoix.settings import Settings
from mirepoix.v1 import embedding_pb2 as senses
from mirepoix.v1.alert_pb2 import JUDGEMENT_SENSES, TRANSITION_OPENED, Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import ATTRIBUTION_METHOD_SHAP
from mirepoix.vectors import unpack
from mirepoix_explain import workshop
from mirepoix_explain.alerts import PICTURE_BURST
from mirepoix_explain.detail.breakdowns import parts_of
from mirepoix_explain.means import Means
from mirepoix_explain.media import RecentMedia
from mirepoix_explain.presence import Presence
from mirepoix_explain.service import ExplainService
from mirepoix_lab.explaining import LocalExplainer, request_about
from mirepoix_lab.simulation.sounds import as_wav
from tests.support import eventually
from tests.support.buses import messages, take
from tests.support.media import encoded, video
from tests.support.servers import ROOT, serving, token

CRY = "Help, the oil has gone up in flames!"
# At the lowest priority, the rest of the machine could starve a test.
EAGER = {"niceness": 0}


@pytest.fixture(scope="module")
def explainer(models):
    local = LocalExplainer(Settings(), models.host.inference)
    local.service = models.service
    return local


@pytest.fixture(scope="module")
def corner_fire(data):
    """A dish, with a fire at its lower right."""
    scene = Image.open(data / "photos-full-size/05_000392.jpg").resize((448, 448))
    fire = Image.open(min(data.glob("fire/dangerous-fire/kitchen*")))
    scene.paste(fire.resize((224, 224)), (224, 224))
    return scene


@pytest.fixture(scope="module")
def blaze(data, explainer, corner_fire):
    """Every sense at once. The alarm sounds only in the last second."""
    alarm = decode((data / "other-sounds/smoke-alarm/0.ogg").read_bytes())
    wave = np.concatenate([np.zeros(RATE, np.float32), alarm[:RATE]])
    observations = [
        client.picture("", encoded(corner_fire)),
        client.sound("", as_wav(wave)),
        client.text("", CRY),
        *(
            client.readings("", {"pan": (180 + time, "°C"), "air": (22, "°C")}, time=time)
            for time in range(0, 121, 10)
        ),
    ]
    return request_about(observations, "hazard:fire", explainer)


@pytest.fixture(scope="module")
def cry(explainer):
    return request_about([client.text("", CRY)], "fire", explainer)


def changed(request, **fields):
    request = copy(request)
    request.MergeFrom(ExplainRequest(**fields))
    return request


def by_sense(explanation):
    return {each.modality: each for each in explanation.modalities}


def total(share, wanted=lambda part: True):
    return sum(each.value for each in share.breakdown.attributions if wanted(each))


def check_adds_up(explanation, tolerance):
    change = explanation.value - explanation.baseline_value
    assert sum(each.shapley_value for each in explanation.modalities) == pytest.approx(change)
    for share in explanation.modalities:
        due = share.shapley_value - share.breakdown.blank_value
        assert share.breakdown.attributions, explanation.missing
        assert total(share) == pytest.approx(due, rel=tolerance, abs=1e-3)
        miss = abs(total(share) - due)
        assert share.breakdown.completeness_error * abs(due) == pytest.approx(miss, abs=1e-4)


def test_over_grpc_every_sense_is_broken_down_and_adds_up_to_the_score_that_was_given(blaze):
    with serving("explain", explain=EAGER, connection={"timeout_s": 400}) as (_, connection):
        explanation = connection.explain(blaze)
    [situation] = blaze.detection.situations
    given = next(each.score for each in situation.hazards if each.name == "fire")
    assert explanation.value == pytest.approx(given, abs=1e-4)
    assert len(explanation.modalities) == 4
    check_adds_up(explanation, 0.05)
    shares = by_sense(explanation)
    moments = [each.moment for each in shares[senses.MODALITY_SENSOR].breakdown.attributions]
    assert {each.sensor for each in moments} == {"pan"}
    assert [each.end_value for each in moments] == list(range(180, 301, 10))
    phrases = [each.phrase for each in shares[senses.MODALITY_TEXT].breakdown.attributions]
    assert "".join(each.text for each in phrases) == CRY.replace(" ", "")
    assert all(CRY[each.start : each.end] == each.text for each in phrases)
    assert Image.open(io.BytesIO(explanation.picture)).format == "PNG"


def test_the_fire_is_found_in_the_frame_and_corner_where_it_was_put(explainer, corner_fire, data):
    calm = Image.open(data / "photos-full-size/05_000392.jpg").resize((448, 448))
    clip = client.picture("", video([calm] * 5 + [corner_fire] * 2))
    request = request_about([clip], "fire", explainer)
    [share] = (explanation := explainer.explain(request)).modalities
    assert share.offset_s >= 0.5
    check_adds_up(explanation, 0.05)
    best = max(share.breakdown.attributions, key=lambda each: each.value).region
    assert min(best.right, best.bottom) > 0.5


def test_shap_finds_the_alarm_in_the_second_in_which_it_sounds(explainer, blaze):
    request = changed(blaze, output="smoke-alarm", method=ATTRIBUTION_METHOD_SHAP)
    [share] = (explanation := explainer.explain(request)).modalities
    check_adds_up(explanation, 0.01)
    assert total(share, lambda each: each.stretch.start_s >= 1) > 0.8 * total(share)


def test_the_small_sound_encoder_can_be_followed_too(inference, blaze):
    encoders = {"whisper": False, "cnn-bilstm": True}
    settings = Settings.from_sections({"audio": {"encoders": encoders, "transcribe": False}})
    local, sound = LocalExplainer(settings, inference), copy(blaze.observations[1])
    [embedding] = local.encode([sound])[0].embeddings
    parts = parts_of(embedding, [sound], ATTRIBUTION_METHOD_SHAP, Means(local.host, {}))
    gates = torch.ones(1, len(parts.places), requires_grad=True)
    vector = parts.fade(gates)[0]
    assert vector.tolist() == pytest.approx(unpack(embedding.vector).tolist(), abs=1e-3)
    vector.sum().backward()
    assert gates.grad.any()


def test_shap_finds_the_word_and_hiding_media_leaves_it_out(explainer, cry):
    shown = explainer.explain(changed(cry, method=ATTRIBUTION_METHOD_SHAP))
    check_adds_up(shown, 0.01)
    assert "“flames”" in shown.sentence
    hidden = explainer.explain(changed(cry, hide_media=True))
    assert b"flames" not in hidden.SerializeToString()


@pytest.mark.parametrize("output", ["activity", "dish", "ingredient", "fire", "label", "hazard"])
def test_each_output_is_shared_out_exactly(explainer, blaze, output):
    explanation = explainer.explain(changed(blaze, output=output, quick=True))
    assert explanation.output.startswith(output)
    assert 0 < explanation.value <= 1
    shared = sum(each.shapley_value for each in explanation.modalities)
    assert shared == pytest.approx(explanation.value - explanation.baseline_value)


def test_calories_are_explained_only_with_a_meal_in_view(explainer, data, cry):
    meal = client.picture("", min(data.glob("meals/**/*.jpg")).read_bytes())
    request = changed(request_about([meal], "kcal", explainer), quick=True)
    assert explainer.explain(request).value == pytest.approx(
        request.detection.situations[0].kcal, rel=1e-3
    )
    with pytest.raises(InvalidInputError, match="no meal is in view"):
        explainer.explain(changed(cry, output="kcal"))


def test_what_cannot_be_worked_out_is_named_and_the_rest_is_still_given(explainer, blaze, cry):
    request = copy(blaze)
    del request.observations[:2]
    request.observations[0].text = "What a lovely soup"
    explanation = explainer.explain(request)
    notes = " ".join(explanation.missing)
    assert "of the picture: its observation has expired" in notes
    assert "of the words: the observation does not give the vector" in notes
    assert by_sense(explanation)[senses.MODALITY_SENSOR].breakdown.attributions

    request = copy(blaze)
    request.detection.context.fused[0].method.version = "older"
    explanation = explainer.explain(request)
    assert "another version" in explanation.missing[0]
    assert not any(each.HasField("shapley_value") for each in explanation.modalities)
    assert "It was judged on" in explanation.sentence

    request = copy(cry)
    request.detection.context.inputs[0].embedding.encoder.name = "mine"
    explanation = explainer.explain(request)
    assert "'mine' has no definition in torch" in explanation.missing[0]
    assert explanation.modalities[0].shapley_value == pytest.approx(explanation.value)


def inputs(request):
    return [each.embedding for each in request.detection.context.inputs]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda each: each.ClearField("detection"), "send an alert or a detection"),
        (lambda each: setattr(each, "output", "hazzard"), "Did you mean 'hazard'"),
        (lambda each: each.detection.context.fused[0].input_indexes.append(9), "out of range"),
        (lambda each: each.detection.context.fused[0].input_indexes.append(0), "one input of each"),
        (lambda each: setattr(inputs(each)[0], "vector", b"1234"), "does not fit"),
        (lambda each: inputs(each)[-1].traces.add(values=b"1234"), "does not fit"),
        (lambda each: each.detection.findings[0].masses.add(mass=np.nan), "not between 0 and 1"),
        (lambda each: each.observations.extend([client.text("", "a")] * 64), "at most 64"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(explainer, blaze, spoil, fault):
    spoil(request := copy(blaze))
    with pytest.raises(InvalidInputError, match=fault):
        explainer.explain(request)


def test_a_token_explains_only_its_own_kitchens():
    with serving("gateway", "explain", server={"tokens": ROOT}) as (server, root):
        [secret] = root.create_tokens([token("one", "send", "home")])
        with Client(server.address, token=secret) as own:
            assert own.explain(ExplainRequest(alert=Alert(kitchen="home", limit="a timer"))).limit
            with pytest.raises(DeniedError):
                own.explain(ExplainRequest(detection={"context": {"kitchen": "next door"}}))


def raised(request, number=0, kitchen="home"):
    alert = Alert(
        id=str(number),
        sequence=1,
        kitchen=kitchen,
        transition=TRANSITION_OPENED,
        detection=request.detection,
        judgement=JUDGEMENT_SENSES,
    )
    return Outgoing(topics.ALERTS, kitchen, alert)


@contextmanager
def on_bus(bus, inference, clock=None, **settings):
    """Yields a function that takes so many explanations."""
    host = Host(bus, inference, **({"clock": clock} if clock else {}))
    with closing(ExplainService(ExplainService.Settings(**EAGER, **settings), host)) as service:
        worker = Worker("explain", service.handlers["explain"], host, threading.Event())
        reader = bus.subscribe("reader", Subscription((topics.EXPLANATIONS,)))
        yield lambda count: messages(take(reader, count, worker))


def test_on_kafka_a_quick_explanation_is_followed_by_a_detailed_and_private_one(
    kafka_settings, inference, cry
):
    words = copy(cry.observations[0])
    words.kitchen = "home"
    with closing(KafkaBus(kafka_settings)) as bus, on_bus(bus, inference) as explanations:
        bus.publish([Outgoing(topics.OBSERVATIONS_TEXT, "home", words), raised(cry)])
        [quick] = explanations(1)
        [full] = explanations(1)
    assert (quick.provisional, full.provisional) == (True, False)
    assert quick.picture
    assert quick.modalities[0].shapley_value == full.modalities[0].shapley_value > 0.5
    assert (full.kitchen, full.alert_id, full.alert_sequence) == ("home", "0", 1)
    check_adds_up(full, 0.05)
    assert b"flames" not in full.SerializeToString()


@pytest.fixture
def stuck(monkeypatch):
    monkeypatch.setattr(workshop, "COMMAND", (sys.executable, "-c", "import time; time.sleep(600)"))


def test_alerts_and_their_limits_are_delivered_while_explanations_are_stuck(stuck, cry):
    with (
        ThreadPoolExecutor(8) as callers,
        serving("gateway", "guard", "explain", server={"stop_grace_s": 0}) as (_, connection),
    ):
        calls = [callers.submit(connection.explain, cry) for _ in range(8)]
        assert isinstance(next(as_completed(calls)).exception(), OverloadedError)
        connection.ingest(client.readings("home", {"pan": (330, "°C")}))
        alert = next(connection.watch(timeout_s=30)).alert
        [explanation] = eventually(lambda: list(connection.explanations(alert_id=alert.id)))
        assert not all(each.done() for each in calls)
    assert alert.limit == explanation.limit
    assert alert.limit in explanation.sentence
    assert explanation.picture
    assert not explanation.modalities
    assert not explanation.HasField("model")


def test_a_storm_gets_every_sentence_and_a_bounded_amount_of_the_rest(stuck, inference, cry):
    bus = EmbeddedBus(clock=lambda: 100)
    with on_bus(bus, inference, lambda: 100) as explanations:
        bus.publish([raised(cry, number, f"kitchen {number}") for number in range(100)])
        found = explanations(200 - workshop.MAX_WAITING_ALERTS - 1)
    quick = [each for each in found if each.provisional]
    assert len({each.alert_id for each in quick}) == 100
    assert sum(bool(each.picture) for each in quick) == PICTURE_BURST
    shed = [each for each in found if not each.provisional]
    assert all("too many alerts were waiting" in each.missing[-1] for each in shed)


def test_a_child_that_hangs_is_ended_and_the_next_alert_gets_another(stuck, inference, cry):
    bus = EmbeddedBus()
    with on_bus(bus, inference, timeout_s=0.2) as explanations:
        bus.publish([raised(cry, 0), raised(cry, 1)])
        last = [each for each in explanations(4) if not each.provisional]
    assert [each.missing for each in last] == 2 * [
        ["No breakdowns: it took over 0.2 s (explain.timeout_s)."]
    ]
    assert all(each.modalities[0].shapley_value for each in last)


def test_serving_and_explaining_a_limit_load_no_torch():
    program = """
import sys
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from tests.support.servers import serving
with serving("explain") as (_, connection):
    assert connection.explain(ExplainRequest(alert={"limit": "a timer"})).picture
assert not {"torch", "captum", "transformers", "openvino"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_media_is_kept_for_its_own_kitchen_within_a_size_and_ten_minutes():
    now = 0
    media = RecentMedia(MIB, lambda: now)
    wanted = []
    for number, size in enumerate([400_000] * 3 + [2 * MIB]):
        observation = client.picture("home", bytes(size))
        observation.id = str(number)
        media.add(observation)
        wanted.append(senses.Embedding(modality=senses.MODALITY_VISION, observation_id=str(number)))
    assert [each.id for each in media.behind("home", wanted)] == ["1", "2"]
    assert not media.behind("next door", wanted)
    now = 601
    assert not media.behind("home", wanted)


def test_nobody_is_said_to_be_unseen_only_for_as_long_as_a_camera_watched():
    presence = Presence()

    def see(times, person, modality=senses.MODALITY_VISION):
        for time in times:
            context = {
                "event_time": timestamp(time),
                "inputs": [{"embedding": {"modality": modality}}],
            }
            presence.add(Detection(context=context, findings=[{"person": person}]))
        return presence.unseen_s("", time)

    assert see(range(0, 100, 10), 0, senses.MODALITY_AUDIO) is None
    assert see([100], 0.6) == 0
    assert see(range(110, 830, 10), 0.1) == 720
    assert see([1000, 1010], 0.1) == 10
