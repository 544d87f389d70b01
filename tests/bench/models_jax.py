"""The networks of models.lua in JAX. Each gives its outputs, or with targets its loss."""

import jax
import jax.numpy as jnp

import peer_jax
import stacks


def dense(take, x, units):
    return x @ take(x.shape[-1], units) + take(units)


def classify(sums, y):
    if sums.shape[-1] == 1:
        return sums if y is None else jnp.mean((sums - y) ** 2)
    if y is None:
        return jax.nn.softmax(sums)
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(sums) * jax.nn.one_hot(y, sums.shape[-1]), -1))


def gated(take, x, y, _):
    x = jax.nn.relu(dense(take, x, 64))
    for _ in range(4):
        update, gate = jnp.tanh(dense(take, x, 64)), jax.nn.sigmoid(dense(take, x, 64))
        x = x + gate * update
    return classify(dense(take, x, 10), y)


def autoencoder(take, x, y, key):
    h = jax.nn.relu(dense(take, x, 128))
    mean, log_sd = dense(take, h, 8), dense(take, h, 8)
    penalty = jnp.sum(mean**2 + jnp.exp(2 * log_sd) - 2 * log_sd - 1, 1) / 2
    code = mean if key is None else mean + jnp.exp(log_sd) * jax.random.normal(key, mean.shape)
    p = dense(take, jax.nn.relu(dense(take, code, 128)), 196)
    return jnp.mean(jnp.sum((p - y) ** 2, 1) + penalty)


class Layers:
    def __init__(self, take, training, tokens):
        self.take, self.training, self.tokens = take, training, tokens

    def dense(self, x, units, activation):
        return peer_jax.FUNCTIONS[activation](dense(self.take, x, units))

    def conv(self, x, channels, size, activation, stride, padding, groups, bias):
        axes, space = x.ndim - 2, "HW"[: x.ndim - 2]
        weights = self.take(*[size] * axes, x.shape[-1] // groups, channels)
        zeros = [(size // 2 * (padding == "same"),) * 2] * axes
        order = (f"N{space}C", f"{space}IO", f"N{space}C")
        x = jax.lax.conv_general_dilated(x, weights, [stride] * axes, zeros, dimension_numbers=order, feature_group_count=groups)
        return peer_jax.FUNCTIONS[activation](x + self.take(channels) if bias else x)

    def batch_norm(self, x, activation):
        scale, shift, mean, variance = (self.take(x.shape[-1]) for _ in range(4))
        if self.training:
            mean, variance = x.mean(range(x.ndim - 1)), x.var(range(x.ndim - 1))
        return peer_jax.FUNCTIONS[activation]((x - mean) * (scale * jax.lax.rsqrt(variance + 1e-5)) + shift)

    def residual(self, x, inner, stride):
        y = stacks.apply(self, inner, x)
        return jax.nn.relu(y + (x if x.shape == y.shape else self.conv(x, y.shape[-1], 1, "linear", stride, "same", 1, True)))

    def max_pool(self, x, size):
        window = (1, *[size] * (x.ndim - 2), 1)
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")

    def mean_pool(self, x):
        return x.mean(range(1, x.ndim - 1))

    def flatten(self, x):
        return x.reshape(len(x), -1)

    def embedding(self, x, width):
        return jnp.asarray(self.take(self.tokens, width))[x.astype(jnp.int32) - 1]

    def positions(self, x):
        return x + self.take(*x.shape[1:])

    def last(self, x):
        return x[:, -1]

    def recur(self, x, units, gates, step):
        inputs = x.shape[-1]
        weights, biases = self.take(inputs + units, gates * units), self.take(2, gates * units)

        def advance(carry, sums):
            carry = step(*carry, sums, carry[0] @ weights[inputs:] + biases[1])
            return carry, carry[0]

        zeros = jnp.zeros((len(x), units))
        return jax.lax.scan(advance, (zeros, zeros), x.swapaxes(0, 1) @ weights[:inputs] + biases[0])[1].swapaxes(0, 1)

    def gru(self, x, units):
        def step(state, unused, sums, recurrent):
            reset, update = jnp.split(jax.nn.sigmoid(sums[:, : 2 * units] + recurrent[:, : 2 * units]), 2, 1)
            fresh = jnp.tanh(sums[:, 2 * units :] + reset * recurrent[:, 2 * units :])
            return fresh + update * (state - fresh), unused

        return self.recur(x, units, 3, step)

    def lstm(self, x, units):
        def step(_, cell, sums, recurrent):
            i, f, g, o = jnp.split(sums + recurrent, 4, 1)
            cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
            return jax.nn.sigmoid(o) * jnp.tanh(cell), cell

        return self.recur(x, units, 4, step)

    def layer_norm(self, x):
        return jax.nn.standardize(x, epsilon=1e-5) * self.take(x.shape[-1]) + self.take(x.shape[-1])

    def transformer(self, x, heads):
        width = x.shape[-1]
        parts = jnp.split(dense(self.take, self.layer_norm(x), 3 * width).reshape(*x.shape[:2], 3 * heads, -1), 3, 2)
        x = x + dense(self.take, jax.nn.dot_product_attention(*parts, is_causal=True).reshape(x.shape), width)
        return x + dense(self.take, self.dense(self.layer_norm(x), 4 * width, "gelu"), width)


def stack_of(case):
    def model(take, x, y, key):
        return classify(stacks.apply(Layers(take, key is not None, case.tokens), case.layers, x.reshape(-1, *case.shape)), y)

    return model


def use_threads(_):
    pass


def contestants(case, parameters, x, y):
    """Gives the result to check, and for each way to do the work a function that prepares it."""
    model, weights = stack_of(case) if case.layers else globals()[case.model], []

    def cut(*shape):
        weights.append(parameters.take(*shape))
        return weights[-1]

    def run(weights, x, y, key):
        rest = iter(weights)
        return model(lambda *_: next(rest), x, y, key)

    if case.batch:
        checked = model(cut, x[: case.batch], y[: case.batch], None)
        return checked, [peer_jax.scanning_trainer(run, weights, x, y, case.batch, not any(layer[0] == "conv" for layer in case.layers))]
    checked = model(cut, x[:1], None, None)
    forward, arguments = jax.jit(lambda weights, x: run(weights, x, None, None)), jax.device_put((weights, x))
    return checked, [lambda: (lambda _: forward(*arguments).block_until_ready(), None)]
