-- Tells a row of names from a row of data, by what stands under it.

local missing = require "nnlua.data.missing"
local sample = require "nnlua.data.csv.sample"
local text = require "nnlua.support.text"

local MOST_ROWS, MOST_COLUMNS = 200, 100 -- that are looked at

---What a column holds under the row in question.
---@class nn.Below
---@field counts table<string, integer> of each cell
---@field numbers integer
---@field fractions integer numbers that are written with a mark
---@field dates integer
---@field words integer
---@field lone_words integer that occur once
---@field lowest number
---@field highest number
---@field rises boolean whether each number is above the one before

---@param rows nn.CsvRow[]
---@param first integer
---@param place integer
---@return nn.Below
local function below_of(rows, first, place)
  local below = { counts = {}, numbers = 0, fractions = 0, dates = 0, words = 0, lone_words = 0 }
  below.lowest, below.highest, below.rises = math.huge, -math.huge, true
  for other = first + 1, math.min(#rows, first + MOST_ROWS) do
    local cell = rows[other][place] or ""
    local number, count = sample.number(cell), (below.counts[cell] or 0) + 1
    below.counts[cell] = count
    if number then
      below.numbers, below.rises = below.numbers + 1, below.rises and number > below.highest
      below.fractions = below.fractions + (cell:find("[.,]") and 1 or 0)
      below.lowest, below.highest = math.min(below.lowest, number), math.max(below.highest, number)
    elseif sample.is_date(cell) then
      below.dates = below.dates + 1
    elseif not missing.DEFAULT[cell] then
      below.words = below.words + 1
      below.lone_words = below.lone_words + (count == 1 and 1 or count == 2 and -1 or 0)
    end
  end
  return below
end

---How a row's cells compare with their columns.
---@class nn.Evidence
---@field names integer words over values, and dates over numbers
---@field strangers integer cells that never recur, over words that all do
---@field dates integer over dates or words
---@field recurs boolean whether a word comes again
---@field numbers {value: number, cell: string, below: nn.Below}[]

---@param rows nn.CsvRow[]
---@param first integer
---@return nn.Evidence
local function evidence_of(rows, first)
  local row, found = rows[first], { names = 0, strangers = 0, dates = 0, numbers = {} }
  for _, place in ipairs(text.abridge(#row, MOST_COLUMNS)) do
    local cell = place and row[place] or ""
    if place and cell ~= "" then
      local below, value = below_of(rows, first, place), sample.number(cell)
      local is_date, is_mark = sample.is_date(cell), missing.DEFAULT[cell]
      local is_over_values = below.numbers + (is_date and 0 or below.dates) > below.words
      if value then
        table.insert(found.numbers, { value = value, cell = cell, below = below })
      elseif is_over_values and not is_mark and not (is_date and below.dates > 0) then
        found.names = found.names + 1
      elseif is_date then
        found.dates = found.dates + 1
      end
      if below.counts[cell] then
        found.recurs = found.recurs or not (value or is_date)
      elseif below.words >= 10 and below.lone_words == 0 and not (is_over_values or is_mark) then
        found.strangers = found.strangers + 1
      end
    end
  end
  return found
end

---@param rows nn.CsvRow[]
---@param first integer
---@return boolean
local function comes_again(rows, first)
  local line = table.concat(rows[first], "\0")
  for other = first + 1, #rows do
    if rows[other][1] == rows[first][1] and table.concat(rows[other], "\0") == line then
      return true
    end
  end
  return false
end

---pandas numbers the columns that have no names from 0, after an empty name for its index.
---@param row nn.CsvRow
---@return boolean
local function counts_from_zero(row)
  local count = 0
  for _, cell in ipairs(row) do
    if sample.is_value(cell) then
      if cell ~= tostring(count) then return false end
      count = count + 1
    end
  end
  return count > 0
end

---@param rows nn.CsvRow[]
---@param first integer
---@param found nn.Evidence
---@return boolean?
local function judge_count(rows, first, found)
  local row, numbers, lead = rows[first], found.numbers, below_of(rows, first, 1)
  local has_index = row[1] == "" and not lead.counts[""] and lead.fractions == 0
  if comes_again(rows, first) or found.recurs then return false end
  if has_index or #numbers > 3 or found.names + found.strangers > 0 then return true end
  local is_axis = lead.rises and lead.lowest > 0 -- as in a curve that starts at (0, 1)
  if #numbers < #row or (is_axis and #row < 3) then return false end
  for _, number in ipairs(numbers) do
    local below = number.below
    if #row > 1 and below.fractions == below.numbers and not is_axis then return true end
  end
  if #row == 1 and lead.fractions < lead.numbers then return false end
  return nil
end

---@param value number
---@return boolean
local function is_year(value) return value % 1 == 0 and value >= 1800 and value <= 2200 end

---Whether numbers go one way, as years or wavelengths do, and how unlike their columns they are.
---@param numbers {value: number, cell: string, below: nn.Below}[]
---@return boolean are_foreign each lies far outside its column, or is a year over something else
---@return boolean are_even three or more whole numbers at even steps, over others
local function judge_series(numbers)
  local step = numbers[2] and numbers[2].value - numbers[1].value or 0
  local are_foreign, are_even = #numbers >= 2, #numbers >= 3
  for i, number in ipairs(numbers) do
    local value, below = number.value, number.below
    local change, span =
      i > 1 and value - numbers[i - 1].value or step, below.highest - below.lowest
    if change * step <= 0 then return false, false end
    local is_far = value < below.lowest - span or value > below.highest + span
    local is_lone_year = is_year(value) and not (is_year(below.lowest) and is_year(below.highest))
    are_foreign = are_foreign and below.numbers + below.words >= 5 and (is_far or is_lone_year)
    are_even = are_even
      and change == step
      and not number.cell:find("[.,]")
      and not below.counts[number.cell]
  end
  return are_foreign, are_even
end

---@param rows nn.CsvRow[]
---@param first integer
---@return boolean? is_header nil if it cannot be told
---@return boolean? is_plain whether names stand over values
return function(rows, first)
  local found = evidence_of(rows, first)
  local values, words = #found.numbers + found.dates, found.names + found.strangers
  if values == 0 then return found.names > 0 or not found.recurs, found.names > 0 end
  if found.names > values then return true, true end
  if counts_from_zero(rows[first]) then return judge_count(rows, first, found) end
  if found.recurs and found.names == 0 then return false end
  local are_foreign, are_even = judge_series(found.numbers)
  if are_foreign and #rows[first] > 2 or are_even and words > 0 then return true end
  if words > 0 or are_foreign then return nil end
  for _, number in ipairs(found.numbers) do -- whole numbers over fractions may be a starting state
    are_even = are_even
      and number.below.numbers >= 5
      and number.below.fractions == number.below.numbers
  end
  if are_even then return nil end
  return false
end
