"""Made-up recipes of 11 lines and 5 steps, for a household with a nut allergy."""

import json
from itertools import islice

from benchmarks.scale import cookbook
from benchmarks.scale.stopwatch import Stopwatch
from mirepoix.v1.policy_service_pb2 import OUTCOME_COOKED

SIZES, UNIT = (10_000, 100_000), "recipes"
HOME = {"kitchen": "home"}


def measure(watch: Stopwatch, size: int) -> None:
    cookbook.write(watch.folder / "all", size)
    cookbook.write(watch.folder / "tenth", size // 10)
    for line in "suggest --recipes", "recipes check", "recipes export":
        watch.command(line, "tenth", note="a tenth of them", grows=True)
    watch.run("household member Sam --allergy nuts")
    watch.command("recipes import", "all", grows=True, once=True)
    watch.command("suggest", note="with no server", grows=True)
    with watch.serving("gateway", "policy"):
        watch.call("Policy.Recommend", **HOME, note="the first", grows=True, once=True)
        choosing(watch)
        keeping_house(watch)
        managing(watch, size)


def choosing(watch: Stopwatch) -> None:
    wishes = {"have": ["eggs", "tomato"]}
    watch.call("Policy.Recommend", **HOME, wishes=wishes)
    watch.post("Policy.Recommend", **HOME, wishes=wishes)
    watch.call("Policy.Feedback", **HOME, outcome=OUTCOME_COOKED)
    watch.call("Policy.Ask", **HOME, text="something quick without dairy")
    watch.call("Policy.Ask", **HOME, text="how do I make jollof rice?", note="for a dish")
    watch.call("Policy.WatchRecommendations", **HOME, first=True, once=True, note="until it starts")
    watch.call("Policy.MakePlan", **HOME)
    watch.call("Policy.GetPlan", **HOME)
    watch.call("Policy.Retrain", note="with too few choices to learn from")
    watch.call("Policy.ListPolicies")
    for line in "suggest", "feedback cooked", "ask 'something quick'", "plan --new", "retrain":
        watch.command(line)


def keeping_house(watch: Stopwatch) -> None:
    watch.call("Policy.ListHouseholds")
    household = watch.call("Policy.GetHousehold", **HOME).household
    household.version = 0
    watch.call("Policy.ApplyHousehold", household=household)
    watch.call("Policy.UpdatePantry", **HOME, add=[{"name": "rice"}])
    (watch.folder / "home.yaml").write_text("members: {Sam: {allergies: [nuts, egg]}}")
    for line in (
        "household show",
        "household member Sam --allergy egg",
        "household eating Sam",
        "household apply home.yaml",
        "pantry add leeks",
        "pantry list",
        "pantry remove leeks",
        "pantry out rice",
    ):
        watch.command(line, once=True)


def managing(watch: Stopwatch, size: int) -> None:
    new = json.dumps(list(islice(cookbook.recipes(seed=1), 100))).encode()
    source = {"files": [{"name": "new.json", "content": new}]}
    watch.call("Policy.CheckRecipes", **HOME, source=source, note="100", once=True)
    watch.call("Policy.ImportRecipes", **HOME, source=source, note="100", once=True)
    watch.call("Policy.Recommend", **HOME, note="the first after an import", grows=True, once=True)
    listed = watch.call("Policy.ListRecipes", **HOME, note="a page").recipes
    first, second, *_ = (each.id for each in listed if not each.starter)
    watch.command("recipes list jollof", note="1 in 150", grows=True)
    watch.call("Policy.DeleteRecipes", **HOME, recipes=[first], once=True)
    watch.command("recipes delete", second, note="just after that", grows=True, once=True)
    watch.command("household teach zorblax --made-of peanut", grows=True, once=True)
    watch.call("Policy.ExportHousehold", **HOME, grows=True)
    watch.call("Policy.DeleteHousehold", **HOME, grows=True, once=True)
