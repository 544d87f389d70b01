-- net:gradients and net:gradcheck.

local catalog = require "nnlua.model.catalog"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local network = require "nnlua.model.network"

local gradients = {}

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return nn.Tensor x
---@return nn.Tensor y
---@return integer|nn.CatalogRow|nil loss
local function read(net, x, y, name)
  y, name = examples.arguments(x, y, name)
  local loss = name ~= nil and catalog.loss(name) or nil
  local set = examples.read(net, x, y, { strictness = "finite", loss = loss })
  return set.x, set.y, catalog.loss_code(loss)
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return nn.LayerGradient[]
function gradients.gradients(net, x, y, name)
  local all, by_layer = core.gradient(net, read(net, x, y, name)), {}
  if core.state(net).graph then return { { weights = all } } end
  for number, layer in ipairs(core.state(net).weighted) do
    by_layer[number] = {
      weights = core.slice(all, layer.first, layer.inputs, layer.units),
      bias = layer.bias
          and core.slice(all, layer.first + layer.inputs * layer.units, 1, layer.units)
        or nil,
    }
  end
  return by_layer
end

---Differences of float32 losses are mostly rounding, so the check runs on a float64 copy.
---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return number
function gradients.gradcheck(net, x, y, name)
  local copy = network.twin(net, { dtype = "float64" }):set_parameters(net:parameters())
  return (core.gradcheck(copy, read(copy, x, y, name)))
end

return gradients
