"""The call Feel and its command, on the shipped models."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from mirepoix.access import Caller
from mirepoix.errors import DeniedError, InvalidInputError, PreconditionError
from mirepoix.runner.call import Call
from mirepoix.senses.waves import RATE, decode
from mirepoix.settings import Settings
from mirepoix.v1.classification_service_pb2 import FeelRequest
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_cli import common
from mirepoix_cli import feel as command
from mirepoix_cli.main import app
from mirepoix_lab.local import LocalModels
from mirepoix_lab.simulation.sounds import as_wav
from tests.support.clips import clip, scene
from tests.support.media import encoded

JOY, SORRY = "This is wonderful, I love it!", "I'm so sorry. I miss her so much."


@pytest.fixture(scope="module")
def voice(data):
    return data / "voices/train/anger/03-01-05-02-01-01-01.ogg"


@pytest.fixture(scope="module")
def faces(data):
    return sorted(data.glob("faces/train/joy/*"))


def ask(models, *utterances, **fields):
    given = [
        {"text": each}
        if isinstance(each, str)
        else {"media": [{"data": each}]}
        if isinstance(each, bytes)
        else each
        for each in utterances
    ]
    return models.feel(FeelRequest(utterances=given, **fields))


def scores(feeling):
    return {each.name: each.score for each in feeling.beliefs}


def present(feeling):
    return sorted(each.modality for each in feeling.cues)


def test_lines_are_answered_in_order_and_as_if_alone(models):
    joy, blank, sorry = ask(models, JOY, " ", SORRY)
    assert (joy.emotion, joy.sentiment, joy.conflict) == ("joy", "positive", 0)
    assert (sorry.emotion, sorry.sentiment) == ("sadness", "negative")
    assert sorted(scores(joy)) == list(EMOTIONS)
    assert sum(scores(joy).values()) == pytest.approx(1)
    assert sum(each.score for each in joy.sentiments) == pytest.approx(1)
    assert scores(ask(models, JOY)[0]) == pytest.approx(scores(joy), abs=0.03)
    assert (blank.emotion, blank.sentiment, blank.uncertainty) == ("", "", 1)


def test_the_end_of_a_long_text_is_read(models):
    plain = "The bus leaves from the stop at the corner at ten. " * 60
    before, after = ask(models, plain, f"{plain}{f'{JOY} ' * 100}")
    assert scores(after)["joy"] > scores(before)["joy"] + 0.1


def test_the_phrases_shares_add_up_and_find_the_word_that_matters(models):
    (feeling,) = ask(models, "The soup is wonderful!", explain_words=True)
    shares = {each.text: each.share for each in feeling.phrases}
    assert list(shares) == ["The", "soup", "is", "wonderful!"]
    assert max(shares, key=shares.get) == "wonderful!"
    assert sum(shares.values()) + 1 / 7 == pytest.approx(feeling.beliefs[0].score, abs=0.03)


def test_a_dialogue_is_read_after_its_earlier_turns_until_a_blank(models):
    _, after, _, alone = ask(models, SORRY, "I know.", "", "I know.", dialogue=True)
    (given,) = ask(models, "I know.", dialogue=True, earlier_lines=[SORRY])
    assert scores(after)["sadness"] > scores(alone)["sadness"]
    assert scores(given) == pytest.approx(scores(after), abs=0.03)


def test_a_video_gives_its_face_its_voice_and_its_words(models, voice, faces):
    frames = [scene(faces[0], faces[1], shift=each) for each in range(0, 60, 4)]
    (feeling,) = ask(models, clip(frames, decode(voice.read_bytes())))
    cues = {each.modality: each.emotion for each in feeling.cues}
    assert cues == {"voice": "anger", "face": "joy", "words": cues["words"]}
    assert "talking by the door" in feeling.transcript.lower()
    assert feeling.face_count == 2
    assert 0.1 < feeling.conflict < 1
    assert sum(each.share for each in feeling.cues) + 1 / 7 == pytest.approx(
        feeling.beliefs[0].score
    )


def test_no_face_or_no_speech_is_an_absent_modality(models, data, faces):
    frying = decode(min(data.glob("kitchen-sounds/val/frying-pan/*")).read_bytes())
    dish = (data / "photos-full-size/05_000392.jpg").read_bytes()
    mute, *empty = ask(
        models,
        clip([scene(faces[0])] * 3),
        clip([scene()] * 3, frying),
        as_wav(np.zeros(RATE, "f4")),
        dish,
    )
    assert present(mute) == ["face"]
    for each in empty:
        assert (each.emotion, present(each)) == ("", [])
        assert "nothing to judge" in each.explanation


def test_a_given_text_replaces_the_transcript_and_agreement_adds_belief(models, voice, faces):
    photo = encoded(scene(faces[0]))
    media = [{"data": voice.read_bytes()}, {"data": photo}]
    words, two, three = ask(
        models, JOY, {"text": JOY, "media": media[1:]}, {"text": JOY, "media": media}
    )
    assert (present(three), three.transcript) == (["face", "voice", "words"], "")
    assert scores(two)["joy"] > scores(words)["joy"]
    assert three.conflict > two.conflict


def test_the_published_preset_reads_any_mix(models, voice, faces):
    media = [{"data": voice.read_bytes()}, {"data": faces[0].read_bytes()}]
    both = JOY, {"text": JOY, "media": media}
    for ours, theirs in zip(
        ask(models, *both), ask(models, *both, preset="published"), strict=True
    ):
        assert present(theirs) == present(ours)
        assert sum(scores(theirs).values()) == pytest.approx(1, abs=1e-5)
        assert not {each.head.version for each in ours.cues} & {
            each.head.version for each in theirs.cues
        }


@pytest.mark.parametrize(
    ("utterances", "fields", "cause"),
    [
        ([], {}, "from 1 to 1,000"),
        (["a"] * 1001, {}, "from 1 to 1,000"),
        (["a"] * 33, {"explain_words": True}, "from 1 to 32"),
        (["a" * 10_001], {}, "longer than 10,000"),
        (["a"], {"preset": "publish"}, "published"),
        (["a"], {"earlier_lines": ["b"]}, "go with dialogue"),
        ([{"media": [{"data": b"x"}] * 9}], {}, "at most 8"),
        (["a", b"no media"], {}, r"utterances\[1\]: this is not a photo, a sound or a video"),
        ([b""], {}, "empty"),
        ([as_wav(np.zeros(302 * RATE, "f4"))], {}, "up to 5 minutes"),
    ],
    ids=range(10),
)
def test_what_is_past_a_limit_or_no_media_is_refused(models, utterances, fields, cause):
    with pytest.raises(InvalidInputError, match=cause):
        ask(models, *utterances, **fields)


def test_a_kitchens_switch_and_the_settings_bind_the_call(models, inference):
    with pytest.raises(PreconditionError, match="emotion is off in the kitchen 'home'"):
        ask(models, JOY, kitchen="home")
    limited = Call(caller=Caller("tablet", kitchens=frozenset({"home"})))
    with pytest.raises(DeniedError, match="must name one"):
        models.service("classification").feel(FeelRequest(utterances=[{"text": JOY}]), limited)
    closed = Settings.from_sections({"classification": {"emotion": {"outside_kitchens": False}}})
    with pytest.raises(PreconditionError, match="outside_kitchens"):
        ask(LocalModels(closed, inference), JOY)


@pytest.fixture
def feel(inference, monkeypatch):
    monkeypatch.setattr(common, "inference_for", lambda settings: inference)
    return lambda *given, **options: CliRunner().invoke(app, ["feel", *map(str, given)], **options)


def lines_of(result):
    return [json.loads(each) for each in result.stdout.splitlines()]


def test_the_command_gives_a_line_for_each_input_and_outlasts_bad_ones(feel, faces, tmp_path):
    lines = tmp_path / "lines.txt"
    lines.write_bytes(f"{JOY}\r\n\r\n{'a ' * 6000}\r\n{SORRY}\r\n\r\n".encode("utf-8-sig"))
    result = feel(tmp_path / "none.wav", faces[0], "--lines", lines, "--json")
    face, joy, blank, sorry = lines_of(result)
    assert result.exit_code == 1
    assert "none.wav: cannot read it" in result.stderr
    assert "line 3: a text is longer" in result.stderr
    assert (face["file"], list(face["modalities"])) == (str(faces[0]), ["face"])
    assert (joy["text"], joy["emotion"], joy["conflict"]) == (JOY, "joy", 0)
    assert list(joy["beliefs"]) == list(EMOTIONS)
    assert (blank["line"], blank["emotion"], sorry["line"]) == (2, None, 4)


def test_the_command_carries_a_dialogue_from_call_to_call(feel, monkeypatch):
    arguments, turns = ("--lines", "-", "--dialogue", "--json"), f"{SORRY}\nOh.\nI know.\n\nI know."
    whole = lines_of(feel(*arguments, input=turns))
    monkeypatch.setattr(command, "LINES_AT_ONCE", 2)
    for one, other in zip(whole, lines_of(feel(*arguments, input=turns)), strict=True):
        assert one["beliefs"] == pytest.approx(other["beliefs"], abs=0.03)
    assert whole[2]["beliefs"] != whole[4]["beliefs"]


def test_the_command_judges_inputs_together(feel, faces):
    (both,) = lines_of(feel(faces[0], "--text", JOY, "--together", "--json"))
    assert (both["emotion"], sorted(both["modalities"])) == ("joy", ["face", "words"])
