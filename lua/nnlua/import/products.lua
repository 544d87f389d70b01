-- The matrix product of arrays, by NumPy's rules.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local shapes = require "nnlua.model.shapes"
local values = require "nnlua.model.value"
local weights = require "nnlua.import.weights"

local products = {}

---@param x nn.Array
---@param matrix nn.Array constant
---@param bias? nn.Array
---@return nn.Array
local function dense(x, matrix, bias)
  return compute.along(
    x,
    #x.shape,
    function(value)
      return values.emit {
        op = "product",
        value,
        weights.learned(matrix, weights.MATRIX):value(matrix.shape),
        bias and weights.learned(bias, weights.SHIFT):value(bias.shape),
      }
    end
  )
end

---@param a nn.Array
---@param b nn.Array
---@return nn.Array
local function stacked(a, b)
  local stack = compute.common_shape(
    { table.unpack(a.shape, 1, #a.shape - 2) },
    { table.unpack(b.shape, 1, #b.shape - 2) }
  )
  local function shape_of(rows, columns)
    return table.move({ rows, columns }, 1, 2, #stack + 1, { table.unpack(stack) })
  end
  local function matrices(x)
    local rows, columns = table.unpack(x.shape, #x.shape - 1)
    return weights
      .if_stored(x, weights.MATRIX)
      :expanded(shape_of(rows, columns))
      :value { shapes.count(stack), rows, columns }
  end
  local y = values.emit { op = "matmul", matrices(a), matrices(b) }
  return arrays.new(arrays.base(y), shape_of(a.shape[#a.shape - 1], b.shape[#b.shape]), a.kind)
end

---@param a nn.Array
---@param b nn.Array
---@param bias? nn.Array a number for each column of b, which is then a matrix
---@return nn.Array
function products.matmul(a, b, bias)
  local inner = a.shape[#a.shape]
  if not inner or inner ~= b.shape[math.max(#b.shape - 1, 1)] then
    check.fail("it cannot multiply %s by %s", shapes.text(a.shape), shapes.text(b.shape))
  end
  if not b.shape[2] then
    local y = products.matmul(a, b:reshaped { inner, 1 })
    return y:reshaped { table.unpack(y.shape, 1, #y.shape - 1) }
  end
  if #b.shape == 2 and b.base.tensor then return dense(a, b, bias) end
  local rank = #b.shape
  local y
  if not a.shape[2] then
    y = products.matmul(a:reshaped { 1, inner }, b)
    y =
      y:reshaped(table.move(y.shape, rank, rank, rank - 1, { table.unpack(y.shape, 1, rank - 2) }))
  elseif #a.shape == 2 and a.base.tensor then
    y = dense(b:swapped(rank - 1, rank), a:swapped(1, 2)):swapped(rank - 1, rank)
  else
    y = stacked(a, b)
  end
  return bias and y + weights.learned(bias, weights.SHIFT) or y
end

return products
