import io
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from PIL import Image

from mirepoix import client
from mirepoix.client import Client
from mirepoix.errors import DeniedError, InvalidInputError, NotFoundError, UnavailableError
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import Card, LinearHead
from mirepoix.runner.call import Call
from mirepoix.settings import SERVICES
from mirepoix.v1 import classification_service_pb2 as rpc
from mirepoix.v1.context_pb2 import Context, ContextInput
from mirepoix.v1.detection_pb2 import RECOGNITION_NOT_FOOD, RECOGNITION_RECOGNISED
from mirepoix.v1.embedding_pb2 import MODALITY_VISION, Embedding, Model
from mirepoix.vectors import pack
from mirepoix.weights import Weights
from mirepoix_classification import kitchen_heads, lessons, photos, taught_store
from mirepoix_classification.lessons import Lesson, fit_lessons
from mirepoix_classification.zero_shot import glossary
from tests.support import eventually
from tests.support.servers import ROOT, serving, token

RED, GREEN = (200, 30, 30), (30, 200, 30)


class Colours:
    """An encoder: a photo's mean colour, with its channels turned by the version."""

    def __init__(self, model):
        self.version = model.version

    def load(self):
        pass

    def encode(self, inputs):
        return np.roll([np.asarray(each).mean((0, 1)) for each in inputs], int(self.version), 1)


def photo(colour, size=(32, 32), **options):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def lesson(name, colour, count=2, **fields):
    shades = [tuple(each + 3 * at for each in colour) for at in range(count)]
    return rpc.DishLesson(name=name, photos=map(photo, shades), **fields)


def seen(vector, encoder, kitchen="home"):
    embedding = Embedding(modality=MODALITY_VISION, encoder=encoder, vector=pack(np.array(vector)))
    return Context(kitchen=kitchen, inputs=[ContextInput(embedding=embedding)])


