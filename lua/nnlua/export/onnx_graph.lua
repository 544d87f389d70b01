-- An ONNX graph as it is built, in tables with the field names of onnx.proto.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local TYPES = { float32 = 1, int32 = 6, int64 = 7, float64 = 11 }

---@param name string
---@param value integer|integer[]|string|string[]
---@return table
local function attribute(name, value)
  if type(value) == "table" and type(value[1]) == "string" then
    return { name = name, strings = value, type = 8 }
  end
  if type(value) == "table" then return { name = name, ints = value, type = 7 } end
  if type(value) == "string" then return { name = name, s = value, type = 3 } end
  return { name = name, i = value, type = 2 }
end

---@class nn.OnnxGraph
---@field dtype nn.Dtype of the numbers that `number` makes
---@field has_tokens? boolean
---@field node table[]
---@field initializer table[]
local Graph = {}
Graph.__index = Graph

---@param operator string
---@param inputs string[]
---@param attributes? table<string, integer|integer[]|string|string[]|nil>
---@param output? string
---@return string output
function Graph:op(operator, inputs, attributes, output)
  output = output or operator:lower() .. #self.node
  local list = tables.map(
    tables.names(attributes or {}),
    function(name) return attribute(name, assert(attributes)[name]) end
  )
  table.insert(
    self.node,
    { op_type = operator, input = inputs, output = { output }, attribute = list }
  )
  return output
end

---@param bytes string
---@param dtype string
---@param shape integer[]
---@return string name
function Graph:raw(bytes, dtype, shape)
  local name = "constant" .. #self.initializer
  table.insert(
    self.initializer,
    { name = name, dims = shape, data_type = TYPES[dtype], raw_data = bytes }
  )
  return name
end

---@param values nn.Tensor|number[]|number
---@param dtype nn.Dtype
---@param shape? integer[] by default one axis
---@return string name
function Graph:constant(values, dtype, shape)
  local tensor = core.tensor(values, dtype)
  local rows, columns = tensor:shape()
  return self:raw(core.to_bytes(tensor), dtype, shape or { rows * columns })
end

---@param value number
---@return string name
function Graph:number(value) return self:constant(value, self.dtype, {}) end

---@param list integer[]
---@param shape? integer[] by default one axis
---@return string name
function Graph:integers(list, shape)
  local bytes = tables.map(list, function(value) return string.pack("<i8", value) end)
  return self:raw(table.concat(bytes), "int64", shape or { #list })
end

---@param value string
---@param dtype string
---@return string
function Graph:cast(value, dtype) return self:op("Cast", { value }, { to = TYPES[dtype] }) end

---@param value string with rows of columns
---@param places integer[] from 0
---@param shape? integer[] that the places have
---@return string
function Graph:gather(value, places, shape)
  return self:op("Gather", { value, self:integers(places, shape) }, { axis = 1 })
end

---@param name string
---@param dtype string
---@param columns integer
---@return table
function Graph.port(name, dtype, columns)
  local shape = { dim = { { dim_param = "batch" }, { dim_value = columns } } }
  return { name = name, type = { tensor_type = { elem_type = TYPES[dtype], shape = shape } } }
end

---@param dtype nn.Dtype
---@return nn.OnnxGraph
return function(dtype) return setmetatable({ dtype = dtype, node = {}, initializer = {} }, Graph) end
