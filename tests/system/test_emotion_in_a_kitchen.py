"""A kitchen's switch, its distress notice, and the mood after its meals."""

import json
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import PreconditionError
from mirepoix.kitchens import Kitchens
from mirepoix.messages import timestamp
from mirepoix.runner.call import Call
from mirepoix.runner.lockstep import Lockstep
from mirepoix.settings import SERVICES
from mirepoix.v1 import policy_service_pb2 as rpc
from mirepoix.v1.classification_service_pb2 import FeelRequest
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix_classification.emotion import feeler
from mirepoix_cli.kitchen_files import KitchenFile, to_yaml
from mirepoix_policy import history
from mirepoix_policy.ranking.features import FEATURES
from mirepoix_policy.ranking.reward import reward_for_meal, reward_of
from mirepoix_policy.ranking.settings import RankingSettings
from tests.support import eventually
from tests.support.cooking import START
from tests.support.servers import serving

PLEASED = "This is wonderful, I love it!"
FRIGHTENED = "voices/train/fear/03-01-06-02-01-01-02.ogg"


class Home:
    """The kitchen "on" has emotion on, and "off" has not."""

    def __init__(self, inference, folder):
        kitchens = Kitchens([Kitchen(name="on", emotion=True), Kitchen(name="off")])
        watched = [topics.ALERTS, topics.MOODS, topics.COMMANDS]
        self.lockstep = Lockstep(inference, watched, kitchens)
        self.lockstep.now = START
        host = self.lockstep.host
        self.policy = SERVICES.create("policy", None, "policy", replace(host, storage=folder))
        others = (SERVICES.create(name, None, name, host) for name in ("classification", "guard"))
        for service in (self.policy, *others):
            service.load()
            self.lockstep.add(service)

    def send(self, observation):
        self.lockstep.now += 10
        observation.id = str(self.lockstep.now)
        observation.event_time.CopyFrom(timestamp(self.lockstep.now))
        observation.receive_time.CopyFrom(observation.event_time)
        topic = topics.OBSERVATIONS_TEXT if observation.text else topics.OBSERVATIONS_AUDIO
        return self.publish(Outgoing(topic, observation.kitchen, observation))

    def publish(self, outgoing):
        records = self.lockstep.publish([outgoing])
        return {each.topic: each.topic.decode(each.value) for each in records}

    def cook(self, kitchen):
        self.policy.apply_household(
            rpc.ApplyHouseholdRequest(household={"kitchen": kitchen}), Call()
        )
        self.policy.recommend(rpc.RecommendRequest(kitchen=kitchen), Call())
        self.policy.feedback(rpc.FeedbackRequest(kitchen=kitchen, outcome="OUTCOME_COOKED"), Call())

    def exported_moods(self, kitchen):
        parts = self.policy.export_household(rpc.ExportHouseholdRequest(kitchen=kitchen), Call())
        return [json.loads(each.content)["mood"] for each in parts if each.file == "feedback.jsonl"]

    def rewards(self):
        logs = history.logs(self.policy._cook.store)
        return [reward_of(log, event, RankingSettings()) for log, event in logs]


@pytest.fixture
def kitchen(inference, tmp_path):
    made = Home(inference, tmp_path)
    yield made
    made.policy.close()


def test_with_the_switch_off_nothing_is_published_and_nothing_loads(kitchen, data, monkeypatch):
    made = []
    monkeypatch.setattr(feeler, "Feeler", lambda *given: made.append(given))
    for name in ("off", "never set up"):
        assert not kitchen.send(client.text(name, "Help!"))
        assert not kitchen.send(client.text(name, PLEASED))
        assert not kitchen.send(client.sound(name, (data / FRIGHTENED).read_bytes()))
    assert not made


