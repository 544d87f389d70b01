-- The part of a Lua export that reads a row: the library's own reader, and plain stand-ins for what
-- that asks of the core. They take the common spellings, and refuse others.

local core = require "nnlua.core"
local source = require "nnlua.export.source"
local tables = require "nnlua.support.tables"

local HOST = [=[

-- A row is a list, or a record with these names. Nil, NaN and unknown categories are missing values.
model.inputs = $names
local table_of = $table_of
local folds, others = $folds, $others
local host = {}

function host.fail(message) error(message, 0) end
function host.refuse_field(name) host.fail(name and "unknown input " .. tostring(name) or "the record has none of the inputs") end
function host.refuse_value(input, value)
  host.fail('the field "' .. input.name .. '" must be a ' .. input.kind:match("^%a+") .. " in its plain form, not " .. tostring(value))
end

local function fold(word)
  return (word:gsub(".[\204\205][\128-\191]", folds):gsub("[\194-\244][\128-\191]+", folds):gsub("[A-Z]+", ("").lower))
end

function host.canonical(word)
  local folded = fold(word)
  return (#folded:gsub("[\128-\191]", "") > 2 or folded == "no") and folded or word
end

local function loosely(name) return (fold(name):gsub("[%s_]", "")) end
local places = {}
for _, name in ipairs(others) do places[name], places[loosely(name)] = 0, 0 end
for place, name in ipairs(model.inputs) do places[loosely(name)] = place end
for place, name in ipairs(model.inputs) do places[name] = place end
function host.place_of(name) return places[name] or type(name) == "string" and places[loosely(name)] end

function host.number(word, input)
  local is_doubtful = input and table_of.decimal and word:find("^%-?[1-9]%d?%d?%.%d%d%d$")
  return not is_doubtful and word:find("^[-+.%deE]+$") and tonumber(word) or nil
end

local function share_of_day(word)
  local hour, minute, second = word:match("^(%d%d?):([0-5]%d):?(%d*%.?%d*)Z?$")
  local seconds = hour and hour * 3600 + minute * 60 + (tonumber(second) or 0)
  return seconds and seconds <= 86400 and seconds / 86400
end

local function days_since_1970(year, month, day)
  year, month = year - (month <= 2 and 1 or 0), (month + 9) % 12
  return 365 * year + floor(year / 4) - floor(year / 100) + floor(year / 400) + floor((153 * month + 2) / 5) + day - 719469
end

function host.date(word, kind)
  if kind == "time" then return share_of_day(word) end
  local year, month, day, rest = word:match("^(%d%d%d%d)[-/.](%d%d?)[-/.](%d%d?)(.*)")
  if not year and kind ~= "date" then
    day, month, year, rest = word:match("^(%d%d?)[-/.](%d%d?)[-/.](%d%d%d%d)(.*)")
    if kind == "date_mdy" then day, month = month, day end
  end
  local time = year and (rest == "" and 0 or rest:find("^[T ]") and share_of_day(rest:sub(2)))
  if not time then return nil end
  year, month, day = tonumber(year), tonumber(month), tonumber(day)
  local days = days_since_1970(year, month, day)
  local is_a_day = month >= 1 and month <= 12 and day >= 1 and days < days_since_1970(year + floor(month / 12), month % 12 + 1, 1)
  return is_a_day and days + time
end

$reader
local read_row = row_reader(table_of, host)
local function take(row, inputs) read_row(row, inputs, -1) end
]=]

---What stands in for Unicode's tables: the other ways to write each letter that the words have.
---@param words string[]
---@return table<string, string>
local function folds_for(words)
  local wanted, folds = {}, {}
  for _, word in ipairs(words) do
    for letter in core.normalize(word, true):gmatch("[\194-\244][\128-\191]+") do
      wanted[letter] = true
    end
  end
  local function try(spelling)
    local folded = core.normalize(spelling, true)
    folds[spelling] = (wanted[folded] or folded == "ss") and folded ~= spelling and folded or nil
  end
  for code = 0xC0, next(wanted) and 0x1FFF or 0xDF do
    try(utf8.char(code))
  end
  for letter = ("A"):byte(), next(wanted) and ("z"):byte() or 0 do
    for accent = 0x300, 0x36F do
      try(utf8.char(letter, accent))
    end
  end
  return folds
end

---@param scaling nn.Scaling
---@return string
return function(scaling)
  local names = tables.map(scaling.inputs, function(input) return input.name end)
  local others = table.move(
    scaling.ignored,
    1,
    #scaling.ignored,
    #scaling.targets + 1,
    tables.merged(scaling.targets)
  )
  local words = table.move(others, 1, #others, #names + 1, tables.merged(names))
  for _, input in ipairs(scaling.inputs) do
    for _, category in ipairs(input.categories or {}) do
      words[#words + 1] = tostring(category)
    end
  end
  return source.fill(HOST, {
    names = source.lua(names),
    others = source.lua(others),
    folds = source.lua(folds_for(words)),
    reader = require "nnlua.model.row_source",
    table_of = source.lua {
      inputs = tables.map(
        scaling.inputs,
        function(input) return { name = input.name, kind = input.kind, is_flag = input.is_flag } end
      ),
      lookups = scaling.lookups,
      marks = scaling.marks,
      decimal = scaling.decimal,
    },
  })
end
