-- The explanation of any network, layer by layer.

local core = require "nnlua.core"
local losses = require "nnlua.inspect.explain.losses"
local new_page = require "nnlua.inspect.explain.page"
local new_probe = require "nnlua.inspect.probe"
local operations = require "nnlua.inspect.explain.operations"
local parts = require "nnlua.model.parts"
local shapes = require "nnlua.model.shapes"
local show = require "nnlua.inspect.show"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"
local workings = require "nnlua.inspect.explain.working"

local MOST_LAYERS = 9

---A loss of the user's own is explained as a network whose row is the outputs and the targets.
---@param page nn.Page
---@param probe nn.Probe
---@param state nn.State
local function write_own_loss(page, probe, state)
  local values, program, places = require "nnlua.model.value", assert(state.loss.program), {}
  local row = core.concat({
    core.tensor(probe:value(state.program.output), "float64"),
    core.tensor(assert(probe.set).y, "float64"),
  }, 2)
  local _, count = row:shape()
  local function loss(x)
    places[1] = values.index(x:slice(1, state.outputs):reshape(program.operations[1].shape))
    places[2] = values.index(x:slice(state.outputs + 1, count):reshape(program.operations[2].shape))
    return values.at(
      require "nnlua.model.replay"(values.recording("a loss"), program, places):layer(1)
    )
  end
  local own = new_probe(
    require("nnlua.model.network").network { count, loss, dtype = "float64", seed = 0 },
    row
  )
  local layer = own.program.layers[1]
  page:heading("Loss, your function of the outputs p and the targets y")
  operations.write(
    page,
    own,
    tables.merged(layer, { first = places[2] + 1 }),
    { [places[1]] = "p", [places[2]] = "y", [layer.output] = "loss" }
  )
end

---@param page nn.Page
---@param probe nn.Probe
---@param state nn.State
local function write_loss(page, probe, state)
  local set, result = assert(probe.set), assert(probe.loss)
  if state.steps == 1 and not state.loss.program then
    return losses.write(
      page,
      state,
      probe:value(state.program.output):totable()[1],
      losses.targets(state, set),
      result
    )
  end
  local is_spelt = state.loss.program
    and not state.program.keeps_steps
    and select(2, set.y:shape()) == shapes.count(state.loss.program.operations[2].shape)
    and not state.scaling
  if is_spelt then write_own_loss(page, probe, state) end
  page:heading(
    ("Loss (%s)%s: %s"):format(
      text.plain(state.loss.name),
      state.program.has_penalty and ", with the penalties" or "",
      page:number(result)
    )
  )
end

---@param state nn.State
---@param layer nn.PlacedLayer
---@return string
local function title_of(state, layer)
  local function shape_at(index) return table.concat(state.program.operations[index].shape, "x") end
  return ("Layer %d: %s, %s -> %s"):format(
    layer.number,
    show.layer(state, layer),
    shape_at(layer.input),
    shape_at(layer.output)
  )
end

---@param page nn.Page
---@param probe nn.Probe
---@param chosen nn.PlacedLayer[]
---@param rate? number
local function write_learning(page, probe, chosen, rate)
  local state, set, shown = core.state(probe.net), assert(probe.set), {}
  local gradient = state.count > 0 and core.gradient(probe.net, set.x, set.y) or core.zeros(1, 1)
  page:heading("BACKWARD PASS")
  page:say(
    "A delta is the slope of the loss by a value, before any activation, and a gradient that by a weight. These are each layer's largest. Its parameters are w1, w2 and so on, as in net:weights: in a dense layer, the weights and the bias."
  )
  for _, parameter in ipairs(state.program.parameters) do
    if parameter.shape[3] then
      page:say(
        "A kernel is indexed by a place in the window, and then by channels. net:weights has the last index across, and the others down."
      )
      break
    end
  end
  for i = #chosen, 1, -1 do
    local layer = chosen[i]
    local deltas, largest = assert(probe.found[layer.sums].delta), nil
    local place = operations.strongest(deltas)
    local pieces = {
      "delta of " .. workings.label(
        layer.sums == layer.output and "y" or "sum",
        probe:shape(layer.sums),
        place
      ),
      "= " .. page:number(deltas:get(1, place + 1)),
    }
    for number, parameter in ipairs(layer.parameters) do
      local at = operations.strongest(core.slice(gradient, parameter.first, 1, parameter.count))
      local size = math.abs(gradient:get(1, parameter.first + at))
      if
        not (state.frozen[parameter.number] or parameter.is_statistic)
        and not (largest and size <= largest.size)
      then
        local name = parameter.name and text.shorten(text.plain(parameter.name), 14)
          or "w" .. number
        largest = {
          size = size,
          number = parameter.first + at,
          label = workings.label(name, parameter.shape, at),
          layer = layer.number,
        }
      end
    end
    if largest then
      pieces[2], shown[#shown + 1] = pieces[2] .. ",", largest
      page.followed_by(
        pieces,
        "gradient of " .. largest.label,
        "= " .. page:number(gradient:get(1, largest.number))
      )
    end
    page:flow(("  layer %d: "):format(layer.number), 6, pieces)
  end
  if not shown[1] then return end
  losses.write_update(
    page,
    probe.net,
    { set = set, gradient = gradient, loss = probe.loss },
    rate,
    function(step)
      for _, weight in ipairs(shown) do
        page:flow(("  layer %d: %s = "):format(weight.layer, weight.label), 6, step(weight.number))
      end
    end
  )
end

---@param net nn.Network
---@param x any
---@param y? nn.Targets
---@param options table
---@return nn.Page
return function(net, x, y, options)
  local page, probe, chosen =
    new_page(options.digits, options.full or false, 0), new_probe(net, x, y), {}
  local state = core.state(net)
  local all = options.layer ~= nil and { (parts.numbered_layer(state.program, options.layer)) }
    or state.program.numbered
  page:heading("FORWARD PASS")
  page:say(
    "A layer takes x and gives y. Each operation shows the working of one of its largest numbers"
      .. (options.full and "." or "; brackets say what is left out.")
  )
  if state.scaling then
    page:say("Inputs and targets are shown as the network sees them, after its scaling.")
  end
  for _, place in ipairs(text.abridge(#all, options.full and #all or MOST_LAYERS)) do
    local layer = all[place]
    page:heading(
      layer and title_of(state, layer)
        or ("[%d layers left out: the option layer shows any one]"):format(#all - MOST_LAYERS + 1)
    )
    chosen[#chosen + 1] = layer
    if layer then
      operations.write(page, probe, layer, { [layer.input] = "x", [layer.output] = "y" })
    end
  end
  if probe.set then
    write_loss(page, probe, state)
    write_learning(page, probe, chosen, options.lr)
  end
  return page
end
