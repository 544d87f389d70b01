-- nnlua time_learn.lua TASK TRAIN TEST [TRAIN TEST ...]
-- Prints the mean error (log loss, or RMSE over the target's deviation) and the mean seconds to learn.
local clock = require("nnlua.core").clock
local nn = require "nnlua"

local function read(path) return nn.data.csv(path, { target = -1, task = arg[1] }) end

local folds, errors, seconds = (#arg - 1) // 2, 0, 0
for fold = 1, folds do
  local train, start = read(arg[2 * fold]), clock()
  local net = nn.learn(train, { progress = false })
  seconds = seconds + clock() - start
  local report = net:evaluate(read(arg[2 * fold + 1]))
  errors = errors + (report.accuracy and report.loss or math.sqrt(1 - report.r2))
end
print(errors / folds, seconds / folds)
