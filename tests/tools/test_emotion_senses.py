import numpy as np
import pytest

from mirepoix.errors import InvalidInputError
from mirepoix.senses.waves import RATE, decode
from mirepoix.weights import SHIPPED, Weights
from mirepoix_classification.emotion.classes import EMOTIONS, FACE, VOICE
from mirepoix_classification.emotion.head import EmotionHead
from mirepoix_lab.emotion import senses, squeezenet_training
from mirepoix_lab.emotion.heads import RELIABILITY
from mirepoix_lab.emotion.recordings import recordings
from mirepoix_lab.emotion.samples import read_samples
from mirepoix_lab.job import Evaluation, Training
from mirepoix_lab.media_files import SOUNDS
from mirepoix_lab.simulation.sounds import as_wav, mix
from mirepoix_lab.tasks import emotion_face, emotion_voice, face_finder
from tests.support.clips import clip, scene


@pytest.fixture(autouse=True)
def _nothing_cached(monkeypatch, tmp_path):
    monkeypatch.setattr("mirepoix_lab.emotion.samples.cache", lambda: tmp_path / "cache")


def write(folder, names, content=lambda name: b""):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content(name))
    return folder


def linked(data, folder, *patterns):
    files = [file.relative_to(data) for pattern in patterns for file in data.glob(pattern)]
    return write(folder, files, lambda name: (data / name).read_bytes())


def test_ravdess_is_labelled_by_name_and_split_by_actor(tmp_path):
    codes = [(actor, code) for actor in range(1, 11) for code in range(1, 9)]
    write(tmp_path, [f"Actor_{a:02}/03-01-0{code}-01-01-01-{a:02}.wav" for a, code in codes])
    train, val = (recordings(tmp_path, SOUNDS, split) for split in ("train", "val"))
    assert {each.source for each in val} == {"actor 09", "actor 10"}
    assert {each.source for each in train} == {f"actor 0{each}" for each in range(1, 9)}
    labels = " ".join(each.label for each in train[:8])
    assert labels == "neutral neutral joy sadness anger fear disgust surprise"


def test_folders_may_use_the_usual_other_names_but_no_unknown_one(tmp_path):
    write(tmp_path, ["Happy/ann__1.wav", "sad/03-01-04-01-01-01-07.wav", "sad/other.wav"])
    found = [(each.label, each.source) for each in recordings(tmp_path, SOUNDS, "train")]
    assert found == [("joy", "ann"), ("sadness", "actor 07"), ("sadness", "")]
    with pytest.raises(InvalidInputError, match="'bored' is not one of anger"):
        recordings(write(tmp_path, ["bored/a.wav"]), SOUNDS, "train")


def test_melds_clips_give_a_voice_and_a_face_unless_they_have_none(data, tmp_path):
    wave = decode((data / "spoken-orders/00.ogg").read_bytes())[: 2 * RATE]
    clips = {
        "train_splits/dia0_utt0.mp4": clip([scene(data / "faces/val/joy/001.jpg")], wave),
        "train_splits/dia1_utt0.mp4": clip([scene()], wave / 2),
    }
    rows = "Utterance,Emotion,Dialogue_ID,Utterance_ID\nHi,joy,0,0\nNo,anger,1,0\n"
    (write(tmp_path, clips, clips.get) / "train_sent_emo.csv").write_text(rows)
    voices, faces = (read_samples(each, tmp_path, "train", Weights()) for each in (VOICE, FACE))
    assert voices.groups.tolist() == ["dialogue 0", "dialogue 1"]
    assert faces.labels.tolist() == ["joy"]


def test_the_published_augmentation_stays_within_its_ranges():
    wave = np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE, dtype=np.float32)
    random = np.random.default_rng(0)
    copies = [emotion_voice.stretched_and_shifted(wave, random) for _ in range(12)]
    speeds = np.array([RATE / len(each) for each in copies])
    pitches = np.array([np.abs(np.fft.rfft(each)).argmax() for each in copies]) * speeds
    semitones = 12 * np.log2(pitches / 440)
    assert 0.69 < speeds.min() < 0.9 < 1.1 < speeds.max() < 1.31
    assert -1.1 < semitones.min() < -0.3 < 0.3 < semitones.max() < 1.1


def test_a_voice_head_trains_on_mfcc_and_keeps_its_out_of_fold_answers(data, models, tmp_path):
    patterns = (
        "voices/train/*/03-01-0[25]-02-01-01-0[1-6].*",
        "voices/val/*/03-01-0[25]-02-01-01-*",
    )
    voices = linked(data, tmp_path, *patterns) / "voices"
    emotion_voice.train(Training(voices, models, encoder="mfcc")).save(tmp_path / "model")
    read = senses.readings(VOICE, tmp_path / "model", voices, models)
    assert (len(set(read.train.groups)), len(read.train.files)) == (6, 12)
    for split in (read.train, read.val):
        assert np.mean(np.array(EMOTIONS)[split.probabilities.argmax(1)] == split.labels) > 0.7


