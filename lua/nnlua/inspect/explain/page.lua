-- A page of working: numbers to a set number of digits, sums that are abridged, and lines that wrap at 80 columns.

local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local WIDTH, TERMS = 80, 3 -- columns; the terms shown of a long sum

---@class nn.Page
---@field lines string[]
---@field digits integer
---@field is_whole boolean whether nothing is left out
---@field margin integer the width of the nodes' labels
local Page = { WIDTH = WIDTH }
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

---Keeps the entries of a list that have the largest sizes, in their order.
---@generic T
---@param list T[]
---@param most integer
---@param size fun(entry: T): number
---@return T[] kept
---@return T[] rest
function Page:largest(list, most, size)
  if self.is_whole or #list <= most + 1 then return list, {} end
  local sizes, is_kept, kept, rest = {}, {}, {}, {}
  for i, entry in ipairs(list) do
    local value = math.abs(size(entry))
    sizes[i] = value == value and value or math.huge
  end
  local order = tables.ranking(sizes)
  for i = 1, most do
    is_kept[order[i]] = true
  end
  for i, entry in ipairs(list) do
    table.insert(is_kept[i] and kept or rest, entry)
  end
  return kept, rest
end

---The pieces of a written sum, and its total.
---@param terms {text: string, value: number}[]
---@param noun string
---@param most? integer that are written in full
---@return string[]
---@return number
function Page:sum(terms, noun, most)
  local pieces, totals = {}, { 0, 0 }
  local kept, rest = self:largest(
    terms,
    #terms <= (most or 0) and #terms or TERMS,
    function(term) return term.value end
  )
  for part, list in ipairs { kept, rest } do
    for _, term in ipairs(list) do
      totals[part] = totals[part] + term.value
    end
  end
  for i, term in ipairs(kept) do
    pieces[i] = i == 1 and term.text
      or term.text:find("^%-") and "- " .. term.text:sub(2)
      or "+ " .. term.text
  end
  if rest[1] then
    pieces[#pieces + 1] = ("+ [%s: %s]"):format(
      text.count(#rest, "more " .. noun),
      self:number(totals[2])
    )
  end
  return pieces[1] and pieces or { "0" }, totals[1] + totals[2]
end

---@param pieces string[]
---@param ... string
---@return string[]
function Page.followed_by(pieces, ...)
  return table.move({ ... }, 1, select("#", ...), #pieces + 1, pieces)
end

---Puts brackets round a sum, with any text before and after them.
---@param pieces string[]
---@param before? string
---@param after? string
---@return string[]
function Page.bracketed(pieces, before, after)
  if #pieces == 1 and not before then return pieces end
  pieces[1] = (before or "") .. "(" .. pieces[1]
  pieces[#pieces] = pieces[#pieces] .. ")" .. (after or "")
  return pieces
end

---@param digits integer
---@param is_whole boolean
---@param margin integer
---@return nn.Page
return function(digits, is_whole, margin)
  return setmetatable({ lines = {}, digits = digits, is_whole = is_whole, margin = margin }, Page)
end
