-- A finished program, and what can be read off it. It never changes, so clones share it.

local catalog = require "nnlua.model.catalog"
local shapes = require "nnlua.model.shapes"
local steps = require "nnlua.model.steps"

local programs = {}

---@class nn.Parameter
---@field number integer among the parameters
---@field index integer of its operation
---@field name? string
---@field shape nn.Shape
---@field first integer its first number in `net:parameters()`
---@field count integer
---@field is_statistic boolean whether it is a running one, which no gradient moves

---@class nn.PlacedLayer: nn.RecordedLayer
---@field kind "dense"|"dropout"|"graph"|"function"
---@field number? integer by which users know it; dropout has none
---@field first integer its first operation
---@field input integer the operation that it takes
---@field sums integer the one before its last activation
---@field activation nn.CatalogRow that one
---@field parameters nn.Parameter[] that it makes or uses
---@field count integer of the numbers in those that it makes

---@class nn.Program
---@field operations nn.Operation[] the first is the input
---@field layers nn.PlacedLayer[]
---@field numbered nn.PlacedLayer[]
---@field output integer
---@field pairs nn.CatalogRow[]
---@field parameters nn.Parameter[]
---@field parameter_at table<integer, nn.Parameter> by operation
---@field count integer of their numbers
---@field named {name: string, sums: integer, output: integer}[] named layers inside others
---@field watched integer[] the operations that `trace` shows
---@field has_penalty? boolean
---@field keeps_steps boolean whether the outputs' rows are the steps of the inputs

---@param program nn.Program
---@param operation nn.Operation
---@return nn.CatalogRow?
function programs.activation_of(program, operation)
  return catalog.rows.activation[operation.op] or program.pairs[operation.pair]
end

---The kind follows from the operations, so a function that is a dense layer counts as one.
---@param program nn.Program
---@param layer nn.PlacedLayer
---@return string
local function kind_of(program, layer)
  local operation, others = program.operations[layer.sums], layer.last - layer.first + 1
  for index = layer.first, layer.last do
    local is_part = index == layer.sums
      or index == layer.output
      or (program.parameter_at[index] and (index == operation[2] or index == operation[3]))
    others = others - (is_part and 1 or 0)
  end
  for i = 2, #operation do
    if not program.parameter_at[operation[i]] then return "function" end
  end
  if others > 0 or layer.penalties or operation[1] ~= layer.input then return "function" end
  if operation.op == "dropout" and layer.sums == layer.output then return "dropout" end
  return operation.op == "product" and "dense" or operation.op == "wiring" and "graph" or "function"
end

---@param program nn.Program
---@param layer nn.PlacedLayer
local function find_parameters(program, layer)
  local seen = {}
  local function note(index)
    local parameter = not seen[index] and program.parameter_at[index]
    if parameter then
      seen[index], layer.parameters[#layer.parameters + 1] = true, parameter
    end
  end
  for index = layer.first, layer.last do
    local operation = program.operations[index]
    if operation.op == "parameter" then
      local count = shapes.count(operation.shape)
      local parameter = {
        number = #program.parameters + 1,
        index = index,
        name = operation.name,
        shape = operation.shape,
        first = program.count + 1,
        count = count,
        is_statistic = operation.statistic == 1,
      }
      program.parameters[parameter.number], program.parameter_at[index] = parameter, parameter
      program.count, layer.count = program.count + count, layer.count + count
    end
    note(index)
    for _, input in ipairs(operation) do
      note(input)
    end
  end
end

---@param program nn.Program
---@param recorded nn.RecordedLayer
local function place_layer(program, recorded)
  local before, last = program.layers[#program.layers], program.operations[recorded.output]
  local layer = {
    first = before and before.last + 1 or 2,
    last = recorded.last,
    input = program.output,
    sums = recorded.output,
    output = recorded.output,
    activation = programs.activation_of(program, last) or catalog.rows.activation.linear,
    name = recorded.name,
    penalties = recorded.penalties,
    parameters = {},
    count = 0,
  }
  if layer.activation ~= catalog.rows.activation.linear and last[1] >= layer.first then
    layer.sums = last[1]
  end
  find_parameters(program, layer)
  layer.kind = kind_of(program, layer)
  if layer.kind ~= "dropout" then
    layer.number = #program.numbered + 1
    program.numbered[layer.number] = layer
  end
  table.insert(program.layers, layer)
  table.move({ layer.sums, layer.output }, 1, 2, #program.watched + 1, program.watched)
  program.output, program.has_penalty = layer.output, program.has_penalty or layer.penalties ~= nil
end

---@param recording nn.Recording
---@return nn.Program
function programs.of(recording)
  local program = {
    operations = recording.operations,
    pairs = recording.pairs,
    layers = {},
    numbered = {},
    output = 1,
    parameters = {},
    parameter_at = {},
    count = 0,
    watched = {},
    named = {},
  }
  for _, layer in ipairs(recording.layers) do
    place_layer(program, layer)
  end
  for index, operation in ipairs(program.operations) do
    if operation.name and not operation.is_shared then
      local is_activated = programs.activation_of(program, operation)
        and not program.operations[operation[1]].is_shared
      local inner =
        { name = operation.name, sums = is_activated and operation[1] or index, output = index }
      table.insert(program.named, inner)
      table.move({ inner.sums, index }, 1, 2, #program.watched + 1, program.watched)
    end
  end
  local trail = steps.trail(recording, program.output)
  program.keeps_steps = trail and not trail[1] and #program.operations[program.output].shape == 2
  return program
end

---A dense layer of a plain chain.
---@class nn.DenseLayer
---@field inputs integer
---@field units integer
---@field bias boolean
---@field activation nn.CatalogRow
---@field init table
---@field first integer the number of its first weight

---The dense layers, if the program is only those and dropout on flat rows, with nothing shared.
---@param program nn.Program
---@return nn.DenseLayer[]?
function programs.chain(program)
  local chain, first = {}, 1
  for number, layer in ipairs(program.numbered) do
    local weights, bias = layer.parameters[1], layer.parameters[2]
    if layer.kind ~= "dense" or weights.first ~= first or not weights.shape[2] then return nil end
    if bias and bias.first ~= first + weights.count then return nil end
    chain[number] = {
      inputs = weights.shape[1],
      units = weights.shape[2],
      bias = bias ~= nil,
      activation = layer.activation,
      init = program.operations[weights.index].init or { "zeros" },
      first = first,
    }
    first = first + layer.count
  end
  return #program.operations[1].shape == 1 and chain[1] and chain or nil
end

return programs
