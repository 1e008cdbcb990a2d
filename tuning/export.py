"""Writes the network as ONNX with 8-bit weights and activations, which run about twice as fast as floats."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pickapart.segmentation.fibers.runtime  # noqa: F401  before onnxruntime, to keep its telemetry off

# isort: split
import torch
from model import Network
from onnxruntime import quantization
from torch import nn

from pickapart.segmentation.fibers.network import BEARINGS, CLEAR, FINENESS, OFFSET

OUTPUT_RANGE = 8.0  # log odds beyond it make no difference
KEPT_PERCENT = 99.995  # of each layer's activations; the rest are clipped, so that the steps are finer


class Repeat(nn.Module):
    """Doubles rows and columns, as `nn.Upsample` does. ONNX Runtime copies much faster than it resizes."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        fields, channels, rows, columns = features.shape
        last = features.permute(0, 2, 3, 1)
        wide = torch.cat([last, last], 3).reshape(fields, rows, -1)
        return torch.cat([wide, wide], 2).reshape(fields, 2 * rows, 2 * columns, channels).permute(0, 3, 1, 2)


class Shipped(nn.Module):
    """The network with channels last, and with its measures stretched over the outputs' 8 bits."""

    def __init__(self, checkpoint: Path) -> None:
        super().__init__()
        self.network = Network()
        self.network.load_state_dict(torch.load(checkpoint))
        self.network.enlarge = Repeat()
        with torch.no_grad():
            for values in self.network.head.parameters():
                values[OFFSET * BEARINGS : CLEAR * BEARINGS] *= FINENESS

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        return self.network(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Samples(quantization.CalibrationDataReader):
    """The inputs from which the quantiser learns each layer's range."""

    def __init__(self, cells: np.ndarray) -> None:
        self._batches: Iterator[np.ndarray] = iter([cells])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"cells": cells} for cells in self._batches), None)


def export(checkpoint: Path, path: Path, samples: torch.Tensor) -> None:
    """`samples` are inputs of the network."""
    cells, sizes = samples.permute(0, 2, 3, 1).contiguous(), {"cells": {0: "fields", 1: "rows", 2: "columns"}}
    head = [{"rmin": np.float32(-OUTPUT_RANGE), "rmax": np.float32(OUTPUT_RANGE)}]
    with tempfile.TemporaryDirectory() as folder:
        floats = Path(folder, "floats.onnx")
        network = Shipped(checkpoint).eval()
        torch.onnx.export(network, (cells[:1],), floats, input_names=["cells"], dynamic_axes=sizes, dynamo=False)
        quantization.quantize_static(
            floats,
            path,
            Samples(cells.numpy()),
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot overflow AVX2's sums, so every CPU gives the same answer
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={
                "CalibPercentile": KEPT_PERCENT,
                "TensorQuantOverrides": {"/network/head/Conv_output_0": head},
            },
        )
