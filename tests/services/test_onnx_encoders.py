"""Encoders from a user's own ONNX file."""

import numpy as np
import pytest
from PIL import Image

from mirepoix.errors import MirepoixError, PreconditionError
from mirepoix.settings import Settings
from mirepoix_lab.local import LocalModels
from tests.support.onnx_files import INT64, UINT8, averaging, unchanged, word_counter

ORANGE = Image.new("RGB", (40, 30), (255, 102, 0))
PLAIN = {"mean": [0, 0, 0], "std": [1, 1, 1]}


@pytest.fixture
def encoder(inference):
    def made(modality, file, **more):
        sections = {modality: {"encoders": {"onnx": {"file": file, **more}}}}
        return LocalModels(Settings.from_sections(sections), inference).encoder(modality, "onnx")

    return made


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mine.onnx"


@pytest.mark.parametrize(
    ("shape", "axes", "options", "expected"),
    [
        (["batch", 3, 8, 12], [2, 3], {}, [1, 0.4, 0]),
        ([1, 8, 12, 3], [1, 2], {}, [1, 0.4, 0]),
        ([4, 3, 8, 8], [2, 3], {}, [1, 0.4, 0]),
        (["batch", "channels", "height", "width"], [2, 3], {}, [1, 0.4, 0]),
        ([1, 3, 8, 8], [3], {"keep": True}, [1, 0.4, 0]),
        ([1, 8, 8, 3], [1, 2], {"kind": UINT8}, [255, 102, 0]),
        ([1, 1, 8, 8], [2, 3], {}, [136 / 255]),
    ],
)
def test_a_picture_is_laid_out_as_the_file_asks(encoder, file, shape, axes, options, expected):
    vectors = encoder("vision", averaging(file, shape, axes, **options), **PLAIN).encode(
        [ORANGE] * 2
    )
    np.testing.assert_allclose(vectors, [expected] * 2, atol=1e-3)


def test_the_version_follows_the_weights_and_the_preprocessing_but_not_the_path(encoder, tmp_path):
    def made(folder, scale=1, **options):
        (tmp_path / folder).mkdir()
        beside = {"save_as_external_data": True, "location": "a.onnx.data", "size_threshold": 0}
        file = averaging(tmp_path / folder / "a.onnx", [1, 3, 8, 8], [2, 3], scale=scale, **beside)
        return encoder("vision", file, **options)

    first, halved = made("first"), made("halved", mean=[0.5] * 3, std=[0.5] * 3)
    assert first.model == made("moved").model
    assert len({each.model.version for each in (first, halved, made("doubled", 2))}) == 3
    np.testing.assert_allclose(halved.encode([ORANGE]), [[1, -0.2, -1]], atol=1e-3)
    assert first.encode([ORANGE])[0, 0] == pytest.approx((1 - 0.485) / 0.229, abs=1e-3)


@pytest.mark.parametrize("shape", [["samples"], ["batch", "samples"], [1, 1, "n"], [1, 8000]])
def test_all_of_a_sound_is_heard_whatever_length_the_file_takes(encoder, file, shape):
    heard = encoder("audio", averaging(file, shape, [-1], keep=True))
    rising = np.linspace(0, 1, 32_000, dtype=np.float32)
    np.testing.assert_allclose(heard.encode([rising, np.ones(80)]), [[0.5], [0.01]], atol=1e-3)


@pytest.mark.parametrize("length", ["length", 6])
def test_words_are_averaged_without_their_padding(encoder, tmp_path, length):
    file, tokenizer = word_counter(tmp_path, length)
    vectors = encoder("text", file, tokenizer=tokenizer).encode(
        ["fire fire soup pan", "tea " * 999]
    )
    np.testing.assert_allclose(vectors, [[0.25, 0.5, 0, 0.25, 0], [0, 0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("modality", "make", "cause"),
    [
        ("vision", lambda file: file, "cannot read"),
        ("vision", lambda file: file.write_text("soup"), "not an ONNX file"),
        ("vision", lambda file: unchanged(file, [1, 10]), r"takes 'x' \(float32: 1, 10\); but"),
        ("vision", lambda file: unchanged(file, [1, 5, 8, 8]), "a vision encoder takes"),
        ("vision", lambda file: averaging(file, [1, 3, 8, 8], [2], INT64), "int64"),
        ("vision", lambda file: averaging(file, [1, 3, 8, 8], [1, 2, 3]), "holds no vector"),
        ("audio", lambda file: unchanged(file, [1, 80, 3000]), "spectrogram inside"),
        ("audio", lambda file: unchanged(file, [1, "samples"]), "width changes"),
        ("audio", lambda file: unchanged(file, [1, 80_000]), "the limits are 1 to 65,536"),
    ],
)
def test_a_file_that_cannot_be_an_encoder_is_refused_with_the_cause(
    encoder, file, modality, make, cause
):
    make(file)
    with pytest.raises(PreconditionError, match=cause):
        encoder(modality, file)


def test_a_wrong_output_tokenizer_or_number_is_named(encoder, file, tmp_path):
    with pytest.raises(PreconditionError, match=r"no output 'pooled'\. Choose from: y"):
        encoder("vision", unchanged(file, [1, 3, 8, 8]), output="pooled")
    with pytest.raises(PreconditionError, match="is not a tokenizer"):
        encoder("text", word_counter(tmp_path)[0], tokenizer=file)
    with pytest.raises(MirepoixError, match="finite"):
        encoder("vision", averaging(file, [1, 3, 8, 8], [2, 3], scale=np.nan)).encode([ORANGE])
