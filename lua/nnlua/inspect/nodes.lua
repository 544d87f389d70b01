-- A network's nodes and connections, as lists that print.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local structure = require "nnlua.inspect.structure"
local text = require "nnlua.support.text"

local nodes = {}

local MOST_LINES = 121

---@param list table[]
---@param heading string[]
---@param alignment string
---@param cells fun(entry: table): any[]
---@return string
local function listing(list, heading, alignment, cells)
  local rows = { heading }
  for line, place in ipairs(text.abridge(#list, #list > MOST_LINES and 21 or MOST_LINES)) do
    rows[line + 1] = place and cells(list[place]) or { "..." }
  end
  local lines = text.columns(rows, alignment)
  if #list > MOST_LINES then lines[#lines + 1] = ("(%s in all)"):format(text.count(#list)) end
  return table.concat(lines, "\n")
end

---@param list nn.Node[]
---@return string
local function list_nodes(list)
  local has_values = list[1] and list[1].value
  local heading =
    { "level", "node", "label", "activation", has_values and "input", has_values and "value" }
  return listing(list, heading, "rrll", function(node)
    local kind = node.activation and text.plain(node.activation)
      or node.is_bias and "(bias)"
      or "(input)"
    return {
      node.level,
      node.index,
      text.plain(node.label),
      kind,
      has_values and text.number(node.input),
      has_values and text.number(node.value),
    }
  end)
end

---@param net nn.Network
---@param x? nn.Rows
---@return nn.Node[]
function nodes.nodes(net, x)
  local topology, list = structure.of(net, "nodes"), {}
  local numbers = x ~= nil and require("nnlua.inspect.trace").by_node(net, x) or nil
  for i, node in ipairs(topology:list()) do
    list[i] = {
      index = node.index,
      level = node.level,
      label = topology:label(node),
      is_bias = node.role == "bias",
      activation = node.activation and node.activation.name,
      input = numbers and numbers[node].sum,
      value = numbers and numbers[node].value,
    }
  end
  return setmetatable(list, { __tostring = list_nodes })
end

---@param net nn.Network
---@return nn.Connection[]
function nodes.connections(net)
  local topology, list = structure.of(net, "connections"), {}
  local from, to = topology:ends()
  for c, weight in ipairs(net:parameters():totable()[1]) do
    list[c] = { from = from[c], to = to[c], weight = weight }
  end
  local function cells(connection)
    local row = {}
    for _, index in ipairs { connection.from, connection.to } do
      local node = topology.nodes[index]
      table.move(
        { index, node and text.plain(topology:label(node)) or "", node and node.level or "" },
        1,
        3,
        #row + 1,
        row
      )
    end
    row[#row + 1] = text.format("%.6f", connection.weight)
    return row
  end
  return setmetatable(list, {
    __tostring = function()
      return listing(list, { "from", "", "level", "to", "", "level", "weight" }, "rlrrl", cells)
    end,
  })
end

---@param net nn.Network
---@param from integer
---@param to integer
---@return number
function nodes.weight(net, from, to)
  return core.read_parameters(net, structure.of(net, "weight"):parameter(from, to), 1, 1):get(1, 1)
end

---@param net nn.Network
---@param from integer
---@param to integer
---@param weight number
---@return nn.Network
function nodes.set_weight(net, from, to, weight)
  local number = structure.of(net, "set_weight"):parameter(from, to)
  core.write_parameters(
    net,
    number,
    core.as_parameters(net, check.finite(weight, "the weight"), "the weight", 1, 1)
  )
  return net
end

return nodes
