-- data:filter and data:derive, which show each row to a user's function as a record.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local infer = require "nnlua.data.infer"
local tables = require "nnlua.support.tables"

local edit = {}

local ROWS_AT_ONCE = 4096

---Calls `f` with each row's record, in which a missing value is nil, and with its number.
---@param data nn.Dataset
---@param f function
---@param keep fun(number: integer, result: any)
local function each_record(data, f, keep)
  local find = columns.chooser(data.columns)
  local Record = {}
  function Record.__index(record, name) return rawget(record, find(name, "column").name) end
  for first = 1, #data, ROWS_AT_ONCE do
    local count, records = math.min(#data - first + 1, ROWS_AT_ONCE), {}
    for row = 1, count do
      records[row] = {}
    end
    for _, column in ipairs(data.columns) do
      local name, cells = column.name, dataset.cells(data, column, first, count)
      for row = 1, count do
        if cells[row] == cells[row] then records[row][name] = cells[row] end
      end
    end
    for row, record in ipairs(records) do
      keep(first + row - 1, f(setmetatable(record, Record), first + row - 1))
    end
  end
end

---@param data nn.Dataset
---@param f function
---@return nn.Dataset
function edit.filter(data, f)
  local numbers = {}
  each_record(
    data,
    check.callable(f, "the filter"),
    function(number, is_kept) numbers[#numbers + 1] = is_kept and number or nil end
  )
  if not numbers[1] then check.fail("the filter keeps none of the %d rows", #data) end
  return dataset.take(data, core.tensor(numbers):transpose(), 1, #numbers)
end

---@param data nn.Dataset
---@param name string
---@param f function
---@return nn.Tensor cells
---@return nn.Label[]? words
local function cells_for(data, name, f)
  local rows, has_words, has_values = {}, false, false
  each_record(data, f, function(number, value)
    local kind = type(value)
    if kind ~= "number" and kind ~= "string" and kind ~= "boolean" and value ~= nil then
      check.fail(
        "row %d: a cell must be a number, text, a boolean or nil, not %s",
        number,
        core.describe(value)
      )
    end
    rows[number] = { [name] = value }
    has_words, has_values =
      has_words or (value ~= nil and kind ~= "number"), has_values or value ~= nil
  end)
  if not has_values then check.fail('the function gives no value for "%s" in any row', name) end
  local marks = data.marks or require("nnlua.data.missing").DEFAULT
  local cells, dictionaries = core.cells_of(rows, { name }, has_words and "w" or "n", marks)
  return cells:columns(1), dictionaries[1] and dictionaries[1][2]
end

---@param list nn.Column[]
---@param old? nn.Column
---@param new nn.Column
---@return nn.Column[]
local function replaced(list, old, new)
  return tables.map(
    list,
    function(column)
      return old and column.part == old.part and column.place == old.place and new or column
    end
  )
end

---@param data nn.Dataset
---@param name string
---@param f function
---@return nn.Dataset
function edit.derive(data, name, f)
  check.callable(f, "what gives the new column")
  local old = columns.finder(data.columns)(check.string(name, "the new column's name"))
  local part = old and old.part or 1
  local cells, words = cells_for(data, name, f)
  local wider = core.concat({ core.tensor(data.parts[part], "float64"), cells }, 2)
  local new =
    { name = name, kind = "number", part = part, place = select(2, wider:shape()), words = words }
  local derived = dataset.new(tables.merged(data, {
    parts = tables.merged(data.parts, { [part] = wider }),
    columns = replaced(data.columns, old, new),
    features = replaced(data.features, old, new),
    targets = replaced(data.targets, old, new),
  }))
  if part == 1 then
    derived.is_grid, derived.shape = nil, nil
  end
  if not old then table.insert(derived.columns, new) end
  if not old or old.left_out then table.insert(derived.features, new) end
  if words then infer.kind(derived, new) end
  for _, target in ipairs(data.targets) do
    local stays_amounts = data.task == "regress" and new.kind ~= "category"
    if target == old then infer.task(derived, stays_amounts and "regress" or nil) end
  end
  return derived
end

return edit
