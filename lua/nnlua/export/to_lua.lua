-- Writes a module for any Lua from 5.1 on, for LuaJIT and for Luau.

local core = require "nnlua.core"
local formulas = require "nnlua.export.formulas"
local map = require("nnlua.files.format").map
local source = require "nnlua.export.source"
local text = require "nnlua.support.text"

local PART = 6000 -- numbers in one function; every Lua limits a function's constants

local OPENING = [[
-- A neural network, exported by nnlua. It needs nothing else.
--   forward(row [, out]) gives the outputs; with `out` it allocates nothing.
--   predict(row) gives $answer.
local abs, exp, log = math.abs, math.exp, math.log

-- Numbers come in parts, since a function may hold only so many constants.
local function join(parts)
  local all = {}
  for _, part in ipairs(parts) do
    for _, number in ipairs(part()) do all[#all + 1] = number end
  end
  return all
end

-- All inputs and units have a place in one row, which the steps fill in order.
local values, steps, activations, model = {}, {}, {}, {}
]]

local RUNNING = [[

local function softmax(row, first, last)
  local highest, total = -math.huge, 0
  for i = first, last do highest = math.max(highest, row[i]) end
  for i = first, last do
    row[i] = exp(row[i] - highest)
    total = total + row[i]
  end
  for i = first, last do row[i] = row[i] / total end
end

local function run(step)
  local row, weights, sources, ends, w = values, step.weights, step.sources, step.ends, 0
  for unit, sum in ipairs(step.bias) do
    if sources then
      for c = w + 1, ends[unit] do sum = sum + row[sources[c] + 1] * weights[c] end
      w = ends[unit]
    else
      local from = step.from
      for i = 1, step.inputs do sum = sum + row[from + i] * weights[w + i] end
      w = w + step.inputs
    end
    row[step.first + unit] = step.activate(sum)
  end
  if step.softmax then softmax(row, step.first + 1, step.first + #step.bias) end
end
]]

local PLAIN_INPUTS = [[

local function take(row)
  if #row ~= $columns then error("the network takes $columns inputs, not " .. #row, 3) end
  for i = 1, $columns do values[i] = row[i] end
end
]]

local SCALED_INPUTS = [[

-- A row is a list, or a record with these names. Nil, NaN and unknown categories are missing values.
model.inputs = {$names
}
local ignored = {$ignored
}
local categories = {$categories
}
local offsets, factors, fills = $offsets, $factors, $fills
for _, names in ipairs{model.inputs, ignored} do
  for _, name in ipairs(names) do ignored[name] = true end
end

local function take(row)
  local is_record, place = row[1] == nil, 0
  for key in pairs(row) do
    if not (is_record and ignored[key] or model.inputs[key]) then error("unknown input " .. tostring(key), 3) end
  end
  for column, name in ipairs(model.inputs) do
    local value, known = row[is_record and name or column], categories[column]
    if known then
      local hot = known.numbers[value] or known.numbers[tonumber(value)]
      for category = 1, known.count do
        place = place + 1
        values[place] = hot and (hot == category and 1 or 0) or fills[place]
      end
    else
      place = place + 1
      values[place] = value ~= nil and value == value and (value - offsets[place]) * factors[place] or fills[place]
    end
  end
end
]]

local FORWARD = [[

function model.forward(row, out)
  take(row)
  for _, step in ipairs(steps) do run(step) end
  out = out or {}
  for i, place in ipairs(outputs) do out[i] = values[place + 1]$unscale end
$softmax  return out
end
]]

local PREDICT_CLASS = [[

model.classes = {$classes
}

local scores = {}
function model.predict(row)
  model.forward(row, scores)
  if #scores == 1 then
    if scores[1] >= 0.5 then return model.classes[2], scores[1] end
    return model.classes[1], 1 - scores[1]
  end
  local best = 1
  for i = 2, #scores do
    if scores[i] > scores[best] then best = i end
  end
  return model.classes[best], scores[best]
end
]]

local PREDICT_AMOUNT = "\nfunction model.predict(row) return model.forward(row)$first end\n"

---@param label nn.Label
---@return string
local function constant(label)
  if type(label) == "string" then return source.quote(label, "\\%03d") end
  return text.exact(label)
end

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

---@param scaling nn.Scaling
---@return table
local function scaling_texts(scaling)
  local texts, lists = {}, {}
  for column in ipairs(scaling.inputs) do
    local entries = {}
    for label, number in pairs(scaling.lookups and scaling.lookups[column] or entries) do
      entries[#entries + 1] = ("[%s] = %d"):format(constant(label), number)
    end
    table.sort(entries)
    lists[#lists + 1] = entries[1]
      and ("\n  [%d] = {count = %d, numbers = {%s\n  }},"):format(
        column,
        #scaling.inputs[column].categories,
        source.list(entries)
      )
  end
  for _, name in ipairs { "offsets", "factors", "fills" } do
    texts[name] = numbers(scaling[name])
  end
  texts.categories = table.concat(lists)
  texts.names =
    source.list(assert(map(scaling.inputs, function(input) return constant(input.name) end)))
  texts.ignored = source.list(assert(map(scaling.targets, constant)))
    .. source.list(assert(map(scaling.ignored, constant)))
  return texts
end

---@param model nn.ExportModel
---@return string[]
return function(model)
  local scaling = model.state.scaling
  local pieces, write = source.writer { columns = model.columns }
  write(OPENING, {
    answer = model.classes and "a label and its probability" or "the answer in the target's units",
  })
  for _, name in ipairs((source.activations(model))) do
    write(
      "\nfunction activations.$name(z)\n  $body\nend\n",
      { name = name, body = formulas[name].lua }
    )
  end
  for number, step in ipairs(model.steps) do
    local is_softmax = step.activation == "softmax"
    write(
      "\nsteps[$number] = {\n  first = $first, activate = activations.$activation, $wiring\n  bias = $bias,\n  weights = $weights,\n}\n",
      {
        number = number,
        first = step.first,
        activation = is_softmax and "linear, softmax = true" or step.activation,
        wiring = step.sources
            and ("\n  sources = %s,\n  ends = %s,"):format(places(step.sources), places(step.ends))
          or ("from = %d, inputs = %d,"):format(step.from, step.inputs),
        bias = numbers(step.bias),
        weights = numbers(step.weights),
      }
    )
  end
  write("\nlocal outputs = $outputs\n" .. RUNNING, { outputs = places(model.outputs) })
  write(scaling and SCALED_INPUTS or PLAIN_INPUTS, scaling and scaling_texts(scaling))
  local unscales = scaling and scaling.centers
  if scaling and unscales then
    write(
      "\nlocal centers, spreads = $centers, $spreads\n",
      { centers = numbers(scaling.centers), spreads = numbers(scaling.spreads) }
    )
  end
  write(FORWARD, {
    unscale = unscales and " * spreads[i] + centers[i]" or "",
    softmax = model.has_softmax and "  softmax(out, 1, #outputs)\n" or "",
  })
  write(model.classes and PREDICT_CLASS or PREDICT_AMOUNT, {
    classes = source.list(map(model.classes, constant) or {}),
    first = #model.outputs == 1 and "[1]" or "",
  })
  write("\nreturn model\n")
  return pieces
end
