-- Each operation as a plain loop, for one example, in the notation of notation.lua.
-- A loop reads the arrays a, b, c, ... and fills y. All are flat, and count from 0.

local image_loops = require "nnlua.export.image_loops"
local picks = require "nnlua.model.picks"
local sequence_loops = require "nnlua.export.sequence_loops"
local shapes = require "nnlua.model.shapes"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

---Gives a loop's text, the numbers for its $names, and any more arrays that it reads.
---@alias nn.Loop fun(operation: nn.Operation, a: nn.Shape, ...: nn.Shape): string, table?, table?

---@type table<string, nn.Loop>
local loops = tables.merged(image_loops, sequence_loops)

---Those whose value is their input's numbers, outside training.
local SAME = { linear = true, reshape = true, detach = true, dropout = true }

---Number by number, of x and perhaps z.
local FORMULAS = {
  sigmoid = "1 / (1 + exp(-x))",
  tanh = "tanh(x)",
  relu = "x < 0 ? 0 : x",
  leaky_relu = "x < 0 ? x / 100 : x",
  elu = "x < 0 ? expm1(x) : x",
  gelu = "x * (1 + erf(x * real(0.7071067811865476))) / 2",
  silu = "x / (1 + exp(-x))",
  softplus = "max(x, 0) + log1p(exp(-abs(x)))",
  exp = "exp(x)",
  log = "log(x)",
  sqrt = "sqrt(x)",
  abs = "abs(x)",
  sin = "sin(x)",
  cos = "cos(x)",
  negate = "-x",
  square = "x * x",
  erf = "erf(x)",
  floor = "x - x == 0 ? real(floor(x) + 0.0) : x",
  add = "x + z",
  subtract = "x - z",
  multiply = "x * z",
  divide = "x / z",
  power = "pow(x, z)",
  maximum = "x > z or x ~= x ? x : z",
  minimum = "x < z or x ~= x ? x : z",
  less = "x < z ? real(1.0) : real(0.0)",
  equal = "x == z ? real(1.0) : real(0.0)",
  select = "z ~= 0 ? x : 0",
}

for op, formula in pairs(FORMULAS) do
  loops[op] = function(_, _, b)
    return ("for i < $count do\n real x = a[i]\n%s y[i] = %s\nend"):format(
      b and " real z = b[i]\n" or "",
      formula
    )
  end
end

function loops.noise() return "for i < $count do\n y[i] = 0\nend" end

function loops.product(_, _, weights, bias)
  return [[
    for p < $positions do
      whole row = p * $channels
      for j < $channels do
        y[row + j] = $start
      end
      for i < $inputs do
        real x = a[p * $inputs + i]
        whole weights = i * $channels
        if x ~= 0 then
          for j < $channels do
            y[row + j] = y[row + j] + x * b[weights + j]
          end
        end
      end
    end]],
    { inputs = weights[1], start = bias and "c[j]" or 0 }
end

