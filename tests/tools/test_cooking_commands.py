import json
import zipfile

import pytest

from mirepoix.client import Client, text
from mirepoix.errors import DeniedError
from mirepoix.v1 import policy_service_pb2 as rpc
from mirepoix.v1.household_pb2 import Household
from mirepoix_cli.household_files import read_household, to_yaml
from tests.manual.pages import sample
from tests.support import eventually
from tests.support.commands import mirepoix
from tests.support.servers import ROOT, serving, token

RECIPES = [
    {"name": "Satay", "recipeIngredient": ["300 g chicken", "3 tbsp peanut butter"]},
    {"name": "Nothing", "recipeIngredient": []},
    {"name": "[red]Rice\x1b[2J", "recipeIngredient": ["1 cup rice"]},
    {"name": "Omelette", "recipeIngredient": ["3 eggs"]},
]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(RECIPES))
    return tmp_path / "a.json"


def test_suggest_chooses_from_a_file_alone_and_refuses_an_unknown_allergy(file):
    done = mirepoix("suggest", "--recipes", file, "--allergy", "peanut", "--have", "eggs", "--json")
    first, second = done.lines
    assert (first["name"], second["missing"]) == ("Omelette", ["1 cup rice"])
    assert first["score"] > second["score"]
    assert "egg" in first["why"]
    assert "recipe 2 (Nothing)" in done.err
    assert "peenut" in mirepoix("suggest", "--allergy", "peenut", expect=1).err


def test_a_household_is_set_up_used_exported_and_deleted_with_no_server(file, tmp_path, home):
    (tmp_path / "us.yaml").write_text(sample("cooking", "yaml"), encoding="utf-8")
    mirepoix("household", "apply", tmp_path / "us.yaml")
    assert mirepoix("recipes", "import", file, "--json", expect=1).lines[0]["added"] == 3
    shown = mirepoix("suggest", "--recipes", file).out
    assert "[red]Rice?[2J" in shown
    assert "Satay" not in shown
    mirepoix("household", "export", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert b"Sam" in archive.read("household/household.json")
        assert len(archive.read("household/recipes.jsonl").splitlines()) == 3
    mirepoix("household", "delete", "--yes")
    assert not [each for each in home.rglob("*.*") if b"Omelette" in each.read_bytes()]


def test_a_household_file_reads_back_as_it_was_shown(tmp_path):
    file = tmp_path / "us.yaml"
    file.write_text(
        "members:\n  no:\n    allergies: nuts, 鸡蛋\n  7:\nlessons:\n", encoding="utf-8"
    )
    household = read_household(file)
    assert [(each.name, each.needs.allergies) for each in household.members] == [
        ("no", ["nuts", "鸡蛋"]),
        ("7", []),
    ]
    file.write_text(to_yaml(household), encoding="utf-8")
    assert read_household(file) == household


def test_the_commands_and_the_manuals_sample_work_over_grpc(file, capsys):
    with serving("gateway", "guard", "policy", "explain") as (server, client):
        exec(sample("cooking", "python").replace("127.0.0.1:50051", server.address))
        assert capsys.readouterr().out.count(": It ") == 3
        remote = mirepoix("recipes", "check", file, "--server", server.address, "--json", expect=1)
        assert remote.out == mirepoix("recipes", "check", file, "--json", expect=1).out
        there = "--kitchen", "flat 12", "--server", server.address
        wrong = mirepoix("suggest", *there, "--settings", "missing.yaml", expect=1)
        assert "cannot read missing.yaml" in wrong.err
        [line] = mirepoix("suggest", "--top", 1, *there, "--json").lines
        assert "peanut" not in line["allergens"]
        told = eventually(lambda: list(client.recipe_explanations(line["recommendation_id"])))
        assert [each.recipe.name for each in told if each.recipe.rank] == [line["name"]]


@pytest.mark.parametrize("on_kafka", [False, True])
def test_typed_words_are_answered_on_a_stream(on_kafka, request):
    kafka = request.getfixturevalue("kafka_settings").model_dump() if on_kafka else {}
    with serving("gateway", "policy", kafka=kafka) as (_, client):
        client.policy.ApplyHousehold(rpc.ApplyHouseholdRequest(household=Household(kitchen="home")))
        answers = client.policy.WatchRecommendations(
            rpc.WatchRecommendationsRequest(kitchen="home")
        )
        next(answers)
        client.ingest(text("home", "something quick without dairy"))
        suggestions = next(answers).recommendation.suggestions
        assert [("milk" in each.recipe.allergens) for each in suggestions] == [False] * 3
        answers.close()


def test_a_token_reaches_only_its_own_household():
    with serving("gateway", "policy", server={"tokens": ROOT}) as (server, root):
        theirs = rpc.ApplyHouseholdRequest(household=Household(kitchen="theirs"))
        root.policy.ApplyHousehold(theirs)
        secrets = root.create_tokens(
            [token("flat", "administer", "mine"), token("tablet", "read send", "theirs")]
        )
        flat, tablet = (Client(server.address, token=each) for each in secrets)
        with flat, tablet:
            assert flat.policy.ListHouseholds(rpc.ListHouseholdsRequest()).kitchens == []
            for method in rpc.DESCRIPTOR.services_by_name["PolicyService"].methods:
                request = getattr(rpc, method.input_type.name)()
                if "kitchen" in method.input_type.fields_by_name:
                    request.kitchen = "theirs"
                    with pytest.raises(DeniedError):
                        next(getattr(flat.policy, method.name)(request))
            for denied in (
                lambda: flat.policy.ApplyHousehold(theirs),
                lambda: flat.policy.Retrain(rpc.RetrainRequest()),
                lambda: tablet.policy.ApplyHousehold(theirs),
                lambda: tablet.policy.DeleteHousehold(rpc.DeleteHouseholdRequest(kitchen="theirs")),
            ):
                with pytest.raises(DeniedError):
                    denied()
