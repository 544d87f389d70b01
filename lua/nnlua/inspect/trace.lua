-- net:trace: the numbers of one pass, level by level.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local structure = require "nnlua.inspect.structure"

local trace = {}

local PARTS = { "sums", "outputs", "deltas" }

local Trace = { __name = "trace" }

function Trace:__tostring()
  local text, lines, names, all = require "nnlua.support.text", {}, {}, { table.unpack(self) }
  for _, level in ipairs(all) do
    names[level] = false
  end
  for _, name in ipairs(require("nnlua.support.tables").names(self)) do
    if name ~= "loss" then
      all[#all + 1], names[self[name]] = names[self[name]] == nil and self[name] or nil, name
    end
  end
  for number, level in ipairs(all) do
    lines[#lines + 1] = names[level] and text.plain(names[level]) .. ":" or nil
    for _, part in ipairs(PARTS) do
      local numbers = level[part]
        and tostring(core.tensor(level[part])):gsub("^.-\n", ""):gsub("\n", "\n" .. (" "):rep(16))
      lines[#lines + 1] = numbers
        and ("%-8s %-7s%s"):format(
          part == "sums" and self[number] and "level " .. number or "",
          part,
          numbers
        )
    end
  end
  lines[#lines + 1] = self.loss and "loss " .. text.number(self.loss)
  return table.concat(lines, "\n")
end

---Picks each level's nodes out of a graph's numbers. Its outputs come from the end of the network.
---@param topology nn.Structure
---@param nodes table of the wiring
---@param outputs nn.Tensor
---@return table[]
local function by_level(topology, nodes, outputs)
  local _, count = nodes.node_values:shape()
  local values, levels = core.concat({ nodes.node_values, outputs }, 2), {}
  for number, level in ipairs(topology.levels) do
    local slots, places = {}, {}
    for place, node in ipairs(level.units) do
      slots[place], places[place] =
        node.slot, node.role == "outputs" and count + node.column or node.slot
    end
    levels[number] = {
      sums = nodes.node_sums:columns(slots),
      outputs = values:columns(places),
      deltas = nodes.node_deltas and nodes.node_deltas:columns(slots),
    }
  end
  return levels
end

---Text stands for its characters, and the path of a picture for its pixels.
---@param net nn.Network
---@param x any
---@return nn.Rows
local function rows_of(net, x)
  local state = core.state(net)
  if type(x) ~= "string" then return x end
  if #state.input_shape == 3 then return require("nnlua.data.images").for_network({ x }, state) end
  if not state.vocabulary then
    check.fail("this network takes neither text nor pictures: give it a row of numbers")
  end
  local tokens = require("nnlua.model.vocabulary").encode(state.vocabulary, x)
  if #tokens > state.inputs then
    check.fail("the text has %d characters, but the network takes up to %d", #tokens, state.inputs)
  end
  return tokens
end

---@param net nn.Network
---@param x any
---@param y any
---@return nn.Rows
---@return nn.Targets?
function trace.as_rows(net, x, y)
  return rows_of(net, x), core.state(net).vocabulary and rows_of(net, y) or y
end

---The trace with tensors for all its numbers, and with the inputs and targets that were used.
---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@return nn.Trace
---@return nn.Tensor inputs
---@return nn.Examples? examples
function trace.run(net, x, y)
  local state, wanted = core.state(net), { 1 }
  local levels = {} ---@type table
  local set = y ~= nil and examples.read(net, x, y, { strictness = "shapes" }) or nil
  local all = table.move(
    state.program.named,
    1,
    #state.program.named,
    #state.program.numbered + 1,
    { table.unpack(state.program.numbered) }
  )
  for place, layer in ipairs(all) do
    wanted[2 * place], wanted[2 * place + 1] = layer.sums, layer.output
  end
  local found, loss = core.trace(net, set and set.x or core.inputs(net, x), set and set.y, wanted)
  for place, layer in ipairs(all) do
    local sums = found[2 * place]
    local level = { sums = sums.value, outputs = found[2 * place + 1].value, deltas = sums.delta }
    levels[#levels + 1] = state.program.numbered[place] and level
    if layer.name and layer.name ~= "loss" then levels[layer.name] = levels[layer.name] or level end
  end
  if state.graph then levels = by_level(structure.of(net), found[2], found[3].value) end
  levels.loss = loss
  return levels, found[1].value, set
end

---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@return nn.Trace
function trace.trace(net, x, y)
  x, y = trace.as_rows(net, x, y)
  local levels = trace.run(net, x, y)
  local is_one_row = type(x) == "table"
    and not check.is_dataset(x)
    and select(2, core.inputs(net, x))
  for _, level in pairs(type(x) == "table" and levels or {}) do
    for part, numbers in pairs(type(level) == "table" and level or {}) do
      if core.is_tensor(numbers) then -- a level with a name comes twice
        level[part] = is_one_row and numbers:totable()[1] or numbers:totable()
      end
    end
  end
  return setmetatable(levels, Trace)
end

---@class nn.NodeNumbers
---@field sum number
---@field value number
---@field delta number only with a target

---One row's numbers, by node.
---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@return table<nn.StructureNode, nn.NodeNumbers>
---@return number? loss
---@return nn.Examples? examples
function trace.by_node(net, x, y)
  local levels, inputs, set = trace.run(net, x, y)
  if inputs:shape() > 1 then core.fail(("this takes one row, not %d"):format((inputs:shape()))) end
  local numbers = {}
  for _, node in ipairs(structure.of(net):list()) do
    local level = levels[node.level]
    if node.activation then
      local place = node.place
      numbers[node] = {
        sum = level.sums:get(1, place),
        value = level.outputs:get(1, place),
        delta = set and level.deltas:get(1, place),
      }
    else
      local value = node.role == "bias" and 1.0 or inputs:get(1, node.column)
      numbers[node] = { sum = value, value = value }
    end
  end
  return numbers, levels.loss, set
end

return trace
