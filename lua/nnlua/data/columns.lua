-- The columns of a data set: finding one by name, and reading one as numbers or as categories.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local missing = require "nnlua.data.missing"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local columns = {}

---@alias nn.ColumnKind "number"|"category"|"date"|"date_dmy"|"date_mdy"|"time"

columns.KINDS = { "number", "category", "date", "date_dmy", "date_mdy", "time" }

---@class nn.Column
---@field name string
---@field kind nn.ColumnKind
---@field part integer which of the data set's tensors holds it
---@field place integer in that tensor
---@field words? nn.Label[] as written. The cells are then places in this list
---@field values? table<integer, nn.Label> what each word means
---@field has_twins? boolean whether two words are one category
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
    exact[entry.name] = entry
  end
  return function(name)
    if type(name) ~= "string" or exact[name] then return exact[name] end
    for _, entry in ipairs(next(loose) and {} or list) do
      local key = loosely(entry.name)
      loose[key] = loose[key] == nil and entry
    end
    if loose[loosely(name)] == false then
      check.fail('more than one column could be "%s": spell it exactly', name)
    end
    return loose[loosely(name)]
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
  return ("%s%s %d"):format(
    data.path and data.path .. ", " or "",
    data.counts_records and "row" or "line",
    line
  )
end

---@param data nn.Dataset
---@param column nn.Column
---@param cell number
---@return string
function columns.locate_cell(data, column, cell)
  local row = assert(core.find_cell(data.parts[column.part], column.place, cell))
  return ('%s, column "%s"'):format(columns.locate(data, row), text.plain(column.name))
end

---How often each word occurs among the data set's rows.
---@param data nn.Dataset
---@param column nn.Column
---@return integer[]
function columns.count_words(data, column)
  return core.count_codes(data.parts[column.part], column.place, #column.words)
end

---Makes the other words missing values. Only for a data set that is being built.
---@param data nn.Dataset
---@param column nn.Column
---@param is_kept fun(cell: integer): any
function columns.keep_words(data, column, is_kept)
  local words, values, places = {}, column.values and {}, {}
  for cell, word in ipairs(column.words) do
    if is_kept(cell) then
      places[cell], words[#words + 1] = #words + 1, word
      if values then values[#words] = column.values[cell] end
    end
  end
  if #words < #column.words then core.recode(data.parts[column.part], column.place, places) end
  column.words, column.values = words, values
end

---The set of the different values in a column; or nil if there are more than `most`.
---@param data nn.Dataset
---@param column nn.Column
---@param most integer
---@return table<nn.Label, any>?
---@return integer count
function columns.value_set(data, column, most)
  local set, count = {}, 0
  if not column.words then
    local tally = core.tally(core.project(data.parts[column.part], { { column.place } }), most)
    for _ in pairs(tally or set) do
      count = count + 1
    end
    return tally, count
  end
  for cell, times in ipairs(columns.count_words(data, column)) do
    local value = column.values[cell]
    if times > 0 and not set[value] then
      set[value], count = true, count + 1
      if count > most then return nil, count end
    end
  end
  return set, count
end

---The same, sorted.
---@param data nn.Dataset
---@param column nn.Column
---@param most integer
---@return nn.Label[]?
function columns.distinct(data, column, most)
  local set = columns.value_set(data, column, most)
  return set and tables.sorted_keys(set)
end

---All of a column's categories, sorted, also those that only the other parts of a split have.
---@param column nn.Column
---@return nn.Label[]
function columns.categories(column)
  local set = {}
  for _, value in ipairs(column.values) do
    set[value] = true
  end
  return tables.sorted_keys(set)
end

---@param word nn.Label
---@param kind nn.ColumnKind
---@param data? nn.Dataset whose decimal mark and missing values apply
---@return number? NaN if it is missing
function columns.parse(word, kind, data)
  local marks = data and data.marks or missing.DEFAULT
  local value
  if type(word) ~= "string" then
    value = type(word) == "number" and word or nil
  elseif kind == "number" then
    value = core.parse_number(word, data and data.decimal or ".")
  else
    value = core.parse_date(word, kind)
  end
  return (marks[word] or kind == "number" and marks[value]) and 0 / 0 or value
end

---@param place string
---@param word nn.Label
---@param kind nn.ColumnKind
function columns.fail_for_stray(place, word, kind)
  check.fail(
    '%s: %s is not a %s. Correct it, name it in the missing option, or set the column to "category" in the types option%s',
    place,
    core.describe(word),
    kind:match("^%a+"),
    kind == "number" and tostring(word):find("^[-+%d.,]+$") and ' (or set decimal = "," or ".")'
      or ""
  )
end

---@param data nn.Dataset
---@param column nn.Column
---@param kind nn.ColumnKind of numbers or of dates
---@param takes_truths? boolean as 1 and 0
---@return nn.Pick
function columns.as_numbers(data, column, kind, takes_truths)
  local is_alike = column.kind:match("^%a+") == kind:match("^%a+")
  if not column.words or is_alike then return { column.place, column.values } end
  local values = {}
  for cell, times in ipairs(columns.count_words(data, column)) do
    local word = column.words[cell]
    local truth = labels.truth(word)
    values[cell] = times == 0 and 0
      or takes_truths and truth ~= nil and (truth and 1 or 0)
      or columns.parse(word, kind, data)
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
      or numbers[columns.parse(word, "number", data)]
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

---@alias nn.ColumnFacts {present: number, zeros: number, fractions: number, lowest: number, highest: number, mean: number, deviation: number}

---@param tensor nn.Tensor
---@return nn.ColumnFacts[]
function columns.facts(tensor)
  return tables.map(
    core.statistics(tensor):totable(),
    function(row)
      return {
        present = row[1],
        zeros = row[2],
        fractions = row[3],
        lowest = row[4],
        highest = row[5],
        mean = row[6],
        deviation = row[7],
      }
    end
  )
end

return columns
