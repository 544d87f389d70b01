-- Predicts an amount. Usage: nnlua regression.lua [file.csv [target column [model to save]]]
local nn = require "nnlua"

local data
if arg[1] then
  data = nn.data.csv(arg[1], { target = arg[2] or -1, task = "regress" })
else -- made-up houses
  local houses, districts, draws = {}, { "hills", "harbour", "centre" }, nn.rand(600, 3)
  for i, draw in ipairs(draws:totable()) do
    local area, age, district = 40 + 160 * draw[1], 90 * draw[2], i % 3 + 1
    local price = area * (1500 + 700 * district) * 0.99 ^ age + 20000 * draw[3]
    houses[i] = { area = area, age = age, district = districts[district], price = price }
  end
  data = nn.data.rows(houses, { target = "price" })
end
print(data)

local train, test = data:split(0.8)
local net = nn.learn(train)
print(net:evaluate(test))
print(nn.plot.predictions(net, test))
if arg[3] then net:save(arg[3]) end -- for predict_csv.lua

-- The network keeps its scaling, so it answers in the target's own units.
print("\n      actual    predicted")
for row = 1, math.min(#test, 5) do
  local inputs, actual = test:row(row)
  print(("%12.6g %12.6g"):format(actual, net:predict(inputs)))
end
