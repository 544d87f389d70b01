-- net:trace: the numbers of one pass, level by level.

local core = require "nnlua.core"
local examples = require "nnlua.train.examples"
local structure = require "nnlua.inspect.structure"

local trace = {}

local PARTS = { "sums", "outputs", "deltas" }

local Trace = { __name = "trace" }

function Trace:__tostring()
  local text, lines = require "nnlua.support.text", {}
  for number, level in ipairs(self) do
    for _, part in ipairs(PARTS) do
      local numbers = level[part]
        and tostring(core.tensor(level[part])):gsub("^.-\n", ""):gsub("\n", "\n" .. (" "):rep(16))
      lines[#lines + 1] = numbers
        and ("%-8s %-7s%s"):format(part == "sums" and "level " .. number or "", part, numbers)
    end
  end
  lines[#lines + 1] = self.loss and "loss " .. text.number(self.loss)
  return table.concat(lines, "\n")
end

---Picks each level's nodes out of a graph's tensor, which holds all nodes and then the outputs.
---@param topology nn.Structure
---@param tensor nn.Tensor
---@param is_outputs boolean
---@return nn.Tensor[]
local function by_level(topology, tensor, is_outputs)
  local _, columns = tensor:shape()
  local by_node, levels = tensor:transpose(), {}
  for number, level in ipairs(topology.levels) do
    local order = {}
    for place, node in ipairs(level.units) do
      order[place] = {
        is_outputs and node.role == "outputs" and columns - #topology.outputs + node.column
          or node.slot,
      }
    end
    levels[number] = core.take(by_node, core.tensor(order), 1, #order):transpose()
  end
  return levels
end

---The trace with tensors for all its numbers, and with the inputs and targets that were used.
---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@return nn.Trace
---@return nn.Tensor inputs
---@return nn.Examples? examples
function trace.run(net, x, y)
  local state, levels = core.state(net), {}
  local set = y ~= nil and examples.read(net, x, y, { strictness = "shapes" }) or nil
  local tensors, loss = core.trace(net, set and set.x or core.inputs(net, x), set and set.y)
  local parts = set and 3 or 2
  for number, layer in ipairs(state.layers) do
    local first = #levels
    for part = 1, layer.kind == "dropout" and 0 or parts do
      local tensor = tensors[(number - 1) * parts + part]
      for level, numbers in
        ipairs(state.graph and by_level(structure.of(net), tensor, part == 2) or { tensor })
      do
        levels[first + level] = levels[first + level] or {}
        levels[first + level][PARTS[part]] = numbers
      end
    end
  end
  levels.loss = loss
  return levels, tensors.inputs, set
end

---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@return nn.Trace
function trace.trace(net, x, y)
  local levels = trace.run(net, x, y)
  for _, level in ipairs(type(x) == "table" and levels or {}) do
    for part, tensor in pairs(level) do
      level[part] = type(rawget(x --[[@as table]], 1)) ~= "table" and tensor:totable()[1]
        or tensor:totable()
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
