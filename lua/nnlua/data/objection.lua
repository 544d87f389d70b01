-- Why a column cannot be an input, if it cannot.

local columns = require "nnlua.data.columns"
local core = require "nnlua.core"

local MOST_CATEGORIES = 1000

---What the last word of a column's name says about it.
local SENSES = {}
for sense, words in pairs {
  identifier = "id idx index row rowid rowname rownames unnamed",
  serial = "no nr num number obs case record serial sno #",
  measurement = "age year years month week day days hour hours minute minutes second seconds time",
} do
  for word in words:gmatch("%S+") do
    SENSES[word] = sense
  end
end

---@param name string
---@return "identifier"|"serial"|"measurement"|nil
local function sense_of(name)
  return SENSES[name:gsub("(%l)(%u)", "%1 %2"):lower():match("([%a#]+)[^%a#]*$")]
end

---@param data nn.Dataset
---@param column nn.Column
---@param spare number how many rows may repeat another
---@return boolean
local function holds_different_whole_numbers(data, column, spare)
  local set, count = columns.value_set(data, column, #data)
  for value in pairs(set or {}) do
    if value % 1 ~= 0 then return false end
  end
  return count > 1 and count >= #data - spare
end

---By its name, or else by its steps and by a start such as 0, 1 or 1001.
---@param data nn.Dataset
---@param column nn.Column
---@return boolean
local function is_row_counter(data, column)
  local rows, sense = #data, sense_of(column.name)
  local spare = rows >= 10 and math.max(rows / 10, 2) or 0
  if sense == "identifier" and holds_different_whole_numbers(data, column, spare) then
    return true
  end
  if column.words or rows < 10 or sense == "measurement" then return false end
  local cells = data.parts[column.part]
  local first, steps, rises = cells:get(1, column.place), core.count_steps(cells, column.place)
  local starts_count = first >= 0
    and (first <= 2 or first > 2200 or (first % 1000 <= 1 and first < 1500))
  if (sense and rises or starts_count and steps or 0) < rows - 1 - spare then return false end
  -- An index starts again where tables were joined.
  return sense == "identifier" and steps >= rows - 1 - spare
    or holds_different_whole_numbers(data, column, spare)
end

---@param data nn.Dataset
---@param column nn.Column
---@return string?
return function(data, column)
  if column.words and #column.words == 0 then return "it is empty" end
  if column.kind == "number" then
    return is_row_counter(data, column) and "it counts the rows" or nil
  end
  if column.kind ~= "category" or column.ambiguity then return nil end
  local present, different = 0, #column.words
  for _, times in ipairs(columns.count_words(data, column)) do
    present = present + times
  end
  if
    (different >= 0.9 * present and present >= 5) or (different > present / 2 and different > 50)
  then
    return "its text differs in nearly every row"
  end
  return different > MOST_CATEGORIES and "it has over 1,000 different values" or nil
end
