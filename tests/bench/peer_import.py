"""Times a model in ONNX Runtime, as time_import.lua does."""

import sys
import time

import numpy as np
import onnxruntime

from timing import best_time

mode, path, folder = sys.argv[1:4]
inputs = list(np.load(folder + "/inputs.npz").values())
onnxruntime.set_default_logger_severity(3)

start = time.perf_counter()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(path, options)
feed = {port.name: x for port, x in zip(session.get_inputs(), inputs)}
outputs = session.run(None, feed)
if mode == "first":
    sys.exit(print(time.perf_counter() - start))

binding = session.io_binding()
for name, x in feed.items():
    binding.bind_cpu_input(name, x)
for port, y in zip(session.get_outputs(), outputs):
    binding.bind_output(port.name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
best = best_time(lambda: lambda: session.run(None, feed), lambda: lambda: session.run_with_iobinding(binding))
print(best, *np.concatenate([y.ravel() for y in outputs])[:1000].tolist())
