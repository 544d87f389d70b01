-- The working of one number of one operation, and what its rules have in common.

local text = require "nnlua.support.text"

local MOST_TERMS = 10 -- that are written in full: a 3 x 3 window is

---@class nn.Working
---@field page nn.Page
---@field probe nn.Probe
---@field index integer
---@field operation nn.Operation
---@field name string of its result
---@field place integer in that, from 0
local Working = {}
Working.__index = Working

local workings = {}

---@param shape nn.Shape
---@param place integer from 0
---@return integer[] along each axis, from 0
function workings.coordinates(shape, place)
  local along = {}
  for axis = #shape, 1, -1 do
    along[axis], place = place % shape[axis], place // shape[axis]
  end
  return along
end

---@param name string
---@param shape nn.Shape
---@param place integer
---@return string such as "y[2,3]"
function workings.label(name, shape, place)
  local along = workings.coordinates(shape, place)
  for axis = 1, #shape do
    along[axis] = along[axis] + 1
  end
  return shape[1] == 1 and not shape[2] and name
    or ("%s[%s]"):format(name, table.concat(along, ","))
end

---@param input integer its place among the operation's inputs
---@param place integer
---@return number
function Working:input(input, place) return self.probe:at(self.operation[input], place) end

---@param input integer
---@return nn.Shape
function Working:shape(input) return self.probe:shape(self.operation[input]) end

---@return integer row of the number, from 0
---@return integer channel
---@return integer channels
function Working:position()
  local channels = self.operation.shape[#self.operation.shape]
  return self.place // channels, self.place % channels, channels
end

---@param a number
---@param b number
---@return {text: string, value: number}
function Working:product(a, b) return { text = self.page:product(a, b), value = a * b } end

---@param value number
---@return {text: string, value: number}
function Working:term(value) return { text = self.page:number(value), value = value } end

---@param terms table[]
---@param noun string
---@param bias? number
---@return string[]
---@return number
function Working:sum(terms, noun, bias)
  local pieces, total = self.page:sum(terms, noun, MOST_TERMS)
  pieces[#pieces + 1] = bias and (bias < 0 and "- " or "+ ") .. self.page:number(math.abs(bias))
  return pieces, total + (bias or 0)
end

---@param format string
---@param ... number
---@return string[] one piece, with those numbers in it
function Working:formula(format, ...)
  local factors = {}
  for i, value in ipairs { ... } do
    factors[i] = self.page:factor(value)
  end
  return { (format:format(table.unpack(factors)):gsub("%((%b())%)", "%1")) }
end

---@param name string
---@param pieces string[]
---@param result number
---@return number result
function Working:write(name, pieces, result)
  local start = ("    %s = "):format(name)
  self.page:flow(
    start,
    math.min(text.width(start), 24),
    self.page.followed_by(pieces, "= " .. self.page:number(result))
  )
  return result
end

---The last line, whose result is the engine's.
---@param pieces string[]
function Working:conclude(pieces)
  self:write(
    workings.label(self.name, self.operation.shape, self.place),
    pieces,
    self.probe:at(self.index, self.place)
  )
end

---@param fields table
---@return nn.Working
function workings.new(fields) return setmetatable(fields, Working) end

return workings