def test_calm_is_learnt_apart_and_answered_as_neutral(data, models, tmp_path, monkeypatch):
    monkeypatch.setattr(senses, "NOISE_INPUTS", 1)
    voices = linked(data, tmp_path, "voices/train/*/03-01-0[125]-01-01-01-0[1-3].*") / "voices"
    emotion_voice.train(Training(voices, models)).save(tmp_path / "model")
    head = EmotionHead.load(tmp_path / "model", "emotion-voice")
    assert head.linear.card.labels == ["anger", "neutral", "neutral"]
    read = senses.readings(VOICE, tmp_path / "model", voices, models)
    assert np.array(EMOTIONS)[read.val.probabilities.argmax(1)].tolist() == read.val.labels.tolist()
    for split in (read.train, read.val):
        assert split.probabilities.sum(1) == pytest.approx(1, abs=1e-5)


def test_one_person_is_too_few_to_train_on(data, models, tmp_path):
    voices = linked(data, tmp_path, "voices/train/*/*-02-01-01-01.ogg") / "voices"
    with pytest.raises(InvalidInputError, match="two or more people"):
        emotion_voice.train(Training(voices, models))


def test_ordinary_speech_in_a_noisy_kitchen_is_not_taken_for_fear(data, models, tmp_path):
    noise = decode((data / "spoken-orders/kitchen-noise.ogg").read_bytes())

    def order(name):
        wave = decode((data / "spoken-orders" / f"{name[-6:-4]}.ogg").read_bytes())
        return as_wav(mix(wave, np.roll(noise, len(wave) * 7), 6))

    write(tmp_path / "orders", [f"neutral/{each}.wav" for each in range(25, 33)], order)
    scores = emotion_voice.evaluate(Evaluation(tmp_path / "orders", models))
    assert scores["others taken for fear, 70% sure"]["value"] == 0


@pytest.mark.parametrize(
    ("modality", "pattern"),
    [(VOICE, "voices/val/*/03-01-0[256]-02-01-01-1[78].*"), (FACE, "faces/val/joy/00[0-4].jpg")],
)
def test_a_shipped_head_reads_strangers_and_distrusts_noise(
    modality, pattern, data, models, tmp_path, monkeypatch
):
    monkeypatch.setattr(senses, "NOISE_INPUTS", 2)
    folder = linked(data, tmp_path, pattern) / pattern.partition("/*")[0].partition("/joy")[0]
    read = senses.readings(modality, SHIPPED, folder, models)
    assert read.train is None
    assert np.mean(np.array(EMOTIONS)[read.val.probabilities.argmax(1)] == read.val.labels) >= 0.6
    assert read.noise.reliability.max() < read.val.reliability.min() / 3


def test_the_face_head_trains_its_encoder_with_it(data, models, tmp_path):
    faces = linked(data, tmp_path, "faces/train/[js][oa]*/00[0-2].jpg") / "faces"
    for each in emotion_face.train(Training(faces, models)):
        each.save(tmp_path / "model")
    scores = emotion_face.evaluate(Evaluation(faces, models, tmp_path / "model"))
    assert scores["accuracy"]["value"] == 100
    assert EmotionHead.load(tmp_path / "model", "emotion-face").reliability == RELIABILITY


def test_the_shipped_face_head_finds_its_own_faces_familiar():
    head = EmotionHead.load(SHIPPED, "emotion-face")
    assert head.strangeness.familiarity(head.linear.kernel.centres).mean() > 0.95


def test_squeezenet_resumes_to_the_same_weights_and_is_scored_on_unseen_faces(
    data, models, tmp_path
):
    assert [squeezenet_training.rate(each) for each in (0, 0.5, 1)] == [0.04, 0.02, 0]
    faces = linked(data, tmp_path, "faces/train/[js][oa]*/00[0-4].jpg") / "faces"
    job = Training(faces, models, encoder="squeezenet", epochs=1, checkpoints=tmp_path / "kept")
    (_, first), (_, resumed) = (emotion_face.train(job) for _ in range(2))
    assert first.card.encoder_version == resumed.card.encoder_version
    assert first.card.scores["held-out accuracy"]["n"] == 2


def test_the_face_finder_trains_and_says_what_it_lacks(data, models, tmp_path):
    with pytest.raises(InvalidInputError, match="subfolder named 'face'"):
        face_finder.train(Training(linked(data, tmp_path / "a", "meals/*00.jpg"), models))
    for folder, pattern in (
        ("face", "faces/train/*/00[0-3]*"),
        ("food", "food-states/train/*/00[0-3]*"),
    ):
        linked(data, tmp_path / "b" / folder, pattern)
    trained = face_finder.train(Training(tmp_path / "b", models))
    trained.save(tmp_path / "model")
    assert Weights(tmp_path / "model").require("face-finder") == tmp_path / "model"
    scores = face_finder.evaluate(Evaluation(tmp_path / "b", models, tmp_path / "model"))
    assert scores["faceless photos given a face"]["value"] == 0
    assert scores["pasted faces found"]["value"] > 0
