"""Copied into a repository as `model.py`: runs the ONNX file beside it, on the CPU.

Triton's own Python runs it, so it imports nothing of Mirepoix.
"""

import json
import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime as ort
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._inputs = [each["name"] for each in config["input"]]
        self._outputs = [each["name"] for each in config["output"]]
        options = ort.SessionOptions()
        # Each model is a process, and their idle threads would spin on the same cores.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        file = Path(__file__).with_name("model.onnx")
        self._session = ort.InferenceSession(file, options, ["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> list[Any]:
        """Triton puts only requests of equal shapes into a batch."""
        try:
            return self._run(requests)
        except Exception as error:
            if len(requests) == 1:
                return [triton.InferenceResponse([], triton.TritonError(str(error)))]
            return [self.execute([each])[0] for each in requests]

    def _run(self, requests: list[Any]) -> list[Any]:
        given = {
            name: [triton.get_input_tensor_by_name(each, name).as_numpy() for each in requests]
            for name in self._inputs
        }
        joined = {name: np.concatenate(arrays) for name, arrays in given.items()}
        edges = np.cumsum([len(each) for each in given[self._inputs[0]]])[:-1]
        outputs = [np.split(each, edges) for each in self._session.run(self._outputs, joined)]
        return [
            triton.InferenceResponse(list(map(triton.Tensor, self._outputs, arrays)))
            for arrays in zip(*outputs, strict=True)
        ]
