"""ONNX Runtime, with all graph optimisations and with inputs and outputs bound beforehand."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

OPERATORS = dict(sigmoid="Sigmoid", tanh="Tanh", relu="Relu", linear="Identity", softmax="Softmax", gelu="Gelu")
options = onnxruntime.SessionOptions()


def use_threads(count):
    options.intra_op_num_threads = count
    options.add_session_config_entry("session.set_denormal_as_zero", "1")


def predictor(case, weights, x):
    nodes, last = [], len(weights) // 2
    for layer in range(last):
        nodes += [
            helper.make_node("Gemm", [f"x{layer}", f"w{2 * layer}", f"w{2 * layer + 1}"], [f"z{layer}"]),
            helper.make_node(OPERATORS[case.activation if layer + 1 < last else case.output], [f"z{layer}"], [f"x{layer + 1}"]),
        ]
    return bound(nodes, weights, x, f"x{last}", np.empty((len(x), case.widths[-1]), x.dtype))


def bound(nodes, weights, x, output, out, states=()):
    """The input is named x0, and the weights w0, w1 and so on.

    Each state is the names by which it goes in and comes out, and the arrays for those.
    """
    inputs = [("x0", x), *((name, array) for name, _, array, _ in states)]
    outputs = [(output, out), *((name, array) for _, name, _, array in states)]
    ends = [[helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape) for name, a in side] for side in (inputs, outputs)]
    constants = [numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(weights)]
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph(nodes, "network", *ends, constants), ir_version=9, opset_imports=opsets)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    for name, array in inputs:
        binding.bind_cpu_input(name, array)
    for name, array in outputs:
        binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def run(_keeps_alive=(inputs, outputs)):
        session.run_with_iobinding(binding)
        return out

    return run
