"""Networks as lists of layers, which nnlua and each peer build for themselves.

A layer is the name of a method of a peer's class, and that method's arguments.
"""


def conv(channels, size=3, activation="relu", stride=1, padding="same", groups=1, bias=True):
    return ["conv", channels, size, activation, stride, padding, groups, bias]


def normed(channels, size=3, activation="relu", **options):
    return [conv(channels, size, "linear", bias=False, **options), ["batch_norm", activation]]


def block(channels, stride=1):
    return ["residual", [*normed(channels, stride=stride), *normed(channels, 3, "linear")], stride]


def separable(channels):
    return [*normed(channels, groups=channels), *normed(channels, 1)]


def dense(*widths):
    return [["dense", width, "relu"] for width in widths[:-1]] + [["dense", widths[-1], "linear"]]


POOL, MEAN, FLATTEN = ["max_pool", 2], ["mean_pool"], ["flatten"]

LENET = (28, 28, 1), [conv(6, 5), POOL, conv(16, 5, padding="valid"), POOL, FLATTEN, *dense(120, 84, 10)]
TWO_CONVOLUTIONS = (28, 28, 1), [conv(32), POOL, conv(64), POOL, FLATTEN, *dense(128, 10)]
RESNET_8 = (32, 32, 3), [*normed(16), block(16), block(32, 2), block(64, 2), MEAN, *dense(10)]
KEYWORDS = (48, 10, 1), [*normed(64, 5, stride=2), *separable(64) * 4, MEAN, *dense(12)]
ODD = (27, 31, 3), [conv(13), conv(21), POOL, conv(37), MEAN, *dense(10)]
LARGE_KERNELS = (48, 48, 3), [conv(24, 11, stride=2), POOL, conv(48, 7), MEAN, *dense(10)]
SIGNAL = (1000, 2), [conv(16, 9), POOL, conv(32, 9), POOL, conv(64, 5), MEAN, *dense(10)]
BOARD = (8, 8, 12), [conv(64), block(64), block(64), conv(2, 1), FLATTEN, *dense(64)]
PHOTO = (224, 224, 3), [conv(16, stride=2), conv(32), POOL, conv(64), POOL, conv(128), MEAN, *dense(10)]
GROUPED = (16, 16, 32), [conv(64, groups=4), conv(64, groups=16), conv(3, 1), FLATTEN, *dense(10)]


def gpt(kinds, width, blocks, heads=4):
    return [["embedding", width], ["positions"], *[["transformer", heads]] * blocks, ["layer_norm"], *dense(kinds)]


# A shape with one axis is tokens, of as many kinds as there are outputs.
GRU = (48, 8), [["gru", 32], ["last"], *dense(1)]
LSTM = (50,), [["embedding", 64], ["lstm", 128], ["lstm", 128], *dense(65)]
GPT = (64,), gpt(65, 128, 4)
TINY_STATE = (20, 1), [["gru", 4], ["last"], *dense(1)]
LONG_SIGNAL = (1000, 3), [["lstm", 24], ["last"], *dense(1)]
LONG_TEXT = (1000,), gpt(30, 32, 1, 2)
MANY_TOKENS = (20,), [["embedding", 48], ["gru", 50], ["last"], *dense(10000)]


def apply(peer, layers, x):
    for name, *arguments in layers:
        x = getattr(peer, name)(x, *arguments)
    return x
