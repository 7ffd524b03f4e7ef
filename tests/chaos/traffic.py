"""Sends readings, media and feedback as patient devices would: again, until each is accepted."""

import itertools
import json
import math
import queue
import random
import threading
import time
from contextlib import ExitStack, suppress

import paho.mqtt.client as mqtt

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import DeadlineError, MirepoixError, UnavailableError
from mirepoix.messages import seconds
from mirepoix.v1 import policy_service_pb2 as policy
from tests.chaos.cluster import wait_for

BURST_S = 0.5
HOUSEHOLDS = 10


class Traffic:
    """Sends within a `with` block. On leaving it, all that was made has been accepted."""

    def __init__(self, cluster, kitchens, interval_s, data):
        self.cluster = cluster
        self.kitchens = kitchens
        self.readings = []
        self.feedback = []
        """The kitchen and id of each that was acknowledged."""
        self.bursts = threading.Condition()
        """Notified as readings set off, which is when a fault finds work in hand."""
        self._interval_s = interval_s
        self._data = data
        self._doors = {door: queue.SimpleQueue() for door in ("grpc", "kafka", "mqtt")}
        self._stopping = threading.Event()
        self._errors = []

    def __enter__(self):
        for kitchen in self.kitchens[:HOUSEHOLDS]:
            request = policy.ApplyHouseholdRequest(household={"kitchen": kitchen.name})
            self.call("policy", lambda each, request=request: each.policy.ApplyHousehold(request))
        self._mqtt = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self._mqtt.connect("127.0.0.1", self.cluster.mosquitto.port)
        self._mqtt.loop_start()
        self._cleanup = ExitStack()
        self._cleanup.callback(self._mqtt.loop_stop)
        for door, waiting in self._doors.items():
            self._cleanup.callback(self._thread(self._pass_on, door, waiting).join)
            self._cleanup.callback(waiting.put, None)
        for work in (self._read, self._rate_meals, self._see_and_hear):
            self._cleanup.callback(self._thread(work).join)
        return self

    def __exit__(self, failure, *_):
        self._stopping.set()
        if not failure:
            self._cleanup.close()
            if self._errors:
                raise self._errors[0]

    def call(self, service, ask):
        """Ask replicas at random until one answers, as a load balancer would."""
        answers = []

        def answered():
            replicas = self.cluster.replicas(service)
            for replica in random.sample(replicas, len(replicas)):
                with suppress(UnavailableError, DeadlineError):
                    if connection := replica.client():
                        answers.append(ask(connection))
                        return True
            return False

        wait_for(answered, f"{service} to answer")
        return answers[0]

    def send(self, door, observations):
        if door == "grpc":
            self.call("gateway", lambda each: each.ingest(*observations))
        elif door == "kafka":
            outputs = [
                Outgoing(topics.INGEST_READINGS, each.kitchen, each) for each in observations
            ]
            wait_for(lambda: self._published(outputs), "Kafka to take readings")
        else:
            for each in observations:
                self._mqtt.publish(f"senml/{each.kitchen}", _senml(each), 1).wait_for_publish(60)

    def repeat(self, age_s):
        """Send again the readings of a while ago, as a device does that missed the reply."""
        doors = {each.name: each.door for each in self.kitchens if each.door != "mqtt"}
        now = time.time()
        old = [each for each in self.readings if 5 < now - seconds(each.source_time) < age_s]
        for door in ("grpc", "kafka"):
            if own := [each for each in old if doors.get(each.kitchen) == door]:
                self._doors[door].put(own)

    def _published(self, outputs):
        with suppress(UnavailableError):
            self.cluster.bus.publish(outputs)
            return True

    def _thread(self, work, *arguments):
        def run():
            try:
                work(*arguments)
            except Exception as error:
                self._errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _read(self):
        """On the stories' own schedule, however late this thread runs."""
        start_time, slots = math.ceil(time.time()), round(self._interval_s / BURST_S)
        for number in itertools.count():
            due_time = start_time + number * BURST_S
            if self._stopping.wait(due_time - time.time()):
                return
            # Neighbours in the list have different stories, and share a burst.
            due = [
                (kitchen.door, kitchen.observation(number, start_time, due_time))
                for index, kitchen in enumerate(self.kitchens)
                if index * slots // len(self.kitchens) == number % slots
            ]
            self.readings += [observation for _, observation in due]
            for door, waiting in self._doors.items():
                if own := [observation for its, observation in due if its == door]:
                    waiting.put(own)
            with self.bursts:
                self.bursts.notify_all()

    def _pass_on(self, door, waiting):
        ended = False
        while not ended:
            batches = [waiting.get(), *(waiting.get() for _ in range(waiting.qsize()))]
            ended = batches[-1] is None
            if observations := [each for batch in batches for each in batch or ()]:
                self.send(door, observations)

    def _rate_meals(self):
        for number in itertools.count():
            if self._stopping.wait(0.5):
                return
            request = policy.FeedbackRequest(
                kitchen=self.kitchens[number % HOUSEHOLDS].name,
                recipe="Spaghetti with Tomato and Basil",
                outcome=policy.OUTCOME_RATED,
                rating=number % 5 + 1,
                id=f"feedback-{number}",
            )
            self.call("policy", lambda each, request=request: each.policy.Feedback(request))
            self.feedback.append((request.kitchen, request.id))

    def _see_and_hear(self):
        """Something for each encoder, from a calm kitchen. A device would not send it twice."""
        kitchen = next(each.name for each in self.kitchens if each.story == "calm")
        photo = (self._data / "photos-full-size/06_000862.jpg").read_bytes()
        sound = min(self._data.glob("kitchen-sounds/val/frying-pan/*")).read_bytes()
        media = {
            "vision": client.picture(kitchen, photo, source="camera"),
            "audio": client.sound(kitchen, sound, source="microphone"),
            "text": client.text(kitchen, "The rice is nearly done.", source="tablet"),
        }
        wanted = [each for service, each in media.items() if service in self.cluster.wanted]
        while not self._stopping.wait(10):
            gateways = [each.client() for each in self.cluster.replicas("gateway")]
            with suppress(MirepoixError, StopIteration):
                next(filter(None, gateways)).ingest(*wanted)


def _senml(observation):
    (reading,) = observation.readings.readings
    time = seconds(observation.source_time)
    return json.dumps([{"bn": "logger:", "bt": time, "n": "pan", "u": "Cel", "v": reading.value}])
