import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix import client
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.senses.waves import decode
from mirepoix.settings import Settings
from mirepoix.v1.detection_pb2 import HAZARD_FIRE
from mirepoix_classification.dempster_shafer import combine
from mirepoix_fusion.contexts import context_of
from mirepoix_lab.local import LocalModels
from mirepoix_lab.simulation.sounds import as_wav, mix

A, B, AB = frozenset("a"), frozenset("b"), frozenset("ab")


def test_dempsters_rule_on_a_case_worked_by_hand():
    combined, conflict = combine([{A: 0.6, AB: 0.4}, {B: 0.5, AB: 0.5}])
    assert conflict == pytest.approx(0.3)
    assert combined == pytest.approx({A: 0.3 / 0.7, B: 0.2 / 0.7, AB: 0.2 / 0.7})


def test_total_conflict_decides_nothing():
    assert combine([{A: 1.0}, {B: 1.0}]) == ({AB: 1.0}, 1.0)


mass_functions = st.lists(st.floats(0.01, 1), min_size=3, max_size=3).map(
    lambda weights: {
        key: each / sum(weights) for key, each in zip((A, B, AB), weights, strict=True)
    }
)


@given(st.lists(mass_functions, min_size=1, max_size=3))
def test_order_and_ignorance_change_nothing_and_masses_add_to_one(evidence):
    expected, conflict = combine(evidence)
    assert sum(expected.values()) == pytest.approx(1)
    for order in itertools.permutations([*evidence, {AB: 1.0}]):
        combined, same_conflict = combine(order)
        assert combined == pytest.approx(expected)
        assert same_conflict == pytest.approx(conflict)


def context(models, *observations):
    return context_of(each for one in observations for each in models.encode([one])[0].embeddings)


def photo(file, source=""):
    return client.picture("", file.read_bytes(), source=source)


def test_senses_that_agree_add_up_and_a_camera_facing_away_takes_nothing(models, data):
    fire = photo(min(data.glob("fire/dangerous-fire/kitchen*")), "hob")
    elsewhere = photo(data / "fire/no-fire/image1.jpg", "door")
    words = client.text("", "Help, the wok has burst into flames!")

    def hazard(*observations):
        return models.classify(context(models, *observations)).hazard

    alone = hazard(fire)
    assert alone.hazard == HAZARD_FIRE
    assert hazard(fire, elsewhere).fire_belief == alone.fire_belief
    assert hazard(fire, words).fire_belief > alone.fire_belief
    assert hazard(elsewhere, words).conflict > 0.4


@pytest.mark.parametrize(
    ("words", "reported"),
    [
        ("The cooker is on fire, get the children out", True),
        ("my frying pan just caught fire!!", True),
        ("how do I put out a grease fire?", False),
        ("put the pan on the fire", False),
        ("Fire up the barbecue", False),
        ("Is there any smoked cheese left?", False),
        ("Relax, nothing is on fire", False),
    ],
)
def test_typed_words_can_report_a_fire_but_heard_words_alone_cannot(models, words, reported):
    typed = context(models, client.text("", words))
    assert (models.classify(typed).hazard.hazard == HAZARD_FIRE) == reported
    typed.inputs[0].embedding.parent_id = "a sound"
    assert models.classify(typed).hazard.hazard != HAZARD_FIRE


def test_real_smoke_alarms_that_it_never_trained_on_are_heard_even_over_frying(models, data):
    frying = decode(min(data.glob("kitchen-sounds/val/frying-pan/*")).read_bytes())
    files = sorted(data.glob("other-sounds/smoke-alarm/*"))
    assert len(files) == 3
    for file in files:
        alarm = decode(file.read_bytes())[:80_000]
        for wave in (alarm, mix(alarm, frying, 10)):
            findings = models.classify(context(models, client.sound("", as_wav(wave)))).findings
            assert max(finding.smoke_alarm for finding in findings) > 0.6


def test_a_head_refuses_another_encoder_version_or_a_malformed_vector(models):
    given = context(models, client.text("", "hello"))
    given.inputs[0].embedding.vector = b"1234"
    with pytest.raises(InvalidInputError, match="width"):
        models.classify(given)
    given.inputs[0].embedding.encoder.version = "other"
    with pytest.raises(PreconditionError, match="'minilm' version 'other'"):
        models.classify(given)


def test_setting_up_one_head_leaves_the_others_on(models, inference, data):
    settings = Settings.from_sections({"classification": {"heads": {"dishes": False}}})
    seen = context(models, photo(data / "fire/no-fire/image1.jpg"))
    findings = LocalModels(settings, inference).classify(seen).findings
    assert [finding.head.name for finding in findings] == ["fire-seen", "person-seen", "calories"]
