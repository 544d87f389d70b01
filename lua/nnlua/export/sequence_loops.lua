-- The plain loops of the operations on sequences: see loops.lua.

local shapes = require "nnlua.model.shapes"
local source = require "nnlua.export.source"
local text = require "nnlua.support.text"

---@type table<string, nn.Loop>
local loops = {}

---A stream keeps it. Otherwise it is scratch, which starts at zero each time.
---@param operation nn.Operation
---@param size integer
---@return string that starts it
---@return integer|table
local function state_of(operation, size)
  if operation.streams then return "", { state = size } end
  return ("for i < %d do\n state[i] = 0\nend\n"):format(size), size
end

function loops.find_steps(_, a)
  return "for t < $count do\n real x = a[t * $width]\n y[t] = $test ? 1 : 0\nend",
    { width = a[2] or 1, test = a[2] and "x == x" or "x ~= 0" }
end

function loops.resample(operation, a)
  local places = {}
  for step = 0, operation.shape[1] - 1 do
    places[step + 1] = math.min(
      math.max(step // operation.copies * operation.stride + operation.offset, 0),
      a[1] - 1
    )
  end
  return "for t < $count do\n y[t] = a[places[t]]\nend", nil, { places = places }
end

function loops.mask(operation, a)
  return [[
    for t < $steps do
      for j < $width do
        y[t * $width + j] = b[t] ~= 0 ? a[t * $width + j] : real($fill)
      end
    end]],
    { steps = a[1], width = shapes.count(a) // a[1], fill = text.exact(operation.fill) }
end

function loops.last(_, a)
  return [[
    for j < $channels do
      y[j] = 0
      for t < $steps do
        y[j] = b[t] ~= 0 ? a[t * $channels + j] : y[j]
      end
    end]],
    { steps = a[1] }
end

function loops.count_steps(operation)
  local start, state = state_of(operation, 1)
  return start .. "for t < $count do\n state[0] = state[0] + a[t]\n y[t] = state[0] * a[t]\nend",
    nil,
    { state = state }
end

function loops.embedding(_, _, rows)
  return [[
    for p < $positions do
      whole token = a[p] >= 1 and a[p] <= $kinds ? whole(a[p]) : 0
      real otherwise = a[p] == 0 ? 0 : NAN
      for j < $channels do
        y[p * $channels + j] = token > 0 ? b[(token - 1) * $channels + j] : otherwise
      end
    end]],
    { kinds = rows[1] }
end

---The ring of steps follows the place of the next.
function loops.history(operation)
  local span = (operation.size - 1) * operation.dilation + 1
  return [[
    whole place = whole(state[0])
    for j < $channels do
      state[1 + place * $channels + j] = a[j]
      for tap < $positions do
        y[tap * $channels + j] = state[1 + (place + 1 + tap * $dilation) % $span * $channels + j]
      end
    end
    state[0] = real((place + 1) % $span)]],
    { span = span, dilation = operation.dilation },
    { state = { state = 1 + span * operation.shape[2] } }
end

-- The sums from the inputs are followed by those from the state, and an LSTM's state by its cell.
local RECURRENCE = [[
  for turn < $positions do
    whole t = $step
    if c[t] ~= 0 then
      for j < 2 * $width do
        sums[j] = $bias
      end
      for i < $inputs + $channels do
        real x = i < $inputs ? a[t * $inputs + i] : state[i - $inputs]
        whole first = i < $inputs ? 0 : $width
        for j < $width do
          sums[first + j] = sums[first + j] + x * b[i * $width + j]
        end
      end
      for j < $channels do
        $cell
      end
    end
    for j < $channels do
      y[t * $channels + j] = c[t] ~= 0 ? state[j] : 0
    end
  end]]

for op, cell in pairs {
  rnn = "real sum = $sum1\nstate[j] = $activated",
  gru = [[
    real reset = 1 / (1 + exp(-$sum1))
    real update = 1 / (1 + exp(-$sum2))
    real fresh = tanh(sums[2 * $channels + j] + reset * sums[$width + 2 * $channels + j])
    state[j] = fresh + update * (state[j] - fresh)]],
  lstm = [[
    real cell = state[$channels + j] / (1 + exp(-$sum2)) + tanh($sum3) / (1 + exp(-$sum1))
    state[$channels + j] = cell
    state[j] = tanh(cell) / (1 + exp(-$sum4))]],
} do
  local gates = cell:gsub(
    "%$sum(%d)",
    "(sums[(%1 - 1) * $channels + j] + sums[$width + (%1 - 1) * $channels + j])"
  )
  loops[op] = function(operation, a, weights, _, biases)
    local start, state = state_of(operation, (op == "lstm" and 2 or 1) * operation.shape[2])
    return start .. source.fill(RECURRENCE, { cell = gates }),
      {
        inputs = a[2],
        width = weights[2],
        step = operation.reverse and a[1] - 1 .. " - turn" or "turn",
        bias = biases and "d[j]" or 0,
        activated = operation.rectifies and "max(sum, 0)" or "tanh(sum)",
      },
      { state = state, sums = 2 * weights[2] }
  end
end

-- A stream keeps its count of steps, and then the steps themselves.
local REMEMBER = [[
  whole known = whole(state[0])
  if b[0] ~= 0 then
    for j < 3 * $channels do
      state[1 + known * 3 * $channels + j] = a[j]
    end
    state[0] = state[0] + 1
  end
]]

local ATTENTION = [[
  for t < $positions do
    whole keys = b[t] ~= 0 ? $keys : 0
    for head < $heads do
      whole first = head * $width
      real highest = real(-1e30)
      real total = 0
      for s < keys do
        real score = 0
        for j < $width do
          score = score + a[t * 3 * $channels + first + j] * $source(s * 3 + 1) * $channels + first + j]
        end
        scores[s] = $is_present ? score / sqrt(real($width)) : real(-1e30)
        highest = max(highest, scores[s])
      end
      for s < keys do
        scores[s] = exp(scores[s] - highest)
        total = total + scores[s]
      end
      for j < $width do
        real sum = 0
        for s < keys do
          sum = sum + scores[s] / total * $source(s * 3 + 2) * $channels + first + j]
        end
        y[t * $channels + first + j] = sum
      end
    end
  end]]

function loops.attention(operation, a)
  local most = operation.streams
  return (most and REMEMBER or "") .. ATTENTION,
    {
      heads = operation.heads,
      width = operation.shape[2] // operation.heads,
      keys = most and "known + 1" or operation.causal == 1 and "t + 1" or a[1],
      source = most and "state[1 + " or "a[",
      is_present = most and "b[0] ~= 0" or "b[s] ~= 0",
    },
    { scores = most or a[1], state = most and { state = 1 + most * a[2] } }
end

return loops
