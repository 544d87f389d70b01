-- Prints seconds: a grid of 48 classifiers, each on 3 folds, with 1 worker and with 2; the best mean
-- accuracy; and one empty trial. nnlua time_sweep.lua FILE
local clock = require("nnlua.core").clock
local nn = require "nnlua"

local data = nn.data.csv(arg[1], { target = -1, task = "classify" })
local grid = {
  width = { 8, 16, 32, 64 },
  activation = { "relu", "tanh", "sigmoid" },
  lr = { 1e-3, 3e-3, 1e-2, 3e-2 },
}

local function trial(p)
  local total = 0
  for train, test in data:folds(3) do
    local net = nn.network_for(train, { p.width }, { activation = p.activation })
    net:fit(train, { epochs = 100, batch = 32, optimizer = nn.adam { lr = p.lr } })
    total = total + net:evaluate(test).accuracy
  end
  return total / 3
end

local function best_of_five(...)
  local best, results = math.huge, nil
  for _ = 1, 5 do
    local start = clock()
    results = nn.sweep(...)
    best = math.min(best, clock() - start)
  end
  return best, results
end

local one = best_of_five(grid, trial, { workers = 1 })
local two, results = best_of_five(grid, trial, { workers = 2 })
local empty = best_of_five(
  { x = nn.uniform(0, 1) },
  function(p) return p end,
  { workers = 1, trials = 200 }
)
print(one, two, results:best("result", "max").result, empty / 200)
