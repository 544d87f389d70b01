-- A program as the modules that PyTorch would have for it, and how their tensors become ours.

local check = require "nnlua.support.check"
local shapes = require "nnlua.model.shapes"

---PyTorch has the channels first where we have them last, so their numbers come in another order.
---@alias nn.Order {positions: integer, channels: integer}

---@class nn.ModuleTensor
---@field suffix string of its name
---@field parameter nn.Parameter
---@field shape nn.Shape in PyTorch
---@field rows? nn.Order of its first axis, if it has several
---@field columns? nn.Order of the rest

---@class nn.Module
---@field kind "linear"|"convolution"|"normalisation"
---@field layer integer
---@field [integer] nn.ModuleTensor the weight first

local CONVOLUTIONS =
  { convolution = true, transposed_convolution = true, depthwise_convolution = true }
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
---@return nn.ModuleTensor?
---@return string? kind
function Survey:tensor_for(parameter)
  local user, place = self:use_of(parameter.index)
  if not user or place == 1 then return nil end
  local operation, shape = self.operations[user], parameter.shape
  local tensor = { suffix = SUFFIXES[place], parameter = parameter, shape = shape }
  if operation.op == "product" and #shape == (place == 2 and 2 or 1) then
    tensor.columns = self:order_after(user)
    if place == 2 then
      tensor.shape, tensor.rows, tensor.columns =
        { shape[2], shape[1] }, tensor.columns, self:order_before(operation[1])
    end
    return tensor, "linear"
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
      if parameter.index >= layer.first then
        local tensor, kind = survey:tensor_for(parameter)
        if tensor and tensor.suffix == "weight" then
          table.insert(modules, { kind = kind, layer = layer.number })
        end
        if not (tensor and modules[1] and modules[#modules].kind == kind) then
          check.fail(
            "load_weights needs layers that PyTorch has too, unlike layer %d, which is a graph or has parameters of its own: open a model of ours with nn.load",
            layer.number
          )
        end
        table.insert(modules[#modules], tensor)
      end
    end
  end
  return modules
end
