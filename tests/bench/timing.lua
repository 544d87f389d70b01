-- Times a function as timing.py does.
local clock = require("nnlua.core").clock

local BUDGET, SAMPLE = 0.2, 0.01 -- seconds

-- `prepare` gives a function that does the work `repeats` times.
return function(prepare)
  prepare()(1)
  local repeats, samples, best, finish = 1, 0, math.huge, clock() + BUDGET
  while samples < 3 or clock() < finish do
    local run = prepare()
    local start = clock()
    run(repeats)
    local elapsed = clock() - start
    samples, best = samples + 1, math.min(best, elapsed / repeats)
    repeats = elapsed < SAMPLE and 2 * repeats or repeats
  end
  return best
end
