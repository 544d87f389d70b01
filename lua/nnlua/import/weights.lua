-- Which of a file's constants become parameters. ONNX does not say, so their use decides.

local core = require "nnlua.core"
local progress = require "nnlua.import.progress"
local values = require "nnlua.model.value"

local weights = {}

-- How `reset` would draw each kind.
weights.MATRIX, weights.SHIFT, weights.SCALE = { "glorot" }, { "zeros" }, { "uniform", 1, 1 }

---@param x nn.Array
---@param init table
---@return nn.Array that is learned, if it is constant
function weights.learned(x, init) return x.kind == "float" and x:with { init = init } or x end

---What is added, multiplied or joined on is learned only if the file stores it like a weight.
---Factors of zero are a first state.
---@param x nn.Array
---@param init table
---@return nn.Array
function weights.if_stored(x, init)
  if not (x.base.name and x.base.count > 1) then return x end
  return init == weights.SCALE and x.base.tensor:abs():max() == 0 and x or weights.learned(x, init)
end

---@param x nn.Array
---@param shape nn.Shape
---@param tensor nn.Tensor
---@param statistic? 1
---@return nn.Value
function weights.parameter(x, shape, tensor, statistic)
  local recording = values.recording("a parameter")
  local index =
    recording:parameter { shape = shape, init = x.init, name = x.base.name, statistic = statistic }
  recording.copies[index] = tensor
  return values.at(index)
end

---@param tensor nn.Tensor
---@return boolean
function weights.are_finite(tensor) return tensor:sum() * 0 == 0 end

---@param tensor nn.Tensor
---@return boolean
local function are_equal(tensor)
  local lowest, highest = core.bounds(tensor)
  return lowest == highest
end

---@param x nn.Array
---@param shape nn.Shape
---@return nn.Value? the parameter that x is the transpose of
local function tied(x, shape)
  if #x.shape ~= 2 or #shape ~= 2 or x.shape[1] ~= shape[1] then return nil end
  local turned = x:swapped(1, 2)
  local known = x.base.made[turned:key(turned:runs(), turned.shape)]
  return known and known.value:transpose()
end

---Uses of one initializer share a parameter, unless all its numbers are equal: exporters store the
---ones and zeros of fresh layers once.
---@param x nn.Array
---@param shape nn.Shape
---@return nn.Value
function weights.value(x, shape)
  if not x.init then
    local tensor = x:numbers()
    local number = x:count() == 1 and tensor:get(1, 1)
    local is_number = number and number == number
    return values.emit {
      op = "constant",
      shape = shape,
      value = is_number and number or nil,
      numbers = not is_number and tensor or nil,
    }
  end
  x.base.made = x.base.made or {}
  local key, node = x:key(x:runs(), shape), progress.current().node
  local known = x.base.made[key]
  if known and (known.node == node or not are_equal(known.tensor)) then return known.value end
  local turned = not known and tied(x, shape)
  if turned then return turned end
  local tensor = x:numbers()
  if not weights.are_finite(tensor) then return weights.value(x:with { init = false }, shape) end
  x.base.made[key] = { node = node, tensor = tensor, value = weights.parameter(x, shape, tensor) }
  return x.base.made[key].value
end

return weights
