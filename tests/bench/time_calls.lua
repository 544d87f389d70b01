-- nnlua time_calls.lua ROWS COLUMNS HIDDEN FOLDER      prints each call's name and its seconds
local nn = require "nnlua"
local time = dofile((arg[0]:gsub("time_calls", "timing")))

local rows, columns, hidden = tonumber(arg[1]), tonumber(arg[2]), tonumber(arg[3])
local path = arg[4] .. "/model"
local a, b, row = nn.rand(rows, columns), nn.rand(rows, columns), nn.rand(1, columns)
local square, lists = nn.rand(columns, columns), a:totable()
local data = nn.data.npy(arg[4] .. "/x.npy", arg[4] .. "/y.npy", { task = "classify" })
local net = nn.network_for(data, { hidden })
local series = nn.rand(1, rows):totable()[1]
local column, places, twin = nn.rand(rows, 1), {}, net:clone()
for i = 1, rows // 2 do
  places[i] = rows + 1 - 2 * i
end
net:save(path)

for _, call in ipairs {
  { "from a table", function() nn.tensor(lists) end },
  { "to a table", function() a:totable() end },
  { "randn", function() nn.randn(rows, columns) end },
  { "a + b", function() return a + b end },
  { "a * row", function() return a * row end },
  { "a ^ 1.5", function() return a ^ 1.5 end },
  { "exp", function() a:exp() end },
  { "log", function() a:log() end },
  { "sum", function() a:sum() end },
  { "argmax", function() a:argmax() end },
  { "sum of each column", function() a:sum(1) end },
  { "max of each column", function() a:max(1) end },
  { "argmax of each row", function() a:argmax(2) end },
  { "a * column", function() return a * column end },
  { "clamp", function() a:clamp(0.25, 0.5) end },
  { "sin", function() a:sin() end },
  { "rows by a list", function() a:rows(places) end },
  { "columns", function() a:columns(2, 5) end },
  { "concat", function() nn.concat { a, b } end },
  { "transpose", function() a:transpose() end },
  { "matmul", function() a:matmul(square) end },
  { "tanh", function() nn.activation.tanh(a) end },
  { "softmax", function() nn.activation.softmax(a) end },
  { "mse", function() nn.loss.mse(a, b) end },
  { "binary cross-entropy", function() nn.loss.binary_cross_entropy(a, b) end },
  { "evaluate", function() net:evaluate(data) end },
  { "predict", function() net:predict(data) end },
  { "split", function() data:split(0.8) end },
  { "save", function() net:save(path) end },
  { "load", function() nn.load(path) end },
  { "save, against pickle", function() net:save(path) end },
  { "load, against pickle", function() nn.load(path) end },
  { "clone", function() net:clone() end },
  { "mutate", function() net:mutate { sigma = 1e-4 } end },
  { "blend", function() twin:blend(net, 0.01) end },
  { "connections", function() net:connections() end },
  { "export to Lua", function() net:export(path .. ".lua") end },
  { "export to C", function() net:export(path .. ".c") end },
  { "export to ONNX", function() net:export(path .. ".onnx") end },
  { "plot a line", function() nn.plot.line(series):svg() end },
  { "plot the network", function() nn.plot.network(net):svg() end },
} do
  local work = call[2]
  local function repeated(repeats)
    for _ = 1, repeats do
      work()
    end
  end
  print(call[1], time(function() return repeated end))
end
