-- Times one of models.lua: nnlua time_model.lua FOLDER CASE
-- Prints the best seconds, and then the loss of the first batch, or the first row's outputs.
local best_time = require "timing"
local core = require "nnlua.core"
local nn = require "nnlua"

local case = require("dkjson").decode(arg[2])

local function read(name) return nn.tensor(core.read_idx(arg[1] .. "/" .. name), "float32") end
local x, y = read("x"), read("y")

local function fresh_network()
  local spec = require("models")[case.model](case)
  spec.seed = 1
  return nn.network(spec)
end

local net = fresh_network()
assert(io.open(arg[1] .. "/parameters", "wb")):write(core.to_bytes(net:parameters())):close()

-- It gives the outputs of the last step.
local function streamer()
  local stream, steps, out = net:stream(), x:reshape(case.shape[1], -1):totable(), {}
  return function(repeats)
    for _ = 1, repeats do
      stream:reset()
      for _, step in ipairs(steps) do
        stream:step(step, out)
      end
    end
    return out
  end
end

if case.streams then return print(best_time(streamer), table.unpack(streamer()(1))) end

-- Training starts afresh for each sample. A forward pass runs warm, as the peers' do.
local function prepare()
  local own = case.batch > 0 and fresh_network() or net
  local out = net:forward(x)
  return function(repeats)
    for _ = 1, repeats do
      if case.batch > 0 then
        own:fit(x, y, { epochs = 1, batch = case.batch })
      else
        own:forward(x, out)
      end
    end
  end
end

local checked = case.batch > 0 and { net:loss(x:rows(1, case.batch), y:rows(1, case.batch)) }
print(best_time(prepare), table.unpack(checked or net:forward(x:row(1)):totable()[1]))
