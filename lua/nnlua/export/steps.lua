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
---@field is_state? boolean whether a stream carries it from step to step
---@field pass? nn.ExportPass that works in it
---@field first_use? integer the operation that makes it, if it is working memory
---@field last_use? integer the operation that reads it last

---@class nn.ExportStep
---@field op string
---@field loop string
---@field arrays table<string, nn.ExportArray> by their names in the loop

---@class nn.ExportPass
---@field steps nn.ExportStep[]
---@field input nn.ExportArray
---@field output nn.ExportArray

---@class nn.ExportSteps: nn.ExportPass
---@field arrays nn.ExportArray[]
---@field stream? nn.ExportPass for one step
---@field weights table<integer, nn.ExportArray> by the parameter's number

---@alias nn.ExportStepping {operations: nn.Operation[], most: integer|false}

---@param model nn.ExportSteps
---@param array table
---@return nn.ExportArray
local function add_array(model, array)
  array.number = #model.arrays + 1
  model.arrays[array.number] = array
  return array
end

---@param model nn.ExportSteps
---@param given integer|integer[]|nn.Tensor|{state: integer} the size of scratch or of a state, or constants
---@param is_wide boolean
---@param index integer of the operation
---@return nn.ExportArray
local function add_extra(model, given, is_wide, index)
  if type(given) == "number" then
    return add_array(model, { size = given, first_use = index, last_use = index })
  end
  if core.is_tensor(given) then return add_array(model, { numbers = given, is_wide = is_wide }) end
  if given.state then return add_array(model, { size = given.state, is_state = true }) end
  return add_array(model, { places = given })
end

---@param model nn.ExportSteps
---@param operations nn.Operation[]
---@param index integer
---@param array_of table<integer, nn.ExportArray>
---@return nn.ExportStep
local function step_for(model, operations, index, array_of)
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
  local overwrites = loops.FORMULAS[operation.op] and a.last_use == index and a.first_use
  arrays.y = overwrites and a
    or add_array(model, { size = count, first_use = index, is_wide = operation.op == "decode" })
  local numbers =
    tables.merged({ count = count, channels = channels, positions = count // channels }, sizes)
  return { op = operation.op, loop = source.fill(text, numbers), arrays = arrays }
end

---@param model nn.ExportSteps
---@param operation nn.Operation an input or a constant
---@param is_wide boolean
---@return nn.ExportArray
local function add_source(model, operation, is_wide)
  local array = model.weights[operation.parameter]
    or add_array(
      model,
      { size = shapes.count(operation.shape), numbers = operation.numbers, is_wide = is_wide }
    )
  if operation.parameter then model.weights[operation.parameter] = array end
  return array
end

---@param model nn.ExportSteps
---@param pass table
---@param operations nn.Operation[]
---@return nn.ExportPass
local function add_pass(model, pass, operations)
  local array_of, last_use, first = {}, {}, #model.arrays + 1
  for index, operation in ipairs(operations) do
    for _, input in ipairs(operation) do
      last_use[input] = index
    end
  end
  for index, operation in ipairs(operations) do
    local array
    if operation.op == "input" or operation.op == "constant" then
      array = add_source(
        model,
        operation,
        index == 1 and operations[2] ~= nil and operations[2].op == "encode"
      )
    elseif loops.SAME[operation.op] then
      array = array_of[operation[1]]
    else
      table.insert(pass.steps, step_for(model, operations, index, array_of))
      array = pass.steps[#pass.steps].arrays.y
    end
    array_of[index], array.last_use = array, math.max(array.last_use or 0, last_use[index] or index)
  end
  for number = first, #model.arrays do
    model.arrays[number].pass = pass
  end
  pass.input, pass.output = array_of[1], array_of[#operations]
  return pass
end

---@param operations nn.Operation[]
---@param stepping? nn.ExportStepping
---@return nn.ExportSteps
return function(operations, stepping)
  local model = { steps = {}, arrays = {}, weights = {} }
  add_pass(model, model, operations)
  model.stream = stepping and add_pass(model, { steps = {} }, stepping.operations)
  return model
end
