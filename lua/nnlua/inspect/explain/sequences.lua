-- One step's gates, one row of attention, and an embedding's look-up.

local attention_head = require "nnlua.inspect.attention"
local catalog = require "nnlua.model.catalog"

---@type table<string, fun(working: nn.Working)>
local rules = {}

---One unit at one step of a recurrence.
---@class nn.Moment
---@field working nn.Working
---@field step integer from 0
---@field before? integer the step that gave its state
local Moment = {}
Moment.__index = Moment

---@param unit? integer
---@return number
function Moment:state(unit)
  local _, own, units = self.working:position()
  return self.before
      and self.working.probe:at(self.working.index, self.before * units + (unit or own))
    or 0
end

---Hands each number and its weight to `take`: the step's inputs, the state, or both.
---@param gate integer from 0
---@param part? "inputs"|"state"
---@param take fun(x: number, weight: number)
---@return number bias
function Moment:walk(gate, part, take)
  local working, bias = self.working, 0
  local _, unit, units = working:position()
  local inputs, width = working:shape(1)[2], working:shape(2)[2]
  for i = part == "state" and inputs or 0, (part == "inputs" and inputs or inputs + units) - 1 do
    local x = i < inputs and working:input(1, self.step * inputs + i) or self:state(i - inputs)
    take(x, working:input(2, i * width + gate * units + unit))
  end
  for row, own in ipairs(working.operation[4] and { "inputs", "state" } or {}) do
    bias = bias
      + ((part or own) == own and working:input(4, (row - 1) * width + gate * units + unit) or 0)
  end
  return bias
end

---@param gate integer
---@param part? "inputs"|"state"
---@return string[]
---@return number
function Moment:sum(gate, part)
  local working, terms = self.working, {}
  local bias = self:walk(
    gate,
    part,
    function(x, weight) terms[#terms + 1] = working:product(x, weight) end
  )
  return working:sum(terms, "product", working.operation[4] and bias)
end

---Writes a gate's working under a name.
---@param gate integer
---@param activation string
---@param name string
---@return number
function Moment:gate(gate, activation, name)
  local pieces, sum = self:sum(gate)
  local value = catalog.rows.activation[activation].call(sum)
  return self.working:write(name, self.working.page.bracketed(pieces, activation), value)
end

---The same number without its text, which would cost far more.
---@param gate integer
---@param activation string
---@return number
function Moment:value(gate, activation)
  local total = 0
  local bias = self:walk(gate, nil, function(x, weight) total = total + x * weight end)
  return catalog.rows.activation[activation].call(total + bias)
end

---@param working nn.Working
---@return nn.Moment[] up to the number's own step, without padding
local function moments_of(working)
  local own, moments = working:position(), {}
  local direction = working.operation.reverse and -1 or 1
  for step = direction > 0 and 0 or working.operation.shape[1] - 1, own, direction do
    local last = moments[#moments]
    moments[#moments + 1] = working:input(3, step) ~= 0
        and setmetatable({ working = working, step = step, before = last and last.step }, Moment)
      or nil
  end
  return moments
end

---@type table<string, fun(working: nn.Working, now: nn.Moment, all: nn.Moment[])>
local CELLS = {}

function CELLS.rnn(working, now)
  working:conclude(
    working.page.bracketed(now:sum(0), working.operation.rectifies and "relu" or "tanh")
  )
end

function CELLS.gru(working, now)
  local reset, update = now:gate(0, "sigmoid", "reset gate"), now:gate(1, "sigmoid", "update gate")
  local fresh, old =
    working:write("from the input", now:sum(2, "inputs")),
    working:write("from the state", now:sum(2, "state"))
  local candidate = working:write(
    "candidate",
    working:formula("tanh(%s + %s×%s)", fresh, reset, old),
    catalog.rows.activation.tanh.call(fresh + reset * old)
  )
  working:conclude(working:formula("(1 - %s)×%s + %s×%s", update, candidate, update, now:state()))
end

function CELLS.lstm(working, now, all)
  local cell = 0 -- the engine gives out only the states
  for i = 1, #all - 1 do
    cell = all[i]:value(1, "sigmoid") * cell + all[i]:value(0, "sigmoid") * all[i]:value(2, "tanh")
  end
  local input, forget = now:gate(0, "sigmoid", "input gate"), now:gate(1, "sigmoid", "forget gate")
  local candidate, output = now:gate(2, "tanh", "candidate"), now:gate(3, "sigmoid", "output gate")
  cell = working:write(
    "cell",
    working:formula("%s×%s + %s×%s", forget, cell, input, candidate),
    forget * cell + input * candidate
  )
  working:conclude(working:formula("%s×tanh(%s)", output, cell))
end

---@param working nn.Working
---@param presence integer its place among the inputs
---@return boolean
local function is_padding(working, presence)
  if working:input(presence, (working:position())) ~= 0 then return false end
  working.page:say("This step is padding, which gives 0.", 4)
  return true
end

for op, cell in pairs(CELLS) do
  rules[op] = function(working)
    if is_padding(working, 3) then return end
    local all, step, unit = moments_of(working), working:position()
    local before = all[#all].before
    working.page:say(
      ("Step %d, unit %d. A sum is over this step's inputs and %s."):format(
        step + 1,
        unit + 1,
        before and "the state after step " .. before + 1 or "the first state, of zeros"
      ),
      4
    )
    cell(working, all[#all], all)
  end
end

function rules.attention(working)
  if is_padding(working, 2) then return end
  local page, step, channel, channels = working.page, working:position()
  local width, query = channels // working.operation.heads, step + 1
  local head, seen, powers, shares =
    attention_head(working.probe, working.index, channel // width + 1, { query }), {}, {}, {}
  local highest = head.scores:row(1):max()
  local shift = math.abs(highest) > 100 and highest or 0
  for key, score in ipairs(head.scores:row(1):totable()[1]) do
    if score > -1e300 then
      seen[#seen + 1] = key
      powers[#seen] =
        { text = working:formula("exp(%s)", score - shift)[1], value = math.exp(score - shift) }
      shares[#seen] =
        working:product(head.weights:get(1, key), head.values:get(key, channel % width + 1))
    end
  end
  page:say(
    ("Step %d, head %d, which sees %d of the steps. A score is query·key / sqrt(%d), and the weights are their softmax. They mix the steps' values."):format(
      query,
      channel // width + 1,
      #seen,
      width
    ),
    4
  )
  local shown = page:largest(seen, 2, function(key) return head.weights:get(1, key) end)
  for _, key in ipairs(shown) do
    local terms = {}
    for i = 1, width do
      terms[i] = working:product(head.queries:get(1, i), head.keys:get(key, i))
    end
    working:write(
      "score of step " .. key,
      page.followed_by(
        page.bracketed((working:sum(terms, "product"))),
        ("/ sqrt(%d)"):format(width)
      ),
      head.scores:get(1, key)
    )
  end
  local total = working:write("total", working:sum(powers, "term"))
  for _, key in ipairs(shown) do
    working:write(
      "weight of step " .. key,
      working:formula("exp(%s) / %s", head.scores:get(1, key) - shift, total),
      head.weights:get(1, key)
    )
  end
  working:conclude((working:sum(shares, "product")))
end

function rules.embedding(working)
  local step, channel = working:position()
  working:conclude {
    ("the table's row %d, column %d"):format(math.floor(working:input(1, step)), channel + 1),
  }
end

return rules
