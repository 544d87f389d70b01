-- Writes a module for any Lua from 5.1 on, for LuaJIT and for Luau.

local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local notation = require "nnlua.export.notation"
local source = require "nnlua.export.source"
local steps_of = require "nnlua.export.steps"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local PART = 6000 -- numbers in one function; every Lua limits a function's constants

local OPENING = [[
-- A neural network, exported by nnlua. It needs nothing else.
--   forward(row [, out]) gives the outputs; with `out` it allocates nothing.
--   predict(row) gives $answer.
local abs, cos, exp, floor, log = math.abs, math.cos, math.exp, math.floor, math.log
local max, sin, sqrt = math.max, math.sin, math.sqrt
local INFINITY, NAN = math.huge, 0 / 0

-- Numbers come in parts, since a function may hold only so many constants. Arrays count from 0.
local function join(parts)
  local all, count = {}, 0
  for _, part in ipairs(parts) do
    for _, number in ipairs(part()) do all[count], count = number, count + 1 end
  end
  return all
end

local arrays, steps, model = {}, {}, {}
]]

---What libm has and Lua lacks.
local HELPERS = {
  pow = "local function pow(x, y) return x ^ y end",
  tanh = "local function tanh(x) return abs(x) < 1e-5 and x or 2 / (1 + exp(-2 * x)) - 1 end",
  expm1 = "local function expm1(x) return abs(x) < 1e-9 and x or exp(x) - 1 end",
  log1p = "local function log1p(x) return x < 1e-9 and x or log(1 + x) end",
  erf = [[
local function erf(x)
  if abs(x) > 6 then return x > 0 and 1 or -1 end
  local term, sum, n = x, x, 1
  while abs(term) > 1e-16 * abs(sum) do
    n = n + 2
    term = term * 2 * x * x / n
    sum = sum + term
  end
  return sum * exp(-x * x) * 1.1283791670955126
end]],
}

