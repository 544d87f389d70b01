-- A forward pass as matrices: 2 inputs, 3 sigmoid units, 1 linear output.
local nn = require "nnlua"

local x, target = nn.tensor { 1, 1 }, nn.tensor { 0 }
local w1 = nn.tensor { { 0.8, 0.4, 0.3 }, { 0.2, 0.9, 0.5 } }
local w2 = nn.tensor { { 0.3 }, { 0.5 }, { 0.9 } }

-- By hand, with tensors.
local sums = x:matmul(w1)
local hidden = 1 / (1 + (-sums):exp())
local output = hidden:matmul(w2)
print("hidden sums", sums)
print("after sigmoid", hidden)
print("output", output:get(1, 1))
print("mean squared error", ((output - target) ^ 2):mean())

-- The same as a network.
local net = nn.network { 2, 3, 1, activation = "sigmoid", bias = false, dtype = "float64" }
net:set_weights(1, w1)
net:set_weights(2, w2)
print("\nthe network's output", net:forward({ 1, 1 })[1])
print("the network's loss", net:loss(x, target))

-- With biases, and over a whole data set. A bias is one row, added to every row of sums.
local inputs, targets =
  nn.tensor { { 0, 0 }, { 0, 1 }, { 1, 1 } }, nn.tensor { { 0 }, { 1 }, { 0 } }
local b1, b2 = nn.tensor { 0.1, -0.2, 0.3 }, nn.tensor { -0.5 }
local outputs = nn.activation.sigmoid(inputs:matmul(w1) + b1):matmul(w2) + b2
print("\nwith biases, by hand", nn.loss.mse(outputs, targets))

local biased = nn.network { 2, 3, 1, activation = "sigmoid", dtype = "float64" }
biased:set_weights(1, w1, b1)
biased:set_weights(2, w2, b2)
print("with biases, as a network", biased:loss(inputs, targets))
