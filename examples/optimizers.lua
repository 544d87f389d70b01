-- Six optimizers on one problem, each from the same first weights.
local nn = require "nnlua"

local x = nn.rand(500, 1) * 6 - 3
local y = x:map(function(value) return math.sin(2 * value) end)

local contestants = {
  { "SGD", nn.sgd { lr = 0.02 } },
  { "momentum", nn.sgd { lr = 0.02, momentum = 0.9 } },
  { "Nesterov", nn.sgd { lr = 0.02, momentum = 0.9, nesterov = true } },
  { "RMSprop", nn.rmsprop { lr = 0.003 } },
  { "Adam", nn.adam { lr = 0.01 } },
  { "AdamW", nn.adamw { lr = 0.01 } },
}

print("loss in epoch      1       10      100")
for _, contestant in ipairs(contestants) do
  local net = nn.network { 1, 32, 32, 1, activation = "tanh", seed = 1 }
  local loss = net:fit(x, y, {
    epochs = 100,
    optimizer = contestant[2],
    schedule = nn.schedule.cosine { epochs = 100, warmup = 2 },
  }).loss
  print(("%-11s %8.5f %8.5f %8.5f"):format(contestant[1], loss[1], loss[10], loss[100]))
end
