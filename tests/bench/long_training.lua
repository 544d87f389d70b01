-- Trains on random rows and prints each epoch's seconds: nnlua long_training.lua EPOCHS BATCH WIDTH...
local clock = require("nnlua.core").clock
local nn = require "nnlua"

local spec, y = { output = "softmax" }, {}
for i = 3, #arg do
  spec[i - 2] = tonumber(arg[i])
end
spec[#spec + 1] = 10
for row = 1, 4096 do
  y[row] = row % 10 + 1
end

local last = clock()
nn.network(spec):fit(nn.randn(#y, spec[1]), y, {
  epochs = tonumber(arg[1]),
  batch = tonumber(arg[2]),
  on_epoch = function()
    print(clock() - last)
    last = clock()
  end,
})
