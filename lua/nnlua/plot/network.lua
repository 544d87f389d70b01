-- A network as a figure: columns of nodes, and the connections between them.

local axis = require "nnlua.plot.axis"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local palette = require "nnlua.plot.palette"
local structure = require "nnlua.inspect.structure"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"
local trace = require "nnlua.inspect.trace"

local diagram = { HEAT_SIDE = 36 }

local MOST_UNITS, MOST_LEVELS = 9, 7
local MOST_WEIGHTS, MOST_GRADIENTS = 14, 26 -- that are written on their links

---@class nn.DrawnNode
---@field label string
---@field is_bias boolean
---@field sum? number
---@field value? number
---@field delta? number
---@field color? integer of its highest response, if it stands for a class
---@field heat? number[] its response over the plane, row by row from the top, within -1..1

---@class nn.DrawnColumn
---@field caption string
---@field bias nn.DrawnNode[]
---@field units nn.DrawnNode[] the first few and the last few
---@field count integer of all its units

---@class nn.DrawnLink
---@field from nn.DrawnNode
---@field to nn.DrawnNode
---@field weight number
---@field gradient? number
---@field drawn number the gradient if there is one, and else the weight
---@field strength number its size, as a share of the largest

---@class nn.Diagram: nn.Description
---@field columns nn.DrawnColumn[]
---@field links nn.DrawnLink[]
---@field labels_links boolean
---@field has_values boolean
---@field has_deltas boolean
---@field has_heat boolean
---@field is_scaled boolean
---@field has_frozen boolean

