"""What is timed, and the files from which every contestant reads it."""

import dataclasses
import gzip
import pathlib

import numpy as np

FASHION = pathlib.Path("/usr/share/datasets/fashion-mnist")
CHECKED_STEPS = 5


@dataclasses.dataclass
class Case:
    work: str  # "train" or "forward"
    widths: tuple
    activation: str
    rows: int
    batch: int = 0
    dtype: str = "float32"
    form: str = "tensor"  # how nnlua gets the rows: "tensor" or "table"
    images: bool = False
    sgd: bool = False  # in place of Adam. Only FANN, which has no Adam, is timed on these
    threads: tuple = (1, 2)
    floor: float = 1
    goal: float = 0

    @property
    def name(self):
        deep = len(self.widths) > 6
        shape = "-".join(map(str, self.widths))
        if deep:
            shape = f"{self.widths[0]}-({self.widths[1]} x {len(self.widths) - 2})-{self.widths[-1]}"
        size = f"batch {self.batch}" if self.batch else f"{self.rows:,} row" + "s" * (self.rows > 1)
        notes = ["Fashion-MNIST"] * self.images + ["float64"] * (self.dtype == "float64")
        notes += ["SGD"] * self.sgd + ["tables"] * (self.form == "table") + ["4 rows in all"] * (self.rows == self.batch)
        return ", ".join([f"{self.work} {shape} {self.activation}", size] + notes)

    @property
    def output(self):
        """Several outputs mean softmax, but for the game-sized rows that FANN is timed on."""
        return "softmax" if self.widths[-1] > 1 and (self.batch or (self.widths[-1] > 4 and self.widths[1] > 8)) else "linear"

    @property
    def units(self):
        """Training is timed per step, and Fashion-MNIST per epoch."""
        return self.rows / self.batch if self.batch and not self.images else 1

    @property
    def flops(self):
        products = [a * b for a, b in zip(self.widths, self.widths[1:])]
        per_row = 3 * sum(products) - products[0] if self.batch else sum(products)
        return 2 * per_row * self.rows / self.units


def train(widths, activation, batch, steps, **rest):
    return Case("train", widths, activation, batch * steps, batch, **rest)


def forward(widths, activation, rows, **rest):
    return Case("forward", widths, activation, rows, **rest)


MNIST = (784, 256, 128, 10)
TARGETS = [
    train((2, 8, 4, 2, 1), "sigmoid", 4, 5000, floor=1.2, goal=2),
    train((32, 64, 64, 1), "relu", 32, 1000, floor=1.5, goal=2),
    train(MNIST, "relu", 128, 200, floor=1.25, goal=2),
    train((1024, 1024, 1024, 10), "relu", 256, 30, floor=1.1, goal=1.4),
    Case("train", MNIST, "relu", 60000, 128, images=True, threads=(2,), floor=1.6, goal=2.5),
    forward((16, 32, 32, 4), "tanh", 1, form="table", floor=3.3, goal=4),
    forward((6, 8, 8, 8, 6), "tanh", 1, form="table", floor=1.3, goal=2),
    forward((2, 8, 1), "tanh", 100000, floor=1.5, goal=2.5),
    forward(MNIST, "relu", 1, floor=1.1, goal=2),
    forward((32, 64, 64, 1), "tanh", 100000, floor=1.2, goal=1.6),
    forward(MNIST, "relu", 10000, floor=1.05),
    forward(MNIST, "relu", 10000, images=True, floor=1.05, goal=1.5),
]

ACTIVATIONS = "sigmoid tanh relu linear softmax leaky_relu elu gelu silu softplus".split()
OTHERS = [
    train((2, 8, 4, 2, 1), "sigmoid", 4, 1),
    train((2, 8, 4, 2, 1), "sigmoid", 1, 5000),
    train((2, 8, 4, 2, 1), "sigmoid", 1, 5000, sgd=True),
    train((13, 50, 1), "tanh", 1, 5000, sgd=True),
    train((100, 300, 1), "tanh", 1, 500, sgd=True),
    train((13, 50, 13, 3), "relu", 7, 2000),
    train((100, 300, 100, 10), "relu", 1, 500),
    train((100, 300, 100, 10), "relu", 7, 300),
    train((100, 300, 100, 10), "tanh", 200, 100),
    train((300, 1000, 1000, 13), "relu", 1, 50),
    train((300, 1000, 1000, 13), "tanh", 7, 40),
    train((300, 1000, 1000, 13), "tanh", 200, 15),
    train((1000, 13, 1), "relu", 200, 50),
    train((8,) + (13,) * 12 + (1,), "tanh", 32, 500),
    train((50, 100, 100, 1), "relu", 32, 500, dtype="float64"),
    train(MNIST, "relu", 128, 40, dtype="float64"),
    train((32, 64, 64, 1), "relu", 32, 1000, form="table"),
    *[train((50, 100, 50, 1), activation, 50, 300) for activation in ACTIVATIONS],
    forward((13, 50, 13, 3), "relu", 7),
    forward((3, 5, 5, 2), "relu", 100000, floor=1.5),
    forward((4, 16, 16, 1), "sigmoid", 50000, floor=1.5),
    forward((10, 20, 5), "relu", 30000, floor=1.5),
    forward((100, 300, 100, 10), "tanh", 200),
    forward((300, 1000, 1000, 13), "tanh", 1),
    forward((300, 1000, 1000, 13), "tanh", 7),
    forward((300, 1000, 1000, 13), "tanh", 2000),
    forward((1000, 13, 1), "relu", 5000),
    forward((8,) + (13,) * 12 + (1,), "tanh", 20000),
    forward((50, 100, 100, 1), "gelu", 20000),
    forward((50, 100, 100, 1), "relu", 20000, dtype="float64"),
    forward((100, 300, 100, 10), "relu", 2000, form="table"),
]


def fashion(part):
    images, labels = (
        gzip.decompress((FASHION / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    x = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)
    x /= 255
    return x, np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)


def first_weights(widths, random):
    """Weights and biases, layer by layer."""
    arrays = []
    for inputs, outputs in zip(widths, widths[1:]):
        arrays += [random.uniform(-1, 1, (inputs, outputs)) * (3 / inputs) ** 0.5, np.zeros(outputs)]
    return [array.astype(np.float32) for array in arrays]


def arrays_for(case):
    """Inputs, targets and first weights. Random targets follow a linear rule, so that units stay alive."""
    random = np.random.default_rng(1)
    if case.images:
        x, y = fashion("train" if case.batch else "t10k")
    else:
        x = random.standard_normal((case.rows, case.widths[0]), np.float32)
        scores = x @ first_weights((case.widths[0], case.widths[-1]), random)[0]
        y = scores.argmax(1) if case.output == "softmax" else scores.astype(case.dtype)
    weights = [array.astype(case.dtype) for array in first_weights(case.widths, random)]
    return x.astype(case.dtype, copy=False), y, weights


def write_idx(path, matrix):
    path.write_bytes(np.array([0xD02, *matrix.shape], ">u4").tobytes() + matrix.astype(">f4").tobytes())


def write_files(case, folder):
    x, y, weights = arrays_for(case)
    parameters = np.concatenate([array.ravel() for array in weights])[None]
    y = y[:, None] + 1 if y.ndim == 1 else y
    for name, matrix in ("x", x), ("y", y), ("parameters", parameters):
        write_idx(folder / name, matrix)
