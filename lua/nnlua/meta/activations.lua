---@meta
-- # Activations and losses
--
-- Each takes numbers, tables or tensors; numbers and tables are computed in float64. A NaN that
-- goes in comes out. They also take [values](#functions-as-layers). Wherever a name is taken, so is a
-- function on values, which runs in C, and is saved and exported:
--
-- ```lua
-- local net = nn.network{1, 8, 1,
--   activation = function(z) return z * nn.activation.tanh(z) end,
--   loss = function(p, y) return ((p - y) ^ 4):mean() end}
-- ```
--
-- Such a loss gives one number for one example. Its `y` is as wide as the targets are, and with a
-- softmax, a class comes as a row with a 1 in its place. For what values cannot express, give a pair
-- of functions on single numbers. Lua calls them for each number, and they are not saved:
--
-- ```lua
-- local sine = {forward = math.sin, derivative = math.cos}
-- local quartic = {
--   value = function(p, y) return (p - y) ^ 4 end,
--   derivative = function(p, y) return 4 * (p - y) ^ 3 end,
-- }
-- print(nn.network{1, 8, 1, activation = sine, loss = quartic}:gradcheck({0.5}, {1}))
-- ```
--
-- This loss is averaged over all outputs of all rows. Either table may have a `name` to print.

---@alias nn.Activation string|function|{forward: (fun(z: number): number), derivative: (fun(z: number): number)}
---@alias nn.Loss string|function|{value: (fun(p: number, y: number): number), derivative: (fun(p: number, y: number): number)}
---@alias nn.ActivationFunction fun(z: number|nn.Rows|nn.Value): any
---@alias nn.LossFunction fun(predicted: number|nn.Rows|nn.Value, target: number|nn.Rows|nn.Value): any

---@class nn.Activations
---@field sigmoid nn.ActivationFunction 1 / (1 + e^-z)
---@field tanh nn.ActivationFunction the hyperbolic tangent
---@field relu nn.ActivationFunction max(z, 0)
---@field linear nn.ActivationFunction z
---@field softmax nn.ActivationFunction e^z over the row's sum of e^z
---@field leaky_relu nn.ActivationFunction z, or 0.01 z below zero
---@field elu nn.ActivationFunction z, or e^z - 1 below zero
---@field gelu nn.ActivationFunction z times the normal distribution below z (the exact form)
---@field silu nn.ActivationFunction z times sigmoid(z)
---@field softplus nn.ActivationFunction ln(1 + e^z)

---The activations. Each answers in the kind that it is given.
---```lua
---print(nn.activation.sigmoid(0), nn.activation.softmax{1, 2, 3}[3])
---```
---@type nn.Activations
nn.activation = nil

---@class nn.Losses
---@field mse nn.LossFunction the mean of (p - y)²
---@field mae nn.LossFunction the mean of the size of p - y
---@field huber nn.LossFunction the mean of (p - y)² / 2 within 1 of y, and linear beyond
---@field binary_cross_entropy nn.LossFunction the mean of -y ln p - (1 - y) ln(1 - p)
---@field categorical_cross_entropy nn.LossFunction each row's sum of -y ln p, averaged over rows; y may be class numbers

---The losses, of predictions p against targets y. The cross-entropies take probabilities here, and
---clamp the logarithm at -100. Inside a network they are computed from the sums before the sigmoid
---or softmax, and need no clamp.
---```lua
---print(nn.loss.mse({1, 2}, {1, 4}), nn.loss.categorical_cross_entropy({0.12, 0.88}, 2))
---```
---@type nn.Losses
nn.loss = nil
