-- ONNX's RNN, GRU and LSTM. The engine's own recurrence serves where it can. The other forms, such
-- as those that are given their first state, are spelt out step by step.

local arrays = require "nnlua.import.array"
local check = require "nnlua.support.check"
local compute = require "nnlua.import.compute"
local products = require "nnlua.import.products"
local progress = require "nnlua.import.progress"
local rule = require "nnlua.import.rule"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"
local weights = require "nnlua.import.weights"

local map = compute.map

---One direction of a node.
---@class nn.OnnxRecurrence
---@field node nn.OnnxNode
---@field op "rnn"|"gru"|"lstm"
---@field units integer
---@field is_reversed boolean
---@field activations string[]
---@field x nn.Array steps x batch x inputs
---@field present? nn.Array steps x batch x 1
---@field w nn.Array sums x inputs
---@field r nn.Array sums x units
---@field b? nn.Array 2 x sums
---@field h? nn.Array batch x units
---@field c? nn.Array
---@field peepholes? nn.Array 3 x units

-- For each of the engine's gates, its place in ONNX.
local GATES = { rnn = { 0 }, gru = { 1, 0, 2 }, lstm = { 0, 2, 3, 1 } }
local USUAL =
  { rnn = { "tanh" }, gru = { "sigmoid", "tanh" }, lstm = { "sigmoid", "tanh", "tanh" } }
local ACTIVATIONS = { sigmoid = true, tanh = true, relu = true, softplus = true }

---@param state? nn.Array
---@return boolean
local function is_zero(state)
  return not state or state.base.tensor ~= nil and state:narrowed():numbers():abs():max() == 0
end

---@param way nn.OnnxRecurrence
---@return boolean
local function suits_the_engine(way)
  local node, names = way.node, table.concat(way.activations, " ")
  return (names == table.concat(USUAL[way.op], " ") or names == "relu")
    and not (node.clip or node.wants[3] or way.w.base.value or way.r.base.value or way.b and way.b.base.value)
    and node.linear_before_reset ~= 0
    and is_zero(way.h)
    and is_zero(way.c)
    and is_zero(way.peepholes)
end

