-- Which width, activation and learning rate suit the spirals? Usage: nnlua sweep.lua [journal]
-- It uses every core. The same script runs on a cluster with: mpirun -n 8 nnlua sweep.lua
local nn = require "nnlua"

local data = nn.data.spirals(500)

local results = nn.sweep({
  width = { 8, 32 },
  activation = { "relu", "tanh", "gelu" },
  lr = { 0.001, 0.01 },
  seed = { 1, 2, 3, 4 },
}, function(p)
  local train, test = data:split(0.8) -- the same split for every setting with this seed
  local net = nn.network_for(train, { p.width, p.width }, { activation = p.activation })
  net:fit(train, { epochs = 150, optimizer = nn.adam { lr = p.lr } })
  return { accuracy = net:evaluate(test).accuracy }
end, { journal = arg[1] })

local settings = results:over("seed")
print(settings)

local best = settings:best()
print(
  ("\n%d %s units at a rate of %g reach an accuracy of %.3f."):format(
    best.params.width,
    best.params.activation,
    best.params.lr,
    best.result.accuracy
  )
)
