-- The columns of a data set: finding one by name, and reading one as numbers or as categories.

local check = require "nnlua.check"
local core = require "nnlua.core"
local labels = require "nnlua.labels"
local text = require "nnlua.text"

local columns = {}

---@alias nn.ColumnKind "number"|"category"|"date"|"date_dmy"|"date_mdy"

---@class nn.Column
---@field name string
---@field kind nn.ColumnKind
---@field part integer which of the data set's tensors holds it
---@field place integer in that tensor
---@field words? nn.Label[] as written. The cells are then places in this list
---@field values? table<integer, nn.Label> what each word means
---@field left_out? string why it is no input
---@field ambiguity? string why it cannot be used until the user says more

---A column and the map that turns its cells into numbers, as core.project takes them.
---@alias nn.Pick {[1]: integer, [2]: table?}

---@param name string
---@return string
local function loosely(name)
  return (core.normalize(name, true):gsub("[%s_]", ""):gsub("\194\160", ""):gsub("^#(.)", "%1"))
end

---Finds entries by name: exactly, or else whatever the case, spaces and underscores.
---@generic T: {name: string}
---@param list T[]
---@return fun(name: any): T?
function columns.finder(list)
  local exact, loose = {}, {}
  for _, entry in ipairs(list) do
    local key = loosely(entry.name)
    exact[entry.name], loose[key] = entry, loose[key] == nil and entry
  end
  return function(name)
    if type(name) ~= "string" then return nil end
    if not exact[name] and loose[loosely(name)] == false then
      check.fail('more than one column could be "%s": spell it exactly', name)
    end
    return exact[name] or loose[loosely(name)]
  end
end

---@param list {name: string}[]
---@return string[]
function columns.names(list)
  local names = {}
  for i, column in ipairs(list) do
    names[i] = text.plain(column.name)
  end
  return names
end

---Like `finder`, but it also takes positions, from the end if negative, and raises an error.
---@generic T: {name: string}
---@param list T[]
---@return fun(name: any, purpose: string): T
function columns.chooser(list)
  local find = columns.finder(list)
  return function(name, purpose)
    local position = math.type(name) and math.tointeger(name)
    return (position and list[position < 0 and #list + 1 + position or position])
      or find(name)
      or check.unknown(purpose, name, columns.names(list))
  end
end

---@param data nn.Dataset
---@param row integer
---@return string
function columns.locate(data, row)
  if not data.line_place then return "row " .. row end
  local line = math.tointeger(data.parts[1]:get(row, data.line_place))
  return data.path and ("%s, line %d"):format(data.path, line) or "row " .. line
end

---@param data nn.Dataset
---@param column nn.Column
---@param cell number
---@return string
function columns.locate_cell(data, column, cell)
  local row = core.find_cell(data.parts[column.part], column.place, cell)
  return ('%s, column "%s"'):format(columns.locate(data, row), text.plain(column.name))
end

---How often each cell occurs among the data set's rows.
---@param data nn.Dataset
---@param column nn.Column
---@param most? integer
---@return table<number, integer>?
function columns.tally(data, column, most)
  return core.tally(core.project(data.parts[column.part], { { column.place } }), most or #data)
end

---The different values in a column, sorted; or nil if there are more than `most`.
---@param data nn.Dataset
---@param column nn.Column
---@param most integer
---@return nn.Label[]?
function columns.distinct(data, column, most)
  local cells, set = columns.tally(data, column, most), {}
  for cell in pairs(cells or set) do
    if column.values then
      set[column.values[cell]] = true
    else
      set[cell] = true
    end
  end
  return cells and labels.sorted(set)
end

---All of a column's categories, sorted, also those that only the other parts of a split have.
---@param column nn.Column
---@return nn.Label[]
function columns.categories(column)
  local set = {}
  for _, value in ipairs(column.values) do
    set[value] = true
  end
  return labels.sorted(set)
end

---@param word nn.Label
---@param kind nn.ColumnKind
---@param decimal? string
---@return number?
function columns.parse(word, kind, decimal)
  if type(word) ~= "string" then return type(word) == "number" and word or nil end
  if kind ~= "number" then return core.parse_date(word, kind) end
  return core.parse_number(word, decimal or ".")
end

---@param place string
---@param word nn.Label
---@param kind nn.ColumnKind
function columns.fail_for_stray(place, word, kind)
  check.fail(
    '%s: %s is not a %s. Correct it, leave the cell empty, or set the column to "category" in the types option%s',
    place,
    core.describe(word),
    kind == "number" and "number" or "date",
    kind == "number" and tostring(word):find("^[-+%d.,]+$") and ' (or set decimal = "," or ".")'
      or ""
  )
end

---@param data nn.Dataset
---@param column nn.Column
---@param kind nn.ColumnKind of numbers or of dates
---@return nn.Pick
function columns.as_numbers(data, column, kind)
  local is_alike = column.kind ~= "category" and (column.kind == "number") == (kind == "number")
  if not column.words or is_alike then return { column.place, column.values } end
  local values = {}
  for cell in pairs(assert(columns.tally(data, column))) do
    local word = column.words[cell]
    values[cell] = columns.parse(word, kind, data.decimal)
      or columns.fail_for_stray(columns.locate_cell(data, column, cell), word, kind)
  end
  return { column.place, values }
end

---@param data nn.Dataset
---@param column nn.Column
---@param numbers table<nn.Label, number> from labels.with_spellings
---@return nn.Pick
function columns.as_categories(data, column, numbers)
  if not column.words then return { column.place, numbers } end
  local map = {}
  for cell, word in ipairs(column.words) do
    map[cell] = numbers[word]
      or numbers[column.values[cell]]
      or numbers[labels.canonical(word)]
      or numbers[columns.parse(word, "number", data.decimal)]
  end
  return { column.place, map }
end

---The picked columns as one tensor: the data set's own, if that is what they are.
---@param data nn.Dataset
---@param part integer
---@param picks nn.Pick[]
---@return nn.Tensor
function columns.project(data, part, picks)
  local tensor = data.parts[part]
  local is_whole = #picks == select(2, tensor:shape())
  for i, pick in ipairs(picks) do
    is_whole = is_whole and pick[1] == i and not pick[2]
  end
  return is_whole and tensor or core.project(tensor, picks)
end

return columns
