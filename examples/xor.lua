-- XOR: the smallest problem that needs a hidden layer.
local nn = require "nnlua"

local x = { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }
local y = { 0, 1, 1, 0 }
local net = nn.network { 2, 8, 1, activation = "tanh", output = "sigmoid" }
print(net)

local function show(title)
  print("\n" .. title)
  for i, row in ipairs(x) do
    print(("%d xor %d = %.3f  (should be %d)"):format(row[1], row[2], net:forward(row)[1], y[i]))
  end
end

show("Before training:")
local history = net:fit(x, y, { epochs = 500, optimizer = nn.adam { lr = 0.05 } })
show("After training:")

print("\n" .. tostring(nn.plot.loss(history)))
print("\n" .. tostring(nn.plot.boundary(net, x, y)))
