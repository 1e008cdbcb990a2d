"""ONNX Runtime, with its telemetry off. Import it from here and nowhere else.

By default it keeps an identifier of the machine and reports to its maker. Only this variable, set before the library
loads, prevents both.
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the host program loaded it first


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    """A session that runs on the calling thread alone, since pools grow by processes. Threads may share it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
