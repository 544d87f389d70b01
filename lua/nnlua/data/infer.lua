-- Decides what each column is, which ones cannot be inputs, and what the task is.

local check = require "nnlua.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local labels = require "nnlua.labels"
local text = require "nnlua.text"

local infer = {}

infer.MOST_CATEGORIES = 1000

---@param data nn.Dataset
---@param column nn.Column
---@param kind nn.ColumnKind
---@return table<integer, number> values of the words that are of this kind
---@return integer count of those
local function parse_all(data, column, kind)
  local values, count = {}, 0
  for cell, word in ipairs(column.words) do
    values[cell] = (kind == "number" or type(word) == "string")
        and columns.parse(word, kind, data.decimal)
      or nil
    count = count + (values[cell] and 1 or 0)
    if cell == 200 and count == 0 then break end -- plain text needs no more trying
  end
  return values, count
end

---@param data nn.Dataset
---@param column nn.Column
---@param kind nn.ColumnKind
---@param values table<integer, number>
local function adopt(data, column, kind, values)
  for cell, word in ipairs(column.words) do
    if not values[cell] then
      columns.fail_for_stray(columns.locate_cell(data, column, cell), word, kind)
    end
  end
  column.kind, column.values = kind, values
end

---"Setosa" among "setosa" is a slip of the hand. The commonest spelling stands for all.
---@param data nn.Dataset
---@param column nn.Column
local function merge_cases(data, column)
  local counts, usual = assert(columns.tally(data, column)), {}
  for cell, value in ipairs(column.values) do
    local key = labels.canonical(value)
    if not usual[key] or counts[cell] > counts[usual[key]] then usual[key] = cell end
  end
  for cell, value in ipairs(column.values) do
    column.values[cell] = column.values[usual[labels.canonical(value)]]
  end
end

---@param column nn.Column
local function adopt_categories(column)
  local truths, values, all_truths, types = { ["true"] = true, ["false"] = false }, {}, true, {}
  for _, word in ipairs(column.words) do
    all_truths, types[type(word)] = all_truths and truths[tostring(word):lower()] ~= nil, true
  end
  local is_mixed = next(types, (next(types))) ~= nil
  for cell, word in ipairs(column.words) do
    word = math.type(word) and math.tointeger(word) or word
    if all_truths then
      values[cell] = truths[tostring(word):lower()]
    else
      values[cell] = is_mixed and text.of(word) or word
    end
  end
  column.kind, column.values = "category", values
end

---Whether the words that have no value are slips in a column of values, rather than its nature.
---@param data nn.Dataset
---@param column nn.Column
---@param values table<integer, number>
---@param count integer of those
---@return boolean
local function are_strays(data, column, values, count)
  if count == 0 or count == #column.words then return count > 0 end
  local cells, odd_cells, has_padding, all_codes = 0, 0, false, true
  for cell, times in pairs(assert(columns.tally(data, column))) do
    local word = tostring(column.words[cell])
    cells, odd_cells = cells + times, odd_cells + (values[cell] and 0 or times)
    has_padding = has_padding or word:find("^0%d+$") ~= nil
    all_codes = all_codes and (values[cell] ~= nil or word:find("^%u*%d[%u%d]*$") ~= nil)
  end
  local odd_words = #column.words - count
  if (has_padding and all_codes) or (odd_words >= 10 and odd_cells >= cells / 10) then
    return false
  end
  return count > odd_words or 2 * odd_cells <= cells
end

