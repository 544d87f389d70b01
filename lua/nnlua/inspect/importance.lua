-- net:importance: how much worse a network does when one column is shuffled.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local importance = {}

local MOST_ROWS = 10000 -- more would hardly change the result

local Importance = { __name = "importance" }

function Importance:__tostring()
  local rows = { { "column", "rise in loss" } }
  for place = 1, math.min(#self, 40) do
    local name = self[place]
    local share = self[name] > 0 and self[name] / self[self[1]] or 0
    local bar = ("█"):rep(math.floor(30 * math.min(share, 1) + 0.5))
    rows[place + 1] = { text.shorten(text.plain(name), 24), text.number(self[name], 3), bar }
  end
  if self[41] then rows[#rows + 1] = { ("and %s more"):format(text.count(#self - 40)) } end
  return table.concat(text.columns(rows, "lrl"), "\n")
end

importance.check = check.instance(Importance, "what net:importance returns")

---@param net nn.Network
---@param x any
---@param count integer
---@return string[]
local function column_names(net, x, count)
  local scaling, names = core.state(net).scaling, {}
  local known = scaling and scaling.inputs or check.is_dataset(x) and x.features or {}
  for place = 1, count do
    names[place] = known[place] and known[place].name or "column" .. place
  end
  return names
end

---@param net nn.Network
---@param x nn.Rows|nn.Dataset
---@param y any
---@param given any
---@return nn.Importance
function importance.importance(net, x, y, given)
  y, given = examples.arguments(x, y, given)
  local rules = { repeats = check.whole(1, 1000), seed = check.integer }
  local options = check.options(given, "importance", rules, { repeats = 3, seed = 0 })
  local set = examples.read(net, x, y, { strictness = "finite" })
  if set.rows < 2 then check.fail("importance needs at least 2 rows to shuffle") end
  set =
    examples.take(set, core.fair_order(set.rows, options.seed), 1, math.min(set.rows, MOST_ROWS))
  local rows = core.tensor(set.x, "float64")
  local names = column_names(net, x, select(2, rows:shape()))
  local usual, rises = core.mean_loss(net, rows, set.y), {}
  for place, name in ipairs(names) do
    local column, total = rows:columns(place), 0
    for round = 1, options.repeats do
      local order = core.fair_order(set.rows, options.seed + round)
      core.set_column(rows, place, core.take(column, order, 1, set.rows))
      total = total + (core.mean_loss(net, rows, set.y) - usual)
    end
    core.set_column(rows, place, column)
    if total ~= total then check.fail("the loss on these rows is not finite") end
    rises[name] = total / options.repeats
  end
  names = tables.ranked(names, function(name) return rises[name] end)
  return setmetatable(tables.merged(names, rises), Importance)
end

return importance
