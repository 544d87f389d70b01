-- ONNX's operators that work number by number, and its reductions.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local core = require "nnlua.core"
local progress = require "nnlua.import.progress"
local rule = require "nnlua.import.rule"
local tables = require "nnlua.support.tables"
local tensors = require "nnlua.import.tensors"
local weights = require "nnlua.import.weights"

local map, new = compute.map, rule.new

---@type table<string, nn.OnnxRule>
local rules = {}

---Integers are held as floats, which do not wrap round as narrow or unsigned ones soon would.
---@param x nn.Array
---@return nn.Array
local function wide(x)
  return x.kind == "narrow integer" and rule.refuse("integers other than int32 and int64") or x
end

for operator, op in pairs {
  Neg = "negate",
  Abs = "abs",
  Sqrt = "sqrt",
  Exp = "exp",
  Log = "log",
  Sin = "sin",
  Cos = "cos",
  Erf = "erf",
  Floor = "floor",
  Relu = "relu",
  Tanh = "tanh",
  Softplus = "softplus",
} do
  rules[operator] = new(1, {}, function(_, x) return map(op, wide(x)) end)
end

-- SiLU comes as x times its sigmoid. This says what each sigmoid is of.
local sigmoids = setmetatable({}, { __mode = "k" })

rules.Sigmoid = new(1, {}, function(_, x)
  local y = map("sigmoid", x)
  sigmoids[y] = x
  return y
end)

local function sign(x)
  return (map("less", 0, x) - map("less", x, 0) + 0 * map("minimum", map("abs", x), 1)):with {
    kind = x.kind,
  }
end
local function truncated(x) return sign(x) * map("floor", map("abs", x)) end
local function clipped(x, low, high)
  return map("minimum", low == 0 and map("relu", x) or map("maximum", x, low), high)
end
local function leaky(x, slope) return map("relu", x) + map("minimum", x, 0) * slope end
local function elu(x, alpha)
  return alpha == 1 and map("elu", x) or map("relu", x) + map("elu", map("minimum", x, 0)) * alpha
end

rules.Sign = new(1, {}, function(_, x) return sign(x) end)
rules.Ceil = new(1, {}, function(_, x) return -map("floor", -x) end)
rules.Reciprocal = new(1, {}, function(_, x) return 1 / x end)
rules.Not = new(1, {}, function(_, x) return 1 - x end)
rules.IsNaN = new(1, {}, function(_, x) return 1 - map("equal", x, x) end)
rules.Elu = new(1, { alpha = 1.0 }, function(node, x) return elu(x, node.alpha) end)
rules.Selu = new(
  1,
  { alpha = 1.6732631921768188, gamma = 1.0507010221481323 },
  function(node, x) return elu(x, node.alpha) * node.gamma end
)
rules.HardSigmoid = new(
  1,
  { alpha = 0.2, beta = 0.5 },
  function(node, x) return clipped(x * node.alpha + node.beta, 0, 1) end
)
rules.HardSwish = new(1, {}, function(_, x) return x * clipped(x * (1 / 6) + 0.5, 0, 1) end)

rules.LeakyRelu = new(1, { alpha = 0.01 }, function(node, x)
  if ("f"):pack(node.alpha) == ("f"):pack(0.01) then return map("leaky_relu", x) end
  return node.alpha > 0 and node.alpha < 1 and map("maximum", x, x * node.alpha)
    or leaky(x, node.alpha)
end)

rules.Gelu = new(1, { approximate = rule.one_of("none", "tanh") }, function(node, x)
  if node.approximate == "none" then return map("gelu", x) end
  return x * map("sigmoid", (x + x * map("square", x) * 0.044715) * (8 / math.pi) ^ 0.5)
end)

---Before opset 7, the second operand's axes could start anywhere.
---@param x nn.Array
---@param other nn.Array
---@param axis integer
---@return nn.Array
local function from_axis(x, other, axis)
  local shape = tables.merged(x.shape)
  for place = #shape + 1, #other.shape - axis + 1 do
    shape[place] = 1
  end
  return x:reshaped(shape)