function loops.matmul(operation, a)
  local rows = a[#a - 1]
  return [[
    for m < $matrices do
      for r < $rows do
        for j < $channels do
          real sum = 0
          for i < $inner do
            sum = sum + a[(m * $rows + r) * $inner + i] * b[(m * $inner + i) * $channels + j]
          end
          y[(m * $rows + r) * $channels + j] = sum
        end
      end
    end]],
    {
      matrices = shapes.count(operation.shape) // rows // operation.shape[#a],
      rows = rows,
      inner = a[#a],
    }
end

function loops.batch_norm(operation)
  return [[
      for j < $channels do
        real factor = b[j] / sqrt(e[j] + real($eps))
        for p < $positions do
          y[p * $channels + j] = (a[p * $channels + j] - d[j]) * factor + c[j]
        end
      end]],
    { eps = text.exact(operation.eps) }
end

function loops.standardise(operation)
  return [[
    for p < $positions do
      whole row = p * $channels
      real mean = 0
      real variance = 0
      for j < $channels do
        mean = mean + a[row + j] / $channels
      end
      for j < $channels do
        variance = variance + (a[row + j] - mean) * (a[row + j] - mean) / $channels
      end
      for j < $channels do
        y[row + j] = (a[row + j] - mean) / sqrt(variance + real($eps))
      end
    end]],
    { eps = text.exact(operation.eps) }
end

for op, result in pairs {
  softmax = "exp(a[row + j] - highest) / total",
  log_softmax = "a[row + j] - highest - log(total)",
} do
  loops[op] = function()
    return [[
      for p < $positions do
        whole row = p * $channels
        real highest = a[row]
        real total = 0
        for j < $channels do
          highest = max(highest, a[row + j])
        end
        for j < $channels do
          total = total + exp(a[row + j] - highest)
        end
        for j < $channels do
          y[row + j] = $result
        end
      end]],
      { result = result }
  end
end

---How many numbers lie before an axis, along it, and after it.
---@param shape nn.Shape
---@param axis integer
---@return table
local function around(shape, axis)
  local before = shapes.count(table.move(shape, 1, axis - 1, 1, {}))
  return {
    before = before,
    length = shape[axis],
    after = shapes.count(shape) // before // shape[axis],
  }
end

for op, step in pairs {
  sum = "total + x",
  mean = "total + x",
  max = "x > total or x ~= x ? x : total",
} do
  loops[op] = function(operation, a)
    return [[
      for i < $before do
        for j < $after do
          real total = a[i * $length * $after + j]
          for k = 1 < $length do
            real x = a[(i * $length + k) * $after + j]
            total = $step
          end
          y[i * $after + j] = total$share
        end
      end]],
      tables.merged(
        around(a, operation.axis),
        { step = step, share = op == "mean" and " / " .. a[operation.axis] or "" }
      )
  end
end

function loops.slice(operation, a)
  local sizes = around(a, operation.axis)
  return [[
    for i < $before do
      for j < $run do
        y[i * $run + j] = a[i * $length * $after + $start + j]
      end
    end]],
    tables.merged(sizes, {
      run = operation.shape[operation.axis] * sizes.after,
      start = (operation.first - 1) * sizes.after,
    })
end

function loops.concat(operation, ...)
  local sizes, lines, start = around(operation.shape, operation.axis), { "for i < $before do" }, 0
  for place, shape in ipairs { ... } do
    local run, array = shape[operation.axis] * sizes.after, string.char(("a"):byte() + place - 1)
    lines[place + 1] = ("for j < %d do\n y[i * $length * $after + %d + j] = %s[i * %d + j]\nend"):format(
      run,
      start,
      array,
      run
    )
    start = start + run
  end
  return table.concat(lines, "\n") .. "\nend", sizes
end

---Walks the result's axes, and steps through the input by a stride for each. A list holds each place
---plus 1, so that 0 is an absent one.
---@param start integer
---@param axes nn.PickedAxis[]
---@return string
---@return nil
---@return table<string, integer[]> lists
local function strided(start, axes)
  local lines, terms, tests, lists = { "whole k = 0" }, { tostring(start) }, {}, {}
  for number, axis in ipairs(axes) do
    local place = "i" .. number
    lines[number + 1] = ("for %s < %d do"):format(place, axis.size)
    if axis.places then
      lists["places" .. number] = tables.map(axis.places, function(at) return at + 1 end)
      tests[#tests + 1] = ("places%d[%s] > 0"):format(number, place)
      place = ("(whole(places%d[%s]) - 1)"):format(number, place)
    end
    terms[number + 1] = ("%s %s * %d"):format(
      axis.stride < 0 and "-" or "+",
      place,
      math.abs(axis.stride)
    )
  end
  local number = "a[" .. table.concat(terms, " "):gsub("^0 %+ ", "") .. "]"
  if tests[1] then number = ("%s ? %s : 0"):format(table.concat(tests, " and "), number) end
  return ("%s\ny[k] = %s\nk = k + 1%s"):format(
    table.concat(lines, "\n"),
    number,
    ("\nend"):rep(#axes)
  ),
    nil,
    lists
end

function loops.gather(operation) return strided(picks.decode(operation.numbers)) end

---@param from nn.Shape
---@param to nn.Shape
---@return nn.PickedAxis[] that stay in place along an axis of size 1
local function axes_of(from, to)
  local axes = {}
  for axis, size in ipairs(from) do
    axes[axis] = { size = to[axis], stride = size > 1 and around(from, axis).after or 0 }
  end
  return axes
end

function loops.broadcast(operation, a) return strided(0, axes_of(a, operation.shape)) end

function loops.transpose(operation, a)
  local axes, first, second = axes_of(a, a), operation.first, operation.second
  axes[first], axes[second] = axes[second], axes[first]
  return strided(0, axes)
end

function loops.one_hot()
  return [[
    for p < $positions do
      for j < $channels do
        y[p * $channels + j] = a[p] == real(j + 1) ? 1 : 0
      end
    end]]
end

function loops.wiring(operation)
  local graph, cases = operation.nodes, {}
  for kind, activation in ipairs(graph.activations) do
    cases[kind] = FORMULAS[activation]
        and ("if kinds[n] == %d then\n nodes[%d + n] = %s\nend"):format(
          kind,
          graph.inputs,
          FORMULAS[activation]
        )
      or ""
  end
  local arrays = {
    nodes = graph.inputs + #graph.ends,
    sources = graph.sources,
    weights = graph.weights,
    biases = graph.biases,
    ends = graph.ends,
    kinds = table.concat(cases) ~= "" and graph.kinds or nil,
    outputs = graph.outputs,
  }
  return [=[
    whole link = 0
    for i < $inputs do
      nodes[i] = a[i]
    end
    for n < $units do
      real x = biases[n]
      for k = link < ends[n] do
        x = x + nodes[sources[k]] * weights[k]
      end
      link = ends[n]
      nodes[$inputs + n] = x
      $cases
    end
    for j < $channels do
      y[j] = nodes[outputs[j]]
    end]=],
    { cases = table.concat(cases, "\n"), inputs = graph.inputs, units = #graph.ends },
    arrays
end

---From the user's columns: see src/program/scaling.h.
function loops.encode(operation)
  local rules, starts = operation.scaling.rules, {}
  for input = rules:shape(), 1, -1 do
    starts[math.tointeger(rules:get(input, 1))] = input - 1
  end
  starts[#starts + 1] = rules:shape()
  local kinds = tables.map(
    rules:columns(2):totable(),
    function(row) return math.tointeger(row[1]) end
  )
  return [[
    for column < $columns do
      wide x = a[column]
      whole first = starts[column]
      whole is_known = x == x and kinds[first] ~= $category ? 1 : 0
      for i = first < starts[column + 1] do
        is_known = kinds[i] == $category and x == offsets[i] ? 1 : is_known
      end
      for i = first < starts[column + 1] do
        wide z = kinds[i] == $missing ? 0 : (x - offsets[i]) * factors[i]
        if kinds[i] == $log then
          z = z < 0 ? -wide(log(real(1 - z))) : wide(log(real(1 + z)))
        end
        if kinds[i] == $cycle then
          z = wide(sin(real(6.283185307179586 * (z - floor(z)))))
        end
        if kinds[i] == $category then
          z = x == offsets[i] ? factors[i] : 0
        end
        z = z > highs[i] ? highs[i] + 1 - 1 / (1 + (z - highs[i])) : z
        z = z < lows[i] ? lows[i] - 1 + 1 / (1 + (lows[i] - z)) : z
        y[i] = is_known == 1 ? real(z) : real(fills[i])
      end
    end]],
    tables.merged(require("nnlua.model.scaling").KINDS, { columns = operation.scaling.columns }),
    {
      starts = starts,
      kinds = kinds,
      offsets = rules:columns(3),
      factors = rules:columns(4),
      lows = rules:columns(5),
      highs = rules:columns(6),
      fills = rules:columns(7),
    }
end

---Back to the target's units.
function loops.decode(operation)
  local scaling = operation.scaling
  return [[
    for i < $count do
      wide x = wide(a[i]) * spreads[i] + centers[i]
      y[i] = x < floors[i] ? floors[i] : x
    end]],
    nil,
    { spreads = scaling.spreads, centers = scaling.centers, floors = scaling.floors }
end

return { of = loops, SAME = SAME, FORMULAS = FORMULAS }
