-- Adds a saved model's predictions to a table. "-" is standard input or output.
-- Usage: nnlua predict_csv.lua model.safetensors [file.csv [scored.csv]]
local nn = require "nnlua"

if arg[1] then
  nn.data.csv(arg[2] or "-"):save(arg[3] or "-", { predictions = nn.load(arg[1]) })
else -- with no model, it learns one to show what comes out
  local iris = nn.data.csv((arg[0]:match(".*/") or "") .. "data/iris.csv", { target = "species" })
  local train, test = iris:split(0.96)
  test:save("-", { predictions = nn.learn(train) })
end
