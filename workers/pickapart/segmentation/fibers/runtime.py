"""What runs the network: ONNX Runtime, with its telemetry off. Import it from here and nowhere else.

By default it keeps an identifier of the machine and reports to its maker. Only the variable below, set before the
library loads, prevents both. On a Python for which it has no wheel, OpenCV runs the same file, more slowly.
"""

import functools
import importlib.util
import os
import threading
from collections.abc import Callable

import cv2
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Runner = Callable[[np.ndarray], np.ndarray]


def open_network(model: bytes) -> Runner:
    """A function from the network's input to its output. Threads may share it."""
    return _by_onnx_runtime(model) if importlib.util.find_spec("onnxruntime") else _by_opencv(model)


def _by_onnx_runtime(model: bytes) -> Runner:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the host program loaded it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # pools grow by processes
    options.enable_mem_pattern = False  # or a size's second frame takes all its memory anew
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda cells: session.run(None, {"cells": cells})[0]


def _by_opencv(model: bytes) -> Runner:
    @functools.cache
    def network_of(_thread: int) -> cv2.dnn.Net:  # a network holds its activations
        return cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))

    def run(cells: np.ndarray) -> np.ndarray:
        network = network_of(threading.get_ident())
        network.setInput(cells)
        return network.forward()

    return run
