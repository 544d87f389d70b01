"""JAX, with a whole epoch under jit and lax.scan. It takes its thread count from the affinity mask."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

FUNCTIONS = dict(
    sigmoid=jax.nn.sigmoid, tanh=jnp.tanh, relu=jax.nn.relu, linear=lambda z: z, softmax=jax.nn.softmax,
    leaky_relu=jax.nn.leaky_relu, elu=jax.nn.elu, gelu=functools.partial(jax.nn.gelu, approximate=False),
    silu=jax.nn.silu, softplus=jax.nn.softplus,
)


def use_threads(_):
    pass


def last_sums(case, weights, x):
    for layer in range(0, len(weights), 2):
        x = (FUNCTIONS[case.activation](x) if layer else x) @ weights[layer] + weights[layer + 1]
    return x


def predictor(case, weights, x):
    jax.config.update("jax_enable_x64", case.dtype == "float64")
    weights, x = jax.device_put((weights, x))
    run = jax.jit(lambda weights, x: FUNCTIONS[case.output](last_sums(case, weights, x)))
    return lambda: run(weights, x).block_until_ready()


def trainer(case, weights, x, y):
    jax.config.update("jax_enable_x64", case.dtype == "float64")

    def loss_of(weights, x, y, _):
        sums = last_sums(case, weights, x)
        if case.output == "softmax":
            return -jnp.mean(jnp.sum(jax.nn.log_softmax(sums) * jax.nn.one_hot(y, sums.shape[1]), 1))
        return jnp.mean((sums - y) ** 2)

    return scanning_trainer(loss_of, weights, x, y, case.batch)


def scanning_trainer(loss_of, weights, x, y, batch, scans=True):
    """Adam. The loss also gets a random key, which costs nothing if it is not used.

    Convolutions are many times slower inside lax.scan, so for those each step is a call."""
    x, y = jax.device_put((x, y))

    @functools.partial(jax.jit, donate_argnums=0)
    def run(state, x, y, order):
        def step(state, rows):
            weights, means, squares, power1, power2 = state
            gradients = jax.grad(loss_of)(weights, x[rows], y[rows], jax.random.key(rows[0], impl="rbg"))
            power1, power2 = power1 * 0.9, power2 * 0.999
            means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients)]
            squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, gradients)]
            root = jnp.sqrt(1 - power2)
            rate, eps = 1e-3 * root / (1 - power1), 1e-8 * root
            weights = [w - rate * m / (jnp.sqrt(v) + eps) for w, m, v in zip(weights, means, squares)]
            return (weights, means, squares, power1, power2), None

        if not scans:
            return step(state, order)[0]
        whole = len(order) // batch * batch
        state, _ = jax.lax.scan(step, state, order[:whole].reshape(-1, batch))
        return step(state, order[whole:])[0] if whole < len(order) else state

    def start():
        copies = [[jnp.array(array * keep) for array in weights] for keep in (1, 0, 0)]
        state = (*copies, jnp.ones((), weights[0].dtype), jnp.ones((), weights[0].dtype))

        def epoch(order):
            nonlocal state
            for rows in [order] if scans else order.reshape(-1, batch):
                state = run(state, x, y, rows)
            jax.block_until_ready(state)

        return epoch, lambda: [np.asarray(array) for array in state[0]]

    return start
