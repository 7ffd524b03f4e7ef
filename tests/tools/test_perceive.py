import json

from tests.support.commands import mirepoix


def test_see_answers_in_order_and_goes_on_past_a_broken_file(data, tmp_path):
    dish = min(data.glob("photos-full-size/00_*"))
    broken = tmp_path / "cut [red].jpg"
    broken.write_bytes(dish.read_bytes()[:5000])
    files = [
        dish,
        min(data.glob("ingredients/val/banana/*")),
        data / "fire/controlled-fire/kitchen-image1425.jpg",
        min(data.glob("fire/dangerous-fire/kitchen*")),
        data / "cooking-clips/heating-2.3gp",
    ]
    result = mirepoix("see", broken, *files, "--json", expect=1)
    assert f"{broken}: the photo is damaged or cut off" in result.err
    assert [each["file"] for each in result.lines] == list(map(str, files))
    hazards = [each["hazard"] for each in result.lines]
    assert hazards == ["none", "none", "controlled-flame", "fire", "none"]
    assert [each["labels"][0]["name"] for each in result.lines[:2]] == ["mapo tofu", "banana"]
    assert result.lines[0]["kcal"] > 0
    assert [each["kcal"] for each in result.lines[2:4]] == [None, None]
    for line in result.lines:
        scores = [label["score"] for label in line["labels"]]
        assert len(scores) == 5
        assert scores == sorted(scores, reverse=True)


def test_see_chooses_among_given_labels_in_any_language(data):
    photo = min(data.glob("dishes-chinese/val/dumplings/*"))
    [line] = mirepoix("see", photo, "--labels", "Pizza, 饺子,a bicycle", "--json").lines
    assert line["labels"][0]["name"] == "饺子"
    assert {label["name"] for label in line["labels"]} == {"Pizza", "饺子", "a bicycle"}


def test_hear_names_sounds_and_writes_down_only_speech(data):
    files = [data / "other-sounds/smoke-alarm/0.ogg", data / "spoken-orders/40.ogg"]
    alarm, order = mirepoix("hear", *files, "--json").lines
    assert (alarm["labels"][0]["name"], alarm["transcript"]) == ("smoke-alarm", "")
    assert order["labels"][0]["name"] == "speech"
    drink = json.loads((data / "spoken-orders/labels.json").read_text())["40.ogg"]["coffeeDrink"]
    assert drink in order["transcript"].lower()


def test_without_non_commercial_weights_nothing_passes_for_checked(data, tmp_path):
    settings = tmp_path / "settings.yaml"
    settings.write_text("models: {non_commercial: false}")
    fire = min(data.glob("fire/dangerous-fire/kitchen*"))
    [seen] = mirepoix("see", fire, "--settings", settings, "--json").lines
    assert (seen["hazard"], seen["fire_belief"], len(seen["labels"])) == (None, None, 5)
    alarm = data / "other-sounds/smoke-alarm/0.ogg"
    heard = mirepoix("hear", alarm, alarm, "--settings", settings, "--json")
    assert [each["labels"] for each in heard.lines] == [[], []]
    assert heard.err.count("Sounds are not named") == 1


def test_the_demo_says_that_it_is_simulated_and_raises_nothing_during_dinner():
    result = mirepoix("demo", "--speed", "100000", "--json")
    assert "SIMULATED" in result.err
    critical = {each["kind"] for each in result.lines if each["severity"] == "critical"}
    assert {"pan-overheating", "smoke", "smoke-alarm", "fire"} == critical
    assert min(each["offset_s"] for each in result.lines) > 22 * 60
