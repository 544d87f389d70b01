"""The Fashion-MNIST example as a peer's whole process: fashion_process.py PEER THREADS"""

import importlib
import sys

import numpy as np

import cases

peer = importlib.import_module("peer_" + sys.argv[1])
peer.use_threads(int(sys.argv[2]))
case, random = cases.Case("train", cases.MNIST, "relu", 60000, 128), np.random.default_rng(1)
epoch, trained = peer.trainer(case, cases.first_weights(case.widths, random), *cases.fashion("train"))()
for _ in range(10):
    epoch(random.permutation(case.rows))
x, y = cases.fashion("t10k")
outputs = peer.predictor(case, [array.copy() for array in trained()], x)()
print(f"accuracy {100 * np.mean(np.asarray(outputs).argmax(1) == y):.2f}%")
