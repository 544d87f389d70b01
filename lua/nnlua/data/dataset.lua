-- A data set: rows of inputs, and for each a label.

local check = require "nnlua.check"
local core = require "nnlua.core"
local labels = require "nnlua.labels"

---@class nn.Dataset
---@field x nn.Tensor
---@field y nn.Tensor each row's place among the labels
---@field labels nn.Label[]
local Dataset = {}
local metatable = { __name = "data set", __index = Dataset }

function metatable:__len() return (self.x:shape()) end

function metatable:__tostring()
  local rows, columns = self.x:shape()
  return ("data set: %d rows, %d inputs, %d classes"):format(rows, columns, #self.labels)
end

---@return nn.Label[]
function Dataset:classes() return table.move(self.labels, 1, #self.labels, 1, {}) end

---@param number integer
---@return number[] inputs
---@return nn.Label label
function Dataset:row(number)
  check.whole(1, #self)(number, "the row")
  return self.x:row(number):totable()[1], self.labels[self.y:get(number, 1)]
end

local dataset = {}

---@param x nn.Tensor
---@param values nn.Tensor each row's label
---@return nn.Dataset
function dataset.labelled(x, values)
  local list = labels.among(values)
  return setmetatable(
    { x = x, y = core.recode(values, labels.numbers(list)), labels = list },
    metatable
  )
end

return dataset
