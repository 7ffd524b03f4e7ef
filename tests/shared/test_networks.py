"""The exported networks, at the precision that they run in, against stock transformers."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from mirepoix import client
from mirepoix.errors import PreconditionError
from mirepoix.inference import catalogue
from mirepoix.inference.exports import backbone_folder
from mirepoix.networks.whisper import Features
from mirepoix.senses.waves import decode
from mirepoix.vectors import unpack
from mirepoix_classification.zero_shot import ZeroShot


def folder(backbone):
    return backbone_folder(backbone, {}, print)


def cosines(ours, theirs):
    return torch.cosine_similarity(torch.tensor(np.array(ours)), theirs).numpy()


def vectors(models, observations):
    return [unpack(each.embeddings[0].vector) for each in models.encode(observations)]


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def test_siglip_matches_on_photos_and_on_names(models, inference, data):
    source = folder(catalogue.SIGLIP)
    stock = transformers.SiglipModel.from_pretrained(source)
    files = sorted(data.glob("photos-full-size/*.jpg"))[:6]
    pixels = transformers.SiglipImageProcessor()(
        [Image.open(each) for each in files], return_tensors="pt"
    )
    ours = vectors(models, [client.picture("", each.read_bytes()) for each in files])
    assert cosines(ours, stock.vision_model(**pixels).pooler_output).min() > 0.98

    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(source / "tokenizer.json"), pad_token="<pad>"
    )
    tokens = tokenizer(
        ["mapo tofu", "饺子"], padding="max_length", max_length=64, return_tensors="pt"
    )
    theirs = stock.text_model(tokens.input_ids).pooler_output
    assert cosines(ZeroShot(inference).embed(["Mapo Tofu", "饺子"]), theirs).min() > 0.995


def test_minilm_matches_whatever_shares_its_batch(models):
    source = folder(catalogue.MINILM)
    stock = transformers.BertModel.from_pretrained(source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    texts = [" ".join(["Hi", *["stir"] * count]) for count in range(0, 40, 2)]
    states = [stock(**tokenizer(text, return_tensors="pt")).last_hidden_state for text in texts]
    together = vectors(models, [client.text("", text) for text in texts])
    apart = [vectors(models, [client.text("", text)])[0] for text in texts]
    for ours in (together, apart):
        assert cosines(ours, torch.cat([each.mean(1) for each in states])).min() > 0.999


def test_whisper_matches_in_features_and_in_words(models, data):
    source = folder(catalogue.WHISPER)
    sound = (data / "spoken-orders/30.ogg").read_bytes()
    wave = decode(sound)
    [encoding] = models.encode([client.sound("", sound)])
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(source)
    options = {"sampling_rate": 16_000, "return_tensors": "pt"}

    window = wave[: -(-len(wave) // len(encoding.embeddings))]
    theirs = Features(source).eval()(extractor(window, padding="longest", **options).input_features)
    assert cosines([unpack(encoding.embeddings[0].vector)], theirs).min() > 0.999

    stock = transformers.WhisperForConditionalGeneration.from_pretrained(source)
    tokens = stock.generate(extractor(wave, **options).input_features)[0]
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(source / "tokenizer.json"))
    assert encoding.transcript == tokenizer.decode(tokens, skip_special_tokens=True).strip()


def test_a_folder_of_ones_own_must_hold_the_pinned_weights(tmp_path):
    source = folder(catalogue.MINILM)
    assert backbone_folder(catalogue.MINILM, {"minilm": source}, print) == source
    with pytest.raises(PreconditionError, match=r"has no model\.safetensors"):
        backbone_folder(catalogue.MINILM, {"minilm": tmp_path}, print)
    for name in ("model.safetensors", *catalogue.MINILM.files):
        (tmp_path / name).write_text("other")
    with pytest.raises(PreconditionError, match="not the weights"):
        backbone_folder(catalogue.MINILM, {"minilm": tmp_path}, print)
