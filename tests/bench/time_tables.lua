-- nnlua time_tables.lua load FILE      prints the seconds to load it
-- nnlua time_tables.lua FILE TASK      prints the 5-fold score and its seconds, as means of three seeds
local clock = require("nnlua.core").clock
local nn = require "nnlua"

local start = clock()
if arg[1] == "load" then
  print(#nn.data.csv(arg[2]), clock() - start)
  return
end

local SEEDS, total = 3, 0
local data = nn.data.csv(arg[1], { target = -1, task = arg[2] })
for seed = 1, SEEDS do
  nn.seed(seed)
  for train, test in data:folds(5) do
    local net = nn.network_for(train, { 32, 16 })
    net:fit(train, { epochs = 200, validation = 0.15, patience = 20 })
    local report = net:evaluate(test)
    total = total + (report.accuracy or report.r2)
  end
end
print(total / 5 / SEEDS, (clock() - start) / SEEDS)
