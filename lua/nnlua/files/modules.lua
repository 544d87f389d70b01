-- A program as the modules that PyTorch would have for it, and how their tensors become ours.

local check = require "nnlua.support.check"
local shapes = require "nnlua.model.shapes"

---PyTorch has the channels first where we have them last, so their numbers come in another order.
---@alias nn.Order {positions: integer, channels: integer}

---@class nn.ModuleTensor
---@field suffix string of its name
---@field parameter nn.Parameter
---@field shape nn.Shape in PyTorch
---@field is_table? boolean whether its rows stay rows
---@field skipped? integer of the parameter's numbers, that come before it
---@field rows? nn.Order of its first axis, if it has several
---@field columns? nn.Order of the rest

---@class nn.Module
---@field kind "linear"|"convolution"|"normalisation"|"recurrent"
---@field op string
---@field layer integer
---@field [integer] nn.ModuleTensor the weight first

local CONVOLUTIONS =
  { convolution = true, transposed_convolution = true, depthwise_convolution = true }
local RECURRENCES = { rnn = true, gru = true, lstm = true }
local VIEWS = { reshape = true, slice = true, broadcast = true, multiply = true }
local SUFFIXES = { nil, "weight", "bias", "running_mean", "running_var" }

---@class nn.Survey
---@field operations nn.Operation[]
---@field first_users table<integer, integer>
---@field is_convolutional boolean
local Survey = {}
Survey.__index = Survey

---@param shape nn.Shape
---@return nn.Order?
function Survey:order_of(shape)
  local is_channels_first = #shape == 3 or (#shape == 2 and self.is_convolutional)
  return is_channels_first
      and { positions = shapes.count(shape) // shape[#shape], channels = shape[#shape] }
    or nil
end

---Of a flat value that was flattened, if no dense layer has mixed it since.
---@param index integer
---@return nn.Order?
function Survey:order_before(index)
  local operation = self.operations[index]
  if operation.shape[2] or operation.op == "product" or operation.is_shared or not operation[1] then
    return nil
  end
  local input = self.operations[operation[1]]
  if operation.op == "reshape" and input.shape[2] then
    local order = self:order_of(input.shape)
    return order and order.positions > 1 and order or nil
  end
  for place = 1, operation.op == "concat" and #operation or operation.op == "slice" and 1 or 0 do
    if self:order_before(operation[place]) then
      check.fail(
        "load_weights cannot follow a flattened image through a %s, where PyTorch's order differs from ours",
        operation.op
      )
    end
  end
  return self:order_before(operation[1])
end

---Of a flat value that is to be reshaped.
---@param index integer
---@return nn.Order?
function Survey:order_after(index)
  local own, user = self.operations[index], self.operations[self.first_users[index]]
  if own.shape[2] or not user or user.op == "product" then return nil end
  if user.op == "reshape" then return self:order_of(user.shape) end
  return shapes.equal(own.shape, user.shape) and self:order_after(self.first_users[index]) or nil
end

---The operation that applies a parameter to the examples, and which input of it that is.
---@param index integer
---@return integer?
---@return integer?
function Survey:use_of(index)
  local user = self.first_users[index]
  local operation = self.operations[user]
  if operation and operation.is_shared and VIEWS[operation.op] then return self:use_of(user) end
  for place, input in ipairs(operation or {}) do
    if input == index then return user, place end
  end
end

---@param parameter nn.Parameter
---@param user integer
---@param place integer
---@return nn.ModuleTensor?
---@return string? kind
---@return nn.ModuleTensor? second
function Survey:tensor_for(parameter, user, place)
  local operation, shape = self.operations[user], parameter.shape
  local tensor = { suffix = SUFFIXES[place], parameter = parameter, shape = shape }
  if operation.op == "product" and #shape == (place == 2 and 2 or 1) then
    tensor.columns = self:order_after(user)
    if place == 2 then
      tensor.shape, tensor.rows, tensor.columns =
        { shape[2], shape[1] }, tensor.columns, self:order_before(operation[1])
    end
    return tensor, "linear"
  elseif operation.op == "embedding" then
    tensor.is_table = true
    return tensor, "linear"
  elseif RECURRENCES[operation.op] then -- the part for the inputs, and then that for the state
    local rows = place == 2 and shape[1] - operation.shape[2] or 1
    tensor.suffix, tensor.shape =
      place == 2 and "weight" or "bias", { shape[2], place == 2 and rows or nil }
    return tensor,
      "recurrent",
      {
        suffix = tensor.suffix .. "_hh",
        parameter = parameter,
        shape = { shape[2], place == 2 and operation.shape[2] or nil },
        skipped = rows * shape[2],
      }
  elseif CONVOLUTIONS[operation.op] then
    local axes = #operation.shape - 1
    if place == 2 then
      local channels = shape[axes + 2] and shape[axes + 1] or 1
      tensor.shape = table.move(shape, 1, axes, 3, { shape[#shape], channels })
      tensor.columns =
        { positions = parameter.count // shape[#shape] // channels, channels = channels }
    end
    return tensor, "convolution"
  end
  local scaling = operation.op == "add" and self.operations[operation[1]] or operation
  local is_layer_norm = scaling.op == "multiply" and self.operations[scaling[1]].op == "standardise"
  if shape[2] or not (is_layer_norm or operation.op == "batch_norm") then return nil end
  if is_layer_norm and operation.op == "add" then tensor.suffix = "bias" end
  tensor.columns = self:order_before(user) or self:order_after(user)
  return tensor, "normalisation"
end

---A weight starts a module.
---@param modules nn.Module[]
---@param parameter nn.Parameter
---@param layer nn.PlacedLayer
function Survey:add(modules, parameter, layer)
  local user, place = self:use_of(parameter.index)
  local tensor, kind, second
  if user and place and place > 1 then
    tensor, kind, second = self:tensor_for(parameter, user, place)
  end
  if tensor and tensor.suffix == "weight" then
    table.insert(modules, { kind = kind, op = self.operations[user].op, layer = layer.number })
  end
  local module = modules[#modules]
  if not (tensor and module and module.kind == kind) then
    check.fail(
      "load_weights needs layers that PyTorch has too, unlike layer %d, which is a graph or has parameters of its own: open a model of ours with nn.load",
      layer.number
    )
  end
  table.move({ tensor, second }, 1, 2, #module + 1, module)
end

---@param program nn.Program
---@return nn.Module[]
return function(program)
  local survey = setmetatable(
    { operations = program.operations, first_users = {}, is_convolutional = false },
    Survey
  )
  for index, operation in ipairs(program.operations) do
    survey.is_convolutional = survey.is_convolutional or CONVOLUTIONS[operation.op] or false
    for _, input in ipairs(operation) do
      survey.first_users[input] = survey.first_users[input] or index
    end
  end
  local modules = {}
  for _, layer in ipairs(program.numbered) do
    for _, parameter in ipairs(layer.parameters) do
      if parameter.index >= layer.first then survey:add(modules, parameter, layer) end
    end
  end
  return modules
end
