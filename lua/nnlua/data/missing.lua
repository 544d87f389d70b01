-- What marks a missing value.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local text = require "nnlua.support.text"

local missing = {}

---Maps a cell to true if it is missing anywhere, and to 0 if it is only among numbers and dates.
---@alias nn.Marks table<string|number, true|0>

local ANYWHERE = { "", "na", "n/a", "#n/a", "nan", "null", "?", "<na>", "\\n" }
local AMONG_VALUES = { "none", "nat", "-nan", ".", "..", "-", "--", "–", "—" }

---@param marks nn.Marks
---@param word string in lower case
---@param scope true|0
---@param from integer the first letter whose case is open
local function add_in_any_case(marks, word, scope, from)
  marks[word] = scope
  for at, letter in word:gmatch("()([a-z])", from) do
    local before, after = word:sub(1, at - 1), word:sub(at + 1)
    add_in_any_case(marks, before .. letter:upper() .. after, scope, at + 1)
  end
end

---@type nn.Marks
missing.DEFAULT = {}
for scope, words in pairs { [true] = ANYWHERE, [0] = AMONG_VALUES } do
  for _, word in ipairs(words) do
    add_in_any_case(missing.DEFAULT, word, scope, 1)
  end
end

local check_mark = check.rule(
  "text or a number",
  function(value) return type(value) == "string" or (math.type(value) and value == value) end
)

---The rule of the `missing` option. A number also stands for its other spellings, such as -999.0.
---@param given any
---@param name string
---@return nn.Marks
function missing.option(given, name)
  local marks = { [""] = true }
  for _, mark in ipairs(type(given) == "table" and check.list(given, name) or { given }) do
    local word = text.exact(check_mark(mark, "a mark in " .. name))
    marks[word], marks[core.parse_number(word, ".") or word] = true, true
  end
  return marks
end

---@param marks? nn.Marks
---@return string[]? the option that gives them, unless they are the usual ones
function missing.own_marks(marks)
  return marks and marks ~= missing.DEFAULT and require("nnlua.support.tables").names(marks) or nil
end

---@param marks nn.Marks
---@return boolean
function missing.has_numbers(marks)
  for mark in pairs(marks) do
    if type(mark) == "number" then return true end
  end
  return false
end

return missing
