import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.senses.waves import RATE, decode, windows
from mirepoix.v1.embedding_pb2 import NOVELTY_FRESH, NOVELTY_QUIET
from mirepoix_lab import perception
from mirepoix_lab.simulation.sounds import as_wav, mix
from tests.support.media import encoded, quadrants, recoded

TONE = (0.3 * np.sin(2 * np.pi * 440 * np.arange(2 * RATE) / RATE)).astype(np.float32)


def encoding(models, sound):
    return models.encode([client.sound("", sound)])[0]


@pytest.mark.parametrize(
    "form",
    [
        ("wav", "pcm_u8", 8000),
        ("wav", "pcm_s24le", 96_000, "stereo"),
        ("wav", "pcm_f32le", 44_100),
        ("flac", "flac", 22_050),
        ("mp3", "libmp3lame", 44_100, "stereo"),
        ("ogg", "libopus", 48_000),
        ("webm", "libopus", 48_000, "stereo"),
        ("mp4", "aac", 32_000),
        ("adts", "aac", 44_100),
        ("aiff", "pcm_s16be", 11_025),
    ],
    ids=str,
)
def test_any_common_format_gives_the_same_pitch_length_and_loudness(form):
    wave = decode(recoded(TONE, *form))
    assert len(wave) / RATE == pytest.approx(2, abs=0.1)
    assert np.abs(np.fft.rfft(wave)).argmax() * RATE / len(wave) == pytest.approx(440, abs=2)
    assert wave.std() == pytest.approx(TONE.std(), rel=0.1)


@pytest.mark.parametrize(
    ("sound", "cause"),
    [
        (b"", "empty"),
        (as_wav(TONE[:0]), "empty"),
        (b"just some words", "not a sound"),
        (encoded(quadrants()), "not a sound"),
        (recoded(TONE * np.nan, "wav", "pcm_f32le", RATE), "NaN"),
    ],
    ids=["no bytes", "no samples", "text", "photo", "NaN"],
)
def test_a_bad_clip_names_its_cause(sound, cause):
    with pytest.raises(InvalidInputError, match=cause):
        decode(sound)


@given(st.integers(1, 40 * RATE))
def test_windows_cover_every_sample(length):
    covered = np.zeros(length, bool)
    for offset_s, window in windows(np.zeros(length, np.float32)):
        assert len(window) <= 7.5 * RATE
        covered[round(offset_s * RATE) :][: len(window)] = True
    assert covered.all()


def test_silence_is_gated_and_has_no_words_but_a_short_sound_passes(models):
    wave = np.zeros(10 * RATE, np.float32) + 0.2
    wave[-1000:] += TONE[:1000]
    heard = encoding(models, as_wav(wave))
    assert [each.novelty for each in heard.embeddings] == [NOVELTY_QUIET, NOVELTY_FRESH]
    assert (heard.embeddings[0].vector, heard.transcript) == (b"", "")
    silent = encoding(models, as_wav(wave[:RATE]))
    assert [label.name for label in perception.hear(models, silent)] == ["silence"]
    assert len(encoding(models, as_wav(TONE[:40])).embeddings) == 1


def test_no_words_are_invented_for_frying_or_boiling(models, data):
    files = [
        *data.glob("kitchen-sounds/val/frying-pan/*"),
        *data.glob("kitchen-sounds/val/boil*/*"),
    ]
    assert {encoding(models, file.read_bytes()).transcript for file in files} == {""}


def test_speech_is_written_down_over_frying_and_deep_in_a_long_clip(models, data):
    order = decode((data / "spoken-orders/30.ogg").read_bytes())
    clean = encoding(models, as_wav(order)).transcript.lower()
    words = [word for word in clean.strip(".?").split() if len(word) > 4]
    frying = decode(min(data.glob("kitchen-sounds/val/frying-pan/*")).read_bytes())
    long = np.concatenate([np.resize(frying, 42 * RATE) / 4, mix(order, frying, 15)])
    noisy = encoding(models, as_wav(long)).transcript.lower()
    assert sum(word in noisy for word in words) >= max(2, len(words) / 2)
