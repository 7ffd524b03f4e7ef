"""The policy's line in `mirepoix models`."""

from mirepoix import inventory
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.weights import SHIPPED, Weights, version_of
from mirepoix_policy.ranking.network import POLICY


def described(weights: Weights, retrained_version: str = "") -> ModelInfo:
    folder = inventory.chosen_folder(weights, POLICY, weights.folders(POLICY)) or SHIPPED
    info = inventory.of_weights(POLICY, "policy", weights, folder)
    info.purpose = "choosing what to suggest"
    if not info.left_out:
        info.version = retrained_version or version_of(folder, POLICY)
    return info