end

rules.PRelu = new(2, {}, function(node, x, slope)
  if node.opset < 7 and #slope.shape == 1 then slope = from_axis(slope, x, 2) end
  return leaky(x, weights.learned(slope, { "uniform", 0.25, 0.25 }))
end)

---@param x? nn.Array
---@return nn.Array|number|nil
local function plain(x) return x and x.base.tensor and x:count() == 1 and x:list()[1] or x end

rules.Clip = new(1, { min = rule.FLOAT, max = rule.FLOAT }, function(node, x, low, high)
  local from, to = plain(low) or node.min, plain(high) or node.max
  if from and to then return clipped(x, from, to) end
  return from and map("maximum", x, from) or to and map("minimum", x, to) or x
end)

---@param x nn.Array
---@param exponent nn.Array
---@return nn.Array
local function power(x, exponent)
  local number = #exponent.shape <= #x.shape and plain(exponent)
  local y = type(number) == "number"
      and number == number
      and x.base.value
      and x:count() > 0
      and compute.record(function(value) return value ^ number end, x)
    or map("power", x, exponent)
  return x.kind == "float" and y or truncated(y)
end

for operator, f in pairs {
  Add = function(a, b)
    return weights.if_stored(a, weights.SHIFT) + weights.if_stored(b, weights.SHIFT)
  end,
  Mul = function(a, b)
    if sigmoids[b] == a then return map("silu", a) end
    return weights.if_stored(a, weights.SCALE) * weights.if_stored(b, weights.SCALE)
  end,
  Sub = function(a, b) return a - b end,
  Div = function(a, b) return a.kind == "float" and a / b or truncated(a / b) end,
  Pow = power,
  And = function(a, b) return a * b end,
  Or = function(a, b) return map("maximum", a, b) end,
} do
  rules[operator] = new(
    2,
    { broadcast = rule.FLAG, axis = rule.INTEGER },
    function(node, a, b) return f(wide(a), node.axis and from_axis(b, a, a:axis(node.axis)) or b) end
  )
end

for operator, f in pairs {
  Equal = function(a, b) return map("equal", a, b) end,
  Less = function(a, b) return map("less", a, b) end,
  Greater = function(a, b) return map("less", b, a) end,
  LessOrEqual = function(a, b) return map("less", a, b) + map("equal", a, b) end,
  GreaterOrEqual = function(a, b) return map("less", b, a) + map("equal", a, b) end,
} do
  rules[operator] = new(2, { broadcast = rule.FLAG }, function(_, a, b) return f(a, b) end)
end

rules.Mod = new(
  2,
  { fmod = rule.one_of(0) },
  function(_, a, b) return a - map("floor", a / b) * b end
)
rules.Where = new(3, {}, function(_, test, a, b) return compute.where(test, a, b) end)

for operator, op in pairs { Min = "minimum", Max = "maximum", Sum = "add" } do
  rules[operator] = new(1, {}, function(_, total, ...)
    for _, x in ipairs { ... } do
      total = map(op, total, x)
    end
    return total
  end)
end

---@param x nn.Array
---@param kind nn.ArrayKind
---@return nn.Array
local function cast(x, kind)
  if kind == x.kind then return x end
  if kind == "narrow integer" and x.kind ~= "boolean" then
    rule.refuse("integers other than int32 and int64")
  end
  if kind == "boolean" then return 1 - map("equal", x, 0) end
  local y = kind == "integer" and x.kind == "float" and truncated(x) or x
  return y:with { kind = kind }
end

local CASTING = { saturate = 1, round_mode = rule.one_of("up", "down", "nearest") } -- for 8-bit floats

rules.Cast = new(1, tables.merged(CASTING, { to = 0 }), function(node, x)
  local to = tensors.type(node.to)
  if tensors.is_coarse(to) then rule.refuse("the type %s", to.name) end
  if to.stored == "F32" and x.base.tensor and x.base.tensor:dtype() ~= "float32" then
    progress.spend(x.base.count)
    x = x:with {
      base = tables.merged(
        arrays.base(core.tensor(x.base.tensor, "float32")),
        { name = x.base.name }
      ),
    }
  end
  return cast(x, to.kind)
end)

