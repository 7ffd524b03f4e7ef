import math
from dataclasses import replace

import librosa
import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy.fft import dct
from scipy.ndimage import convolve

from mirepoix.networks import squeezenet as network
from mirepoix.networks.export import restored
from mirepoix.options import Options
from mirepoix.senses.waves import RATE, trimmed
from mirepoix.weights import Weights
from mirepoix_audio import mfcc
from mirepoix_classification.emotion.classes import PRESETS
from mirepoix_vision import gabor
from mirepoix_vision.squeezenet import SqueezeNetEncoder, responses


def tone(hertz, seconds=1.0, rate=RATE):
    return np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate, dtype=np.float32) / 4


def speckles(side=48):
    return Image.fromarray(
        np.random.default_rng(0).integers(256, size=(side, side), dtype=np.uint8)
    )


def test_the_cepstrum_follows_its_definition():
    wave = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    samples = np.resize(librosa.resample(wave, orig_sr=RATE, target_sr=44_100), 3 * 44_100)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 1024), 2048)[::512]
    hamming = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(2048) / 2048)
    power = mfcc.denoised(np.abs(np.fft.rfft(frames * hamming)).T) ** 2
    decibels = 10 * np.log10(librosa.filters.mel(sr=44_100, n_fft=2048, n_mels=64) @ power)
    expected = dct(np.maximum(decibels, decibels.max() - 80), axis=0, norm="ortho")[:40]
    np.testing.assert_allclose(mfcc.cepstrum(wave), expected, atol=0.05)


def test_noise_reduction_removes_a_hum_and_keeps_what_is_said():
    said = np.pad(tone(2000, rate=mfcc.RATE), mfcc.RATE // 2)
    noisy = mfcc.spectrogram(said + tone(300, 2, mfcc.RATE) / 3)
    kept = mfcc.denoised(noisy).sum(1) / noisy.sum(1)
    hum, voice = (round(hertz * mfcc.FRAME / mfcc.RATE) for hertz in (300, 2000))
    assert kept[hum] < 0.11
    assert kept[voice] > 0.98


def test_any_clip_gives_a_finite_vector_of_one_width():
    waves = [np.zeros(1, np.float32), np.zeros(RATE, np.float32), tone(200, 0.01), tone(200, 7.5)]
    vectors = mfcc.MfccEncoder(Options(), None).encode(waves)
    assert vectors.shape == (4, 120)
    assert np.isfinite(vectors).all()


def test_trimming_forgets_how_much_silence_there_was():
    short, long = (trimmed(np.pad(tone(200), seconds * RATE)) for seconds in (1, 3))
    assert len(short) == 1.3 * RATE
    np.testing.assert_array_equal(short, long)


def test_a_gabor_filter_follows_its_formula_and_is_even():
    kernel, (x, y), angle = gabor.kernel(math.pi / 6), (5, -3), math.pi / 6
    u, v = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    expected = math.exp(-(u**2 / gabor.ACROSS**2 + v**2 / gabor.ALONG**2) / 2)
    expected *= math.cos(2 * math.pi * u / gabor.PERIOD)
    assert kernel[gabor.REACH + y, gabor.REACH + x] == pytest.approx(expected)
    np.testing.assert_allclose(kernel, kernel[::-1, ::-1])


def test_filtering_is_convolution_and_picks_out_an_orientation():
    pixels = np.asarray(speckles(250), float)
    expected = convolve(pixels - pixels.mean(), gabor.kernel(math.pi / 4), mode="nearest")
    found = gabor.filtered(speckles(250))[1]
    np.testing.assert_allclose(found / found.std(), expected / expected.std(), atol=1e-3)
    stripes = np.tile(127 + 100 * np.cos(2 * np.pi * np.arange(250) / gabor.PERIOD), (250, 1))
    picture = Image.fromarray(stripes.astype(np.uint8))
    assert gabor.filtered(picture).std((1, 2)).argmax() == 0
    assert gabor.filtered(picture.rotate(90)).std((1, 2)).argmax() == 2


@pytest.mark.parametrize("joins", [False, True])
def test_squeezenet_has_eight_fires_and_the_published_bypasses(joins):
    squeezenet = network.SqueezeNet(joins).eval()
    fires = {name: each for name, each in squeezenet.layers.named_children() if "fire" in name}
    assert list(fires) == [f"fire{number}" for number in range(2, 10)]
    assert not any(isinstance(each, torch.nn.Linear) for each in squeezenet.modules())
    assert squeezenet.dropout.p == 0.5
    for name, fire in fires.items():
        inputs = torch.rand(1, fire.squeeze[0].in_channels, 3, 3)
        for parameter in (*fire.narrow.parameters(), *fire.wide.parameters()):
            torch.nn.init.zeros_(parameter)
        if name[-1] in "3579":
            assert torch.equal(fire(inputs), inputs)
        else:
            assert bool(fire(inputs).any()) == joins


def test_the_squeezenet_plugin_matches_torch(models):
    folder = PRESETS["published"]
    encoder = SqueezeNetEncoder(Options(), replace(models.host, weights=Weights(folder)))
    encoder.load()
    faces = [speckles(), ImageOps.flip(speckles())]
    inputs = torch.from_numpy(np.stack([responses(each) for each in faces]))
    assert inputs.shape == (2, 4, 227, 227)
    with torch.no_grad():
        expected = restored(network.SqueezeNet(), folder, network.NAME)(inputs)
    np.testing.assert_allclose(encoder.encode(faces), expected, atol=1e-3)
