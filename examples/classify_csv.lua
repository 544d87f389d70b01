-- From a table to an evaluated classifier.
-- Usage: nnlua classify_csv.lua [file.csv [target column [model to save]]]
local nn = require "nnlua"

local path = arg[1] or (arg[0]:match(".*/") or "") .. "data/iris.csv"
local data = nn.data.csv(path, { target = arg[2] or -1, task = "classify" })
print(data)
print("\n" .. data:describe() .. "\n")

local train, test = data:split(0.8)
local net = nn.learn(train)
print(net:evaluate(test))
print("\n" .. tostring(net:importance(test)))
if arg[3] then net:save(arg[3]) end -- for predict_csv.lua

local inputs, label = test:row(1)
print(
  ("\nThe first test row is %s. The network says %s, with probability %.2f."):format(
    label,
    net:predict(inputs)
  )
)
