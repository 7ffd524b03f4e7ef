import shutil

import numpy as np
import pytest
from PIL import Image

from mirepoix import client
from mirepoix.errors import PreconditionError
from mirepoix.senses.waves import RATE, decode
from mirepoix.settings import Settings
from mirepoix.weights import SHIPPED
from mirepoix_fusion.contexts import context_of
from mirepoix_lab.local import LocalModels
from mirepoix_lab.simulation.sounds import as_wav, mix
from mirepoix_lab.tasks.person_seen import blind_frame
from mirepoix_lab.tasks.presence import PRESENT
from tests.support.media import encoded, quadrants


def findings(models, observation):
    return models.classify(context_of(models.encode([observation])[0].embeddings[:1])).findings


def present(models, observation):
    answers = [each for each in findings(models, observation) if each.HasField("person")]
    assert not any(each.labels or each.masses for each in answers)
    return any(each.person >= PRESENT for each in answers)


def seen(models, data):
    return present(models, client.picture("", data))


def heard(models, wave):
    return present(models, client.sound("", as_wav(wave)))


def waves(data, pattern, count=6):
    files = sorted(data.glob(pattern))[:count]
    assert files
    return [decode(file.read_bytes()) for file in files]


def test_hands_at_work_are_someone_but_an_empty_kitchen_is_not_even_on_fire(models, data):
    assert seen(models, (data / "cooking-clips/stirring-testburrito.3gp").read_bytes())
    kitchens = sorted(data.glob("fire/*/kitchen*"))
    assert len(kitchens) > 20
    assert not any(seen(models, file.read_bytes()) for file in kitchens)


def test_a_dark_or_covered_lens_is_not_someone(models):
    random = np.random.default_rng(1)
    plain = [Image.new("RGB", (64, 64), each) for each in ("black", "white", "tan", "darkred")]
    for frame in (*plain, *(blind_frame(random) for _ in range(8))):
        assert not seen(models, encoded(frame))


def test_work_is_heard_over_frying_but_a_voice_is_not(models, data):
    [frying] = waves(data, "kitchen-sounds/val/frying-pan/*", 1)
    cutlery = waves(data, "kitchen-sounds/val/cutlery/*")
    assert sum(heard(models, mix(wave, frying, 20)) for wave in cutlery) >= 3
    for voice in waves(data, "spoken-orders/4?.ogg", 2):
        assert not heard(models, voice)
        assert not heard(models, mix(voice, frying, 10))


@pytest.mark.parametrize("sound", ["frying-pan", "boiling-water", "stove-fan"])
def test_a_hob_left_alone_is_not_someone_in_clips_of_a_second_or_five(models, data, sound):
    for wave in waves(data, f"kitchen-sounds/val/{sound}/*"):
        assert not any(heard(models, wave[:length]) for length in (RATE, 5 * RATE))


def with_model(folder, inference):
    return LocalModels(Settings.from_sections({"classification": {"model": folder}}), inference)


def test_a_model_folder_with_no_person_head_gets_the_shipped_ones(models, inference, tmp_path):
    for file in SHIPPED.glob("dishes.*"):
        shutil.copy(file, tmp_path)
    context = context_of(models.encode([client.picture("", encoded(quadrants()))])[0].embeddings)
    assert with_model(tmp_path, inference).classify(context) == models.classify(context)


def test_a_head_that_knows_of_no_person_is_refused(inference, tmp_path):
    for file in SHIPPED.glob("fire-seen.*"):
        shutil.copy(file, tmp_path / f"person-seen{file.suffix}")
    with pytest.raises(PreconditionError, match="needs labels for person and nobody"):
        with_model(tmp_path, inference).service("classification")
