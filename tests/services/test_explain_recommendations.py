"""Explanations of recommendations, and of foods that a camera saw."""

import io
import sys
from concurrent.futures import wait
from contextlib import closing
from copy import copy
from math import inf, nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mirepoix import client
from mirepoix.access import Caller
from mirepoix.bus import Outgoing, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import DeniedError, InvalidInputError, NotFoundError
from mirepoix.host import Host
from mirepoix.inference.local import LocalInference
from mirepoix.messages import timestamp
from mirepoix.runner.call import Call
from mirepoix.runner.lockstep import Lockstep
from mirepoix.settings import Settings
from mirepoix.v1.alert_pb2 import JUDGEMENT_FOOD_SEEN, TRANSITION_OPENED, Alert
from mirepoix.v1.audit_pb2 import Erasure
from mirepoix.v1.detection_pb2 import Detection, Finding, Label
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.recommendation_pb2 import Recommendation, Sighting, Suggestion, WithheldRecipe
from mirepoix_cli.explain import explain as explain_command
from mirepoix_explain import workshop
from mirepoix_explain.detail.breakdowns import detailed
from mirepoix_explain.means import Means
from mirepoix_explain.service import ExplainService
from mirepoix_explain.summary import summarise
from mirepoix_lab.explaining import LocalExplainer, request_about
from tests.support import eventually
from tests.support.buses import messages
from tests.support.media import encoded
from tests.support.servers import serving

HOST = Host(EmbeddedBus(), LocalInference())
SOUP = Suggestion(
    recipe={"id": "soup", "name": "Spinach soup"},
    logit=1.5,
    baseline_logit=0.5,
    factors=[
        {"name": "pantry", "shapley_value": 0.9, "fact": "uses the spinach"},
        {"name": "time", "shapley_value": -0.3, "fact": "takes 50 minutes"},
        {"name": "taste", "shapley_value": 0.39, "fact": "is like meals you rated well"},
        {"name": "variety", "shapley_value": 0.01, "fact": "is new"},
    ],
    missing=["1 leek", "200 ml cream"],
)
SATAY = WithheldRecipe(recipe_id="satay", name="Satay", reasons=["it holds peanut"])


def recommended(*suggestions, withheld=(), name="r", time=1, **more):
    return Recommendation(
        id=name,
        kitchen="home",
        create_time=timestamp(time),
        suggestions=suggestions,
        withheld=withheld,
        **more,
    )


def explained(recommendation, call=None, **request):
    with closing(ExplainService(ExplainService.Settings(), HOST)) as service:
        request = ExplainRequest(recommendation=recommendation, **request)
        return service.explain(request, call or Call()).explanation


def test_a_suggestion_is_data_a_sentence_and_a_picture():
    explanation = explained(recommended(SOUP))
    assert explanation.sentence == (
        "“Spinach soup” is suggestion 1. For it: uses the spinach (+0.90); is like meals you rated "
        "well (+0.39). Against it: takes 50 minutes (−0.30). Not in the pantry: 1 leek; "
        "200 ml cream."
    )
    recipe = explanation.recipe
    assert [each.name for each in recipe.factors] == ["pantry", "taste", "variety", "time"]
    assert (explanation.value, explanation.baseline_value, explanation.missing) == (1.5, 0.5, [])
    colours = {each for _, each in Image.open(io.BytesIO(explanation.picture)).getcolors(9999)}
    assert {(202, 32, 38), (33, 102, 172)} <= colours


def test_chance_a_gap_a_withheld_recipe_and_no_suggestion_are_each_said():
    short = copy(SOUP)
    short.recipe.id, short.logit = "short", 2
    whole = recommended(SOUP, short, withheld=[SATAY], explored=True)
    assert "drawn at random" in explained(whole).sentence
    second = explained(whole, recipe_id="short")
    assert (second.recipe.rank, second.recipe.explored) == (2, False)
    assert second.missing == ["The factors leave +0.50 unexplained."]
    assert explained(whole, recipe_id="satay").sentence == "“Satay” was withheld: it holds peanut."
    assert explained(recommended(no_suggestion="All are withheld.")).sentence == "All are withheld."


