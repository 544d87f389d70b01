"""The networks of models.lua in JAX. Each gives its outputs, or with targets its loss."""

import jax
import jax.numpy as jnp

import peer_jax


def dense(take, x, units):
    return x @ take(x.shape[-1], units) + take(units)


def classify(sums, y):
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


def use_threads(_):
    pass


def contestants(case, parameters, x, y):
    """Gives the result to check, and for each way to do the work a function that prepares it."""
    model, weights = globals()[case.model], []

    def cut(*shape):
        weights.append(parameters.take(*shape))
        return weights[-1]

    def run(weights, x, y, key):
        rest = iter(weights)
        return model(lambda *_: next(rest), x, y, key)

    if case.batch:
        checked = model(cut, x[: case.batch], y[: case.batch], None)
        return checked, [peer_jax.scanning_trainer(run, weights, x, y, case.batch)]
    checked = model(cut, x[:1], None, None)
    forward, arguments = jax.jit(lambda weights, x: run(weights, x, None, None)), jax.device_put((weights, x))
    return checked, [lambda: (lambda _: forward(*arguments).block_until_ready(), None)]
