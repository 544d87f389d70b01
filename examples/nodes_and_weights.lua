-- A network as nodes and weights: 2-8-4-2-1, sigmoid throughout, bias units left unconnected.
local nn = require "nnlua"

local net = nn.network {
  2,
  8,
  4,
  2,
  1,
  activation = "sigmoid",
  output = "sigmoid",
  bias = false,
  dtype = "float64",
}
print(net:nodes())

for line in io.lines((arg[0]:match(".*/") or "") .. "data/xor_weights.csv") do
  local from, to, weight = line:match("^(%d+),(%d+),(.+)$")
  if from then net:set_weight(tonumber(from), tonumber(to), tonumber(weight)) end
end
print("\n" .. tostring(net:connections()))

local x, y = { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }, { 0, 1, 1, 0 }

local function predict(title)
  print("\n" .. title)
  for i, row in ipairs(x) do
    print(("%d, %d, %d: %.16f"):format(row[1], row[2], y[i], net:forward(row)[1]))
  end
end

predict("With these weights, all four predictions are near one half:")

-- Slopes fade through four sigmoids, so plain SGD crawls. Adam scales each weight's step back up.
print(
  "\n"
    .. tostring(
      net:fit(x, y, { epochs = 5000, optimizer = nn.adam { lr = 0.03 }, target_loss = 0.002 })
    )
)
predict("After training:")
