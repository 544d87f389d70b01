-- From named columns and the user's options to a data set. Files and Lua rows share this.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local dataset = require "nnlua.data.dataset"
local infer = require "nnlua.data.infer"
local missing = require "nnlua.data.missing"
local objection = require "nnlua.data.objection"
local tables = require "nnlua.support.tables"

local layout = {}

---@type nn.Rule
local function one_or_list(value, name)
  return type(value) == "table" and check.list(value, name) or { value ~= false and value or nil }
end

local check_kind = check.one_of(columns.KINDS)

---@type table<string, nn.Rule>
layout.RULES = {
  target = one_or_list,
  task = check.one_of { "classify", "regress" },
  columns = one_or_list,
  drop = one_or_list,
  types = check.table,
  missing = missing.option,
}

---A column before its cells are read.
---@class nn.PlannedColumn: nn.Column
---@field is_read boolean
---@field is_chosen? boolean by the user, so that it is never left out
---@field asked? nn.ColumnKind
---@field has_words? boolean

---@class nn.Plan
---@field columns nn.PlannedColumn[]
---@field targets nn.PlannedColumn[]
---@field task? "classify"|"regress"
---@field marks nn.Marks
---@field may_lack_inputs boolean since the user chose none

---@param count integer
function layout.check_column_count(count)
  if count > 100000 then check.fail("the data has %d columns: the limit is 100000", count) end
end

---@param names string[]
---@param options table
---@return nn.Plan
function layout.plan(names, options)
  local plan, seen = { columns = {}, targets = {}, task = options.task }, {}
  plan.marks = options.missing or missing.DEFAULT
  plan.may_lack_inputs = options.columns ~= nil and not options.columns[1]
  for i, name in ipairs(names) do
    if seen[name] then check.fail('columns %d and %d are both named "%s"', seen[name], i, name) end
    seen[name], plan.columns[i] =
      i, { name = name, kind = "number", part = 1, is_read = not options.columns }
  end
  local choose = columns.chooser(plan.columns)
  for _, name in ipairs(options.columns or {}) do
    local column = choose(name, "column in columns")
    column.is_read, column.is_chosen = true, true
  end
  for _, name in ipairs(options.drop or {}) do
    choose(name, "column in drop").is_read = false
  end
  for name, kind in pairs(options.types or {}) do
    local column = choose(name, "column in types")
    column.asked, column.is_chosen = check_kind(kind, "type of column"), true
    column.has_words = kind ~= "number"
  end
  for i, name in ipairs(options.target or {}) do
    plan.targets[i] = choose(name, "target column")
    plan.targets[i].is_read = true
  end
  return plan
end

---A letter for each column, as the core's readers take them.
---@param plan nn.Plan
---@return string
function layout.modes(plan)
  local letters = {}
  for i, column in ipairs(plan.columns) do
    letters[i] = not column.is_read and "-" or column.has_words and "w" or "n"
  end
  return table.concat(letters)
end

---@param data nn.Dataset
---@param is_target table<nn.Column, boolean>
local function choose_features(data, is_target)
  local counter
  for _, column in ipairs(data.columns) do
    ---@cast column nn.PlannedColumn
    if not is_target[column] then
      column.left_out = not column.is_chosen and objection(data, column) or nil
      data.features[#data.features + 1] = not column.left_out and column or nil
      counter = counter
        or (column.left_out and column.kind == "number" and not column.words and column)
    end
  end
  -- A counter with nothing beside it is the x of a curve.
  if counter and not data.features[1] then
    data.features[1], counter.left_out = counter, nil
  end
end

---@param path string
---@return string as messages have it
function layout.name_of(path) return path == "-" and "standard input" or path end

---A data set whose columns have their cells, but no kinds yet.
---@param plan nn.Plan
---@param cells nn.Tensor
---@param dictionaries table<integer, table> by the place of the column among those that were read
---@param facts table more fields for the data set
---@return nn.Dataset
function layout.place(plan, cells, dictionaries, facts)
  local data = dataset.new(tables.merged(facts, {
    parts = { cells },
    columns = {},
    features = {},
    targets = plan.targets,
    marks = plan.marks,
    left_out = {},
    line_place = select(2, cells:shape()),
  }))
  for _, column in ipairs(plan.columns) do
    if column.is_read then
      table.insert(data.columns, column)
      column.place = #data.columns
      column.words = dictionaries[column.place] and dictionaries[column.place][2]
    end
  end
  return data
end

---@param data nn.Dataset from `layout.place`
---@param plan nn.Plan
---@return nn.Dataset
function layout.complete(data, plan)
  local is_target = {}
  for _, column in ipairs(plan.targets) do
    is_target[column] = true
  end
  for _, column in ipairs(data.columns) do
    ---@cast column nn.PlannedColumn
    if column.words then infer.kind(data, column, column.asked) end
  end
  choose_features(data, is_target)
  -- A named file with no target is one to predict, whose columns the network will choose.
  if not plan.may_lack_inputs and (plan.targets[1] or not data.is_named) then
    dataset.check_inputs(data)
  end
  infer.task(data, plan.task)
  return data
end

return layout