def coloured(colour, version="0", kitchen="home"):
    return seen(np.roll(colour, int(version)), Model(name="colours", version=version), kitchen)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Gives a model folder whose dishes head reads that version of `Colours`."""
    monkeypatch.setattr(photos.PhotoEncoder, "_chosen", lambda self: Colours(self.model))

    def of(version="0"):
        card = Card(encoder="colours", encoder_version=version, labels=["soup"], kinds=["dish"])
        head = LinearHead("dishes", card, np.zeros((1, 3), "f"), np.zeros(1, "f"))
        head.save(tmp_path / version)
        return tmp_path / version

    return of


@contextmanager
def replica(models, home, folder=None):
    home.mkdir(exist_ok=True)
    host = replace(models.host, storage=home, weights=Weights(folder))
    with closing(SERVICES.create("classification", None, "classification", host)) as service:
        service.load()
        yield service


def teach(service, *taught):
    return service.teach(rpc.TeachRequest(kitchen="home", lessons=taught), Call())


def classify(service, context):
    return service.classify(rpc.ClassifyRequest(context=context), Call()).detection


def first(service, context):
    return classify(service, context).namings[0].labels[0].name


def on_the_bus(service, context):
    [outgoing] = service.handlers["classification"].handle(context, None)
    return outgoing.message


def test_a_server_keeps_lessons_to_their_kitchen_and_its_tokens(folder, home):
    settings = {"server": {"tokens": ROOT}, "models": {"trained": folder()}}
    with serving("gateway", "classification", **settings) as (server, root):
        broken = rpc.DishLesson(name="BEET_soup", photos=[b"no photo", photo((190, 20, 20))])
        taught = root.teach("home", [lesson("豌豆汤", GREEN), lesson("Beet soup", RED), broken])
        assert [(each.name, each.photos) for each in taught.labels] == [
            ("BEET_soup", 3),
            ("豌豆汤", 2),
        ]
        assert [(each.lesson_index, each.photo_index) for each in taught.skipped] == [(2, 0)]
        assert "copy of each photo is stored" in taught.notice
        assert root.classify(coloured(GREEN)).namings[0].labels[0].name == "豌豆汤"
        assert root.classify(coloured(GREEN, kitchen="flat")).namings[0].labels[0].name == "soup"
        [secret] = root.create_tokens([token("neighbour", "administer", "flat")])
        with Client(server.address, token=secret) as neighbour:
            for refused in (
                lambda: neighbour.teach("home", [lesson("x", RED)]),
                lambda: neighbour.taught("home"),
                lambda: list(neighbour.export_taught("home")),
                lambda: neighbour.forget_taught("home"),
            ):
                with pytest.raises(DeniedError):
                    refused()
            assert neighbour.forget_taught("flat") == []
        assert len(root.taught("home")) == 2


def test_another_replica_follows_each_change_and_forgetting_leaves_no_trace(models, folder, home):
    with replica(models, home, folder()) as one, replica(models, home, folder()) as other:
        assert first(other, coloured(RED)) == "soup"
        teach(one, lesson("borscht of Babcia", RED), lesson("peas", GREEN))
        assert on_the_bus(other, coloured(RED)).namings[0].labels[0].name == "borscht of Babcia"
        with pytest.raises(NotFoundError):
            one.forget_taught(rpc.ForgetTaughtRequest(kitchen="home", names=["peas", "x"]), Call())
        request = rpc.ForgetTaughtRequest(kitchen="home", names=["Borscht of babcia"])
        assert one.forget_taught(request, Call()).forgotten[0].photos == 2
        assert "Babcia" not in str(on_the_bus(other, coloured(RED)))
        assert first(other, coloured(GREEN)) == "peas"
        stored = b"".join(each.read_bytes() for each in home.iterdir())
        assert b"abcia" not in stored
        assert photos.small_copy(photo(RED)) not in stored
        assert photos.small_copy(photo(GREEN)) in stored


def test_a_new_encoder_relearns_from_the_copies_without_holding_up_the_bus(models, folder, home):
    with replica(models, home, folder("0")) as old:
        teach(old, lesson("beets", RED), lesson("peas", GREEN))
    with replica(models, home, folder("1")) as new:
        assert on_the_bus(new, coloured(RED, "1")).namings[0].labels[0].name == "soup"
        eventually(lambda: on_the_bus(new, coloured(RED, "1")).namings[0].labels[0].name == "beets")
    with replica(models, home, folder("2")) as newer:
        assert first(newer, coloured(GREEN, "2")) == "peas"


def test_a_failing_database_does_not_stop_detections(models, folder, home, monkeypatch):
    def fail(*_):
        waits.append("as for a lock")
        raise UnavailableError("the database failed")

    waits = []
    with replica(models, home, folder()) as service:
        monkeypatch.setattr(taught_store.TaughtStore, "revisions", fail)
        for _ in range(3):
            assert on_the_bus(service, coloured(RED)).findings
    assert len(waits) == 1


def test_a_head_that_another_replica_forgot_leaves_memory(models, folder, home, monkeypatch):
    monkeypatch.setattr(taught_store.TaughtStore, "is_remote", True)
    monkeypatch.setattr(kitchen_heads, "FOLLOW_S", 0.05)
    with replica(models, home, folder()) as one, replica(models, home, folder()) as other:
        for kitchen in "home", "flat":
            one.teach(rpc.TeachRequest(kitchen=kitchen, lessons=[lesson("beets", RED)]), Call())
            assert first(other, coloured(RED, kitchen=kitchen)) == "beets"
        one.forget_taught(rpc.ForgetTaughtRequest(kitchen="home"), Call())
        eventually(lambda: list(other._teaching.heads._cache) == ["flat"])


def test_a_call_past_a_limit_or_with_a_mistake_stores_nothing(models, folder, home, monkeypatch):
    monkeypatch.setattr(taught_store, "MAX_PHOTOS_OF_A_LABEL", 3)
    with replica(models, home, folder()) as service:
        for _ in range(2):
            before = teach(service, lesson("beets", RED, 3)).labels
        for taught, cause in (
            ([lesson("peas", GREEN), lesson("beets", RED, 4)], "4 photos of 'beets'"),
            ([lesson(" ", GREEN)], "name is required"),
            ([lesson("peas", GREEN, kind="fruit")], "a kind is"),
            ([lesson("peas", GREEN, 0)], "needs a photo"),
            ([rpc.DishLesson(name="peas", photos=[b""])], "no photo could be read"),
        ):
            with pytest.raises(InvalidInputError, match=cause):
                teach(service, *taught)
        assert service.list_taught(rpc.ListTaughtRequest(kitchen="home"), Call()).labels == before


def test_an_export_gives_every_label_and_small_bare_copies_page_by_page(models, folder, home):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "a secret camera", 6
    large = rpc.DishLesson(name="a", photos=[photo(RED, (1200, 900), exif=exif, comment="secret")])
    with replica(models, home, folder()) as service:
        teach(service, large, lesson("b", GREEN, other_names=["豌豆"], kind="ingredient"))
        request, stored = rpc.ExportTaughtRequest(kitchen="home", page_size=1), []
        while not stored or request.page_token:
            page = service.export_taught(request, Call())
            stored += page.lessons
            request.page_token = page.next_page_token
    assert [each.lesson.name for each in stored] == ["a", "b", "a", "b", "b"]
    assert (stored[1].lesson.other_names, stored[1].lesson.kind) == (["豌豆"], "ingredient")
    [copy] = stored[2].lesson.photos
    assert Image.open(io.BytesIO(copy)).size == (256, 341)
    assert b"secret" not in copy


def test_the_migrations_make_the_tables(models, home):
    with replica(models, home):
        engine = sql.create_engine(f"sqlite:///{home}/mirepoix.sqlite3")
    with engine.connect() as connection:
        options = {"version_table": "classification_version"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, taught_store.METADATA) == []


def test_real_dishes_are_learnt_from_three_photos_and_other_heads_are_untouched(models, data, home):
    def files(folder):
        return [each.read_bytes() for each in sorted((data / folder).iterdir())[:4]]

    def look(service, file):
        [embedding] = models.encode([client.picture("", file)])[0].embeddings
        context = Context(kitchen="home", inputs=[ContextInput(embedding=embedding)])
        taught, plain = classify(service, context), models.classify(context)
        assert (taught.findings[1:], taught.hazard.fire_belief) == (
            plain.findings[:],
            plain.hazard.fire_belief,
        )
        return taught.namings[0]

    tofu = files("dishes-chinese/train/mapo-tofu")
    with replica(models, home) as service:
        teach(service, rpc.DishLesson(name="Gran's", other_names=["麻婆豆腐"], photos=tofu[:3]))
        own = look(service, tofu[3])
        assert (own.labels[0].name, own.recognition) == ("Gran's", RECOGNITION_RECOGNISED)
        assert "mapo tofu" in own.other_names
        banana = look(service, files("ingredients/train/banana")[0])
        assert (banana.labels[0].name, banana.familiarity < 0.1) == ("banana", True)
        fire = look(service, min(data.glob("fire/dangerous-fire/kitchen*")).read_bytes())
        assert (fire.recognition, len(fire.labels)) == (RECOGNITION_NOT_FOOD, 5)


@pytest.mark.parametrize("own_folder", [False, True])
def test_plain_allergens_keep_their_labels_whatever_is_taught(models, home, tmp_path, own_folder):
    """On the names' own vectors, as we have no photos of these."""
    known = glossary()
    satay = Lesson(["satay"], "dish", known.vectors[known.row_of("satay")], [])
    fit_lessons([satay], SIGLIP_ENCODER).save(tmp_path / "model")
    foods = "peanuts,花生酱,almonds,cashews,walnuts,hazelnuts,pecans,pistachios,eggs,prawns,crab"
    with replica(models, home, tmp_path / "model" if own_folder else None) as service:
        teach(service, rpc.DishLesson(name="Kung_Pao Chicken"))
        for food in f"{foods},mussels,fish,sesame seeds,celery,cheese,milk,tofu".split(","):
            row = known.row_of(food)
            findings = classify(service, seen(known.vectors[row], SIGLIP_ENCODER)).findings
            found = [each for finding in findings for each in finding.labels if each.score > 0.5]
            assert (known.labels[row], "ingredient") in [(each.name, each.kind) for each in found]


def test_a_rare_label_survives_many_more_photos_than_centres(monkeypatch):
    monkeypatch.setattr(lessons, "MAX_CENTRES", 30)
    random = np.random.default_rng(0)
    means = 1.5 * np.eye(3, 8, dtype="f")

    def drawn(at, count):
        return means[at] + random.normal(0, 0.3, (count, 1, 8)).astype("f")

    taught = [Lesson([str(at)], "dish", None, drawn(at, n)) for at, n in enumerate((3, 2500, 40))]
    head = fit_lessons(taught, Model(name="other"))
    assert len(head.kernel.centres) == 30
    for at in range(3):
        assert (head.probabilities(drawn(at, 200)[:, 0]).argmax(1) == at).mean() > 0.9
