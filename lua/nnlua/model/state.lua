-- Networks from programs, and copies of networks.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local optimizers = require "nnlua.train.optimizers"
local programs = require "nnlua.model.program"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"

local states = {}

---What the Lua side knows of a network. Its parts are replaced, never edited, so clones share them.
---@class nn.State
---@field program nn.Program
---@field linked table the program with its objective
---@field dtype nn.Dtype
---@field loss nn.CatalogRow
---@field optimizer nn.Optimizer
---@field frozen table<integer, true> by the parameter's number
---@field labels? nn.Labels
---@field scaling? nn.Scaling
---@field is_open_ended? boolean whether, even without scaling, `fit` runs until it stops improving
---@field vocabulary? nn.Vocabulary
---@field series? nn.WindowPlan
---@field ports? nn.Ports
---@field threshold? number from which the second of two classes is chosen
---@field unfinished? nn.UnfinishedRun of the checkpoint that it was loaded from
---@field checkpoint_scores? nn.CheckpointScores
---@field input_shape nn.Shape this and the rest follow from the program
---@field output_shape nn.Shape
---@field inputs integer
---@field outputs integer
---@field steps integer rows in one example's outputs
---@field count integer of parameters
---@field chain? nn.DenseLayer[]
---@field graph? nn.Graph if that is all of it
---@field structure? nn.Structure
---@field advice? string for when training meets NaN

local HAS_POLES = { log = "log", sqrt = "sqrt", divide = "/", power = "^" }

---@param program nn.Program
---@return string?
local function advice_for(program)
  for _, layer in ipairs(program.numbered) do
    for index = layer.first, layer.last do
      local name = HAS_POLES[program.operations[index].op]
      if name then
        return (". Or the %s in layer %d may have met 0 or a negative number"):format(
          name,
          layer.number
        )
      end
    end
  end
end

---@param recording nn.Recording
---@return table the parts of a state that follow from it
local function facts_of(recording)
  local program = programs.of(recording)
  local input_shape, output_shape =
    program.operations[1].shape, program.operations[program.output].shape
  local only = not program.layers[2] and program.layers[1]
  local graph = only and only.kind == "graph" and program.operations[only.sums].graph or nil
  local compiled = graph and recording:compile(graph)
  if compiled and only and (compiled.output ~= only.activation or #only.parameters > 1) then
    graph, compiled = nil, nil -- something else has been applied to its outputs
  end
  return {
    program = program,
    input_shape = input_shape,
    output_shape = output_shape,
    inputs = shapes.count(input_shape),
    outputs = shapes.count(output_shape),
    steps = shapes.count(output_shape) // output_shape[#output_shape],
    count = program.count,
    chain = programs.chain(program),
    graph = graph,
    advice = advice_for(program),
    structure = compiled and compiled.topology,
  }
end

---@param program nn.Program
---@param loss nn.CatalogRow
---@return table
local function link(program, loss)
  if not (program.has_penalty or loss.program) then return program end
  return require("nnlua.model.objective").link(program, loss)
end

---@param net nn.Network
---@param loss nn.CatalogRow
local function relink(net, loss)
  local state = core.state(net)
  if loss.program or state.loss.program then
    local linked = link(state.program, loss)
    core.set_program(net, linked)
    state.linked = linked
  end
  state.loss = loss
end

---The core calls this when targets of a new width come.
---@param net nn.Network
---@param width integer
local function record_loss(net, width)
  local state = core.state(net)
  if state.scaling and state.scaling.centers and width ~= state.outputs then
    check.fail(
      "this network scales its targets, so it needs %d in a row, not %d",
      state.outputs,
      width
    )
  end
  relink(net, require("nnlua.model.objective").for_width(state.loss, state, width))
end

---@param loss nn.CatalogRow
---@return any
local function loss_for_core(loss)
  return catalog.is_recorded(loss) and record_loss or catalog.loss_code(loss)
end

---@param state nn.State
---@param loss nn.CatalogRow
---@return nn.CatalogRow
local function recorded(state, loss)
  if not loss.f or loss.program then return loss end
  return require("nnlua.model.objective").for_outputs(loss, state)
end

---@param net nn.Network
---@param loss nn.CatalogRow
function states.set_loss(net, loss)
  loss = recorded(core.state(net), loss)
  if (loss.program or core.state(net).loss.program) and core.counters(net).gradient_waits then
    check.fail("the loss cannot change while gradients from backward wait: call net:update() first")
  end
  core.set_loss(net, loss_for_core(loss))
  relink(net, loss)
end

---@param net nn.Network
---@param frozen table<integer, true>
function states.set_frozen(net, frozen)
  core.set_frozen(net, frozen)
  core.state(net).frozen = frozen
end

---@param state nn.State
---@param relative? nn.Network
---@return nn.Network with weights of zero
local function network_of(state, relative)
  local net = core.network(state, state.linked, relative)
  core.set_loss(net, loss_for_core(state.loss))
  optimizers.attach(net, state.optimizer)
  if state.labels then core.set_labels(net, state.labels.targets) end
  if state.scaling then core.set_scaling(net, state.scaling) end
  if state.ports then require("nnlua.model.ports").attach(net, state.ports) end
  if next(state.frozen) then core.set_frozen(net, state.frozen) end
  return net
end

local SUITABLE_LOSS = { sigmoid = "binary_cross_entropy", softmax = "categorical_cross_entropy" }

---A network with weights of zero.
---@param recording nn.Recording
---@param options {dtype: nn.Dtype, loss: nn.CatalogRow?, optimizer: nn.Optimizer?}
---@return nn.Network
function states.build(recording, options)
  local state = facts_of(recording)
  local output = state.program.layers[#state.program.layers].activation
  state.dtype, state.frozen, state.optimizer =
    options.dtype, {}, options.optimizer or optimizers.adam()
  state.loss = recorded(
    state,
    options.loss or catalog.rows.loss[output.id and SUITABLE_LOSS[output.name] or "mse"]
  )
  state.linked = link(state.program, state.loss)
  return network_of(state)
end

---A network like another, but for its type, its loss or its recording, with weights of zero.
---@param net nn.Network
---@param changes? {dtype: nn.Dtype?, loss: nn.CatalogRow?}
---@param recording? nn.Recording
---@return nn.Network
function states.twin(net, changes, recording)
  local state = tables.merged(core.state(net), changes)
  if recording then
    state = tables.merged(state, facts_of(recording))
    state.chain, state.frozen = programs.chain(state.program), {}
  end
  if recording or (changes and changes.loss) then
    state.loss = recorded(state, state.loss)
    state.linked = link(state.program, state.loss)
  end
  return network_of(state, net)
end

---The network to score with a loss for one call, and that loss as the core takes it. A recorded
---loss is part of a program, so it needs a copy.
---@param net nn.Network
---@param loss? nn.CatalogRow
---@return nn.Network
---@return any
function states.with_loss(net, loss)
  if loss and (catalog.is_recorded(loss) or catalog.is_recorded(core.state(net).loss)) then
    return states.twin(net, { loss = loss }):set_parameters(net:parameters()), nil
  end
  return net, catalog.loss_code(loss)
end

return states
