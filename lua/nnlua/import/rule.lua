-- A rule says what one of ONNX's operators does, in terms of arrays. Here is what rules share.

local check = require "nnlua.support.check"

local rule = {}

---The attributes by name, with their defaults filled in.
---@class nn.OnnxNode
---@field opset integer
---@field wants boolean[] for each output, whether anything uses it
---@field tests_for_nan? boolean whether any node of the file does
---@field run_graph fun(graph: table): nn.Array[] for the branches of an If
---@field take_bias fun(rank: integer, axis: integer, size: integer): nn.Array?
---@field [string] any

---@alias nn.OnnxRun fun(node: nn.OnnxNode, ...: nn.Array): ...

---@class nn.OnnxRule
---@field inputs integer that must be given
---@field attributes table<string, any> each a number, which is its default, or one of the kinds below
---@field run nn.OnnxRun
---@field heads_layer? boolean

---@param inputs integer
---@param attributes table
---@param run nn.OnnxRun
---@return nn.OnnxRule
function rule.new(inputs, attributes, run)
  return { inputs = inputs, attributes = attributes, run = run }
end

---The same for an operator that starts a layer.
---@param inputs integer
---@param attributes table
---@param run nn.OnnxRun
---@return nn.OnnxRule
function rule.layer(inputs, attributes, run)
  return { inputs = inputs, attributes = attributes, run = run, heads_layer = true }
end

-- Attributes without a default, by their field in onnx.proto.
rule.INTEGER, rule.FLOAT = { field = "i" }, { field = "f" }
rule.INTEGERS, rule.FLOATS = { field = "ints" }, { field = "floats" }
rule.STRINGS, rule.TENSOR, rule.GRAPH = { field = "strings" }, { field = "t" }, { field = "g" }

---An attribute of which we have these values. The first is its default.
---@param ... string|integer
---@return table
function rule.one_of(...)
  local kind = { field = type(...) == "string" and "s" or "i", default = (...), choices = {} }
  for _, choice in ipairs { ... } do
    kind.choices[choice] = true
  end
  return kind
end

rule.FLAG = rule.one_of(0, 1)

---Says what we lack. The import goes on, so that all such things can be listed.
---@param format string
---@param ... any
---@return any never
function rule.refuse(format, ...) error { lacks = format:format(...) } end

---@param x nn.Array
---@param what string
---@return number[]
function rule.numbers(x, what)
  if x.base.value then rule.refuse("%s that the inputs decide", what) end
  return x:list()
end

local FAR = 2.0 ^ 62 -- beyond any size, and sums of two still fit

---@param x? nn.Array
---@param what string
---@return any integers unless x is nil
function rule.integers(x, what)
  if not x then return nil end
  if x.kind == "float" then check.fail("%s must be integers", what) end
  local list = rule.numbers(x, what)
  for place, number in ipairs(list) do
    list[place] = math.tointeger(math.max(math.min(number, FAR - 1024), -FAR))
      or check.fail("%s must be integers", what)
  end
  return list
end

---@param x nn.Array
---@param rank integer
---@param what string
---@return integer ...
function rule.sizes(x, rank, what)
  if #x.shape ~= rank then check.fail("%s must have %d axes, not %d", what, rank, #x.shape) end
  if x:count() == 0 then rule.refuse("an empty tensor") end
  return table.unpack(x.shape)
end

---@param x nn.Array
---@param given integer[] as ONNX counts them
---@param rank? integer if it is not the array's
---@return table<integer, integer> for each of those axes, its place in the list
function rule.axes(x, given, rank)
  local places = {}
  for place, axis in ipairs(given) do
    axis = x:axis(axis, rank)
    if places[axis] then check.fail("it names an axis twice") end
    places[axis] = place
  end
  return places
end

return rule
