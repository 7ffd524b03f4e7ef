"""The policy and the guard in one thread, on a clock that a test sets."""

from dataclasses import replace

from mirepoix.bus import Outgoing, topics
from mirepoix.runner.call import Call
from mirepoix.runner.lockstep import Lockstep
from mirepoix.runner.rpc import logic_of
from mirepoix.settings import SERVICES
from mirepoix.v1 import policy_service_pb2 as rpc

START = 1_800_000_000  # 15 January 2027, 08:00 UTC.


class Cooking:
    def __init__(self, folder, **settings):
        folder.mkdir(exist_ok=True)
        self.lockstep = Lockstep(None, [topics.ALERTS, topics.RECOMMENDATIONS])
        self.lockstep.now = START
        host = self.lockstep.host
        self.service = SERVICES.create("policy", settings, "policy", replace(host, storage=folder))
        for service in (self.service, SERVICES.create("guard", None, "guard", host)):
            service.load()
            self.lockstep.add(service)

    def __call__(self, name, **fields):
        return logic_of(self.service, name)(getattr(rpc, f"{name}Request")(**fields), Call())

    def settle(self, kitchen="home", lift=False, **fields):
        """Members are given as a name with its needs."""
        members = [{"name": k, "needs": v} for k, v in fields.pop("members", {}).items()]
        household = {"kitchen": kitchen, "members": members, **fields}
        return self("ApplyHousehold", household=household, lift=lift)

    def add(self, *recipes, kitchen="home"):
        return self("ImportRecipes", kitchen=kitchen, source={"recipes": recipes})

    def recommend(self, kitchen="home", top=100, **wishes):
        return self("Recommend", kitchen=kitchen, top=top, wishes=wishes).recommendation

    def names(self, kitchen="home", **wishes):
        return [each.recipe.name for each in self.recommend(kitchen, **wishes).suggestions]

    def ask(self, text, kitchen="home"):
        return self("Ask", kitchen=kitchen, text=text).recommendation

    def publish(self, topic, message, kitchen="home"):
        self.lockstep.publish([])
        records = self.lockstep.publish([Outgoing(topic, kitchen, message)])
        return [record.topic.decode(record.value) for record in records]


def recipe(name, *ingredients, **fields):
    return {"name": name, "ingredients": ingredients, "servings": 2, **fields}
