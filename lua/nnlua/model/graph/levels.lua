-- Checks a graph's connections, and puts its nodes into levels. All in time linear in its size.

local check = require "nnlua.support.check"

---What a user says of a graph. It is replaced on each edit, never changed.
---@class nn.Graph
---@field inputs integer[]
---@field bias integer[]
---@field outputs integer[]
---@field hidden integer[] those that exist even with no connection into them
---@field from integer[] for each connection
---@field to integer[]
---@field activations table<integer, nn.CatalogRow> where a node has its own
---@field activation nn.CatalogRow
---@field output nn.CatalogRow
---@field init? table
---@field inits table<integer, table> where a node has its own

---@alias nn.Role "inputs"|"bias"|"outputs"|"hidden"

---@param graph nn.Graph
---@return table<integer, nn.Role> roles
---@return integer[] nodes in order of appearance
local function find_roles(graph)
  local roles, nodes = {}, {}
  for _, role in ipairs { "inputs", "bias", "outputs", "hidden" } do
    for _, node in ipairs(graph[role]) do
      if roles[node] then
        check.fail("node %d is listed twice: in %s and in %s", node, roles[node], role)
      end
      roles[node], nodes[#nodes + 1] = role, node
    end
  end
  for c, node in ipairs(graph.to) do
    if roles[node] == "inputs" or roles[node] == "bias" then
      check.fail(
        "the connection from %d to %d ends at a node in %s, which nothing can feed",
        graph.from[c],
        node,
        roles[node]
      )
    elseif not roles[node] then
      roles[node], nodes[#nodes + 1] = "hidden", node
    end
  end
  for _, name in ipairs { "activations", "inits" } do
    for node in pairs(graph[name]) do
      if roles[node] ~= "hidden" and roles[node] ~= "outputs" then
        check.fail("%s has an entry for node %d, which is no hidden node or output", name, node)
      end
    end
  end
  return roles, nodes
end

---@param graph nn.Graph
---@param roles table<integer, nn.Role>
---@return table<integer, integer[]> targets by source
---@return table<integer, integer> feeds how many connections enter each node
local function link(graph, roles)
  local targets, feeds = {}, {}
  for c, from in ipairs(graph.from) do
    local to = graph.to[c]
    if not roles[from] then
      check.fail(
        "unknown node %d in the connection from %d to %d: it is no input or bias unit, and nothing feeds it",
        from,
        from,
        to
      )
    end
    local list = targets[from] or {}
    targets[from], list[#list + 1], feeds[to] = list, to, (feeds[to] or 0) + 1
  end
  local last_source = {}
  for from, list in pairs(targets) do
    for _, to in ipairs(list) do
      if last_source[to] == from then check.fail("duplicate connection from %d to %d", from, to) end
      last_source[to] = from
    end
  end
  for _, node in ipairs(graph.outputs) do
    if not feeds[node] then check.fail("nothing feeds output node %d", node) end
  end
  return targets, feeds
end

---Every node that still waits has a source that waits, so walking back must come round.
---@param graph nn.Graph
---@param waiting table<integer, integer>
local function fail_for_cycle(graph, waiting)
  local source, node = {}, 0
  for c, from in ipairs(graph.from) do
    if (waiting[from] or 0) > 0 then
      source[graph.to[c]], node = from, from
    end
  end
  local path, place = {}, {}
  while not place[node] do
    path[#path + 1] = node
    place[node], node = #path, source[node]
  end
  local cycle = { node }
  for i = #path, math.max(place[node], #path - 30), -1 do
    cycle[#cycle + 1] = path[i]
  end
  check.fail(
    "the connections form a cycle: %s%s",
    table.concat(cycle, " -> "),
    cycle[#cycle] ~= node and " -> ..." or ""
  )
end

---A node's level is its longest path from an input. Outputs that feed nothing share the last level.
---@param graph nn.Graph
---@param roles table<integer, nn.Role>
---@param nodes integer[]
---@return table<integer, integer> levels
---@return table<integer, integer[]> targets
local function find_levels(graph, roles, nodes)
  local targets, waiting = link(graph, roles)
  local levels, ready, last = {}, {}, 1
  for _, node in ipairs(nodes) do
    levels[node] = (roles[node] == "inputs" or roles[node] == "bias") and 0 or 1
    ready[#ready + 1] = not waiting[node] and node or nil
  end
  for _, node in ipairs(ready) do
    local next_level = levels[node] + 1
    if targets[node] or roles[node] ~= "outputs" then last = math.max(last, next_level) end
    for _, to in ipairs(targets[node] or {}) do
      if levels[to] < next_level then levels[to] = next_level end
      waiting[to] = waiting[to] - 1
      if waiting[to] == 0 then ready[#ready + 1] = to end
    end
  end
  if #ready < #nodes then fail_for_cycle(graph, waiting) end
  for _, node in ipairs(graph.outputs) do
    if not targets[node] then levels[node] = last end
  end
  return levels, targets
end

---A bias unit stands just before the first level that it feeds. One that feeds nothing stands
---beside the node with the next index.
---@param graph nn.Graph
---@param levels table<integer, integer>
---@param targets table<integer, integer[]>
local function place_bias_units(graph, levels, targets)
  for _, node in ipairs(graph.bias) do
    local level = not targets[node] and (levels[node + 1] or 0) or math.maxinteger
    for _, to in ipairs(targets[node] or {}) do
      level = math.min(level, levels[to] - 1)
    end
    levels[node] = level
  end
end

---@param graph nn.Graph
---@return table<integer, nn.Role> roles
---@return table<integer, integer> levels
---@return table<integer, integer[]> targets by source
return function(graph)
  local roles, nodes = find_roles(graph)
  local levels, targets = find_levels(graph, roles, nodes)
  place_bias_units(graph, levels, targets)
  return roles, levels, targets
end
