-- Decides what each column is, and what the task is.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local text = require "nnlua.support.text"

local infer = {}

---A column's words, taken as one kind.
---@class nn.Attempt
---@field kind nn.ColumnKind
---@field values table<integer, number> NaN for a word that is missing among such values
---@field count integer of words that have a value
---@field odd integer of words that are neither

---@param data nn.Dataset
---@param column nn.Column
---@param kind nn.ColumnKind
---@return nn.Attempt
local function attempt(data, column, kind)
  local values, count, marks, parse = {}, 0, 0, columns.parse
  for cell, word in ipairs(column.words) do
    local value = (kind == "number" or type(word) == "string") and parse(word, kind, data) or nil
    values[cell] = value
    if value ~= value then
      marks = marks + 1
    elseif value then
      count = count + 1
    end
    if cell == 200 and count == 0 then break end -- plain text needs no more trying
  end
  return { kind = kind, values = values, count = count, odd = #column.words - count - marks }
end

---@param data nn.Dataset
---@param column nn.Column
---@param tried nn.Attempt
local function adopt(data, column, tried)
  local values = tried.values
  for cell, word in ipairs(tried.odd > 0 and column.words or {}) do
    if not values[cell] then
      columns.fail_for_stray(columns.locate_cell(data, column, cell), word, tried.kind)
    end
  end
  column.kind, column.values = tried.kind, values
  if tried.count < #column.words then
    columns.keep_words(data, column, function(cell) return values[cell] == values[cell] end)
  end
end

---Words with the same key are one category, and the commonest spelling stands for all.
---@param data nn.Dataset
---@param column nn.Column
---@param key_of fun(word: string): string
local function merge_spellings(data, column, key_of)
  local values, keys, usual, counts = assert(column.values), {}, {}, nil
  for cell, value in ipairs(values) do
    local key = type(value) == "string" and key_of(value) or value
    counts = counts or usual[key] and columns.count_words(data, column)
    if not usual[key] or counts[cell] > counts[usual[key]] then usual[key] = cell end
    keys[cell] = key
  end
  column.has_twins = counts ~= nil
  for cell, key in ipairs(keys) do
    values[cell] = values[usual[key]]
  end
end

local TRUTHS = { ["true"] = true, ["false"] = false }

---@param data nn.Dataset
---@param column nn.Column
---@param keeps_case? boolean or else "Setosa" among "setosa" is a slip of the hand
local function adopt_categories(data, column, keeps_case)
  local words, all_truths, is_mixed = assert(column.words), true, false
  local values, first_type = table.move(words, 1, #words, 1, {}), type(words[1])
  for cell, word in ipairs(words) do
    all_truths = all_truths and TRUTHS[tostring(word):lower()] ~= nil
    if type(word) ~= first_type then is_mixed = true end
    if type(word) == "number" then values[cell] = math.tointeger(word) or word end
  end
  for cell, value in ipairs((all_truths or is_mixed) and values or {}) do
    if all_truths then
      values[cell] = TRUTHS[tostring(value):lower()]
    else
      values[cell] = text.of(value)
    end
  end
  column.kind, column.values = "category", values
  if #words <= 2 * labels.MOST then -- more are free text, which no network takes
    merge_spellings(data, column, keeps_case and core.normalize or labels.canonical)
  end
end

---Whether the column is of the kind, so that any words without a value are slips.
---@param data nn.Dataset
---@param column nn.Column
---@param tried nn.Attempt
---@return boolean
local function fits(data, column, tried)
  if tried.count == 0 or tried.odd == 0 then return tried.count > 0 end
  local cells, odd_cells, has_padding, all_codes = 0, 0, false, true
  for cell, times in ipairs(columns.count_words(data, column)) do
    local word, is_odd = tostring(column.words[cell]), not tried.values[cell]
    -- The season 2012-13 or the ratio 4:3 shows that 2001-02 is no month, and 16:10 no time.
    if is_odd and tried.kind ~= "number" and word:find("^%d+[-/:]%d+$") then return false end
    cells, odd_cells = cells + times, odd_cells + (is_odd and times or 0)
    has_padding = has_padding or word:find("^0%d+$") ~= nil
    all_codes = all_codes and (not is_odd or word:find("^%u*%d[%u%d]*$") ~= nil)
  end
  if (has_padding and all_codes) or (tried.odd >= 10 and odd_cells >= cells / 10) then
    return false
  end
  return tried.count > tried.odd or 2 * odd_cells <= cells
end

---Dates such as 01/02/2024 are settled by one that can be read only one way.
---@param data nn.Dataset
---@param column nn.Column
---@return boolean whether they are dates
local function try_dates(data, column)
  local tried = attempt(data, column, "date")
  if tried.odd > 0 then
    local by_day, by_month = attempt(data, column, "date_dmy"), attempt(data, column, "date_mdy")
    tried = by_day.count >= by_month.count and by_day or by_month
    for cell, word in ipairs(tried.odd == 0 and column.words or {}) do
      local day, month = by_day.values[cell], by_month.values[cell]
      local has_short_year = not tostring(word):find("%d%d%d%d")
      if day == day and (has_short_year or (by_day.count == by_month.count and day ~= month)) then
        adopt_categories(data, column, true)
        column.ambiguity = ('%s: the date "%s" can be read in more than one way. Set the column to "date_dmy" or "date_mdy" in the types option, or drop it'):format(
          columns.locate_cell(data, column, cell),
          word
        )
        return true
      end
    end
  end
  if not fits(data, column, tried) then return false end
  adopt(data, column, tried)
  return true
end

local CLOCK_AND_CALENDAR = " month mon mo day week hour hr minute min second sec mm dd hh "

---Whole numbers are codes if they have leading zeros, or if a float cannot tell them apart.
---Otherwise those past 2^53 become exact where they can.
---@param column nn.Column of numbers
---@return boolean
local function are_codes(column)
  local all_digits = {}
  for cell, word in ipairs(column.words) do
    all_digits[cell] = tostring(math.type(word) and math.tointeger(word) or word):match("^%-?%d+$")
    if not all_digits[cell] then return false end
  end
  local last_word = column.name:lower():match("(%a+)%A*$") or ""
  local may_pad = CLOCK_AND_CALENDAR:find(" " .. last_word .. " ", 1, true)
  local values, spellings, is_code = assert(column.values), {}, false
  for cell, digits in ipairs(all_digits) do
    is_code = is_code or digits:find(may_pad and "^0%d%d" or "^0%d") ~= nil
    local rounded = values[cell] + 0.0
    if math.abs(rounded) >= 2 ^ 53 then
      is_code = is_code or (spellings[rounded] or digits) ~= digits
      spellings[rounded], values[cell] = digits, tonumber(digits)
    end
  end
  return is_code
end

---Whether all say yes or no, and not only as numbers.
---@param words nn.Label[]
---@return boolean
local function mixes_truths(words)
  for _, word in ipairs(labels.are_truths(words) and words or {}) do
    if not tonumber(word) then return true end
  end
  return false
end

---Sets the kind and the values of a column of words.
---@param data nn.Dataset
---@param column nn.Column
---@param kind? nn.ColumnKind that the user asked for
function infer.kind(data, column, kind)
  if kind == "category" then return adopt_categories(data, column, true) end
  if not kind and mixes_truths(column.words) then
    adopt_categories(data, column, true)
    return merge_spellings(data, column, function(word) return tostring(labels.truth(word)) end)
  end
  if kind == "date" and try_dates(data, column) then return end
  local tried = attempt(data, column, kind or "number")
  if kind or #column.words == 0 or fits(data, column, tried) then
    adopt(data, column, tried)
    if tried.kind == "number" and are_codes(column) and not kind then
      adopt_categories(data, column)
    end
  elseif not try_dates(data, column) then
    tried = attempt(data, column, "time")
    if fits(data, column, tried) then return adopt(data, column, tried) end
    adopt_categories(data, column)
  end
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

---@param data nn.Dataset
---@return nn.Label[][]? the no and the yes of each target, if that is all that they hold
local function answers_of(data)
  local answers = {}
  for i, column in ipairs(data.targets) do
    local values = column.kind == "category" and columns.categories(column)
      or columns.distinct(data, column, 2)
    if not (values and values[1] ~= nil and labels.are_truths(values)) then return nil end
    answers[i] = ({ boolean = { false, true }, string = { "no", "yes" }, number = { 0, 1 } })[type(
      values[1]
    )]
    for _, value in ipairs(column.kind == "category" and values or {}) do
      answers[i][labels.truth(value) and 2 or 1] = value
    end
  end
  return answers
end

---Sets a data set's task, and its labels if it has classes.
---@param data nn.Dataset
---@param task? "classify"|"regress" that the user asked for
function infer.task(data, task)
  local target = data.targets[1]
  if not target then return task and check.fail("task needs a target") end
  data.labels, data.answers = nil, data.targets[2] and task ~= "regress" and answers_of(data) or nil
  if data.answers then
    data.task = "multi-label"
    return
  end
  data.task = task or (data.targets[2] and "regress" or task_of(data, target))
  if data.task == "regress" then
    for _, column in ipairs(data.targets) do
      if column.kind == "category" and not labels.are_truths(column.words) then
        infer.kind(data, column, "number")
      end
    end
  elseif data.targets[2] then
    check.fail(
      "classes need one target column, not %d, unless each holds only yes or no",
      #data.targets
    )
  else
    for _, value in ipairs(target.kind == "number" and target.values or {}) do
      if math.type(value) == "float" and math.abs(tonumber(value) or 0) >= 2 ^ 63 then -- it has lost digits
        adopt_categories(data, target)
        break
      end
    end
    data.labels = columns.distinct(data, target, labels.MOST)
      or check.fail(
        'the target "%s" has more than %d different labels',
        text.plain(target.name),
        labels.MOST
      )
  end
end

return infer