-- A row may lack steps at its end.
local PLAIN_INPUTS = [[

local function take(row, inputs, count)
  local width = $width
  if #row > count or #row == 0 or #row % width ~= 0 then
    error("the network takes " .. count .. " inputs, not " .. #row, 3)
  end
  for i = 1, count do inputs[i - 1] = i <= #row and row[i] + 0.0 or $padding end
$check_tokens]]

local TOKEN_CHECK = [[
  for i = 1, #row do
    if not (row[i] >= 0 and row[i] <= $kinds and row[i] % 1 == 0) then
      error("input " .. i .. " is " .. row[i] .. ", but a token is a whole number from 0 to $kinds", 3)
    end
  end
end
]]

local STREAM = [[

-- The sizes of the arrays that a stream carries from step to step.
local states, single = {$states
}, {}

local function reset(stream)
  for number, size in pairs(states) do
    stream[number] = stream[number] or {}
    for i = 0, size - 1 do stream[number][i] = 0.0 end
  end
  stream.taken = 0
  return stream
end

local function step(stream, row, out)
  if stream.taken == $most then error("the stream has had all its steps: call reset", 2) end
  if type(row) == "number" then single[1], row = row, single end
  take(row, arrays[$input], $width)
  for number in pairs(states) do arrays[number] = stream[number] end
  for i = $first, #steps do steps[i]() end
  stream.taken, out = stream.taken + 1, out or {}
  for i = 1, $outputs do out[i] = arrays[$output][i - 1] end
  return out
end

-- Gives an object whose step(x [, out]) takes one step, and whose reset() starts again.
function model.stream() return reset { step = step, reset = reset } end
]]

local PREDICT_STEPS = [[

function model.predict(row)
  local scores, classes, probabilities = model.forward(row), {}, {}
  for i, score in ipairs(scores) do
    local step = floor((i - 1) / $width) + 1
    if score > (probabilities[step] or -1) then classes[step], probabilities[step] = (i - 1) % $width + 1, score end
  end
  return classes, probabilities
end
]]

local FORWARD = [[

function model.forward(row, out)
  take(row, arrays[1], $columns)
  for i = 1, $steps do steps[i]() end
  out = out or {}
  for i = 1, $count do out[i] = arrays[$output][i - 1] end
  return out
end
]]

local PREDICT_CLASS = [[

model.classes = {$classes
}

local scores = {}
function model.predict(row)
  model.forward(row, scores)
  local threshold = $threshold
  if threshold then
    if scores[#scores] >= threshold then return model.classes[2], scores[#scores] end
    return model.classes[1], 1 - scores[#scores]
  end
  local best = 1
  for i = 2, #scores do
    if scores[i] > scores[best] then best = i end
  end
  return model.classes[best], scores[best]
end
]]

local PREDICT_ANSWERS = [[

local answers = {$answers
}

function model.predict(row)
  local chosen, probabilities = {}, model.forward(row)
  for i, yes in ipairs(probabilities) do
    chosen[i], probabilities[i] = answers[i][yes >= $threshold and 2 or 1], yes >= $threshold and yes or 1 - yes
  end
  return chosen, probabilities
end
]]

local PREDICT_AMOUNT = "\nfunction model.predict(row) return model.forward(row)$first end\n"

---@param tensor nn.Tensor
---@return string
local function numbers(tensor)
  local rows, columns = tensor:shape()
  local parts = {}
  for first = 1, rows * columns, PART do
    local part = core.slice(tensor, first, 1, math.min(PART, rows * columns - first + 1))
    parts[#parts + 1] = "function() return {" .. core.literals(part, "") .. "\n  } end"
  end
  return "join{" .. table.concat(parts, ", ") .. "}"
end

---@param list integer[]
---@return string
local function places(list) return (numbers(core.tensor(list)):gsub("%.0,", ",")) end

---@param write function
---@param model nn.ExportSteps
local function write_steps(write, model)
  local steps = table.move(
    model.stream and model.stream.steps or {},
    1,
    model.stream and #model.stream.steps or 0,
    #model.steps + 1,
    tables.merged(model.steps)
  )
  local all = table.concat(tables.map(steps, function(step) return step.loop end))
  for _, name in ipairs(tables.names(HELPERS)) do
    if all:find(name .. "(", 1, true) then write("\n" .. HELPERS[name] .. "\n") end
  end
  write("\n")
  for number, array in ipairs(model.arrays) do
    local entries = array.numbers and numbers(array.numbers)
      or array.places and places(array.places)
    write("arrays[$number] = $entries\n", { number = number, entries = entries or "{}" })
  end
  for number, step in ipairs(steps) do
    local names = tables.names(step.arrays)
    local arrays = tables.map(
      names,
      function(name) return "arrays[" .. step.arrays[name].number .. "]" end
    )
    write("\nsteps[$number] = function() -- $op\n  local $names = $arrays\n$loop\nend\n", {
      number = number,
      op = step.op,
      names = table.concat(names, ", "),
      arrays = table.concat(arrays, ", "),
      loop = notation.to_lua(step.loop),
    })
  end
end

---@param write function
---@param state nn.State
---@param classes? nn.Label[]
local function write_predict(write, state, classes)
  local answers, threshold =
    state.scaling and state.scaling.answers, text.exact(state.threshold or 0.5)
  if answers then
    write(
      PREDICT_ANSWERS,
      { answers = source.list(tables.map(answers, source.lua)), threshold = threshold }
    )
  elseif not classes then
    write(PREDICT_AMOUNT, { first = state.outputs == 1 and "[1]" or "" })
  elseif state.steps > 1 then
    write(PREDICT_STEPS, { width = #classes })
  else
    write(PREDICT_CLASS, {
      classes = source.list(tables.map(classes, source.lua)),
      threshold = (state.threshold or state.outputs == 1) and threshold or "false",
    })
  end
end

---@param write function
---@param model nn.ExportSteps
---@param most integer|false
local function write_stream(write, model, most)
  local states, stream = {}, assert(model.stream)
  for _, array in ipairs(model.arrays) do
    states[#states + 1] = array.is_state and ("[%d] = %d"):format(array.number, array.size) or nil
  end
  write(STREAM, {
    states = source.list(states),
    most = tostring(most),
    input = stream.input.number,
    width = stream.input.size,
    first = #model.steps + 1,
    output = stream.output.number,
    outputs = stream.output.size,
  })
end

---@param operations nn.Operation[]
---@param state nn.State
---@param _ string
---@param stepping? nn.ExportStepping
---@return string[]
return function(operations, state, _, stepping)
  local model, scaling = steps_of(operations, stepping), state.scaling
  local classes, tokens = labels.predicted(state), operations[1].tokens
  local pieces, write = source.writer { columns = model.arrays[1].size, count = state.outputs }
  write(
    OPENING,
    { answer = classes and "a label and its probability" or "the answer in the target's units" }
  )
  write_steps(write, model)
  if scaling then
    pieces[#pieces + 1] = require "nnlua.export.lua_rows"(scaling)
  else
    local length = require("nnlua.model.steps").length_of(operations[1])
    write(PLAIN_INPUTS, {
      width = state.inputs // (length or 1),
      padding = tokens and "0.0" or "0 / 0",
      check_tokens = tokens and source.fill(TOKEN_CHECK, { kinds = tokens }) or "end\n",
    })
  end
  write(FORWARD, { output = model.output.number, steps = #model.steps })
  write_predict(write, state, classes)
  if stepping then write_stream(write, model, stepping.most) end
  if state.vocabulary then
    write(
      "\n-- The character of each token.\nmodel.classes = {$list\n}\n",
      { list = source.list(tables.map(assert(classes), source.lua)) }
    )
  end
  write("\nreturn model\n")
  return pieces
end
