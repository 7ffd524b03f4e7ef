"""Whisper as networks: features of any sound or of a voice, and the halves of transcription."""

import io
import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import WhisperFeatureExtractor, WhisperModel

from mirepoix.networks.export import Export

FEATURE_LAYERS = 2
"""Later layers keep the words and drop the sound: they score lower on kitchen sounds."""
VOICE_LAYERS = 3, 8
"""The first and the last, of Whisper small's twelve."""
HEADS, HEAD_WIDTH = 8, 64


class Features(nn.Module):
    """The mean, spread and peak over time of the encoder's stem and first layers.

    It runs on the clip's own frames, with the position table cut to fit, and not on 30 s.
    """

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.encoder = WhisperModel.from_pretrained(backbone).encoder

    def forward(self, mel: Tensor) -> Tensor:
        frames = self.frames(mel, 0, FEATURE_LAYERS)
        return torch.cat([*_mean_and_spread(frames), frames.amax(1)], 1)

    def frames(self, mel: Tensor, first: int, last: int) -> Tensor:
        """Those layers' normalised states, side by side. The stem is layer 0."""
        encoder, gelu = self.encoder, nn.functional.gelu
        states = gelu(encoder.conv2(gelu(encoder.conv1(mel)))).transpose(1, 2)
        stages = [states]
        states = states + encoder.embed_positions(torch.arange(states.shape[1]))
        for layer in encoder.layers[:last]:
            states = layer(states, None)
            stages.append(states)
        return torch.cat(
            [nn.functional.layer_norm(each, each.shape[-1:]) for each in stages[first:]], 2
        )


class Voice(Features):
    """The mean and spread of the middle layers, which hold how something is said."""

    def forward(self, mel: Tensor) -> Tensor:
        return torch.cat(_mean_and_spread(self.frames(mel, *VOICE_LAYERS)), 1)


def _mean_and_spread(frames: Tensor) -> tuple[Tensor, Tensor]:
    mean = frames.mean(1, keepdim=True)
    return mean[:, 0], (frames - mean).square().mean(1).sqrt()


class Listener(nn.Module):
    """Encodes 30 s into the states that the decoder attends to."""

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.encoder = WhisperModel.from_pretrained(backbone).encoder

    def forward(self, mel: Tensor) -> Tensor:
        states: Tensor = self.encoder(mel).last_hidden_state
        return states


class Writer(nn.Module):
    """One step of the decoder. Gives the next token's logits, and this token's keys and values."""

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.decoder = WhisperModel.from_pretrained(backbone).decoder

    def forward(self, token: Tensor, past: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
        """`past` is (layers × 2, heads, tokens so far, head width); `heard` is the Listener's."""
        position = torch.full((1, 1), past.shape[2])
        state = self.decoder.embed_tokens(token) + nn.functional.embedding(
            position, self.decoder.embed_positions.weight
        )
        present = []
        for index, layer in enumerate(self.decoder.layers):
            part, rows = layer.get_submodule, slice(2 * index, 2 * index + 2)
            normed = part("self_attn_layer_norm")(state)
            new = torch.cat([_split(part(f"self_attn.{each}_proj")(normed)) for each in "kv"])
            present.append(new)
            keys, values = torch.cat([past[rows], new], 2).split(1)
            state = state + _attend(part("self_attn"), normed, keys, values)
            normed = part("encoder_attn_layer_norm")(state)
            state = state + _attend_to_sound(part("encoder_attn"), normed, heard[0])
            hidden = part("fc1")(part("final_layer_norm")(state))
            state = state + part("fc2")(nn.functional.gelu(hidden))
        logits = self.decoder.layer_norm(state)[0] @ self.decoder.embed_tokens.weight.T
        return logits[0], torch.cat(present)


def _split(states: Tensor) -> Tensor:
    return torch.unflatten(states, 2, (HEADS, HEAD_WIDTH)).transpose(1, 2)


def _attend(attention: nn.Module, state: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    query = _split(attention.get_submodule("q_proj")(state))
    weights = (query @ keys.transpose(2, 3) / HEAD_WIDTH**0.5).softmax(-1)
    mixed: Tensor = attention.get_submodule("out_proj")(
        (weights @ values).transpose(1, 2).flatten(2)
    )
    return mixed


def _attend_to_sound(attention: nn.Module, state: Tensor, heard: Tensor) -> Tensor:
    """The same sums as `_attend`, with the projections moved onto the one query.

    Every layer's keys and values would be 37 MB to send to Triton for each token; `heard` is 3 MB.
    """
    keys, values = (
        attention.get_parameter(f"{each}_proj.weight").view(HEADS, HEAD_WIDTH, -1) for each in "kv"
    )
    query = _split(attention.get_submodule("q_proj")(state))[0] / HEAD_WIDTH**0.5
    weights = ((query @ keys)[:, 0] @ heard.T).softmax(-1)
    mixed = ((weights @ heard)[:, None] @ values.transpose(1, 2)).reshape(1, 1, -1)
    attended: Tensor = attention.get_submodule("out_proj")(
        mixed + attention.get_parameter("v_proj.bias")
    )
    return attended


def _mel_filters(backbone: Path) -> dict[str, bytes]:
    file = io.BytesIO()
    np.save(file, WhisperFeatureExtractor.from_pretrained(backbone).mel_filters.astype(np.float32))
    return {"mel_filters.npy": file.getvalue()}


def features(backbone: Path) -> Export:
    return Export(
        Features(backbone),
        {"mel": torch.zeros(2, 80, 500)},
        {"mel": [0, 2]},
        _mel_filters(backbone),
    )


def voice(backbone: Path) -> Export:
    return Export(
        Voice(backbone), {"mel": torch.zeros(2, 80, 500)}, {"mel": [0, 2]}, _mel_filters(backbone)
    )


def listener(backbone: Path) -> Export:
    return Export(Listener(backbone), {"mel": torch.zeros(1, 80, 3000)}, {}, _mel_filters(backbone))


def writer(backbone: Path) -> Export:
    rows = 2 * json.loads((backbone / "config.json").read_bytes())["decoder_layers"]
    example = {
        "token": torch.zeros(1, 1, dtype=torch.int64),
        "past": torch.zeros(rows, HEADS, 3, HEAD_WIDTH),
        "heard": torch.zeros(1, 1500, HEADS * HEAD_WIDTH),
    }
    assets = ("tokenizer.json", "generation_config.json")
    return Export(
        Writer(backbone),
        example,
        {"past": [2]},
        {name: (backbone / name).read_bytes() for name in assets},
    )
