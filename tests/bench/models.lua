-- The networks of bench_models.py, as a user would write them.
local nn = require "nnlua"

local models = {}

function models.dense() return { 64, 128, 128, 1 } end

local function dense_by_hand(units, activation, init)
  return function(x)
    local weights, bias =
      nn.parameter({ x:shape(), units }, { init = init }), nn.parameter { units }
    return activation(x:matmul(weights) + bias)
  end
end

function models.dense_by_hand()
  local hidden = dense_by_hand(128, nn.activation.relu, "he")
  return {
    64,
    hidden,
    hidden,
    dense_by_hand(1, nn.activation.linear),
    loss = function(p, y) return ((p - y) ^ 2):mean() end,
  }
end

function models.gated()
  local function block(x)
    local update, gate = nn.dense(64, "tanh")(x), nn.dense(64, "sigmoid")(x)
    return x + gate * update
  end
  return { 32, 64, block, block, block, block, 10, output = "softmax" }
end

function models.autoencoder()
  local function sample(h)
    local mean, log_sd = nn.dense(8)(h), nn.dense(8)(h)
    nn.penalty((mean ^ 2 + (2 * log_sd):exp() - 2 * log_sd - 1):sum() / 2)
    return mean + log_sd:exp() * nn.noise { 8 }
  end
  return { 196, 128, sample, 128, 196, loss = function(p, y) return ((p - y) ^ 2):sum() end }
end

local build = {}

local function layers_of(described)
  local layers = {}
  for i, layer in ipairs(described) do
    layers[i] = (build[layer[1]] or nn[layer[1]])(table.unpack(layer, 2))
  end
  return layers
end

function build.conv(channels, size, activation, stride, padding, groups, bias)
  return nn.conv(
    channels,
    size,
    activation,
    { stride = stride, padding = padding, groups = groups, bias = bias }
  )
end

function build.residual(inner)
  local layers = layers_of(inner)
  layers.activation = "relu"
  return nn.residual(layers)
end

-- One of stacks.py.
function models.stack(case)
  local spec = layers_of(case.layers)
  table.insert(spec, 1, case.tokens > 0 and nn.tokens(case.shape[1], case.tokens) or case.shape)
  if case.targets ~= "numbers" then
    spec[#spec], spec.output = case.targets, "softmax"
  end
  return spec
end

return models
