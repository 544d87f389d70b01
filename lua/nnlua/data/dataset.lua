-- A data set: tensors of cells, and what is known of their columns. Only the cells differ between
-- the parts of a split.

local check = require "nnlua.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local labels = require "nnlua.labels"

---@class nn.Dataset
---@field parts nn.Tensor[]
---@field columns nn.Column[] all that were read
---@field features nn.Column[] the inputs
---@field targets nn.Column[]
---@field task? "classify"|"regress"
---@field labels? nn.Label[]
---@field is_named boolean whether the columns have names of their own
---@field path? string
---@field line_place? integer of the column that holds each row's line in the source
---@field decimal? string

local methods = {}
local metatable = { __name = "data set", __index = check.guard(methods, "a data set") }

local dataset = { methods = methods }

---@param fields table
---@return nn.Dataset
function dataset.new(fields) return setmetatable(fields, metatable) end

---@param value any
---@return nn.Dataset
function dataset.check(value)
  if getmetatable(value) ~= metatable then
    check.fail("expected a data set, not %s", core.describe(value))
  end
  return value
end

function metatable:__len() return (self.parts[1]:shape()) end

function metatable:__tostring() return require("nnlua.data.describe").summary(self) end

---@param data nn.Dataset
---@return nn.Label[]?
function methods.classes(data) return dataset.check(data).labels and check.merged(data.labels) end

---@param data nn.Dataset
---@param column nn.Column
---@param first integer
---@param count integer
---@return nn.Label[]
local function values_of(data, column, first, count)
  local map = column.values
  if column == data.targets[1] and data.labels and not map then
    map = {}
    for _, label in ipairs(data.labels) do
      map[label] = label -- so that a whole label comes back as an integer
    end
  end
  return core.column_list(data.parts[column.part], { { column.place, map } }, first, count)
end

---@param data nn.Dataset
---@param number integer
---@return nn.Label[] inputs
---@return any target
function methods.row(data, number)
  local row, parts = check.whole(1, #dataset.check(data))(number, "the row"), { {}, {} }
  for part, list in ipairs { data.features, data.targets } do
    for i, column in ipairs(list) do
      parts[part][i] = values_of(data, column, row, 1)[1]
    end
  end
  return parts[1], data.targets[2] and parts[2] or parts[2][1]
end

---@param data nn.Dataset
---@param name string|integer
---@return nn.Label[]
function methods.column(data, name)
  return values_of(data, columns.chooser(dataset.check(data).columns)(name, "column"), 1, #data)
end

---@param data nn.Dataset
---@return nn.Tensor? each row's place among the labels, or NaN
function dataset.class_numbers(data)
  local target = data.targets[1]
  if not data.labels then return nil end
  return core.project(
    data.parts[target.part],
    { columns.as_categories(data, target, labels.numbers(data.labels)) }
  )
end

---@param data nn.Dataset
---@return nn.Tensor x
---@return nn.Tensor? y
function methods.tensors(data) return require("nnlua.data.examples").tensors(dataset.check(data)) end

---@param data nn.Dataset
---@return string
function methods.describe(data) return require("nnlua.data.describe").columns(dataset.check(data)) end

---@param data nn.Dataset
---@param path string
---@param options? table
function methods.save(data, path, options)
  require("nnlua.data.save")(dataset.check(data), path, options)
end

---@param data nn.Dataset
---@param order? nn.Tensor
---@param first integer
---@param count integer
---@return nn.Dataset
local function take(data, order, first, count)
  local parts = {}
  for i, tensor in ipairs(data.parts) do
    parts[i] = core.take(tensor, order, first, count)
  end
  return dataset.new(check.merged(data, { parts = parts }))
end

local SPLIT_RULES = { shuffle = check.boolean, seed = check.seed }

---The order depends on the seed and not on how far the generator has got, so every call agrees.
---@param data nn.Dataset
---@param given? table
---@param owner string
---@return nn.Tensor?
local function order_for(data, given, owner)
  local options =
    check.options(given, owner, SPLIT_RULES, { shuffle = true, seed = select(2, core.generator()) })
  if not options.shuffle then
    return given
      and given.seed
      and check.fail("%s has no use for a seed when shuffle is false", owner)
  end
  return core.fair_order(
    #data,
    options.seed,
    dataset.class_numbers(data),
    data.labels and #data.labels
  )
end

---@param data nn.Dataset
---@param fraction number
---@param options? table
---@return nn.Dataset
---@return nn.Dataset
function methods.split(data, fraction, options)
  local rows = #dataset.check(data)
  check.fraction(fraction, "the fraction to split off")
  if rows < 2 then check.fail("one row cannot be split") end
  local order, count =
    order_for(data, options, "split"),
    math.min(math.max(math.floor(rows * fraction + 0.5), 1), rows - 1)
  return take(data, order, 1, count), take(data, order, count + 1, rows - count)
end

---@param data nn.Dataset
---@param count integer
---@param options? table
---@return fun(): nn.Dataset?, nn.Dataset?
function methods.folds(data, count, options)
  local rows, order = #dataset.check(data), order_for(data, options, "folds")
  count = check.whole(2, order and rows or rows - 1)(count, "the number of folds")
  -- In order, the first stretch is only ever trained on, and no test row comes before a training row.
  local stretches, done = order and count or count + 1, order and 0 or 1
  return function()
    if done == stretches then return end
    local before, through = rows * done // stretches, rows * (done + 1) // stretches
    done = done + 1
    local train = order and take(data, order, through % rows + 1, rows - through + before)
      or take(data, nil, 1, before)
    return train, take(data, order, before + 1, through - before)
  end
end

check.strict_methods("data:", methods)

return dataset