---Dates such as 01/02/2024 are settled by one that can be read only one way.
---@param data nn.Dataset
---@param column nn.Column
---@return boolean whether they are dates
local function try_dates(data, column)
  local values, count = parse_all(data, column, "date")
  local kind = "date" ---@type nn.ColumnKind
  if count < #column.words then
    local days_first, day_count = parse_all(data, column, "date_dmy")
    local months_first, month_count = parse_all(data, column, "date_mdy")
    local by_day = day_count >= month_count
    kind, values, count =
      by_day and "date_dmy" or "date_mdy",
      by_day and days_first or months_first,
      math.max(day_count, month_count)
    for cell, word in ipairs(count == #column.words and column.words or {}) do
      local has_short_year = not tostring(word):find("%d%d%d%d")
      if
        has_short_year or (day_count == month_count and days_first[cell] ~= months_first[cell])
      then
        adopt_categories(column)
        column.ambiguity = ('%s: the date "%s" can be read in more than one way. Set the column to "date_dmy" or "date_mdy" in the types option, or drop it'):format(
          columns.locate_cell(data, column, cell),
          word
        )
        return true
      end
    end
  end
  if not are_strays(data, column, values, count) then return false end
  adopt(data, column, kind, values)
  return true
end

---Sets the kind and the values of a column of words.
---@param data nn.Dataset
---@param column nn.Column
---@param kind? nn.ColumnKind that the user asked for
function infer.kind(data, column, kind)
  if kind == "category" then return adopt_categories(column) end
  if kind == "date" and try_dates(data, column) then return end
  local values, count = parse_all(data, column, kind or "number")
  if kind or count == #column.words or are_strays(data, column, values, count) then
    adopt(data, column, kind or "number", values)
  elseif not try_dates(data, column) then
    adopt_categories(column)
    merge_cases(data, column)
  end
end

---@param name string
---@return boolean
local function is_named_as_id(name)
  local lower = name:lower()
  return lower:find("%f[%a]id$") ~= nil
    or name:find("%lI[dD]$") ~= nil
    or lower:find("^unnamed") ~= nil
    or lower == "index"
    or lower == "row"
end

---@param data nn.Dataset
---@param column nn.Column
---@return boolean
local function is_row_counter(data, column)
  local cells = data.parts[column.part]
  if is_named_as_id(column.name) then
    local values = assert(columns.distinct(data, column, #data))
    return #values == #data and #data > 1 and values[1] % 1 == 0 and values[#data] % 1 == 0
  end
  local first = cells:get(1, column.place)
  local is_year = first >= 1500 and first <= 2200
  return not column.words
    and #data >= 10
    and first % 1 == 0
    and not is_year
    and core.counts_rows(cells, column.place)
end

---Why a column cannot be an input, if it cannot.
---@param data nn.Dataset
---@param column nn.Column
---@return string?
function infer.objection(data, column)
  if column.words and #column.words == 0 then return "it is empty" end
  if column.kind == "number" then
    return is_row_counter(data, column) and "it counts the rows" or nil
  end
  if column.kind ~= "category" or column.ambiguity then return nil end
  local present, different = 0, #column.words
  for _, times in pairs(assert(columns.tally(data, column))) do
    present = present + times
  end
  if
    (different >= 0.9 * present and present >= 5) or (different > present / 2 and different > 50)
  then
    return "its text differs in nearly every row"
  end
  return different > infer.MOST_CATEGORIES and "it has over 1,000 different values" or nil
end

---@param data nn.Dataset
---@param column nn.Column
---@return "classify"|"regress"
local function task_of(data, column)
  if column.kind == "category" then return "classify" end
  local values = column.kind == "number" and columns.distinct(data, column, 50)
  if not (values and values[1]) then return "regress" end
  for _, value in ipairs(values) do
    if value % 1 ~= 0 then return "regress" end
  end
  if values[1] >= 0 and values[#values] <= 1 then return "classify" end
  if #data < math.max(2 * #values, 6) then return "regress" end
  return check.fail(
    'the target "%s" keeps repeating the whole numbers %s, so it could be classes or amounts: say task = "classify" or task = "regress"',
    text.plain(column.name),
    text.list(values)
  )
end

---Sets a data set's task, and its labels if it has classes.
---@param data nn.Dataset
---@param task? "classify"|"regress" that the user asked for
function infer.task(data, task)
  local target = data.targets[1]
  if not target then return task and check.fail("task needs a target") end
  data.task = task or (data.targets[2] and "regress" or task_of(data, target))
  if data.task == "regress" then
    for _, column in ipairs(data.targets) do
      if column.kind == "category" then infer.kind(data, column, "number") end
    end
  elseif data.targets[2] then
    check.fail("classes need one target column, not %d", #data.targets)
  else
    data.labels = columns.distinct(data, target, labels.MOST)
      or check.fail(
        'the target "%s" has more than %d different labels',
        text.plain(target.name),
        labels.MOST
      )
  end
end

return infer