rules.CastLike = new(2, CASTING, function(_, x, like)
  local coarse = like.kind == "float" and progress.current().coarse_type
  return coarse and rule.refuse("the type %s", coarse) or cast(x, like.kind)
end)

---@param y nn.Array
---@param axes table<integer, any>
---@param keeps integer
---@return nn.Array
local function without(y, axes, keeps)
  local shape = {}
  for axis, size in ipairs(y.shape) do
    shape[#shape + 1] = (keeps == 1 or not axes[axis]) and size or nil
  end
  return y:reshaped(shape)
end

local reduce = compute.reduce

for operator, f in pairs {
  ReduceSum = function(x, axes) return reduce("sum", x, axes) end,
  ReduceMean = function(x, axes)
    return x.kind == "float" and reduce("mean", x, axes) or rule.refuse("integers")
  end,
  ReduceMax = function(x, axes) return reduce("max", x, axes) end,
  ReduceMin = function(x, axes) return -reduce("max", map("negate", x), axes) end,
  ReduceL2 = function(x, axes)
    return x.kind == "float" and map("sqrt", reduce("sum", map("square", x), axes))
      or rule.refuse("integers")
  end,
  ReduceProd = function(x, axes)
    if x:count() == 0 then rule.refuse("an empty tensor") end
    for axis in ipairs(x.shape) do
      x = axes[axis] and compute.by_halves("multiply", x, axis) or x
    end
    return x
  end,
} do
  local attributes =
    { axes = rule.INTEGERS, keepdims = rule.one_of(1, 0), noop_with_empty_axes = rule.FLAG }
  rules[operator] = new(1, attributes, function(node, x, given)
    local list = node.axes or rule.integers(given, "axes") or {}
    local axes = (list[1] or node.noop_with_empty_axes == 1) and rule.axes(x, list) or x.shape
    return without(f(x, axes), axes, node.keepdims)
  end)
end

for operator, is_lowest in pairs { ArgMax = false, ArgMin = true } do
  rules[operator] = new(
    1,
    { axis = 0, keepdims = rule.one_of(1, 0), select_last_index = rule.FLAG },
    function(node, given)
      local x, axis = is_lowest and map("subtract", 0, given) or given, given:axis(node.axis)
      local axes, last = { [axis] = true }, x.shape[axis] - 1
      local places = from_axis(arrays.places(last + 1), x, axis)
      local is_best = map("equal", x, reduce("max", x, axes))
      local takes_last = node.select_last_index == 1
      local best =
        reduce("max", map("multiply", takes_last and places or last - places, is_best), axes)
      return without(takes_last and best or map("subtract", last, best), axes, node.keepdims)
    end
  )
end

rules.CumSum = new(2, { exclusive = rule.FLAG, reverse = rule.FLAG }, function(node, x, given)
  local axis = x:axis(rule.integers(given, "an axis")[1] or check.fail("it lacks its axis"))
  local length, direction = x.shape[axis], node.reverse == 1 and 1 or -1
  local function shifted(y, by)
    return y:picked {
      [axis] = arrays.tabulate(length, function(place)
        place = place + direction * by
        return place >= 0 and place < length and place or -1
      end),
    }
  end
  local y, reach = node.exclusive == 1 and shifted(wide(x), 1) or wide(x), 1
  while reach < length do
    y, reach = y + shifted(y, reach), 2 * reach
  end
  return y
end)

rules["ai.onnx.ml.Scaler"] = new(
  1,
  { offset = rule.FLOATS, scale = rule.FLOATS },
  function(node, x)
    return (x:with { kind = "float" } - arrays.of_list(node.offset or { 0 }, "float"))
      * arrays.of_list(node.scale or { 1 }, "float")
  end
)

return rules
