-- Small classification problems in two dimensions, drawn from the global generator.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local records = require "nnlua.data.records"

local toys = {}

local TURN = 2 * math.pi
local OPTIONS = { header = { "x", "y", "label" }, columns = { "x", "y" }, task = "classify" }

---@param name string
---@param noise number by default
---@param classes? integer by default, if their number can be chosen
---@param place fun(along: number, class: integer, classes: integer): number, number
local function define(name, noise, classes, place)
  local rules = { noise = check.not_negative, classes = classes and check.whole(2, 100) }
  toys[name] = function(count, given)
    local options =
      check.options(given, "nn.data." .. name, rules, { noise = noise, classes = classes or 2 })
    count =
      check.whole(options.classes, 10000000)(count == nil and 200 or count, "the number of rows")
    local along, jitter, rows =
      core.rand(count, 1, "float64"), core.randn(count, 2, "float64") * options.noise, {}
    for row = 1, count do
      local class = (row - 1) % options.classes
      local x, y = place(along:get(row, 1), class, options.classes)
      rows[row] = { x + jitter:get(row, 1), y + jitter:get(row, 2), class }
    end
    return records.rows(rows, OPTIONS)
  end
end

---@param radius number
---@param turns number
---@return number x
---@return number y
local function polar(radius, turns)
  return radius * math.cos(turns * TURN), radius * math.sin(turns * TURN)
end

define("circles", 0.08, nil, function(along, class) return polar(1 - class / 2, along) end)

define("moons", 0.1, nil, function(along, class)
  local x, y = polar(1, (along + class) / 2)
  return x + class - 0.5, y + class / 2 - 0.25
end)

define(
  "spirals",
  0.03,
  2,
  function(along, class, classes) return polar(0.1 + 0.9 * along, 1.5 * along + class / classes) end
)

define(
  "blobs",
  0.3,
  3,
  function(_, class, classes) return polar(math.max(1, classes / 4), 0.25 + class / classes) end
)

---@return nn.Dataset
function toys.xor()
  return records.rows({ { 0, 0, 0 }, { 0, 1, 1 }, { 1, 0, 1 }, { 1, 1, 0 } }, OPTIONS)
end

return toys
