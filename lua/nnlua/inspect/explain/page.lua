-- The blackboard: numbers to a set number of digits, and lines that wrap at 80 columns.

local text = require "nnlua.support.text"

local WIDTH = 80

---@class nn.Page
---@field lines string[]
---@field digits integer
---@field margin integer the width of the nodes' labels
local Page = {}
Page.__index = Page

---@param value number
---@return string
function Page:number(value) return text.number(value + 0.0, self.digits) end

---A number that follows an operator.
---@param value number
---@return string
function Page:factor(value) return (value < 0 and "(%s)" or "%s"):format(self:number(value)) end

---@param a number
---@param b number
---@return string
function Page:product(a, b) return self:factor(a) .. "×" .. self:factor(b) end

---Joins pieces with spaces, and breaks lines between them, or else at their own spaces.
---@param start string
---@param indent integer of the later lines
---@param pieces string[]
function Page:flow(start, indent, pieces)
  local line, is_fresh = start, true
  local function place(piece)
    if not is_fresh and text.width(line) + 1 + text.width(piece) > WIDTH then
      table.insert(self.lines, line)
      line, is_fresh = (" "):rep(piece:find("^=") and indent - 2 or indent), true
    end
    line, is_fresh = line .. (is_fresh and "" or " ") .. piece, false
  end
  for _, piece in ipairs(pieces) do
    for part in piece:gmatch(indent + text.width(piece) > WIDTH and "%S+" or ".+") do
      place(part)
    end
  end
  table.insert(self.lines, line)
end

---@param words string
---@param indent? integer
function Page:say(words, indent) self:flow((" "):rep(indent or 0), indent or 0, { words }) end

---@param title string
function Page:heading(title)
  if self.lines[1] then table.insert(self.lines, "") end
  self:say(title)
end

---Writes `label  name = pieces`.
---@param label string
---@param name string
---@param pieces string[]
function Page:equation(label, name, pieces)
  local start = ("  %s%s  %-5s = "):format(label, (" "):rep(self.margin - text.width(label)), name)
  self:flow(start, math.min(text.width(start), 32), pieces)
end

---@param digits integer
---@param margin integer
---@return nn.Page
return function(digits, margin)
  return setmetatable({ lines = {}, digits = digits, margin = margin }, Page)
end
