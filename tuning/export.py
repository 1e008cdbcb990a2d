"""Writes the network as ONNX with 8-bit weights and activations, which OpenCV runs twice as fast as floats."""

import copy
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from torch import nn

CALIBRATION_BATCHES = 12


class Samples(quantization.CalibrationDataReader):
    """The inputs from which the quantiser learns each layer's range."""

    def __init__(self, batches: Iterator[torch.Tensor]) -> None:
        self._fields = (field[None] for batch in islice(batches, CALIBRATION_BATCHES) for field in batch)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"cells": cells.contiguous().numpy()} for cells in self._fields), None)


def export(network: nn.Module, path: Path, batches: Iterator[torch.Tensor]) -> None:
    frozen, sizes = copy.deepcopy(network).eval(), {"cells": {2: "rows", 3: "columns"}}
    with tempfile.TemporaryDirectory() as folder:
        floats = Path(folder, "floats.onnx")
        torch.onnx.export(frozen, (next(batches)[:1],), floats, input_names=["cells"], dynamic_axes=sizes, dynamo=False)
        quantization.quantize_static(
            floats, path, Samples(batches), per_channel=True, activation_type=quantization.QuantType.QUInt8
        )