def test_a_bad_request_is_refused_with_its_cause():
    with pytest.raises(NotFoundError, match="no recipe 'stew'"):
        explained(recommended(SOUP), recipe_id="stew")
    with pytest.raises(DeniedError):
        explained(recommended(SOUP), Call(caller=Caller("flat", kitchens=frozenset({"flat"}))))
    astray = {"label": "peanuts", "detection": {"findings": [{"input_index": 3}]}}
    for fault, recommendation, request in [
        ("no output", recommended(SOUP), {"output": "fire"}),
        ("out of range", recommended(Suggestion(logit=nan)), {}),
        ("out of range", recommended(Suggestion(factors=[{"shapley_value": inf}])), {}),
        ("32 factors", recommended(Suggestion(factors=[{}] * 33)), {}),
        (
            "index",
            recommended(withheld=[{"recipe_id": "x", "sighting": astray}]),
            {"recipe_id": "x"},
        ),
    ]:
        with pytest.raises(InvalidInputError, match=fault):
            explained(recommendation, **request)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.text(max_size=30), st.floats(-1e6, 1e6)), max_size=6))
def test_any_factors_are_kept_exactly_and_drawn(pairs):
    factors = [{"name": name, "fact": name, "shapley_value": value} for name, value in pairs]
    values = [value for _, value in pairs]
    explanation = explained(recommended(Suggestion(factors=factors, logit=sum(values))))
    assert [each.shapley_value for each in explanation.recipe.factors] == sorted(values)[::-1]
    assert not explanation.missing
    assert explanation.picture


def test_a_recommendations_explanations_are_stored_and_drawn_on_demand(tmp_path, capsys):
    with serving("gateway", "explain") as (server, api):
        bus = server._services["gateway"]._host.bus
        sent = [recommended(SOUP, withheld=[SATAY])] * 2 + [recommended(SOUP, name="last")]
        bus.publish([Outgoing(topics.RECOMMENDATIONS, "home", each) for each in sent])
        eventually(lambda: list(api.recipe_explanations("last")))
        assert [each.picture for each in api.recipe_explanations("r")] == [b"", b""]
        assert not list(api.explanations())
        capsys.readouterr()
        explain_command(recommendation="r", server=server.address, out=tmp_path / "why")
    said = capsys.readouterr().out
    assert said.index("is suggestion 1") < said.index("“Satay” was withheld")
    files = sorted(each.name for each in (tmp_path / "why").iterdir())
    assert files == ["001-Spinach-soup.png", "002-Satay.png"]


@pytest.fixture(scope="module")
def bananas(data, models):
    """A plain frame with real bananas at its lower right, and the real head's sighting of them."""
    scene = Image.new("RGB", (448, 448), (120, 110, 100))
    photo = Image.open(min((data / "ingredients/val/banana").iterdir()))
    scene.paste(photo.resize((224, 224)), (224, 224))
    explainer = LocalExplainer(Settings(), models.host.inference)
    explainer.service = models.service
    frame = client.picture("home", encoded(scene))
    whole = request_about([frame], "label:banana", explainer).detection
    [(head, label)] = [
        (finding.head, label)
        for finding in whole.findings
        for label in finding.labels
        if label.name == "banana"
    ]
    detection = Detection(
        context={"inputs": whole.context.inputs}, findings=[Finding(head=head, labels=[label])]
    )
    frame.event_time.CopyFrom(timestamp(1))
    return frame, Sighting(
        label="banana", score=label.score, event_time=timestamp(1), detection=detection
    )


def withholding(sighting, name="r", count=2):
    recipes = [
        WithheldRecipe(recipe_id=str(number), name=f"Meal {number}", sighting=sighting)
        for number in range(count)
    ]
    return Outgoing(topics.RECOMMENDATIONS, "home", recommended(withheld=recipes, name=name))


def notice(sighting):
    alert = Alert(
        id="a",
        sequence=1,
        kitchen="home",
        kind="allergen-seen",
        transition=TRANSITION_OPENED,
        event_time=timestamp(1),
        judgement=JUDGEMENT_FOOD_SEEN,
        detection=sighting.detection,
    )
    return Outgoing(topics.ALERTS, "home", alert)


class Running:
    """The service on a bus, with a clock of the test's."""

    def __init__(self, inference):
        self.steps = Lockstep(inference, [topics.EXPLANATIONS, topics.DEAD_LETTERS])
        self.service = ExplainService(ExplainService.Settings(niceness=0), self.steps.host)
        self.steps.add(self.service)
        self.steps.advance(1)
        self.close = self.service.close

    def send(self, *outputs):
        return messages(self.steps.publish(outputs))

    def later(self):
        return messages(eventually(lambda: self.steps.advance(self.steps.now + 0.3), 300))


