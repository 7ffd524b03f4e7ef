"""The files that the pages speak of, as a reader would have them."""

import shutil

from tests.manual.pages import sample
from tests.support import ROOT
from tests.support.onnx_files import averaging

HOT_LOG = "time (s),pan temperature (°C)\n" + "".join(f"{s},{250 + s}\n" for s in range(0, 105, 5))


def _classes(folder, sources, count):
    for source in sources:
        (folder / source.name).mkdir(parents=True)
        files = sorted(source.iterdir())
        for file in files[:: len(files) // count][:count]:
            shutil.copy(file, folder / source.name)


def _first(folder, count=1):
    return sorted(folder.iterdir())[:count]


def lay_out(folder, data):
    dishes = _first(data / "dishes-western/train", 2)
    sounds = _first(data / "kitchen-sounds/train", 2)
    for name in ("my-dishes", "my-photos"):
        _classes(folder / name, dishes, 6)
    for name in ("my-sounds", "my-other-sounds"):
        _classes(folder / name, sounds, 6)
    _classes(folder / "my-fires", (data / "fire").glob("*/"), 6)
    rows = (data / "meals/labels.csv").read_text().splitlines()
    for name, chosen in {"meals": rows[1:9], "other-meals": rows[9:15]}.items():
        (folder / name).mkdir()
        (folder / name / "labels.csv").write_text("\n".join([rows[0], *chosen]))
        for row in chosen:
            shutil.copy(data / "meals" / row.partition(",")[0], folder / name)
    (folder / "more").mkdir()
    photos = [
        "dinner.jpg",
        "lunch.jpg",
        "photo.jpg",
        "hob.jpg",
        "IMG_101.HEIC",
        "IMG_102.HEIC",
        "more/1.jpg",
    ]
    for name, photo in zip(photos, _first(dishes[0], len(photos)), strict=True):
        shutil.copy(photo, folder / name)
    for name in ("kitchen.wav", "clip.wav"):
        shutil.copy(_first(sounds[0])[0], folder / name)
    (folder / "evening").mkdir()
    for name in ("sensors.csv", "log.csv", "evening/log.csv"):
        (folder / name).write_text(HOT_LOG, encoding="utf-8")
    (folder / "my-recipes").mkdir()
    for name in ("soup.md", "dinner.md", "my-recipes/noodles.md"):
        (folder / name).write_text(sample("recipes", "markdown"), encoding="utf-8")
    _saved_recipes(folder)
    (folder / "my-lines").mkdir()
    for name, count in {"train.csv": 600, "val.csv": 100}.items():
        lines = (data / "meld" / name).read_bytes().splitlines(keepends=True)
        (folder / "my-lines" / name).write_bytes(b"".join(lines[:count]))
    averaging(folder / "resnet50.onnx", ["batch", 3, 224, 224], [2, 3])
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "ratings").symlink_to(data / "ratings")
    return folder


def _saved_recipes(folder):
    (folder / "saved-page.html").write_text(
        '<script type="application/ld+json">{"@type": "Recipe", "name": "Rice", '
        '"recipeIngredient": ["1 cup rice"]}</script>'
    )
    (mealie := folder / "mealie/recipes/toast").mkdir(parents=True)
    (mealie / "toast.json").write_text(
        '{"name": "Toast", "slug": "toast", "recipe_ingredient": [{"note": "2 slices bread"}]}'
    )
    shutil.make_archive(folder / "mealie-export", "zip", folder / "mealie")
