-- Times one case through the public API: nnlua time_nnlua.lua FOLDER CASE
-- Prints the best seconds, and then the first row's outputs, after a few steps in float64 if it trains.
local best_time = require "timing"
local core = require "nnlua.core"
local nn = require "nnlua"

local case = require("dkjson").decode(arg[2])

local function read(name) return nn.tensor(core.read_idx(arg[1] .. "/" .. name), case.dtype) end
local x, y, parameters = read("x"), read("y"), read("parameters")

local function fresh_network(dtype)
  local spec = { activation = case.activation, output = case.output, dtype = dtype or case.dtype }
  return nn.network(table.move(case.widths, 1, #case.widths, 1, spec)):set_parameters(parameters)
end

local function time_forward(net)
  local inputs, out = x, nn.zeros(case.rows, case.widths[#case.widths], case.dtype)
  if case.form == "table" then
    inputs, out = case.rows == 1 and x:totable()[1] or x:totable(), {}
  end
  return best_time(function()
    return function(repeats)
      for _ = 1, repeats do
        net:forward(inputs, out)
      end
    end
  end)
end

local function time_training()
  local epochs = case.rows == case.batch and 1000 or 1
  local options = { epochs = epochs, batch = case.batch, optimizer = case.sgd and "sgd" or nil }
  local arguments = case.form == "table" and { x:totable(), y:totable(), options }
    or { x, y, options }
  if case.images then
    local files = case.fashion .. "/train-%s-ubyte.gz"
    arguments = { nn.data.idx(files:format("images-idx3"), files:format("labels-idx1")), options }
  end
  return best_time(function()
    local net = fresh_network()
    return function(repeats)
      for _ = 1, repeats do
        net:fit(table.unpack(arguments))
      end
    end
  end) / epochs
end

local net = fresh_network()
local seconds = case.work == "forward" and time_forward(net) or time_training()
if case.work == "train" then
  net = fresh_network("float64")
  local rows = math.min(case.rows, case.batch * case.checked_steps)
  net:fit(
    core.take(x, nil, 1, rows),
    core.take(y, nil, 1, rows),
    { epochs = 1, batch = case.batch, shuffle = false }
  )
end
print(seconds, table.unpack(net:forward(x:row(1)):totable()[1]))