def test_a_frightened_voice_raises_a_notice_and_everyday_sounds_do_not(kitchen, data):
    for file in ("spoken-orders/40.ogg", min(data.glob("kitchen-sounds/val/blender/*"))):
        assert not kitchen.send(client.sound("on", (data / file).read_bytes()))
    assert not kitchen.send(client.sound("on", b"damaged"))
    assert topics.ALERTS not in kitchen.send(client.text("on", "Help me find a recipe"))
    alert = kitchen.send(client.sound("on", (data / FRIGHTENED).read_bytes()))[topics.ALERTS]
    assert (alert.kind, alert.kitchen) == ("distress", "on")
    assert "frightened" in alert.reason


def test_a_call_for_help_is_noticed_when_no_model_can_load(kitchen, monkeypatch):
    def refuse(*_):
        raise PreconditionError("no weights")

    monkeypatch.setattr(feeler, "Feeler", refuse)
    assert "typed" in kitchen.send(client.text("on", "Help!"))[topics.ALERTS].reason


def test_mood_after_a_meal_nudges_its_reward_and_is_exported_and_erased(kitchen):
    kitchen.send(client.text("on", PLEASED))
    for name in ("on", "off"):
        kitchen.cook(name)
    assert kitchen.exported_moods("on") == [None]
    before = kitchen.rewards()
    assert not kitchen.send(client.text("on", "Turn off the oven!"))

    mood = kitchen.send(client.text("on", PLEASED))[topics.MOODS]
    (noted,) = kitchen.exported_moods("on")
    assert 0 < noted <= 0.25
    assert sorted(np.subtract(kitchen.rewards(), before)) == pytest.approx([0, 0.2 * noted])

    kitchen.publish(Outgoing(topics.MOODS, "on", mood))
    mood.kitchen = "off"
    kitchen.publish(Outgoing(topics.MOODS, "off", mood))
    kitchen.lockstep.now += 2 * 3600
    kitchen.send(client.text("on", PLEASED))
    assert (kitchen.exported_moods("on"), kitchen.exported_moods("off")) == ([noted], [None])

    kitchen.policy.delete_household(rpc.DeleteHouseholdRequest(kitchen="on"), Call())
    assert history.events(kitchen.policy._cook.store, "on") == []


@given(st.floats(-1, 1), st.integers(1, 5))
def test_mood_counts_for_less_than_a_star_and_never_against_a_rating(mood, stars):
    def reward(*given):
        return reward_for_meal(np.zeros(len(FEATURES), "f4"), *given)

    assert reward(True, 3) < reward(True, None, mood) < reward(True, 5)
    assert reward(True, stars, mood) == reward(True, stars)
    assert reward(False, None, mood) == reward(False, None)


def test_the_switch_survives_a_file_and_a_pasted_mapping(tmp_path):
    (file := tmp_path / "kitchens.yaml").write_text(to_yaml([Kitchen(name="on", emotion=True)]))
    (read,) = KitchenFile.read(file).laid_over([])
    file.write_text("- {device: plug, kitchen: 'on'}")
    assert read.emotion
    assert KitchenFile.read(file).laid_over([read])[0].emotion


def test_on_kafka_the_switch_takes_effect_in_servers_that_share_nothing_else(kafka_settings):
    kafka = {"servers": kafka_settings.servers, "prefix": kafka_settings.prefix, "partitions": 1}
    with ExitStack() as stack:
        _, gateway = stack.enter_context(serving("gateway", "guard", kafka=kafka))
        _, heads = stack.enter_context(serving("classification", kafka=kafka))
        request = FeelRequest(utterances=[{}], kitchen="flat")
        with pytest.raises(PreconditionError, match="emotion is off"):
            heads.feel(request)
        gateway.apply_kitchens([Kitchen(name="flat", emotion=True)])

        def alerts():
            gateway.ingest(client.text("flat", "Somebody help me!"))
            return list(gateway.alerts("flat"))

        assert eventually(alerts, 120)[0].kind == "distress"
        assert len(heads.feel(request)) == 1
        assert "emotion" in str(list(gateway.audit("flat")))