def test_a_meal_withheld_for_a_food_that_was_seen_gets_that_foods_heat_map(
    inference, bananas, monkeypatch
):
    # The child's work, in this process, which has the networks loaded already.
    def ask(_, job):
        asked.append(job)
        means = Means(Host(HOST.bus, inference), {})
        return detailed(job.request, job.summary, means).SerializeToString()

    monkeypatch.setattr(workshop.Workshop, "_ask", ask)
    (frame, sighting), asked = bananas, []
    with closing(Running(inference)) as running:
        seen = Outgoing(topics.OBSERVATIONS_VISION, "home", frame)
        quick = running.send(seen, notice(sighting), withholding(sighting))
        assert [each.provisional for each in quick] == [True] * 3
        of_alert, *of_recipes = running.later()
        running.steps.advance(3600)
        *_, an_hour_on = running.send(withholding(sighting, "later", 1))
    assert len(asked) == 1
    assert (of_alert.alert_id, of_alert.output) == ("a", "label:banana")
    assert [each.recipe.name for each in of_recipes] == ["Meal 0", "Meal 1"]
    for each in *of_recipes, an_hour_on:
        assert (each.modalities, each.picture) == (of_alert.modalities, of_alert.picture)
        assert (each.provisional, each.missing, each.recipe.seen) == (False, [], "banana")
    assert an_hour_on.sentence.startswith("“Meal 0” was withheld because a camera saw banana.")
    assert an_hour_on.value == sighting.score > 0.5
    breakdown = of_alert.modalities[0].breakdown
    assert breakdown.completeness_error < 0.05
    on_them = [
        each for each in breakdown.attributions if min(each.region.left, each.region.top) > 0.4
    ]
    assert sum(each.value for each in on_them) > 0.6 * (sighting.score - breakdown.blank_value)
    # No yellow: the frame is not in what is stored.
    pixels = Image.open(io.BytesIO(of_alert.picture)).getcolors(1 << 24)
    assert not any(green > blue + 40 for _, (_, green, blue) in pixels)


def test_the_first_label_of_a_notice_is_explained_though_another_scores_higher(bananas):
    alert = notice(bananas[1]).message
    alert.detection.findings[0].labels.insert(0, Label(name="peanuts", score=0.01))
    assert summarise(ExplainRequest(alert=alert), HOST).output == "label:peanuts"


def test_an_erasure_ends_what_is_under_way_and_takes_the_frame(inference, bananas, monkeypatch):
    monkeypatch.setattr(workshop, "COMMAND", (sys.executable, "-c", "import time; time.sleep(600)"))
    frame, sighting = bananas
    seen = Outgoing(topics.OBSERVATIONS_VISION, "home", frame)
    with closing(Running(inference)) as running:
        assert len(running.send(seen, withholding(sighting))) == 2
        running.send(Outgoing(topics.ERASURES, "home", Erasure(erase_time=timestamp(2))))
        running.service._workshop.close()  # The breakdown fails, which would be published.
        assert not running.steps.advance(3)
        assert not running.send(seen, notice(sighting), withholding(sighting))
        again = withholding(sighting, "new", 1)
        again.message.create_time.CopyFrom(timestamp(3))
        assert running.send(again)[-1].missing == ["No breakdowns: the frame has expired."]


# The real child's loop, around work that never ends unless it is an alert's.
ENDLESS = """
import pathlib, runpy, sys, time, types

def detailed(request, summary, means):
    if not summary.alert_id and not started.exists():
        started.touch()
        while True:
            means.check()
            time.sleep(0.01)
    done.append(summary.alert_id or "sighting")
    summary.sentence = ", ".join(done)
    return summary

started, done = pathlib.Path(sys.argv.pop(1)), []
sys.modules["torch"] = types.SimpleNamespace(set_num_threads=int)
sys.modules["mirepoix_explain.detail.breakdowns"] = types.SimpleNamespace(detailed=detailed)
done.append("second child" if started.exists() else "first child")
runpy.run_module("mirepoix_explain.child", run_name="__main__")
"""


def test_an_alert_interrupts_a_heat_map_which_then_goes_on_in_the_same_child(monkeypatch, tmp_path):
    started = tmp_path / "started"
    monkeypatch.setattr(workshop, "COMMAND", (sys.executable, "-c", ENDLESS, str(started)))
    with closing(workshop.Workshop(ExplainService.Settings(niceness=0), Means(HOST, {}))) as shop:
        sighting = shop.for_sighting(ExplainRequest(), Explanation())
        eventually(started.exists)
        alert = shop.for_alert(ExplainRequest(), Explanation(alert_id="fire"))
        assert not wait([sighting, alert], 60).not_done
    assert sighting.result().sentence == "first child, fire, sighting"
