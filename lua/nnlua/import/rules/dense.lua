-- ONNX's matrix products, softmax and normalisations.

local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local products = require "nnlua.import.products"
local rule = require "nnlua.import.rule"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"
local weights = require "nnlua.import.weights"

local learned, map = weights.learned, compute.map

---@type table<string, nn.OnnxRule>
local rules = {}

rules.MatMul = rule.layer(2, {}, function(node, a, b)
  local is_dense = a.shape[1] and #b.shape == 2 and b.base.tensor
  return products.matmul(a, b, is_dense and node.take_bias(#a.shape, #a.shape, b.shape[2]) or nil)
end)

-- Our own exports write products of float64 like this.
rules.Einsum = rule.layer(
  2,
  { equation = rule.one_of("", "...ij,...jk->...ik", "...j,jk->...k") },
  function(node, a, b)
    return node.equation ~= "" and products.matmul(a, b) or check.fail("it lacks its equation")
  end
)

local GEMM =
  { alpha = 1.0, beta = 1.0, transA = rule.FLAG, transB = rule.FLAG, broadcast = rule.FLAG }

rules.Gemm = rule.layer(2, GEMM, function(node, a, b, c)
  rule.sizes(a, 2, "A")
  rule.sizes(b, 2, "B")
  a, b = node.transA == 1 and a:swapped(1, 2) or a, node.transB == 1 and b:swapped(1, 2) or b
  c = c and node.beta ~= 0 and (node.beta == 1 and c or c * node.beta) or nil
  local is_bias = c
    and c.base.tensor
    and node.alpha == 1
    and c:count() == b.shape[2]
    and (c.shape[#c.shape] or 1) == b.shape[2]
  local y = products.matmul(a, b, is_bias and c:reshaped { b.shape[2] } or nil)
  y = node.alpha == 1 and y or y * node.alpha
  return c and not is_bias and y + learned(c, weights.SHIFT):expanded(y.shape) or y
end)

---Records a function along all the axes from one on.
---@param x nn.Array
---@param axis integer
---@param f fun(x: nn.Value): nn.Value
---@return nn.Array
local function along_rest(x, axis, f)
  local shape = { table.unpack(x.shape, 1, axis) }
  shape[axis] = shapes.count { table.unpack(x.shape, axis) }
  return compute.along(x:reshaped(shape), axis, f):reshaped(x.shape)
end

for operator, op in pairs { Softmax = "softmax", LogSoftmax = "log_softmax" } do
  rules[operator] = rule.new(1, { axis = rule.INTEGER }, function(node, x)
    local is_old = node.opset < 13
    local along = is_old and along_rest or compute.along
    return along(x, x:axis(node.axis or is_old and 1 or -1), function(value)
      local y = values.emit { op = op, value }
      if not node.tests_for_nan then return y end
      -- Ours shares out a row that is all masked. ONNX's gives NaN, which exporters then mend.
      return y + 0 * values.emit { op = "max", value:detach(), axis = select("#", value:shape()) }
    end)
  end)
end

---@param x nn.Array
---@param axes table<integer, true>
---@param eps number
---@return nn.Array standardised
---@return nn.Array mean
---@return nn.Array factor
local function standardised(x, axes, eps)
  local mean = compute.reduce("mean", x, axes)
  local distance = x - mean
  local factor = 1 / map("sqrt", compute.reduce("mean", map("square", distance), axes) + eps)
  return distance * factor, mean, factor
end

---@param x nn.Array
---@param first integer
---@return table<integer, true>
local function axes_from(x, first)
  local axes = {}
  for axis = first, #x.shape do
    axes[axis] = true
  end
  return axes
end

---@param eps number
---@return boolean
local function suits_the_engine(eps) return eps >= 1e-30 and eps <= 1 end

rules.LayerNormalization = rule.layer(
  2,
  { axis = -1, epsilon = 1e-5, stash_type = 1 },
  function(node, x, scale, shift)
    local axis = x:axis(node.axis)
    local y, mean, factor
    if node.wants[2] or node.wants[3] or not suits_the_engine(node.epsilon) then
      y, mean, factor = standardised(x, axes_from(x, axis), node.epsilon)
    else
      y = along_rest(
        x,
        axis,
        function(value) return values.emit { op = "standardise", value, eps = node.epsilon } end
      )
    end
    y = y * learned(scale, weights.SCALE):expanded(x.shape)
    return shift and y + learned(shift, weights.SHIFT):expanded(x.shape) or y, mean, factor
  end
)

---@param x nn.Array
---@param given nn.Array with a number for each channel
---@param init? table
---@return nn.Array
local function by_channel(x, given, init)
  local shape = tables.map(x.shape, function() return 1 end)
  shape[x:axis(1)] = x.shape[2]
  return (init and learned(given, init) or given):reshaped(shape)
end

rules.InstanceNormalization = rule.new(
  3,
  { epsilon = 1e-5 },
  function(node, x, scale, shift)
    return standardised(x, axes_from(x, 3), node.epsilon) * by_channel(x, scale, weights.SCALE)
      + by_channel(x, shift, weights.SHIFT)
  end
)

local BATCH_NORM = {
  epsilon = 1e-5,
  momentum = 0.9,
  is_test = rule.FLAG,
  spatial = rule.one_of(1),
  training_mode = rule.one_of(0),
}

---It trains on the statistics of each batch, as it did where it came from.
rules.BatchNormalization = rule.new(5, BATCH_NORM, function(node, x, scale, shift, mean, variance)
  if node.wants[2] ~= nil or node.opset < 7 and node.is_test == 0 then
    rule.refuse("the training mode")
  end
  local given, shape = { scale, shift, mean, variance }, { x.shape[x:axis(1)] }
  local is_plain = suits_the_engine(node.epsilon) and node.momentum >= 0 and node.momentum <= 1
  for _, part in ipairs(given) do
    is_plain = is_plain
      and part.base.tensor ~= nil
      and part:count() > 0
      and weights.are_finite(part:numbers())
  end
  if not is_plain then
    local deviation = map("sqrt", by_channel(x, variance) + node.epsilon)
    return (x - by_channel(x, mean)) / deviation * by_channel(x, scale, weights.SCALE)
      + by_channel(x, shift, weights.SHIFT)
  end
  return compute.along(x, 2, function(value)
    local operation = { op = "batch_norm", value, eps = node.epsilon, momentum = 1 - node.momentum }
    for place, init in ipairs { weights.SCALE, weights.SHIFT, weights.SHIFT, weights.SCALE } do
      local part = learned(given[place], init):reshaped(shape)
      operation[place + 1] = weights.parameter(part, shape, part:numbers(), place > 2 and 1 or nil)
    end
    return values.emit(operation)
  end)
end)

return rules
