-- What goes on inside a model for one row: its feature maps, and its attention.

local attention_head = require "nnlua.inspect.attention"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local new_figure = require("nnlua.plot.figure").new
local new_probe = require "nnlua.inspect.probe"
local parts = require "nnlua.model.parts"
local shapes = require "nnlua.model.shapes"
local show = require "nnlua.inspect.show"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local inside = {}

local MOST_PANELS, MOST_SIDE, MOST_CELLS = 64, 4096, 1 << 20

---@class nn.Panel
---@field label string
---@field values number[] within -1..1, row by row

---@class nn.Heat: nn.Description
---@field panels nn.Panel[] all of one size
---@field total integer panels, of which those are the first
---@field rows integer
---@field columns integer
---@field names? string[] of both the rows and the columns
---@field low number what -1, or else 0, stands for
---@field high number
---@field remark? string

---@param rows integer
---@param columns integer
local function check_size(rows, columns)
  if math.max(rows, columns) > MOST_SIDE or rows * columns > MOST_CELLS then
    check.fail(
      "a picture of %d x %d numbers is too large: the limit is %d on a side, and %d in all",
      rows,
      columns,
      MOST_SIDE,
      MOST_CELLS
    )
  end
end

---@param state nn.State
---@param key any
---@param fits fun(layer: nn.PlacedLayer): any
---@param what string
---@return nn.PlacedLayer
local function choose_layer(state, key, fits, what)
  local candidates = state.program.numbered
  if key ~= nil then
    local layer, inner = parts.numbered_layer(state.program, key)
    candidates =
      { inner and tables.merged(layer, { output = inner, last = inner, name = key }) or layer }
  end
  for _, needs_weights in ipairs { true, false } do -- an imported model may start with a reshape
    for _, layer in ipairs(candidates) do
      if (layer.parameters[1] or not needs_weights) and fits(layer) then return layer end
    end
  end
  return check.fail(
    "%s has no %s",
    key ~= nil and "layer " .. core.describe(key) or "the network",
    what
  )
end

---@param probe nn.Probe
---@param length integer of a sequence
---@return integer[] its steps that are no padding
local function steps_of(probe, length)
  local presence, steps = nil, {}
  for index, operation in ipairs(probe.program.operations) do
    if operation.op == "presence" and operation.shape[1] == length then presence = index end
  end
  for step = 1, length do
    steps[#steps + 1] = not (presence and probe:at(presence, step - 1) == 0) and step or nil
  end
  return steps[1] and steps or { 1 }
end

local RULES = { title = check.string, layer = check.any }

---@param net nn.Network
---@param x any
---@param given? table
---@return nn.Figure
function inside.features(net, x, given)
  local options, state = check.options(given, "nn.plot.features", RULES), core.state(net)
  local function shape_of(layer) return state.program.operations[layer.output].shape end
  local layer = choose_layer(
    state,
    options.layer,
    function(each) return #shape_of(each) == 2 or #shape_of(each) == 3 end,
    "outputs of height x width x channels, or of steps x channels"
  )
  local shape = shape_of(layer)
  check_size(shape[1], shape[2])
  local probe = new_probe(net, x)
  local channels = shape[#shape]
  local values = core.slice(probe:value(layer.output), 1, shapes.count(shape) // channels, channels)
  if not shape[3] then values = values:rows(steps_of(probe, shape[1])) end
  local lowest, highest = core.bounds(values)
  local reach, positions = math.max(-lowest, highest, 1e-30), values:shape()
  local maps = (values / reach):transpose()
  local figure = {
    panels = {},
    low = lowest < 0 and -reach or 0,
    high = reach,
    title = ("Layer %d: %s"):format(
      layer.number,
      layer == state.program.numbered[layer.number] and show.layer(state, layer)
        or text.plain(layer.name)
    ),
  }
  if shape[3] then
    for channel = 1, math.min(channels, MOST_PANELS, MOST_CELLS // (shape[1] * shape[2])) do
      figure.panels[channel] =
        { label = "channel " .. channel, values = maps:row(channel):totable()[1] }
    end
    figure.rows, figure.columns, figure.total = shape[1], shape[2], channels
  else
    figure.panels[1] = {
      label = "channels down, steps across",
      values = core.slice(maps, 1, 1, positions * channels):totable()[1],
    }
    figure.rows, figure.columns, figure.total = channels, positions, 1
  end
  return new_figure(tables.merged(figure, { kind = "heat", title = options.title }))
end

---Attention is one operation, or as in imported models a softmax of square matrices.
---@param program nn.Program
---@param layer nn.PlacedLayer
---@return integer?
local function find_attention(program, layer)
  for index = layer.last, layer.first, -1 do
    local operation = program.operations[index]
    local shape = operation.shape
    local is_written_out = operation.op == "softmax"
      and index ~= program.output
      and shape[#shape] == shape[#shape - 1]
    if operation.op == "attention" or is_written_out then return index end
  end
end

---@param probe nn.Probe
---@param index integer
---@param number integer of the head
---@param steps integer[]
---@return number[] the weights among those steps, row by row
local function weights_of(probe, index, number, steps)
  local length = select(-2, table.unpack(probe:shape(index)))
  local rows = probe.program.operations[index].heads
      and attention_head(probe, index, number, steps).weights
    or core
      .slice(probe:value(index), (number - 1) * length * length + 1, length, length)
      :rows(steps)
  return core.slice(rows:columns(steps), 1, 1, #steps * #steps):totable()[1]
end

local VISIBLE = { [" "] = "␣", ["\n"] = "↵", ["\t"] = "→" }

---@param net nn.Network
---@param x any
---@param given? table
---@return nn.Figure
function inside.attention(net, x, given)
  local options =
    check.options(given, "nn.plot.attention", tables.merged(RULES, { labels = check.list }))
  local state, probe = core.state(net), new_probe(net, x)
  local layer = choose_layer(
    state,
    options.layer,
    function(each) return find_attention(state.program, each) end,
    "attention"
  )
  local index = assert(find_attention(state.program, layer))
  local operation, length =
    state.program.operations[index], select(-2, table.unpack(probe:shape(index)))
  local heads, steps =
    operation.heads or shapes.count(operation.shape) // (length * length), steps_of(probe, length)
  check_size(#steps, #steps)
  local figure = {
    panels = {},
    total = heads,
    rows = #steps,
    columns = #steps,
    low = 0,
    high = 1,
    title = "Attention in layer " .. layer.number,
    remark = "a row shows where its step looks",
  }
  for number = 1, math.min(heads, MOST_PANELS, MOST_CELLS // (#steps * #steps)) do
    figure.panels[number] =
      { label = "head " .. number, values = weights_of(probe, index, number, steps) }
  end
  local characters = state.vocabulary and state.vocabulary.characters or {}
  figure.names = options.labels
      and tables.map(check.list(options.labels, "labels", #steps), text.plain)
    or tables.map(steps, function(step)
      local character = step <= state.inputs and characters[probe:at(1, step - 1)]
      return VISIBLE[character] or text.plain(character or step)
    end)
  return new_figure(tables.merged(figure, { kind = "heat", title = options.title }))
end

return inside
