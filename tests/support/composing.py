"""A small copy of the public data, for composing a few hundred episodes quickly."""

PER_FOLDER = {"fire": 24, "dishes-chinese": 3, "dishes-western": 3, "ingredients": 3}
CLASSES = 4
CANDLES = ("image1273", "image1281", "image1295", "image1322")


def thinned_copy(data, folder):
    folder.mkdir()
    for name in (
        "house-fires",
        "lab-fires",
        "quiet-air",
        "kitchen-sounds",
        "other-sounds",
        "voices",
    ):
        (folder / name).symlink_to(data / name)
    chosen = [data / f"fire/controlled-fire/{name}.jpg" for name in CANDLES]
    for name, count in PER_FOLDER.items():
        for parent in [data / name] if name == "fire" else (data / name).glob("*/"):
            for each in sorted(parent.iterdir())[:CLASSES]:
                chosen += sorted(each.iterdir())[: count * (1 + (parent.name == "train"))]
    rows = (data / "meals/labels.csv").read_text().splitlines()[:21]
    chosen += [data / "meals" / row.partition(",")[0] for row in rows[1:]]
    for file in set(chosen):
        link = folder / file.relative_to(data)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    (folder / "meals/labels.csv").write_text("\n".join(rows))
    return folder
