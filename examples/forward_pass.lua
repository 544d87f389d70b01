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

-- Every step of the first network, as at a blackboard.
print("\n" .. net:explain({ 1, 1 }, { 0 }) .. "\n")

-- The five textbook activations and the four losses, on plain values.
for _, name in ipairs { "sigmoid", "tanh", "relu", "linear", "softmax" } do
  local values = nn.activation[name] { -2, 0, 2 }
  print(("%-7s of -2, 0, 2: %7.4f %7.4f %7.4f"):format(name, table.unpack(values)))
end

local predicted, right = { 0.02, 0.88, 0.05, 0.03, 0.02 }, { 0, 1, 0, 0, 0 }
for _, name in ipairs { "mse", "mae", "binary_cross_entropy", "categorical_cross_entropy" } do
  print(("%-25s %.6f"):format(name, nn.loss[name](predicted, right)))
end
