-- The numbers of one pass, and the choice of which to show.

local core = require "nnlua.core"
local new_page = require "nnlua.inspect.explain.page"
local structure = require "nnlua.inspect.structure"
local text = require "nnlua.support.text"
local trace = require "nnlua.inspect.trace"

local MOST_WHOLE = 150 -- connections that are shown in full
local NODES, TERMS, LEVELS = 2, 3, 5 -- shown of a larger network

---@class nn.Explanation
---@field page nn.Page
---@field topology nn.Structure
---@field state nn.State
---@field all nn.StructureNode[]
---@field numbers table<nn.StructureNode, nn.NodeNumbers>
---@field weights nn.Tensor
---@field is_whole boolean
---@field loss number this and the next two only with a target
---@field targets number[]
---@field gradient nn.Tensor
local Explanation = {}
Explanation.__index = Explanation

---@param node nn.StructureNode
---@return string
function Explanation:label(node) return text.shorten(text.plain(self.topology:label(node)), 14) end

---@param node nn.StructureNode
---@return string
function Explanation.function_name(node) return text.shorten(text.plain(node.activation.name), 14) end

---Keeps the entries of a list that have the largest sizes, in their order.
---@generic T
---@param list T[]
---@param most integer
---@param size fun(entry: T): number
---@return T[] kept
---@return T[] rest
function Explanation:largest(list, most, size)
  if self.is_whole or #list <= most + 1 then return list, {} end
  local order, sizes, is_kept, kept, rest = {}, {}, {}, {}, {}
  for i, entry in ipairs(list) do
    local value = math.abs(size(entry))
    order[i], sizes[i] = i, value == value and value or math.huge
  end
  table.sort(
    order,
    function(a, b) return sizes[a] > sizes[b] or (sizes[a] == sizes[b] and a < b) end
  )
  for i = 1, most do
    is_kept[order[i]] = true
  end
  for i, entry in ipairs(list) do
    table.insert(is_kept[i] and kept or rest, entry)
  end
  return kept, rest
end

---@class nn.Link
---@field node nn.StructureNode at the other end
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

---The pieces of a written sum, and its total.
---@param terms {text: string, value: number}[]
---@param noun string
---@return string[]
---@return number
function Explanation:sum(terms, noun)
  local pieces, totals = {}, { 0, 0 }
  local kept, rest = self:largest(terms, TERMS, function(term) return term.value end)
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
      self.page:number(totals[2])
    )
  end
  return pieces[1] and pieces or { "0" }, totals[1] + totals[2]
end

---Calls `write` for the nodes worth showing, level by level, and says what it leaves out.
---@param backward boolean
---@param write fun(node: nn.StructureNode)
function Explanation:each_node(backward, write)
  local count = #self.topology.levels
  local places = text.abridge(count, self.is_whole and count or LEVELS)
  for _, place in ipairs(places) do
    local level = place and (backward and count + 1 - place or place)
    self.page:heading(
      level and "Level " .. level or ("[%d levels left out]"):format(count - #places + 1)
    )
    local kept, rest = self:largest(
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
  if y ~= nil and require("nnlua.model.catalog").is_recorded(state.loss) then
    core.fail(
      "explain cannot spell out a loss that is a function on values: leave out the target, or see net:trace"
    )
  end
  local numbers, loss, set = trace.by_node(net, x, y)
  local explanation = setmetatable(
    { state = state, topology = topology, all = topology:list(), numbers = numbers, loss = loss },
    Explanation
  )
  explanation.weights, explanation.is_whole =
    net:parameters(), options.full or state.count <= MOST_WHOLE
  if set then
    local given = set.y:totable()[1]
    explanation.gradient, explanation.targets = core.gradient(net, set.x, set.y), {}
    for column = 1, state.outputs do
      explanation.targets[column] = #given == state.outputs and given[column]
        or given[1] == column and 1
        or 0
      if state.scaling and state.scaling.centers then
        explanation.targets[column] = (given[column] - state.scaling.centers:get(1, column))
          / state.scaling.spreads:get(1, column)
      end
    end
  end
  local margin = 0
  for _, node in ipairs(explanation.all) do
    margin = math.max(margin, text.width(explanation:label(node)))
  end
  explanation.page = new_page(options.digits, margin)
  return explanation
end
