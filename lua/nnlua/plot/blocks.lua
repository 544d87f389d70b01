-- A deep model as a figure: a block for each layer, with the shapes between them.

local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local show = require "nnlua.inspect.show"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local MOST_BLOCKS, LONGEST_NAME = 25, 20

---@class nn.Block
---@field name string
---@field shape? nn.Shape of what it gives; layers that are left out have none
---@field has_parameters? boolean
---@field has_skip? boolean its input goes round it too, and is added
---@field notes string[]

---@class nn.Blocks: nn.Description
---@field blocks nn.Block[] the first is the input

---@param name string
---@param numbers nn.Tensor
---@return string
local function range_of(name, numbers)
  local lowest, highest = core.bounds(numbers)
  return ("%s %s to %s"):format(name, text.number(lowest + 0.0, 3), text.number(highest + 0.0, 3))
end

---@param state nn.State
---@param layer nn.PlacedLayer
---@param probe? nn.Probe
---@return nn.Block
local function block_of(state, layer, probe)
  local own = layer.name and text.plain(layer.name)
  if own and utf8.len(own) > LONGEST_NAME then
    own = "…" .. own:sub(utf8.offset(own, 1 - LONGEST_NAME) or 1)
  end -- paths differ at their ends
  local name, notes = show.layer(state, tables.merged(layer, { name = own })), {}
  if layer.sums ~= layer.output then name = name .. ", " .. text.plain(layer.activation.name) end
  notes[1] = layer.count > 0 and text.count(layer.count, "parameter") or nil
  notes[#notes + 1] = probe and range_of("values", probe:value(layer.output))
  notes[#notes + 1] = probe
    and probe.set
    and range_of("deltas", assert(probe.found[layer.sums].delta))
  return {
    name = name,
    shape = state.program.operations[layer.output].shape,
    has_parameters = layer.count > 0,
    has_skip = show.is_residual(state.program.operations, layer),
    notes = notes,
  }
end

---@param net nn.Network
---@param x? any
---@param options table
---@return nn.Figure
return function(net, x, options)
  local state, probe =
    core.state(net), x ~= nil and require "nnlua.inspect.probe"(net, x, options.target) or nil
  local layers, input = state.program.layers, state.program.operations[1]
  local name = input.tokens and "tokens" or state.scaling and "input, scaled" or "input"
  local blocks = {
    { name = name, shape = input.shape, notes = { probe and range_of("values", probe:value(1)) } },
  }
  for _, place in ipairs(text.abridge(#layers, MOST_BLOCKS)) do
    blocks[#blocks + 1] = place and block_of(state, layers[place], probe)
      or { name = text.count(#layers - MOST_BLOCKS + 1, "more layer"), notes = {} }
  end
  local loss = probe and probe.loss and ", loss " .. text.number(probe.loss) or ""
  return new_figure {
    kind = "blocks",
    title = options.title or text.count(state.count, "parameter") .. loss,
    blocks = blocks,
  }
end
