"""What a peer serves: lists of files or sentences in, and one vector's bytes for each out.

`stock` is transformers as its model cards show it. `tuned` is Mirepoix's decoding and networks.
"""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

Encode = Callable[[Sequence[Any]], list[bytes]]
BATCH = {"photos": 8, "sounds": 8, "sentences": 32}


def load(kind: str) -> dict[str, Encode]:
    arrays = {"stock": _stock, "tuned": _tuned}[kind]()
    return {
        work: lambda inputs, encode=encode: [row.tobytes() for row in encode(inputs)]
        for work, encode in zip(BATCH, arrays, strict=True)
    }


def _stock():
    import soundfile
    import torch
    import transformers as hub
    from PIL import Image

    from mirepoix.inference.catalogue import MINILM, SIGLIP, WHISPER

    def pretrained(kind, backbone):
        return kind.from_pretrained(backbone.repository, revision=backbone.revision)

    # Only the towers that are needed, which spares the peer's memory.
    tower = pretrained(hub.SiglipVisionModel, SIGLIP)
    processor = pretrained(hub.AutoImageProcessor, SIGLIP)
    whisper = pretrained(hub.WhisperModel, WHISPER)
    extractor = pretrained(hub.AutoFeatureExtractor, WHISPER)
    minilm, tokenizer = pretrained(hub.AutoModel, MINILM), pretrained(hub.AutoTokenizer, MINILM)

    @torch.inference_mode()
    def photos(files):
        images = [Image.open(BytesIO(each)).convert("RGB") for each in files]
        return tower(**processor(images=images, return_tensors="pt")).pooler_output.numpy()

    @torch.inference_mode()
    def sounds(files):
        waves = [soundfile.read(BytesIO(each), dtype="float32")[0] for each in files]
        mels = extractor(waves, sampling_rate=16_000, return_tensors="pt").input_features
        return whisper.encoder(mels).last_hidden_state.mean(1).numpy()

    @torch.inference_mode()
    def sentences(texts):
        tokens = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        states = minilm(**tokens).last_hidden_state * tokens.attention_mask[..., None]
        return torch.nn.functional.normalize(states.sum(1)).numpy()

    return photos, sounds, sentences


def _tuned():
    from mirepoix.bus.embedded import EmbeddedBus
    from mirepoix.host import Host
    from mirepoix.inference.local import LocalInference
    from mirepoix.senses.frames import frames
    from mirepoix.senses.waves import decode
    from mirepoix_audio.whisper import WhisperEncoder
    from mirepoix_text.minilm import MiniLmEncoder
    from mirepoix_vision.service import VisionService
    from mirepoix_vision.siglip import SiglipEncoder

    host = Host(EmbeddedBus(), LocalInference(device="cpu"))
    encoders = [
        each(each.Settings(), host) for each in (SiglipEncoder, WhisperEncoder, MiniLmEncoder)
    ]
    for each in encoders:
        each.load()
    siglip, whisper, minilm = encoders
    side = VisionService.Settings().frame_side

    def photos(files):
        return siglip.encode([next(frames(each, side, 1))[1] for each in files])

    def sounds(files):
        return whisper.encode([decode(each) for each in files])

    return photos, sounds, minilm.encode
