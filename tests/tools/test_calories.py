import csv
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.vectors import pack
from mirepoix.weights import write
from mirepoix_classification.calories import CaloriesCard, CaloriesHead, median
from mirepoix_lab.tasks import calorie_fitting
from mirepoix_lab.tasks.calorie_fitting import fit
from mirepoix_lab.tasks.meals import read_meals
from tests.support.commands import mirepoix


def folder_with(folder, labels, menu=None):
    for name in ("a.jpg", "Crème  brûlée.JPG", "x/twin.png", "y/twin.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "labels.csv").write_bytes(labels if isinstance(labels, bytes) else labels.encode())
    if menu:
        (folder / "menu.csv").write_text(menu)
    return folder


@pytest.mark.parametrize(
    "labels",
    [
        "photo,items,kcal\na.jpg,rice curry,1020.0\n",
        "\ufeffKcal,Photo\r\n1020 kcal,A.JPG\r\n\r\nKcal,Photo\r\n1020,./a.jpg",
        "My meals\n\nFile name;Calories (kcal);note\n;kcal\na;1.020,0;nice\nTotal;1020\n",
        'photo,kcal\na.jpg,"1,020"\n',
        "photo\titems\na.jpg\trice rice curry\n",
        "photo,items,kcal\na.jpg,Fried rice + curry,\n",
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, labels):
    folder_with(tmp_path, labels, "item,kcal\nrice,130\nfried rice,260\ncurry,760\n")
    assert read_meals(tmp_path) == {tmp_path / "a.jpg": 1020}


def test_a_photo_is_found_however_its_name_was_typed(tmp_path):
    folder_with(tmp_path, "photo,kcal\ncre\u0300me  brûlée.jpg,300\ny\\twin.png,0\n", "broken")
    assert read_meals(tmp_path) == {tmp_path / "Crème  brûlée.JPG": 300, tmp_path / "y/twin.png": 0}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("gone.jpg,1\na.jpg,lots", "line 2: there is no photo 'gone.jpg'.*line 3: 'lots' is not"),
        ("twin.png,5", "any of 2 photos"),
        ("a.jpg,", "gives no kcal"),
        ("a.jpg,-5", "from 0 to 20,000"),
        ("a.jpg,1e999", "from 0 to 20,000"),
        ("a.jpg,2100 kJ", "not a number of kcal"),
        ("a.jpg,1.020", "decimal or a thousands mark"),
        ("a.jpg,1,020", "more cells than the header"),
        ("a.jpg,5\na.jpg,6", "another figure"),
        ("", "no rows"),
        ("a.jpg,5\n" * 10_001, "over the limit"),
    ],
    ids=lambda each: each[:20],
)
def test_bad_labels_are_refused_with_their_line(tmp_path, rows, cause):
    with pytest.raises(InvalidInputError, match=f"labels.csv: .*{cause}"):
        read_meals(folder_with(tmp_path, f"photo,kcal\n{rows}"))


@given(st.binary(max_size=20) | st.text('a.jpg,;"\n019-e kcal', max_size=30).map(str.encode))
def test_any_labels_give_sane_figures_or_a_clear_error(tmp_path_factory, rest):
    folder = tmp_path_factory.getbasetemp() / "any-labels"
    folder.mkdir(exist_ok=True)
    try:
        meals = read_meals(folder_with(folder, b"photo,kcal\na.jpg," + rest))
    except InvalidInputError:
        return
    assert all(file.exists() and 0 <= kcal <= 20_000 for file, kcal in meals.items())


def test_the_median_is_where_the_chances_pass_a_half():
    chances = np.array([[0.6, 0.7, 1], [0.1, 0.8, 1], [-0.1, 0.2, 0.4]])
    assert median(chances, np.array([100, 200, 900])).tolist() == [100, 200, 900]


def three_dishes(random, count):
    dish = np.arange(count) % 3
    views = np.eye(7)[dish][:, None] + random.normal(0, 0.1, (count, 2, 7))
    return views.astype(np.float32), np.array([200, 900, 450], np.float32)[dish]


@pytest.mark.parametrize("centres", [1024, 40])
def test_a_head_on_any_encoder_shrugs_off_typos_and_skips_the_unfamiliar(
    tmp_path, models, monkeypatch, centres
):
    monkeypatch.setattr(calorie_fitting, "MAX_CENTRES", centres)
    random = np.random.default_rng(0)
    views, kcal = three_dishes(random, 60)
    kcal[:3] *= 10
    estimator, _ = fit(views, kcal, np.arange(60).astype(str), 0)
    write(tmp_path, "calories", CaloriesCard(encoder="own", encoder_version="1"), vars(estimator))
    head = CaloriesHead(CaloriesHead.Settings(folder=tmp_path), models.host)
    found = [head.find(Embedding(vector=pack(each)), 5) for each in np.eye(7)[:4]]
    assert [each.kcal for each in found[:3]] == [200, 900, 450]
    assert not found[3].HasField("kcal")


def test_out_of_fold_estimates_never_see_a_photo_s_near_duplicate():
    random = np.random.default_rng(0)
    views = np.repeat(random.normal(size=(40, 1, 30)), 2, 0).astype(np.float32)
    kcal = np.repeat(random.uniform(0, 1000, 40), 2).astype(np.float32)
    _, apart = fit(views, kcal, np.repeat(np.arange(40), 2).astype(str), 0)
    _, leaked = fit(views, kcal, np.arange(80).astype(str), 0)
    assert np.abs(leaked - kcal).mean() < 120 < 200 < np.abs(apart - kcal).mean()


def test_too_few_photos_and_broken_weights_are_refused(tmp_path, models):
    with pytest.raises(InvalidInputError, match="at least 5 different photos"):
        fit(*three_dishes(np.random.default_rng(0), 4), np.arange(4).astype(str), 0)
    write(tmp_path, "calories", CaloriesCard(encoder="own", encoder_version="1"), {})
    with pytest.raises(PreconditionError, match="lacks bias"):
        CaloriesHead(CaloriesHead.Settings(folder=tmp_path), models.host)


def test_a_user_s_head_estimates_meals_and_nothing_else(data, tmp_path):
    rows = list(csv.DictReader((data / "meals/labels.csv").read_text().splitlines()))
    soups = [row["photo"] for row in rows if "soup" in row["items"]][:7]
    pizzas = [row["photo"] for row in rows if row["items"].endswith("pizza")][:7]
    # No menu has these figures, so they can only come from this head.
    figures = dict.fromkeys(soups[1:], 111) | dict.fromkeys(pizzas[1:], 2222)
    for name in figures:
        shutil.copy(data / "meals" / name, tmp_path)
    lines = [f"{name},{kcal}" for name, kcal in figures.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["photo,kcal", *lines]))
    model = tmp_path / "model"
    score, baseline = mirepoix("train", "calories", tmp_path, "--out", model, "--json").lines
    assert (score["unit"], score["n"]) == ("kcal", 12)
    assert score["value"] < baseline["value"] / 2

    Image.new("RGB", (300, 200), "white").save(tmp_path / "blank.png")
    meals = [data / "meals" / each[0] for each in (soups, pizzas)]
    others = [tmp_path / "blank.png", min(data.glob("fire/no-fire/*"))]
    seen = mirepoix("see", *meals, *others, "--model", model, "--json").lines
    assert [each["kcal"] for each in seen] == [111, 2222, None, None]

    result = mirepoix("evaluate", "calories", tmp_path, "--model", model, "--json")
    assert [each["value"] for each in result.lines] == [0, 100]
    assert "trained on 12 of the files" in result.err
