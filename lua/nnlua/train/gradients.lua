-- net:gradients and net:gradcheck.

local catalog = require "nnlua.model.catalog"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local parts = require "nnlua.model.parts"
local states = require "nnlua.model.state"
local tables = require "nnlua.support.tables"

local gradients = {}

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return nn.Network
---@return nn.Tensor x
---@return nn.Tensor y
---@return integer|nn.CatalogRow|nil loss
local function read(net, x, y, name)
  y, name = examples.arguments(x, y, name)
  local loss = name ~= nil and catalog.loss(name) or nil
  local set = examples.read(net, x, y, { strictness = "finite", loss = loss })
  return set.net, set.x, set.y, set.loss
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param name any
---@return nn.LayerGradient[]
function gradients.gradients(net, x, y, name)
  local all, by_layer = core.gradient(read(net, x, y, name)), {}
  if core.state(net).graph then return { { weights = all } } end
  for number, layer in ipairs(core.state(net).program.numbered) do
    local list = tables.map(
      layer.parameters,
      function(parameter) return core.slice(all, parameter.first, parts.dims(parameter)) end
    )
    by_layer[number] = layer.kind == "dense" and { weights = list[1], bias = list[2] } or list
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
  local copy = states.twin(net, { dtype = "float64" }):set_parameters(net:parameters())
  return (core.gradcheck(read(copy, x, y, name)))
end

return gradients
