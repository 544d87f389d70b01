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


def bound(nodes, weights, x, output, out):
    """The input is named x0, and the weights w0, w1 and so on."""
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[helper.make_tensor_value_info(name, element, a.shape)] for name, a in (("x0", x), (output, out))]
    constants = [numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(weights)]
    model = helper.make_model(
        helper.make_graph(nodes, "mlp", *ends, constants), ir_version=9, opset_imports=[helper.make_opsetid("", 20)]
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_cpu_input("x0", x)
    binding.bind_output(output, "cpu", 0, out.dtype, out.shape, out.ctypes.data)

    def run():
        session.run_with_iobinding(binding)
        return out

    return run
