"""A model's `config.pbtxt`, from its ONNX graph."""

from dataclasses import dataclass
from typing import Any, Literal

import onnx
from tritonclient.grpc import model_config_pb2 as schema
from tritonclient.utils import np_to_triton_dtype

from mirepoix.errors import PreconditionError
from mirepoix.inference import Network

QUEUE_DELAY_US = 2000
MAX_QUEUE = 256
"""Further requests are refused at once, and their services try another replica."""
USUAL_LENGTH = 64
"""To warm up a network that does not give its lengths."""


@dataclass(frozen=True)
class Target:
    """The Triton that a repository is for."""

    backend: Literal["onnxruntime", "python"] = "onnxruntime"
    gpu: bool = True
    max_batch: int = 32
    engine_cache: str = "/var/cache/mirepoix-engines"


def network_config(name: str, graph: onnx.GraphProto, network: Network, target: Target) -> Any:
    ends = [*_inputs(graph), *graph.output]
    batches = all((shape := _shape(each)) and len(shape) > 1 and shape[0] < 0 for each in ends)
    most_rows = target.max_batch
    if not target.gpu and network.on_cpu.piece_rows:
        # More are no faster there, and ONNX Runtime keeps buffers for each size that it meets.
        most_rows = min(most_rows, network.on_cpu.piece_rows)
    config = plain_config(name, graph, target, most_rows if batches else 0)
    if batches:
        config.dynamic_batching.max_queue_delay_microseconds = QUEUE_DELAY_US
        config.dynamic_batching.default_queue_policy.max_queue_size = MAX_QUEUE
    least, most = network.lengths or (USUAL_LENGTH, USUAL_LENGTH)
    _warm_up(config, "smallest", 1, least)
    bounded = network.lengths or all(-1 not in each.dims for each in config.input)
    if target.gpu and bounded and not network.full_precision:
        _use_tensorrt(config, target)
        # An engine is rebuilt, for minutes, on any shape beyond those that it has met.
        _warm_up(config, "largest", config.max_batch_size or 1, most)
    return config


def file_config(name: str, graph: onnx.GraphProto, target: Target) -> Any:
    """Of a user's file: in 32-bit floats, and unbatched, as it might mix a batch's rows."""
    config = plain_config(name, graph, target)
    # A length that it cannot take would keep it from loading. Its encoder tries it at start-up.
    if all(len(each.dims) > 1 and -1 not in each.dims[1:] for each in config.input):
        _warm_up(config, "smallest", 1, 1)
    return config


def plain_config(name: str, graph: onnx.GraphProto, target: Target, max_batch: int = 0) -> Any:
    config = schema.ModelConfig(name=name, backend=target.backend, max_batch_size=max_batch)
    kinds = schema.ModelInstanceGroup
    config.instance_group.add(count=1, kind=kinds.KIND_GPU if target.gpu else kinds.KIND_CPU)
    if target.gpu:
        _use_cuda(config)
    # Further outputs are often a loss or a count, which Triton cannot describe and no one reads.
    outputs = [graph.output[0], *filter(_shape, graph.output[1:])]
    for tensors, values in ((config.input, _inputs(graph)), (config.output, outputs)):
        for value in values:
            if not (shape := _shape(value)):
                raise PreconditionError(
                    f"Triton needs the number of axes of '{value.name}', and one at least. "
                    "Export the network again with its shapes"
                )
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            data_type = f"TYPE_{np_to_triton_dtype(dtype)}"
            tensors.add(name=value.name, data_type=data_type, dims=shape[bool(max_batch) :])
    return config


def _use_cuda(config: Any) -> None:
    """It runs whatever TensorRT does not."""
    # By default, products of 32-bit floats keep only 10 bits of each.
    config.optimization.execution_accelerators.gpu_execution_accelerator.add(
        name="cuda", parameters={"use_tf32": "0"}
    )
    # 1 is by heuristic. The default times every algorithm again for each new length of sound.
    config.parameters["cudnn_conv_algo_search"].string_value = "1"


def _use_tensorrt(config: Any, target: Target) -> None:
    config.optimization.execution_accelerators.gpu_execution_accelerator.add(
        name="tensorrt",
        parameters={
            "precision_mode": "FP16",
            # A transformer's squared activations overflow 16 bits.
            "trt_layer_norm_fp32_fallback": "true",
            "trt_engine_cache_enable": "true",
            # The cache's key leaves out the weights, so each version needs its own folder.
            "trt_engine_cache_path": f"{target.engine_cache.rstrip('/')}/{config.name}",
        },
    )


def _warm_up(config: Any, name: str, batch: int, length: int) -> None:
    sample = config.model_warmup.add(name=name, batch_size=batch)
    for each in config.input:
        given = sample.inputs[each.name]
        given.data_type, given.zero_data = each.data_type, True
        given.dims.extend(length if one < 0 else one for one in each.dims)


def _inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old exporters list the weights among them."""
    weights = {each.name for each in graph.initializer}
    return [each for each in graph.input if each.name not in weights]


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    """-1 is a length that varies."""
    return [each.dim_value or -1 for each in value.type.tensor_type.shape.dim]
