-- Writes an ONNX model (IR 7, opset 13). The numbers in brackets are the field numbers of onnx.proto.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local formulas = require "nnlua.export.formulas"

local TYPES = { float32 = 1, int64 = 7, float64 = 11 }
local MOST_BYTES = (1 << 31) - 1 -- of a protocol buffer

---@param number integer
---@return string
local function varint(number)
  return number < 128 and string.char(number)
    or string.char(number & 127 | 128) .. varint(number >> 7)
end

---A protocol buffer. Each value is a whole number, bytes, or a list of those.
---@param fields table<integer, any>
---@return string
local function message(fields)
  local parts = {}
  for number = 1, 20 do
    for _, value in ipairs(type(fields[number]) == "table" and fields[number] or { fields[number] }) do
      parts[#parts + 1] = type(value) == "string"
          and varint(number << 3 | 2) .. varint(#value) .. value
        or varint(number << 3) .. varint(value)
    end
  end
  return table.concat(parts)
end

---@class nn.OnnxGraph
---@field nodes string[]
---@field constants string[]
local Graph = {}
Graph.__index = Graph

---@param operator string
---@param inputs string[]
---@param attributes? table<string, integer> at most one
---@param output? string
---@return string output
function Graph:op(operator, inputs, attributes, output)
  local name, value = next(attributes or {})
  output = output or operator:lower() .. #self.nodes
  table.insert(
    self.nodes,
    message { inputs, output, [4] = operator, [5] = name and message { name, [3] = value, [20] = 2 } }
  )
  return output
end

---@param bytes string
---@param dtype string
---@param shape integer[]
---@return string name
function Graph:raw(bytes, dtype, shape)
  local name = "constant" .. #self.constants
  table.insert(self.constants, message { shape, TYPES[dtype], [8] = name, [9] = bytes })
  return name
end

---@param values nn.Tensor|number[]|number
---@param dtype? nn.Dtype
---@return string name
function Graph:constant(values, dtype)
  local tensor = core.tensor(values, dtype or "float64")
  return self:raw(core.to_bytes(tensor), tensor:dtype(), { tensor:shape() })
end

---@param value string
---@param dtype string
---@return string
function Graph:cast(value, dtype) return self:op("Cast", { value }, { to = TYPES[dtype] }) end

---@param value string
---@param places integer[] from 0
---@return string those columns
function Graph:gather(value, places)
  local bytes = {}
  for i, place in ipairs(places) do
    bytes[i] = string.pack("<i8", place)
  end
  return self:op(
    "Gather",
    { value, self:raw(table.concat(bytes), "int64", { #places }) },
    { axis = 1 }
  )
end

---@param name string
---@param sums string
---@param dtype nn.Dtype
---@return string
function Graph:activate(name, sums, dtype)
  local narrows = formulas[name].onnx_float32 and dtype == "float64"
  local result = formulas[name].onnx(
    narrows and self:cast(sums, "float32") or sums,
    function(...) return self:op(...) end,
    function(number) return self:constant(number, narrows and "float32" or dtype) end
  )
  return narrows and self:cast(result, dtype) or result
end

---Each of the network's inputs looks at its column, and is either a number or one category.
---@param scaling nn.Scaling
---@return string
function Graph:encode(scaling)
  local columns, categories, lowest, highest = {}, {}, {}, {}
  for column, input in ipairs(scaling.inputs) do
    local count = input.categories and #input.categories
    for category = count and 1 or 0, count or 0 do
      local i = #columns + 1
      columns[i], categories[i], lowest[i], highest[i] =
        column - 1, category, count and 1 or -math.huge, count or math.huge
    end
  end
  local x, category = self:gather("input", columns), self:constant(categories)
  local is_number = self:op("Equal", { category, self:constant(0) })
  local is_whole = self:op("Equal", { x, self:cast(self:cast(x, "int64"), "float64") })
  local is_within = self:op("And", {
    self:op("GreaterOrEqual", { x, self:constant(lowest) }),
    self:op("LessOrEqual", { x, self:constant(highest) }),
  })
  local is_present = self:op("And", { is_within, self:op("Or", { is_number, is_whole }) })
  local scaled = self:op(
    "Mul",
    { self:op("Sub", { x, self:constant(scaling.offsets) }), self:constant(scaling.factors) }
  )
  local value =
    self:op("Where", { is_number, scaled, self:cast(self:op("Equal", { x, category }), "float64") })
  return self:op("Where", { is_present, value, self:constant(scaling.fills) })
end

---A sparse step as a full matrix over the sources that it uses.
---@param step nn.ExportStep
---@return integer[] sources
---@return nn.Tensor weights
local function as_matrix(step)
  local sources, column_of = {}, {}
  for _, place in ipairs(step.sources) do
    sources[#sources + 1] = not column_of[place] and place or nil
    column_of[place] = column_of[place] or #sources
  end
  if step.units * #sources > MOST_BYTES // 8 then
    check.fail("a level of this graph is too wide for ONNX")
  end
  local weights = core.zeros(step.units, #sources, step.weights:dtype())
  for unit, last in ipairs(step.ends) do
    for c = (step.ends[unit - 1] or 0) + 1, last do
      weights:set(unit, column_of[step.sources[c]], step.weights:get(1, c))
    end
  end
  return sources, weights
end

---@param name string
---@param dtype string
---@param columns integer
---@return string
local function port(name, dtype, columns)
  local shape = message { { message { [2] = "batch" }, message { columns } } }
  return message { name, message { message { TYPES[dtype], shape } } }
end

---@param model nn.ExportModel
---@return string[]
return function(model)
  local graph, state = setmetatable({ nodes = {}, constants = {} }, Graph), model.state
  local dtype, scaling = state.dtype, state.scaling
  if state.count > MOST_BYTES // 9 then
    check.fail("the network is too large for ONNX, whose files are limited to 2 GB")
  end
  local values = scaling and graph:cast(graph:encode(scaling), dtype) or "input"
  for _, step in ipairs(model.steps) do
    local inputs, weights = values, step.weights
    if step.sources then
      local sources
      sources, weights = as_matrix(step)
      inputs = graph:gather(values, sources)
    end
    local sums = graph:op(
      "Gemm",
      { inputs, graph:constant(weights, dtype), graph:constant(step.bias, dtype) },
      { transB = 1 }
    )
    local outputs = graph:activate(step.activation, sums, dtype)
    values = step.sources and graph:op("Concat", { values, outputs }, { axis = 1 }) or outputs
  end
  if state.graph then
    values = graph:activate(
      model.has_softmax and "softmax" or "linear",
      graph:gather(values, model.outputs),
      dtype
    )
  end
  local unscales = scaling and scaling.centers
  if scaling and unscales then
    values = graph:op("Add", {
      graph:op("Mul", { graph:cast(values, "float64"), graph:constant(scaling.spreads) }),
      graph:constant(scaling.centers),
    })
  end
  graph:op("Identity", { values }, nil, "output")
  local body = message {
    graph.nodes,
    "network",
    [5] = graph.constants,
    [11] = port("input", scaling and "float64" or dtype, model.columns),
    [12] = port("output", unscales and "float64" or dtype, state.outputs),
  }
  return { message { 7, "nnlua", [7] = body, [8] = message { "", 13 } } }
end
