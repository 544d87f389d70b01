-- A network as plain loops over arrays, which the writers of Lua and of C print.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local loops = require "nnlua.export.loops"
local shapes = require "nnlua.model.shapes"
local source = require "nnlua.export.source"
local tables = require "nnlua.support.tables"

---@class nn.ExportArray
---@field number integer
---@field size integer
---@field numbers? nn.Tensor if it is constant
---@field places? integer[] if it is a constant list of whole numbers
---@field is_wide? boolean whether it is float64 whatever the network is
---@field first_use? integer the operation that makes it, if it is working memory
---@field last_use? integer the operation that reads it last

---@class nn.ExportStep
---@field op string
---@field loop string
---@field arrays table<string, nn.ExportArray> by their names in the loop

---@class nn.ExportSteps
---@field steps nn.ExportStep[]
---@field arrays nn.ExportArray[] the first holds the inputs
---@field output nn.ExportArray

---@param model nn.ExportSteps
---@param array table
---@return nn.ExportArray
local function add_array(model, array)
  array.number = #model.arrays + 1
  model.arrays[array.number] = array
  return array
end

---@param model nn.ExportSteps
---@param given integer|integer[]|nn.Tensor the size of scratch, or constants
---@param is_wide boolean
---@param index integer of the operation
---@return nn.ExportArray
local function add_extra(model, given, is_wide, index)
  if type(given) == "number" then
    return add_array(model, { size = given, first_use = index, last_use = index })
  end
  if core.is_tensor(given) then return add_array(model, { numbers = given, is_wide = is_wide }) end
  return add_array(model, { places = given })
end

---@param model nn.ExportSteps
---@param operations nn.Operation[]
---@param index integer
---@param array_of table<integer, nn.ExportArray>
---@return nn.ExportArray result
local function add_step(model, operations, index, array_of)
  local operation = operations[index]
  local loop = loops.of[operation.op]
    or check.fail("the operation %s cannot be exported to Lua or C", operation.op)
  local text, sizes, extras = loop(
    operation,
    table.unpack(tables.map(operation, function(input) return operations[input].shape end))
  )
  local count, channels = shapes.count(operation.shape), operation.shape[#operation.shape]
  local arrays = {}
  for place, input in ipairs(operation) do
    arrays[string.char(("a"):byte() + place - 1)] = array_of[input]
  end
  for _, name in ipairs(tables.names(extras or {})) do
    arrays[name] = add_extra(model, assert(extras)[name], operation.scaling ~= nil, index)
  end
  local a = arrays.a
  local overwrites = loops.FORMULAS[operation.op]
    and a.last_use == index
    and a.number > 1
    and not a.numbers
  arrays.y = overwrites and a
    or add_array(model, { size = count, first_use = index, is_wide = operation.op == "decode" })
  local numbers =
    tables.merged({ count = count, channels = channels, positions = count // channels }, sizes)
  table.insert(
    model.steps,
    { op = operation.op, loop = source.fill(text, numbers), arrays = arrays }
  )
  return arrays.y
end

---@param operations nn.Operation[]
---@return nn.ExportSteps
return function(operations)
  local model, array_of, last_use = { steps = {}, arrays = {} }, {}, {}
  for index, operation in ipairs(operations) do
    for _, input in ipairs(operation) do
      last_use[input] = index
    end
  end
  for index, operation in ipairs(operations) do
    local array
    if operation.op == "input" or operation.op == "constant" then
      local is_wide = index == 1 and operations[2] and operations[2].op == "encode"
      array = add_array(
        model,
        { size = shapes.count(operation.shape), numbers = operation.numbers, is_wide = is_wide }
      )
    else
      array = loops.SAME[operation.op] and array_of[operation[1]]
        or add_step(model, operations, index, array_of)
    end
    array_of[index], array.last_use = array, math.max(array.last_use or 0, last_use[index] or index)
  end
  model.output = array_of[#operations]
  return model
end
