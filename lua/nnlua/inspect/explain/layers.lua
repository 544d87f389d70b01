-- The explanation of any network, layer by layer: each operation, and the working of one of its numbers.

local arithmetic = require "nnlua.inspect.explain.arithmetic"
local core = require "nnlua.core"
local losses = require "nnlua.inspect.explain.losses"
local new_page = require "nnlua.inspect.explain.page"
local new_probe = require "nnlua.inspect.probe"
local parts = require "nnlua.model.parts"
local shapes = require "nnlua.model.shapes"
local show = require "nnlua.inspect.show"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"
local workings = require "nnlua.inspect.explain.working"

local MOST_LAYERS, MOST_OPERATIONS = 9, 21

local RULES = tables.merged(
  arithmetic.rules,
  tables.merged(require "nnlua.inspect.explain.windows", require "nnlua.inspect.explain.sequences")
)

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

-- Those that go by their input's name, those that are known by their own, and those that a reader
-- knows by their first input alone.
local UNCHANGED = set_of "linear detach dropout broadcast mask one_hot"
local UNSAID = set_of "presence resample count_steps"
local OF_FIRST =
  set_of "product convolution transposed_convolution depthwise_convolution batch_norm rnn gru lstm attention embedding last wiring"
local WORDS = {
  product = "dense",
  convolution = "conv",
  transposed_convolution = "conv_transpose",
  depthwise_convolution = "depthwise_conv",
  wiring = "graph",
  gather = "rearrange",
  count_steps = "place",
}

---@param row nn.Tensor
---@return integer the place of its largest number, from 0
local function strongest(row) return row:abs():argmax() - 1 end

---@param operation nn.Operation
---@param names table<integer, string>
---@return string
local function statement(operation, names)
  local op, inputs =
    operation.op, tables.map(operation, function(input) return names[input] or "…" end)
  if arithmetic.FORMULAS[op] then return arithmetic.FORMULAS[op]:format(table.unpack(inputs)) end
  if UNCHANGED[op] then return inputs[1] end
  if op == "noise" then return "noise, which is 0 outside training" end
  if op == "slice" then inputs[2] = operation.first .. ", " .. operation.last end
  local call = ("%s(%s)"):format(
    WORDS[op] or op,
    OF_FIRST[op] and inputs[1] or table.concat(inputs, ", ")
  )
  return RULES[op] and not operation.axis and call
    or call .. ", of shape " .. shapes.text(operation.shape)
end

---Names a layer's values x, a, b, ... y, and its parameters w1, w2, ...
---@param program nn.Program
---@param layer nn.PlacedLayer
---@param names table<integer, string> those that are given
---@return integer[] the operations to write
local function name_values(program, layer, names)
  local written, letters, parameters = {}, 0, 0
  for index = layer.first, layer.last do
    local operation = program.operations[index]
    local is_output = index == layer.output
    if names[index] and not is_output then goto continue end
    if operation.op == "parameter" then
      parameters = parameters + 1
      names[index] = operation.name and text.shorten(text.plain(operation.name), 14)
        or "w" .. parameters
    elseif operation.op == "constant" then
      names[index] = operation.value and text.number(operation.value) or "constant"
    elseif
      not is_output
      and (UNCHANGED[operation.op] or operation.is_shared and operation.op == "reshape")
    then
      names[index] = names[operation[1]]
    elseif operation.is_shared or UNSAID[operation.op] then
      names[index] = operation.is_shared
          and "(" .. statement(operation, names):gsub(", of shape.*", "") .. ")"
        or WORDS[operation.op]
      names[index] = names[index] and text.shorten(names[index], 24)
    else
      written[#written + 1], names[index] =
        index,
        names[index]
          or string.char(("a"):byte() + letters % 15)
            .. (letters < 15 and "" or letters // 15 + 1)
      letters = letters + 1
    end
    ::continue::
  end
  return written
end

---Attention has most to show at the last step that is no padding.
---@param probe nn.Probe
---@param index integer
---@return integer
local function in_last_step(probe, index)
  local operation = probe.program.operations[index]
  local step, channels = table.unpack(operation.shape)
  while step > 1 and probe:at(operation[2], step - 1) == 0 do
    step = step - 1
  end
  local first = (step - 1) * channels
  return first + strongest(core.slice(probe:value(index), first + 1, 1, channels))
end

---One number is followed back through the operations that go number by number.
---@param probe nn.Probe
---@param written integer[]
---@return table<integer, integer> places
local function choose_places(probe, written)
  local places, operations = {}, probe.program.operations
  for i = #written, 1, -1 do
    local index = written[i]
    local op = operations[index].op
    places[index] = op == "attention" and in_last_step(probe, index)
      or places[index]
      or strongest(probe:value(index))
    for _, input in
      ipairs(
        (arithmetic.FORMULAS[op] or op:find("softmax") or op == "standardise" or op == "batch_norm")
            and operations[index]
          or {}
      )
    do
      places[input] = places[input] or places[index]
    end
  end
  return places
end

---@param page nn.Page
---@param probe nn.Probe
---@param layer nn.PlacedLayer
---@param names table<integer, string>
local function write_operations(page, probe, layer, names)
  local written = name_values(probe.program, layer, names)
  local places = choose_places(probe, written)
  for _, i in ipairs(text.abridge(#written, page.is_whole and #written or MOST_OPERATIONS)) do
    local index = written[i]
    local operation = probe.program.operations[index]
    page:say(
      i and names[index] .. " = " .. statement(operation, names)
        or ("[%d operations left out]"):format(#written - MOST_OPERATIONS + 1),
      2
    )
    if i and RULES[operation.op] then
      RULES[operation.op](workings.new {
        page = page,
        probe = probe,
        index = index,
        operation = operation,
        name = names[index],
        place = places[index],
      })
    end
  end
end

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
  write_operations(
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
    "A delta is the slope of the loss by a value, before any activation, and a gradient that by a weight. These are each layer's largest."
  )
  for i = #chosen, 1, -1 do
    local layer = chosen[i]
    local deltas, largest = assert(probe.found[layer.sums].delta), nil
    local place = strongest(deltas)
    local pieces = {
      "delta of " .. workings.label(
        layer.sums == layer.output and "y" or "sum",
        probe:shape(layer.sums),
        place
      ),
      "= " .. page:number(deltas:get(1, place + 1)),
    }
    for number, parameter in ipairs(layer.parameters) do
      local at = strongest(core.slice(gradient, parameter.first, 1, parameter.count))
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
  local all = options.layer ~= nil and { parts.numbered_layer(state.program, options.layer) }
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
      write_operations(page, probe, layer, { [layer.input] = "x", [layer.output] = "y" })
    end
  end
  if probe.set then
    write_loss(page, probe, state)
    write_learning(page, probe, chosen, options.lr)
  end
  return page
end
