-- net:explain: one pass, as a teacher would write it. Sums, values, deltas, gradients and the loss
-- are the engine's own numbers.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"

local explain = {}

local RULES = {
  digits = check.whole(1, 15),
  full = check.boolean,
  lr = check.not_negative,
  names = check.table,
  layer = check.any,
}

---@param net nn.Network
---@param x nn.Rows
---@param y? any
---@param given? table
---@return string
function explain.explain(net, x, y, given)
  if given == nil and type(y) == "table" and rawlen(y) == 0 then
    y, given = nil, y
  end
  local options, state = check.options(given, "explain", RULES, { digits = 4 }), core.state(net)
  if options.lr and y == nil then check.fail("explain has no use for lr without a target") end
  local by_node = (state.chain or state.graph)
    and options.layer == nil
    and not (y ~= nil and catalog.is_recorded(state.loss))
  if options.names and not by_node then
    check.fail(
      "names are for nodes, but this explanation goes by layers: give those a name when you build them"
    )
  end
  local page =
    require("nnlua.inspect.explain." .. (by_node and "nodes" or "layers"))(net, x, y, options)
  return table.concat(page.lines, "\n")
end

return explain
