-- Times a function as timing.py does, in the turns that harness.py deals out.
local clock = require("nnlua.core").clock

local TURNS, TURN, SAMPLE = 12, 0.05, 0.01 -- the last two in seconds

local function wait_for_turn()
  print("turn")
  io.flush()
  return io.read() ~= "enough"
end

-- `prepare` gives a function that does the work `repeats` times.
return function(prepare)
  prepare()(1)
  local repeats, best = 1, math.huge
  for turn = 1, TURNS do
    if not wait_for_turn() and turn > 1 then break end
    local finish = clock() + TURN
    repeat
      local run = prepare()
      local start = clock()
      run(repeats)
      local elapsed = clock() - start
      best = math.min(best, elapsed / repeats)
      repeats = elapsed < SAMPLE and 2 * repeats or repeats
    until clock() > finish
  end
  return best
end
