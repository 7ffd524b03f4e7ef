"""Tiny ONNX encoders, whose vectors can be worked out by hand."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

FLOAT, UINT8, INT64 = TensorProto.FLOAT, TensorProto.UINT8, TensorProto.INT64
WORDS = ["[UNK]", "fire", "flames", "soup", "tea"]


def network(file, inputs, nodes, constants=(), **saving):
    """`inputs` are (name, type, shape). The output is "y"."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(*each) for each in inputs],
        [helper.make_tensor_value_info("y", FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in dict(constants).items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), file, **saving)
    return file


def averaging(file, shape, axes, kind=FLOAT, keep=False, scale=1, **saving):
    nodes = [
        helper.make_node("Cast", ["x"], ["floats"], to=FLOAT),
        helper.make_node("Mul", ["floats", "scale"], ["scaled"]),
        helper.make_node("ReduceMean", ["scaled"], ["y"], axes=axes, keepdims=int(keep)),
    ]
    return network(file, [("x", kind, shape)], nodes, {"scale": np.float32([scale])}, **saving)


def unchanged(file, shape):
    return network(file, [("x", FLOAT, shape)], [helper.make_node("Identity", ["x"], ["y"])])


def word_counter(folder, length="length"):
    """Gives each token as a one-hot row. Returns the network and its tokenizer."""
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, WORDS[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    inputs = [(name, INT64, ["batch", length]) for name in ("attention_mask", "input_ids")]
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["y"])]
    table = {"table": np.eye(len(WORDS), dtype=np.float32)}
    return network(folder / "words.onnx", inputs, nodes, table), folder / "tokenizer.json"
