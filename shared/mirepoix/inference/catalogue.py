"""The built-in networks, and the encoders that they make."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from mirepoix.inference import Backbone, Network, OnCpu
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.weights import version_of

BackboneName = Literal["siglip2", "whisper", "whisper-small", "minilm", "roberta", "mobilenetv3"]

SIGLIP = Backbone(
    "siglip2",
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    ("config.json", "tokenizer.json"),
    "Apache-2.0",
)
WHISPER = Backbone(
    "whisper",
    "openai/whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    ("config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json"),
    "Apache-2.0",
)
WHISPER_SMALL = Backbone(
    "whisper-small",
    "openai/whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    ("config.json", "preprocessor_config.json"),
    "Apache-2.0",
)
"""Only emotion in voices needs it."""
MINILM = Backbone(
    "minilm",
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ("config.json", "tokenizer.json"),
    "Apache-2.0",
)
ROBERTA = Backbone(
    "roberta",
    "FacebookAI/roberta-base",
    "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
    ("config.json", "tokenizer.json"),
    "MIT",
)
MOBILENET = Backbone(
    "mobilenetv3",
    "timm/mobilenetv3_small_100.lamb_in1k",
    "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    (),
    "Apache-2.0",
)
"""Only training needs it, to start RGBNet."""

BACKBONES = {each.name: each for each in (SIGLIP, WHISPER, MINILM)} | {
    "whisper-voice": WHISPER_SMALL
}
"""By the name of the encoder that runs it."""

SIGLIP_IMAGE = Network(
    "siglip2-image", "3", SIGLIP, "mirepoix.networks.siglip:image", on_cpu=OnCpu(piece_rows=2)
)
SIGLIP_IMAGE_INT8 = Network(
    "siglip2-image-int8",
    "2",
    SIGLIP,
    "mirepoix.networks.siglip:image_int8",
    on_cpu=OnCpu(piece_rows=2),
)
SIGLIP_FACE = Network("siglip2-face", "1", SIGLIP, "mirepoix.networks.siglip:face")
SIGLIP_FACE_INT8 = Network("siglip2-face-int8", "1", SIGLIP, "mirepoix.networks.siglip:face_int8")
SIGLIP_TEXT = Network(
    "siglip2-text", "1", SIGLIP, "mirepoix.networks.siglip:text", on_cpu=OnCpu(seldom=True)
)
WHISPER_FEATURES = Network(
    "whisper-features",
    "2",
    WHISPER,
    "mirepoix.networks.whisper:features",
    lengths=(1, 750),
    on_cpu=OnCpu(piece_rows=2),
)
WHISPER_VOICE = Network(
    "whisper-voice", "1", WHISPER_SMALL, "mirepoix.networks.whisper:voice", lengths=(1, 750)
)
WHISPER_LISTENER = Network(
    "whisper-listener",
    "3",
    WHISPER,
    "mirepoix.networks.whisper:listener",
    on_cpu=OnCpu(seldom=True),
)
WHISPER_WRITER = Network(
    "whisper-writer",
    "2",
    WHISPER,
    "mirepoix.networks.whisper:writer",
    full_precision=True,
    on_cpu=OnCpu(seldom=True),
)
MINILM_SENTENCES = Network(
    "minilm",
    "2",
    MINILM,
    "mirepoix.networks.minilm:sentences",
    lengths=(1, 256),
    on_cpu=OnCpu(piece_rows=16),
)

SIGLIP_ENCODER = Model(name="siglip2", version="1")
WHISPER_ENCODER = Model(name="whisper", version="1")
MINILM_ENCODER = Model(name="minilm", version="1")

TUNED_TEXT = {"roberta-emotion": ROBERTA, "minilm-emotion": MINILM}
"""The backbone of each tuned text encoder, whose adapters have the encoder's name."""


def tuned_text(name: str, folder: Path) -> Network:
    backbone = TUNED_TEXT[name]
    definition = f"mirepoix.networks.tuned_text:{backbone.name}"
    return Network(
        name, version_of(folder, name), backbone, definition, lengths=(1, 128), adapters=folder
    )


def sensor_graph(folder: Path) -> Network:
    return replace(
        Network.trained("sensor-graph", folder, "mirepoix.networks.sensor_graph:export"),
        on_cpu=OnCpu(small=True),
    )


def fusion(folder: Path) -> Network:
    return replace(
        Network.trained("fusion", folder, "mirepoix.networks.fusion:export"),
        on_cpu=OnCpu(small=True),
    )
