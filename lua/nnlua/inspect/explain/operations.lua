-- A layer's operations as statements, each with the working of one of its numbers.

local arithmetic = require "nnlua.inspect.explain.arithmetic"
local core = require "nnlua.core"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"
local workings = require "nnlua.inspect.explain.working"

local MOST_OPERATIONS = 21
local LETTERS = { "a", "b", "c", "d", "e", "f", "g", "h", "j", "k", "m", "n" }

local RULES = tables.merged(
  arithmetic.rules,
  tables.merged(require "nnlua.inspect.explain.windows", require "nnlua.inspect.explain.sequences")
)

-- Those that go by their input's name, those that are known by their own, and those that a reader
-- knows by their first input alone.
local UNCHANGED = tables.set_of "linear detach dropout broadcast mask one_hot"
local UNSAID = tables.set_of "presence resample count_steps"
local OF_FIRST =
  tables.set_of "product convolution transposed_convolution depthwise_convolution batch_norm rnn gru lstm attention embedding last wiring"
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
  if arithmetic.NOTATION[op] then return arithmetic.NOTATION[op]:format(table.unpack(inputs)) end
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

---The name of a value that gets no statement of its own.
---@param operation nn.Operation
---@param names table<integer, string>
---@return string?
local function passing_name(operation, names)
  local op = operation.op
  if op == "constant" then return operation.value and text.number(operation.value) or "constant" end
  if UNCHANGED[op] or (operation.is_shared and op == "reshape") then return names[operation[1]] end
  if not operation.is_shared then return WORDS[op] end
  return text.shorten("(" .. statement(operation, names):gsub(", of shape.*", "") .. ")", 24)
end

---Names a layer's values a, b, ..., and its parameters w1, w2, ...
---@param program nn.Program
---@param layer nn.PlacedLayer
---@param names table<integer, string> those that are given
---@return integer[] the operations to write
local function name_values(program, layer, names)
  local written, parameters = {}, 0
  for index = layer.first, layer.last do
    local operation = program.operations[index]
    local op, count = operation.op, #written
    if op == "parameter" then
      parameters = parameters + 1
      names[index] = operation.name and text.shorten(text.plain(operation.name), 14)
        or "w" .. parameters
    elseif index ~= layer.output and (operation.is_shared or UNCHANGED[op] or UNSAID[op]) then
      names[index] = passing_name(operation, names)
    else
      written[count + 1] = index
      names[index] = names[index]
        or LETTERS[count % #LETTERS + 1] .. (count < #LETTERS and "" or count // #LETTERS + 1)
    end
  end
  return written
end

-- These have most to show at the last step that is no padding, which this input tells.
local PRESENCE = { attention = 2, rnn = 3, gru = 3, lstm = 3 }

---@param probe nn.Probe
---@param index integer
---@return integer
local function in_last_step(probe, index)
  local operation = probe.program.operations[index]
  local step, channels = table.unpack(operation.shape)
  while step > 1 and probe:at(operation[PRESENCE[operation.op]], step - 1) == 0 do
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
    places[index] = PRESENCE[op] and not operations[index].reverse and in_last_step(probe, index)
      or places[index]
      or strongest(probe:value(index))
    for _, input in
      ipairs(
        (arithmetic.NOTATION[op] or op:find("softmax") or op == "standardise" or op == "batch_norm")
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

return { write = write_operations, strongest = strongest }
