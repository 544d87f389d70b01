-- How first weights are drawn, as the core takes it: a name, and perhaps two numbers.

local check = require "nnlua.support.check"

local initialisers = {}

local check_init_name = check.one_of { "he", "glorot", "lecun", "zeros" }
local check_distribution = check.one_of { "uniform", "normal" }
-- Far below float32's limit, so that a draw cannot overflow.
local check_init_number = check.number(
  "a number of size below 1e30",
  function(value) return math.abs(value) < 1e30 end
)

---@param init any
---@return table
function initialisers.check(init)
  if init == "uniform" or init == "normal" then
    check.fail('init "%s" needs two numbers: {"uniform", low, high} or {"normal", mean, sd}', init)
  end
  if type(init) ~= "table" then return { check_init_name(init, "init") } end
  local uniform = check_distribution(init[1], "distribution for init") == "uniform"
  check.list(init, "init", 3)
  local first = check_init_number(init[2], uniform and "init's low end" or "init's mean")
  local second =
    check_init_number(init[3], uniform and "init's high end" or "init's standard deviation")
  if uniform and second < first then
    check.fail("init's low end, %s, is above its high end, %s", first, second)
  end
  if not uniform then check.not_negative(second, "init's standard deviation") end
  return { init[1], first, second }
end

---Text that is the same for equal initialisers.
---@param init table from `initialisers.check`
---@return string
function initialisers.key(init)
  return init[2] and ("%s %a %a"):format(table.unpack(init)) or init[1]
end

return initialisers
