-- A data set: tensors of cells, and what is known of their columns. Only the cells differ between
-- the parts of a split.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local seeds = require "nnlua.support.seeds"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

---@class nn.Dataset
---@field parts nn.Tensor[]
---@field columns nn.Column[] all that were read
---@field features nn.Column[] the inputs
---@field targets nn.Column[]
---@field task? "classify"|"regress"|"multi-label"|"text"
---@field answers? nn.Label[][] the no and the yes of each target of a multi-label task
---@field labels? nn.Label[]
---@field is_named boolean whether the columns have names of their own
---@field is_grid? boolean whether the inputs are just the first part: see grids.lua
---@field shape? nn.Shape of a row of inputs
---@field has_pictures? boolean from a folder
---@field vocabulary? nn.Vocabulary
---@field series? nn.WindowPlan
---@field source? nn.Dataset of windows, whose third part has each one's last row there
---@field gap? integer if the rows are in order: how many after one overlap it
---@field is_shuffled? boolean
---@field path? string
---@field line_place? integer of the column that holds each row's line in the source
---@field counts_records? boolean whether that is its number among records instead
---@field decimal? string if the file settled it
---@field decimal_doubt? string why a network that learned from decimal commas cannot take it
---@field marks? nn.Marks
---@field left_out? string[] which rows of the file, and why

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

