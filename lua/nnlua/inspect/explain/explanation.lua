-- The numbers of one pass, and the choice of which to show.

local core = require "nnlua.core"
local losses = require "nnlua.inspect.explain.losses"
local new_page = require "nnlua.inspect.explain.page"
local structure = require "nnlua.inspect.structure"
local text = require "nnlua.support.text"
local trace = require "nnlua.inspect.trace"

local MOST_WHOLE = 150 -- connections that are shown in full
local NODES, LEVELS = 2, 5 -- shown of a larger network

---@class nn.Explanation
---@field page nn.Page
---@field net nn.Network
---@field topology nn.Structure
---@field state nn.State
---@field all nn.StructureNode[]
---@field numbers table<nn.StructureNode, nn.NodeNumbers>
---@field weights nn.Tensor
---@field name_of fun(node: nn.StructureNode): string
---@field loss number this and the next three only with a target
---@field set nn.Examples
---@field targets number[]
---@field gradient nn.Tensor
local Explanation = {}
Explanation.__index = Explanation

---@param node nn.StructureNode
---@return string
function Explanation:label(node) return text.shorten(text.plain(self.name_of(node)), 14) end

---@param node nn.StructureNode
---@return string
function Explanation.function_name(node) return text.shorten(text.plain(node.activation.name), 14) end

---@class nn.Link
---@field node nn.StructureNode at the other end
---@field to? nn.StructureNode
---@field number integer of the connection
---@field weight number

---The connections into a node, with those from bias units last, or the ones out of it.
---@param node nn.StructureNode
---@param outward? boolean
---@return nn.Link[]
function Explanation:links(node, outward)
  local links, from_bias = {}, {}
  for _, other in ipairs(self.all) do
    local number = self.topology:find(outward and node or other, outward and other or node)
    if number then
      table.insert(
        other.role == "bias" and from_bias or links,
        { node = other, number = number, weight = self.weights:get(1, number) }
      )
    end
  end
  return table.move(from_bias, 1, #from_bias, #links + 1, links)
end

---Calls `write` for the nodes worth showing, level by level, and says what it leaves out.
---@param backward boolean
---@param write fun(node: nn.StructureNode)
function Explanation:each_node(backward, write)
  local count = #self.topology.levels
  local places = text.abridge(count, self.page.is_whole and count or LEVELS)
  for _, place in ipairs(places) do
    local level = place and (backward and count + 1 - place or place)
    self.page:heading(
      level and "Level " .. level or ("[%d levels left out]"):format(count - #places + 1)
    )
    local kept, rest = self.page:largest(
      level and self.topology.levels[level].units or {},
      NODES,
      function(node) return self.numbers[node][backward and "delta" or "value"] end
    )
    for _, node in ipairs(kept) do
      write(node)
    end
    if rest[1] then self.page:say(("[%s left out]"):format(text.count(#rest, "more node")), 2) end
  end
end

---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@param options table
---@return nn.Explanation
return function(net, x, y, options)
  local state, topology = core.state(net), structure.of(net, "explain")
  local numbers, loss, set = trace.by_node(net, x, y)
  local explanation = setmetatable({
    net = net,
    state = state,
    topology = topology,
    name_of = require "nnlua.inspect.names"(net, options.names),
    all = topology:list(),
    numbers = numbers,
    weights = net:parameters(),
    loss = loss,
    set = set,
    targets = set and losses.targets(state, set),
    gradient = set and core.gradient(net, set.x, set.y),
  }, Explanation)
  local margin = 0
  for _, node in ipairs(explanation.all) do
    margin = math.max(margin, text.width(explanation:label(node)))
  end
  explanation.page = new_page(options.digits, options.full or state.count <= MOST_WHOLE, margin)
  return explanation
end
