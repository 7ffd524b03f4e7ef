"""A kitchen's state as the JSON in its checkpoint."""

from msgspec import json

from mirepoix_guard.state import KitchenState

dump = json.Encoder().encode
load = json.Decoder(KitchenState, strict=False).decode
