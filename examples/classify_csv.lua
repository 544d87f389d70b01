-- From a table to an evaluated classifier. Usage: nnlua classify_csv.lua [file.csv [target column]]
local nn = require "nnlua"

local path = arg[1] or (arg[0]:match(".*/") or "") .. "data/iris.csv"
local data = nn.data.csv(path, { target = arg[2] or -1, task = "classify" })
print(data)
print("\n" .. data:describe() .. "\n")

local train, test = data:split(0.8)
local net = nn.network_for(train, { 32, 16 })
net:fit(train, { epochs = 300, validation = 0.15, patience = 30 })
print(net:evaluate(test))

local inputs, label = test:row(1)
print(
  ("\nThe first test row is %s. The network says %s, with probability %.2f."):format(
    label,
    net:predict(inputs)
  )
)
