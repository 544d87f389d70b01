-- The textbook formulas in plain Lua, for the engine to be checked against.
local plain = {}

function plain.map(list, f)
  local result = {}
  for i, value in ipairs(list) do
    result[i] = f(value, i)
  end
  return result
end

function plain.list(count, f)
  local result = {}
  for i = 1, count do
    result[i] = f(i)
  end
  return result
end

function plain.sum(list)
  local total = 0
  for _, value in ipairs(list) do
    total = total + value
  end
  return total
end

-- Uses Lua's generator, which each test seeds.
function plain.rows(rows, columns, low, high)
  low, high = low or -1, high or 1
  return plain.list(rows, function()
    return plain.list(columns, function() return low + (high - low) * math.random() end)
  end)
end

local function erf(x)
  if math.abs(x) > 6 then return x > 0 and 1 or -1 end
  local term, total = x, x
  for n = 1, 200 do
    term = term * 2 * x * x / (2 * n + 1)
    total = total + term
  end
  return 2 / math.sqrt(math.pi) * math.exp(-x * x) * total
end

local function sigmoid(z) return 1 / (1 + math.exp(-z)) end

local function each(f)
  return function(row) return plain.map(row, f) end
end

plain.activation = {
  sigmoid = each(sigmoid),
  tanh = each(function(z) return 2 * sigmoid(2 * z) - 1 end),
  relu = each(function(z) return math.max(z, 0) end),
  linear = each(function(z) return z end),
  leaky_relu = each(function(z) return z > 0 and z or 0.01 * z end),
  elu = each(function(z) return z > 0 and z or math.exp(z) - 1 end),
  gelu = each(function(z) return z * (1 + erf(z / math.sqrt(2))) / 2 end),
  silu = each(function(z) return z * sigmoid(z) end),
  softplus = each(function(z) return math.log(1 + math.exp(z)) end),
  softmax = function(row)
    local powers = plain.map(row, function(z) return math.exp(z) end)
    local total = plain.sum(powers)
    return plain.map(powers, function(power) return power / total end)
  end,
}

local function mean_of(term, adds_columns)
  return function(predicted, targets)
    local total = plain.sum(plain.map(predicted, function(row, i)
      return plain.sum(plain.map(row, function(p, j) return term(p, targets[i][j]) end))
    end))
    return total / #predicted / (adds_columns and 1 or #predicted[1])
  end
end

plain.loss = {
  mse = mean_of(function(p, y) return (p - y) ^ 2 end),
  mae = mean_of(function(p, y) return math.abs(p - y) end),
  huber = mean_of(
    function(p, y) return math.abs(p - y) < 1 and (p - y) ^ 2 / 2 or math.abs(p - y) - 0.5 end
  ),
  binary_cross_entropy = mean_of(
    function(p, y) return -y * math.log(p) - (1 - y) * math.log(1 - p) end
  ),
  categorical_cross_entropy = mean_of(function(p, y) return -y * math.log(p) end, true),
}

function plain.matmul(a, b)
  return plain.map(a, function(row)
    return plain.list(#b[1], function(j)
      local total = 0
      for k, x in ipairs(row) do
        total = total + x * b[k][j]
      end
      return total
    end)
  end)
end

-- `parameters` is a flat list, in the order of net:parameters().
function plain.forward(widths, activations, has_bias, parameters, x)
  local used = 0
  local function take(count)
    used = used + count
    return table.move(parameters, used - count + 1, used, 1, {})
  end
  for layer, activation in ipairs(activations) do
    local units = widths[layer + 1]
    local sums = plain.matmul(x, plain.list(widths[layer], function() return take(units) end))
    local bias = has_bias and take(units)
    x = plain.map(sums, function(row)
      return plain.activation[activation](
        plain.map(row, function(z, j) return z + (bias and bias[j] or 0) end)
      )
    end)
  end
  return x
end

-- The slope of f by entry i of a list, by central differences.
function plain.slope(f, list, i)
  local original, step = list[i], 1e-6
  list[i] = original + step
  local above = f(list)
  list[i] = original - step
  local below = f(list)
  list[i] = original
  return (above - below) / (2 * step)
end

return plain