---@param way nn.OnnxRecurrence
---@return nn.Array states steps x batch x units
---@return nn.Array? last
local function in_one_operation(way)
  local gates, units, steps, batch, inputs = GATES[way.op], way.units, table.unpack(way.x.shape)
  local function ordered(x, init)
    local rows = x:reshaped({ x.shape[1], #gates, units }):picked { [2] = gates }
    rows.base.name = x.base.name or way.w.base.name
    return weights.learned(rows, init):reshaped(x.shape)
  end
  local matrix = ordered(
    compute.concat({ way.w, way.r }, 2):swapped(1, 2),
    { "uniform", -units ^ -0.5, units ^ -0.5 }
  )
  local biases, lasts = way.b and ordered(way.b, weights.SHIFT), {}
  local present = (way.present or arrays.of_list({ 1 }, "boolean", {}))
    :expanded({ steps, batch, 1 })
    :swapped(1, 2)
  local states = compute.stack(batch, function(example)
    local x = progress.layer_input(way.x:swapped(1, 2):at(example), { steps, inputs })
    local presence = present:at(example):value { steps, 1 }
    local y = values.emit {
      op = way.op,
      x,
      matrix:value(matrix.shape),
      presence,
      biases and biases:value(biases.shape),
      reverse = way.is_reversed and 1 or nil,
      rectifies = way.activations[1] == "relu" and 1 or nil,
    }
    local all = arrays.new(arrays.base(y), { steps, units }, "float")
    local ends_early = way.present and not way.is_reversed and way.node.wants[2]
    lasts[example] = ends_early
        and arrays.new(arrays.base(values.emit { op = "last", y, presence }), { units }, "float")
      or all:at(way.is_reversed and 0 or steps - 1)
    return all
  end)
  return states:swapped(1, 2),
    way.node.wants[2] and compute.stack(batch, function(example) return lasts[example] end) or nil
end

---Each takes a step's sums from its inputs, and gives the new state and cell.
---@type table<string, fun(way: table, sums: nn.Array, h: nn.Array, c: nn.Array): nn.Array, nn.Array?>
local CELLS = {}

function CELLS.rnn(way, sums, h) return way.activate(1, sums + way.recurrent(h, 0, 1)) end

function CELLS.gru(way, sums, h)
  local gates = way.activate(1, way.gate(sums, 0, 2) + way.recurrent(h, 0, 2))
  local update, reset = way.gate(gates, 0), way.gate(gates, 1)
  local past = way.node.linear_before_reset ~= 0 and reset * way.recurrent(h, 2, 1)
    or way.recurrent(reset * h, 2, 1)
  local candidate = way.activate(2, way.gate(sums, 2) + past)
  return candidate + update * (h - candidate)
end

function CELLS.lstm(way, given, h, c)
  local sums = given + way.recurrent(h, 0, 4)
  local function gate(place, cell)
    local own = way.gate(sums, place)
    return way.activate(
      1,
      way.peepholes and own + cell * weights.learned(way.peepholes, weights.SHIFT):at(place) or own
    )
  end
  local cell = gate(2, c) * c + gate(0, c) * way.activate(2, way.gate(sums, 3))
  return gate(1, cell) * map(way.activations[3], cell), cell
end

---@param way nn.OnnxRecurrence
---@return nn.Array states
---@return nn.Array last
---@return nn.Array? cell
local function step_by_step(way)
  local units, clip, steps, batch = way.units, way.node.clip, table.unpack(way.x.shape)
  local tools = tables.merged(way)
  function tools.gate(sums, first, count)
    return sums:sliced(#sums.shape, first * units, (count or 1) * units)
  end
  function tools.activate(number, sums)
    return map(
      way.activations[number],
      clip and map("minimum", map("maximum", sums, -clip), clip) or sums
    )
  end
  function tools.recurrent(h, first, count)
    return products.matmul(
      h,
      tools.gate(way.r:swapped(1, 2), first, count),
      way.b and tools.gate(way.b:at(1), first, count)
    )
  end
  local zeros = arrays.of_list({ 0 }, "float", {}):expanded { batch, units }
  local sums, states = products.matmul(way.x, way.w:swapped(1, 2), way.b and way.b:at(0)), {}
  local h, c = way.h or zeros, way.c or zeros
  for time = 0, steps - 1 do
    local step = way.is_reversed and steps - 1 - time or time
    local state, cell = CELLS[way.op](tools, sums:at(step), h, c)
    local present = way.present and way.present:at(step)
    states[step] = present and way.node.wants[1] and map("select", state, present) or state
    h, c =
      present and compute.where(present, state, h) or state,
      cell and present and compute.where(present, cell, c) or cell or c
  end
  return way.node.wants[1] and compute.stack(steps, function(step) return states[step] end) or h,
    h,
    c
end

---@param node nn.OnnxNode
---@param op string
---@param direction integer from 0
---@param count integer of directions
---@return string[]
local function activations_of(node, op, direction, count)
  local each = #USUAL[op]
  if not node.activations then return USUAL[op] end
  if #node.activations < each * count then check.fail("it lists too few activations") end
  return tables.map(
    { table.unpack(node.activations, direction * each + 1, (direction + 1) * each) },
    function(name)
      return ACTIVATIONS[name:lower()] and name:lower() or rule.refuse("the activation %s", name)
    end
  )
end

---@param op "rnn"|"gru"|"lstm"
---@param more table attributes
---@return nn.OnnxRule
local function recurrence(op, more)
  local attributes = tables.merged(more, {
    activations = rule.STRINGS,
    clip = rule.FLOAT,
    direction = rule.one_of("forward", "reverse", "bidirectional"),
    hidden_size = rule.INTEGER,
    layout = rule.FLAG,
    output_sequence = rule.FLAG,
  })
  return rule.layer(3, attributes, function(node, x, w, r, b, lengths, h, c, peepholes)
    local function by_steps(given)
      return given and node.layout == 1 and #given.shape == 3 and given:swapped(1, 2) or given
    end
    local steps, batch, inputs = rule.sizes(by_steps(x), 3, "X")
    local count, units =
      node.direction == "bidirectional" and 2 or 1, select(3, rule.sizes(r, 3, "R"))
    local sums, results = #GATES[op] * units, { {}, {}, {} }
    local present = lengths
      and map("less", arrays.places(steps):reshaped { steps, 1, 1 }, lengths:reshaped { batch, 1 })
    for direction = 0, count - 1 do
      local function own(given, name, ...)
        if given and not shapes.equal(given.shape, { count, ... }) then
          check.fail(
            "%s must be %s, not %s",
            name,
            shapes.text { count, ... },
            shapes.text(given.shape)
          )
        end
        return given and given:at(direction)
      end
      local way = {
        node = node,
        op = op,
        units = units,
        is_reversed = direction == 1 or node.direction == "reverse",
        activations = activations_of(node, op, direction, count),
        x = by_steps(x),
        present = present,
        w = own(w, "W", sums, inputs),
        r = own(r, "R", sums, units),
        b = b and own(b, "B", 2 * sums):reshaped { 2, sums },
        h = own(by_steps(h), "initial_h", batch, units),
        c = own(by_steps(c), "initial_c", batch, units),
        peepholes = peepholes and own(peepholes, "P", 3 * units):reshaped { 3, units },
      }
      results[1][direction], results[2][direction], results[3][direction] = (
        suits_the_engine(way) and in_one_operation or step_by_step
      )(way)
    end
    local function joined(place)
      return node.wants[place]
          and compute.stack(count, function(direction) return results[place][direction] end)
        or nil
    end
    local states = joined(1)
    return states and states:transposed(node.layout == 1 and { 3, 2, 1, 4 } or { 2, 1, 3, 4 }),
      by_steps(joined(2)),
      by_steps(joined(3))
  end)
end

return {
  RNN = recurrence("rnn", {}),
  GRU = recurrence("gru", { linear_before_reset = 0 }),
  LSTM = recurrence("lstm", { input_forget = rule.one_of(0) }),
}
