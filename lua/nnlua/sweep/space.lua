-- The parameters of a sweep's trials: a grid, or random draws.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local space = {}

local MOST_TRIALS = 1000000

local Range = { __name = "range" }

function Range:__tostring()
  return ("nn.%s(%s, %s)"):format(
    self.is_log and "log_uniform" or "uniform",
    text.of(self.low),
    text.of(self.high)
  )
end

---@param is_log boolean
---@return fun(low: number, high: number): table
local function range_maker(is_log)
  local rule = is_log and check.positive or check.finite
  return function(low, high)
    if rule(low, "the low end") > rule(high, "the high end") then
      check.fail("the low end, %s, is above the high end, %s", low, high)
    end
    return setmetatable({ low = low, high = high, is_log = is_log }, Range)
  end
end

space.uniform, space.log_uniform = range_maker(false), range_maker(true)

---@param choices table
---@return any
local function draw(choices)
  local share = core.uniform()
  if getmetatable(choices) ~= Range then return choices[math.floor(share * #choices) + 1] end
  local low, high = choices.low, choices.high
  return choices.is_log and low * (high / low) ^ share or low + (high - low) * share
end

---A grid goes in the order of the names, with the last changing fastest. A longer list of draws
---starts with the same ones as a shorter.
---@param given any
---@param count? integer of random draws
---@param seed integer
---@return table[] trials
---@return string[] names
function space.trials(given, count, seed)
  local size, lists = 1.0, {}
  for name, choices in pairs(check.table(given, "the parameters of a sweep")) do
    check.string(name, "a parameter's name")
    if getmetatable(choices) == Range then
      if not count then
        check.fail('"%s" is a range, so say how many draws to make, as in {trials = 50}', name)
      end
    elseif type(choices) ~= "table" or #choices == 0 then
      check.fail(
        '"%s" must be a list of values or a range such as nn.uniform(0, 1), not %s',
        name,
        core.describe(choices)
      )
    end
    if getmetatable(choices) ~= Range then check.list(choices, ('"%s"'):format(name)) end
    size, lists[name] = size * #choices, choices
  end
  local total = count or size
  if total > MOST_TRIALS then
    check.fail("the sweep would have %.0f trials: the limit is %d", total, MOST_TRIALS)
  end

  local names, trials, outer = tables.sorted_keys(lists), {}, core.generator(seed)
  for number = 1, math.floor(total) do
    local params, rest = {}, number - 1
    for i = #names, 1, -1 do
      local choices = lists[names[i]]
      if count then
        params[names[i]] = draw(choices)
      else
        params[names[i]], rest = choices[rest % #choices + 1], rest // #choices
      end
    end
    trials[number] = params
  end
  core.generator(outer)
  return trials, names
end

return space
