-- An activation and a loss of your own: each is a function and its derivative.
local nn = require "nnlua"

local sine = { name = "sine", forward = math.sin, derivative = math.cos }

-- Guessing too low costs nine times as much as too high, so the network learns an upper bound.
local pinball = {
  name = "pinball",
  value = function(p, y) return p < y and 0.9 * (y - p) or 0.1 * (p - y) end,
  derivative = function(p, y) return p < y and -0.9 or 0.1 end,
}

local x = nn.rand(400, 1) * 4
local y = x:map(math.sin) + nn.randn(400, 1) * 0.2

local net = nn.network { 1, 8, 1, activation = sine, loss = pinball }
print(net)
print(("largest error in the gradient: %.1e"):format(net:gradcheck(x, y)))

net:fit(x, y, {
  epochs = 100,
  optimizer = nn.adam { lr = 0.02 },
  schedule = nn.schedule.cosine { epochs = 100 },
})
local below = (net:forward(x) - y):map(function(gap) return gap > 0 and 1 or 0 end)
print(("%.0f%% of the points lie below the curve"):format(100 * below:mean()))