---@param data nn.Dataset
function dataset.check_inputs(data)
  if data.features[1] then return end
  local reasons = {}
  for _, column in ipairs(data.columns) do
    reasons[#reasons + 1] = column.left_out
        and #reasons < 5
        and ("%s is left out, since %s"):format(text.plain(column.name), column.left_out)
      or nil
  end
  check.fail(
    "%s has no columns to use as inputs: %s%s",
    data.path or "the data",
    reasons[1] and table.concat(reasons, "; ") .. ". Name a column in the columns option to keep it"
      or "there is only the target. To read it all the same, say columns = {}",
    data.path and #data.columns == 1 and ". If its lines hold several fields, give the separator"
      or ""
  )
end

function metatable:__len() return (self.parts[1]:shape()) end

function metatable:__tostring() return require("nnlua.data.describe").summary(self) end

---@param data nn.Dataset
---@return nn.Label[]?
function methods.classes(data)
  local list = dataset.check(data).labels or data.vocabulary and data.vocabulary.characters
  return list and tables.merged(list)
end

---@param data nn.Dataset
---@param options table
---@return nn.Dataset
function methods.windows(data, options)
  return require("nnlua.data.windows").windows(dataset.check(data), options)
end

---What a column's cells stand for, unless it is themselves.
---@param data nn.Dataset
---@param column nn.Column
---@return table?
local function meanings_of(data, column)
  if column.values or column ~= data.targets[1] or not data.labels then return column.values end
  local map = {}
  for _, label in ipairs(data.labels) do
    map[label] = label -- so that a whole label comes back as an integer
  end
  return map
end

---@param data nn.Dataset
---@param list nn.Column[] of one part
---@param row integer
---@return nn.Label[]
local function row_of(data, list, row)
  if not list[1] then return {} end
  local cells = core.take(data.parts[list[1].part], nil, row, 1):totable()[1]
  if not data.line_place and list == data.features then return cells end -- those of an array
  local values = {}
  for i, column in ipairs(list) do
    local cell, map = cells[column.place], meanings_of(data, column)
    values[i] = cell
    if map and cell == cell then values[i] = map[cell] end
  end
  return values
end

---@param data nn.Dataset
---@param number integer
---@return nn.Label[] inputs
---@return any target
function methods.row(data, number)
  local rows = #dataset.check(data)
  if math.type(number) ~= "integer" or number < 1 or number > rows then
    number = check.whole(1, rows)(number, "the row")
  end
  local targets = row_of(data, data.targets, number)
  return row_of(data, data.features, number), data.targets[2] and targets or targets[1]
end

---@param data nn.Dataset
---@param column nn.Column
---@param first integer
---@param count integer
---@return nn.Label[]
function dataset.cells(data, column, first, count)
  local pick = { column.place, meanings_of(data, column) }
  return core.column_list(data.parts[column.part], { pick }, first, count)
end

---@param data nn.Dataset
---@param name string|integer
---@return nn.Label[]
function methods.column(data, name)
  return dataset.cells(data, columns.chooser(dataset.check(data).columns)(name, "column"), 1, #data)
end

---@param data nn.Dataset
---@return string[]
function methods.names(data)
  return tables.map(dataset.check(data).columns, function(column) return column.name end)
end

---@param data nn.Dataset
---@param f function
---@return nn.Dataset
function methods.filter(data, f) return require("nnlua.data.edit").filter(dataset.check(data), f) end

---@param data nn.Dataset
---@param name string
---@param f function
---@return nn.Dataset
function methods.derive(data, name, f)
  return require("nnlua.data.edit").derive(dataset.check(data), name, f)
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
function methods.tensors(data) return require("nnlua.data.tensors").tensors(dataset.check(data)) end

---@param data nn.Dataset
---@return string
function methods.describe(data) return require("nnlua.data.describe").columns(dataset.check(data)) end

---@param data nn.Dataset
---@param path string
---@param options? table
function methods.save(data, path, options)
  require("nnlua.data.csv.write")(dataset.check(data), path, options)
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
  return dataset.new(tables.merged(data, { parts = parts }))
end

dataset.take = take

---How many rows have a value in each of the columns, and if those are only some, their numbers.
---@param data nn.Dataset
---@param list nn.Column[]
---@return integer
---@return nn.Tensor?
function dataset.complete_rows(data, list)
  local picks = {}
  for i, column in ipairs(list) do
    picks[i] = { column.place }
  end
  return core.complete_rows(core.project(data.parts[list[1].part], picks))
end

---The rows that have a target.
---@param data nn.Dataset
---@param targets? nn.Column[] other than its own
---@return nn.Dataset
function dataset.with_targets(data, targets)
  targets = targets or data.targets
  if not targets[1] then return data end
  local count, numbers = dataset.complete_rows(data, targets)
  if count == 0 then
    check.fail('the target is missing in every row, in column "%s"', text.list(targets, "name"))
  end
  return numbers and take(data, numbers, 1, count) or data
end

local SPLIT_RULES = { shuffle = check.boolean, seed = check.integer }

---The order depends on the seed and not on how far the generator has got, so every call agrees.
---@param data nn.Dataset
---@param given? table
---@param owner string
---@return nn.Tensor?
local function order_for(data, given, owner)
  local options = check.options(
    given,
    owner,
    SPLIT_RULES,
    { shuffle = not data.gap, seed = select(2, core.generator()) }
  )
  if not options.shuffle then
    return given
      and given.seed
      and check.fail("%s has no use for a seed when shuffle is false", owner)
  end
  if data.series then
    check.fail("%s cannot shuffle windows: they overlap, so the parts would share targets", owner)
  end
  return core.fair_order(
    #data,
    options.seed,
    dataset.class_numbers(data),
    data.labels and #data.labels
  )
end

---@param data nn.Dataset
---@param order? nn.Tensor
---@return nn.Dataset
local function marked(data, order)
  return order and dataset.new(tables.merged(data, { is_shuffled = true })) or data
end

---How many rows can go to two parts, when those that would cross between them are left out.
---@param rows integer
---@param gap? integer
---@return integer
function dataset.divisible(rows, gap)
  if rows - (gap or 0) < 2 then
    check.fail(
      rows < 2 and "one row cannot be split"
        or "there are too few windows to split, since none may cross between the parts"
    )
  end
  return rows - (gap or 0)
end

---@param data nn.Dataset
---@param fraction number
---@param options? table
---@return nn.Dataset
---@return nn.Dataset
function methods.split(data, fraction, options)
  dataset.check(data)
  check.fraction(fraction, "the fraction to split off")
  local rows, order = dataset.divisible(#data, data.gap), order_for(data, options, "split")
  local count = math.min(math.max(math.floor(rows * fraction + 0.5), 1), rows - 1)
  data = marked(data, order)
  return take(data, order, 1, count), take(data, order, #data - rows + count + 1, rows - count)
end

---@param data nn.Dataset
---@param count integer
---@param options? table
---@return fun(): nn.Dataset?, nn.Dataset?
function methods.folds(data, count, options)
  local rows, order = #dataset.check(data), order_for(data, options, "folds")
  local gap = (data.gap or 0) > 0 and rows - dataset.divisible(rows, data.gap) or 0
  data, rows = marked(data, order), rows - gap
  count = check.whole(2, order and rows or rows - 1)(count, "the number of folds")
  -- In order, the first stretch is only ever trained on, and no test row comes before a training row.
  local stretches, done = order and count or count + 1, order and 0 or 1
  return function()
    if done == stretches then return end
    local before, through = rows * done // stretches, rows * (done + 1) // stretches
    done = done + 1
    local train = order and take(data, order, through % rows + 1, rows - through + before)
      or take(data, nil, 1, before)
    return train, take(data, order, gap + before + 1, through - before)
  end
end

---@param data nn.Dataset
---@param size integer
---@param given? table
---@return fun(): nn.Tensor?, nn.Tensor?
function methods.batches(data, size, given)
  size = check.whole(1)(size, "the size of a batch")
  local options = check.options(given, "batches", SPLIT_RULES, { shuffle = true })
  if options.seed and not options.shuffle then
    check.fail("batches has no use for a seed when shuffle is false")
  end
  local x, y = require("nnlua.data.tensors").tensors(dataset.check(data), true)
  local rows, done = x:shape(), 0
  local order = options.shuffle and core.fair_order(rows, options.seed or seeds.draw()) or nil
  return function()
    local first, count = done + 1, math.min(size, rows - done)
    if count == 0 then return end
    done = done + count
    local inputs = core.take(x, order, first, count)
    return inputs:dtype() == "pixel" and core.tensor(inputs, "float32") or inputs,
      y and core.take(y, order, first, count)
  end
end

check.strict_methods("data:", methods)

return dataset