---A column's nodes from top to bottom. A number stands for so many that are left out.
---@param column nn.DrawnColumn
---@param most integer entries for the units
---@return (nn.DrawnNode|integer)[]
function diagram.entries(column, most)
  local entries, places =
    tables.merged(column.bias), text.abridge(column.count, math.min(most, MOST_UNITS))
  for _, place in ipairs(places) do
    local from_end = place and column.count - place
    entries[#entries + 1] = not place and column.count - #places + 1
      or column.units[place > from_end and #column.units - from_end or place]
  end
  return entries
end

---The course of a link. One that skips a level bows, so as not to run through the nodes on its way.
---@param from number[]
---@param to number[]
---@param bow number how far its middle is off the straight line
---@return fun(along: number): number, number
function diagram.path(from, to, bow)
  return function(along)
    return from[1] + (to[1] - from[1]) * along,
      from[2] + (to[2] - from[2]) * along + 4 * bow * along * (1 - along)
  end
end

---Chooses, for each link, a point on it for its weight that is clear of the other labels and lines.
---@param paths (fun(along: number): number, number)[]
---@param width number of a label
---@param height number
---@return number[][]
function diagram.label_places(paths, width, height)
  local places = {}
  for i, path in ipairs(paths) do
    local least = math.huge
    for step = 0, 14 do
      local x, y = path(0.22 + 0.04 * step)
      local cost = math.abs(step - 3) / 100
      for other, other_path in ipairs(paths) do
        local place = other < i and places[other]
        cost = cost
          + (
            place and math.abs(place[1] - x) < width and math.abs(place[2] - y) < height and 100
            or 0
          )
        for along = 0.05, other ~= i and 0.95 or 0, 0.02 do
          local other_x, other_y = other_path(along)
          cost = cost
            + (math.abs(other_x - x) < width / 2 and math.abs(other_y - y) < height / 2 and 1 or 0)
        end
      end
      if cost < least then
        least, places[i] = cost, { x, y }
      end
    end
  end
  return places
end

---@param net nn.Network
---@param region true|nn.Dataset
---@return fun(node: nn.StructureNode): number[]?, integer?
local function heat_maps(net, region)
  local state, side = core.state(net), diagram.HEAT_SIDE
  if
    (state.scaling and state.scaling.columns or state.inputs) ~= 2
    or (state.scaling and state.scaling.lookups)
  then
    check.fail("heat maps need a network with 2 inputs that are numbers")
  end
  local x = region ~= true
      and require("nnlua.data.tensors").inputs(require("nnlua.data.dataset").check(region), state)
    or core.tensor { { -1, -1 }, { 1, 1 } }
  if select(2, x:shape()) ~= 2 then check.fail("heat maps need a data set with 2 inputs") end
  if region == true and state.scaling then
    for _, rule in ipairs(require("nnlua.model.scaling").rules(state.scaling)) do
      for row = 1, rule.kind == "number" and rule.factor ~= 0 and 2 or 0 do
        x:set(row, rule.column, rule.offset + 2 * x:get(row, rule.column) / rule.factor)
      end
    end
  end
  local across, up =
    axis.around({ core.project(x, { { 1 } }) }, {}, 0),
    axis.around({ core.project(x, { { 2 } }) }, {}, 0)
  local levels, inputs = trace.run(net, core.grid(across, up, side, side))
  return function(node)
    if node.role == "bias" then return nil end
    local values =
      core.project(node.level == 0 and inputs or levels[node.level].outputs, { { node.place } })
    local is_probability = node.activation and node.activation.name == "sigmoid"
    local is_class = node.role == "outputs" and node.activation.name == "softmax"
    local highest = math.max(select(2, core.bounds(values:abs())), 1e-300)
    values = is_class and values or is_probability and 2 * values - 1 or values / highest
    return core.column_list(values, { { 1 } }, 1, side * side),
      is_class and palette.series(node.column) or nil
  end
end

---@param level {units: nn.StructureNode[]}
---@return string
local function caption_of(level)
  local activation = level.units[1].activation
  for _, node in ipairs(level.units) do
    if activation and node.activation.name ~= activation.name then return "mixed" end
  end
  return activation and activation.name or "inputs"
end

---@param net nn.Network
---@param drawn table<nn.StructureNode, nn.DrawnNode>
---@param order nn.StructureNode[]
---@param gradient? nn.Tensor
---@return nn.DrawnLink[]
local function links_among(net, drawn, order, gradient)
  local topology, weights, links, strongest =
    structure.of(net, "nn.plot.network"), net:parameters(), {}, 1e-300
  for _, from in ipairs(order) do
    for _, to in ipairs(order) do
      local number = topology:find(from, to)
      if number then
        local link = {
          from = drawn[from],
          to = drawn[to],
          weight = weights:get(1, number),
          gradient = gradient and gradient:get(1, number),
        }
        links[#links + 1], link.drawn = link, link.gradient or link.weight
        strongest = math.max(strongest, math.abs(link.drawn))
      end
    end
  end
  for _, link in ipairs(links) do
    link.strength = math.abs(link.drawn) / strongest
    if link.strength ~= link.strength then link.strength = 1 end
  end
  return links
end

---Bias units that feed nothing are left out.
---@param state nn.State
---@param level {bias: nn.StructureNode[]}
---@param number integer
---@return nn.StructureNode[]
local function connected_bias(state, level, number)
  local used, sources = {}, state.graph and core.tally(state.graph.from, state.count)
  for _, node in ipairs(level.bias) do
    used[#used + 1] = #used < 2
        and (sources and sources[node.index] or not sources and state.chain[number + 1].bias)
        and node
      or nil
  end
  return used
end

local RULES = {
  title = check.string,
  heat = check.any,
  target = check.any,
  names = check.table,
  blocks = check.boolean,
}

---@param net nn.Network
---@param x? any
---@param options table
---@return nn.Figure
local function draw_nodes(net, x, options)
  local state, topology = core.state(net), structure.of(net, "a figure of nodes")
  local name_of, heat =
    require "nnlua.inspect.names"(net, options.names),
    options.heat and heat_maps(net, options.heat) or nil
  local numbers, loss, set = {}, nil, nil
  if x ~= nil then
    numbers, loss, set = trace.by_node(net, x, options.target)
  end
  local columns, drawn, order = {}, {}, {}
  local function draw(node, list)
    local seen = numbers[node] or {}
    drawn[node] = {
      label = name_of(node),
      is_bias = node.role == "bias",
      sum = node.activation and seen.sum,
      value = seen.value,
      delta = seen.delta,
    }
    if heat then
      drawn[node].heat, drawn[node].color = heat(node)
    end
    list[#list + 1], order[#order + 1] = drawn[node], node
  end
  for i, place in ipairs(text.abridge(#topology.levels + 1, MOST_LEVELS)) do
    local level = place and topology.levels[place - 1]
    columns[i] = {
      caption = level and caption_of(level) or (#topology.levels + 2 - MOST_LEVELS) .. " levels",
      bias = {},
      units = {},
      count = level and #level.units or 0,
    }
    for _, node in ipairs(level and connected_bias(state, level, place - 1) or {}) do
      draw(node, columns[i].bias)
    end
    for _, unit in ipairs(text.abridge(columns[i].count, MOST_UNITS)) do
      if level and unit then draw(level.units[unit], columns[i].units) end
    end
  end
  if state.scaling then
    columns[1].caption = "inputs*"
    columns[#columns].caption = columns[#columns].caption .. (state.scaling.centers and "*" or "")
  end
  local links = links_among(net, drawn, order, set and core.gradient(net, set.x, set.y))
  return new_figure {
    kind = "diagram",
    title = options.title or loss and "Backward pass, from a loss of " .. text.number(loss),
    columns = columns,
    links = links,
    labels_links = #links <= (set and MOST_GRADIENTS or MOST_WEIGHTS),
    has_values = x ~= nil,
    has_deltas = set ~= nil,
    has_heat = heat ~= nil,
    has_frozen = set ~= nil and next(state.frozen) ~= nil,
    is_scaled = state.scaling ~= nil,
  }
end

---A network for a table also takes a record as its row.
---@param x any
---@param state nn.State
---@return boolean
local function is_options(x, state)
  if type(x) ~= "table" or rawlen(x) > 0 then return false end
  for key in pairs(state.scaling and x or {}) do
    if RULES[key] then return true end
  end
  return not (state.scaling and next(x))
end

---@param net nn.Network
---@param x? any
---@param given? table
---@return nn.Figure
function diagram.network(net, x, given)
  if given == nil and is_options(x, core.state(net)) then
    x, given = nil, x
  end
  local options, state = check.options(given, "nn.plot.network", RULES), core.state(net)
  if type(x) == "number" then
    check.fail(
      "a row must be a list, not %s. To leave out a second result, write nn.plot.network((search:best()))",
      core.describe(x)
    )
  end
  if options.target ~= nil and x == nil then check.fail("a target needs a row of inputs") end
  local needs_nodes = options.heat or options.names or options.blocks == false
  if options.blocks and needs_nodes then
    check.fail("heat and names are for nodes, not for blocks")
  end
  if needs_nodes or not options.blocks and (state.chain or state.graph) then
    return draw_nodes(net, x, options)
  end
  return require "nnlua.plot.blocks"(net, x, options)
end

return diagram
