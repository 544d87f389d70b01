-- How one number of an operation comes about: formulas, products, reductions and norms.

local catalog = require "nnlua.model.catalog"
local shapes = require "nnlua.model.shapes"
local text = require "nnlua.support.text"

---@type table<string, fun(working: nn.Working)>
local rules = {}

-- Those that go number by number.
local NOTATION = {
  add = "%s + %s",
  subtract = "%s - %s",
  multiply = "%s×%s",
  divide = "%s / %s",
  power = "%s^%s",
  maximum = "max(%s, %s)",
  minimum = "min(%s, %s)",
  less = "less(%s, %s)",
  equal = "equal(%s, %s)",
  select = "select(%s, %s)",
  negate = "-%s",
  square = "%s²",
  log = "ln(%s)",
}
for op in
  ("exp sqrt abs sin cos erf floor " .. table.concat(catalog.names.activation, " ")):gmatch("%S+")
do
  NOTATION[op] = op ~= "softmax" and op ~= "linear" and op .. "(%s)" or nil
end

for op, format in pairs(NOTATION) do
  rules[op] = function(working)
    local second = working.operation[2] and working:input(2, working.place)
    working:conclude(working:formula(format, working:input(1, working.place), second))
  end
end

function rules.custom(working)
  local name = text.plain(working.probe.program.pairs[working.operation.pair].name)
  working:conclude { ("%s(%s)"):format(name, working.page:number(working:input(1, working.place))) }
end

function rules.product(working)
  local row, channel, channels = working:position()
  local inputs, terms = working:shape(2)[1], {}
  for i = 0, inputs - 1 do
    terms[i + 1] =
      working:product(working:input(1, row * inputs + i), working:input(2, i * channels + channel))
  end
  working:conclude(
    (working:sum(terms, "product", working.operation[3] and working:input(3, channel)))
  )
end

function rules.matmul(working)
  local row, channel, channels = working:position()
  local left, terms = working:shape(1), {}
  local inner, matrix = left[#left], row // left[#left - 1]
  for i = 0, inner - 1 do
    terms[i + 1] = working:product(
      working:input(1, row * inner + i),
      working:input(2, (matrix * inner + i) * channels + channel)
    )
  end
  working:conclude((working:sum(terms, "product")))
end

---@param working nn.Working
---@param op "sum"|"mean"|"max"
---@param numbers number[]
local function reduce(working, op, numbers)
  local page, terms = working.page, {}
  if op == "max" then
    local lowest = math.huge
    for _, number in ipairs(numbers) do
      lowest = math.min(lowest, number)
    end
    local kept, rest = page:largest(
      numbers,
      #numbers > 9 and 3 or 9,
      function(number) return number - lowest end
    )
    for i, number in ipairs(kept) do
      terms[i] = page:number(number) .. (i < #kept and "," or "")
    end
    terms[#terms + 1] = rest[1] and ("[and %s more]"):format(text.count(#rest))
    return working:conclude(page.bracketed(terms, "max"))
  end
  for i, number in ipairs(numbers) do
    terms[i] = working:term(number)
  end
  local pieces = working:sum(terms, "term")
  working:conclude(
    op == "mean" and page.followed_by(page.bracketed(pieces), "/ " .. #numbers) or pieces
  )
end

for _, op in ipairs { "sum", "mean", "max" } do
  rules[op] = function(working)
    local from, axis, numbers = working:shape(1), working.operation.axis, {}
    local after = shapes.count { table.unpack(from, axis + 1) }
    for i = 0, from[axis] - 1 do
      numbers[i + 1] =
        working:input(1, (working.place // after * from[axis] + i) * after + working.place % after)
    end
    reduce(working, op, numbers)
  end
end

---@param working nn.Working
---@param term fun(x: number): {text: string, value: number}
---@return table[] one for each channel at the number's position
local function across_channels(working, term)
  local row, _, channels = working:position()
  local terms = {}
  for i = 0, channels - 1 do
    terms[i + 1] = term(working:input(1, row * channels + i))
  end
  return terms
end

for op, format in pairs { softmax = "exp(%s) / %s", log_softmax = "%s - ln(%s)" } do
  rules[op] = function(working)
    local highest = -math.huge
    across_channels(working, function(x)
      highest = math.max(highest, x)
      return {}
    end)
    local shift = math.abs(highest) > 100 and highest or 0
    if shift ~= 0 then
      working.page:say(
        ("%s is taken off each first, which changes nothing."):format(working.page:number(shift)),
        4
      )
    end
    local total = working:write(
      "total",
      working:sum(
        across_channels(
          working,
          function(x)
            return { text = working:formula("exp(%s)", x - shift)[1], value = math.exp(x - shift) }
          end
        ),
        "term"
      )
    )
    working:conclude(working:formula(format, working:input(1, working.place) - shift, total))
  end
end

function rules.standardise(working)
  local page, _, _, channels = working.page, working:position()
  local function average(name, term)
    local pieces, total = working:sum(across_channels(working, term), "term")
    return working:write(
      name,
      page.followed_by(page.bracketed(pieces), "/ " .. channels),
      total / channels
    )
  end
  page:say("The mean and the variance are those of the channels at this position.", 4)
  local mean = average("mean", function(x) return working:term(x) end)
  local variance = average(
    "variance",
    function(x) return { text = working:formula("(%s - %s)²", x, mean)[1], value = (x - mean) ^ 2 } end
  )
  working:conclude(
    working:formula(
      "(%s - %s) / sqrt(%s + %s)",
      working:input(1, working.place),
      mean,
      variance,
      working.operation.eps
    )
  )
end

function rules.batch_norm(working)
  local _, channel = working:position()
  local function of_channel(input) return working:input(input, channel) end
  working.page:say(
    "This is (x - mean) / sqrt(variance + eps) × scale + shift, with the channel's running mean and variance. Training takes those of the batch.",
    4
  )
  working:conclude(
    working:formula(
      "(%s - %s) / sqrt(%s + %s) × %s + %s",
      working:input(1, working.place),
      of_channel(4),
      of_channel(5),
      working.operation.eps,
      of_channel(2),
      of_channel(3)
    )
  )
end

return { rules = rules, NOTATION = NOTATION, reduce = reduce }
