-- Prints pairs of seconds: the forward pass of a graph and of the same in plain Lua, for a shallow
-- and for a deep one; then building and running graphs of 100,000 and of 10,000 connections.
local best_time = require "timing"
local nn = require "nnlua"

local INPUTS, OUTPUTS, FAN_IN = 10, 4, 10

-- Each node draws on ten earlier ones at random, from before its own group of `width` nodes.
local function random_spec(connections, width)
  local last = INPUTS + connections // FAN_IN
  local spec =
    { inputs = {}, outputs = {}, connections = {}, activation = "sigmoid", output = "sigmoid" }
  for node = 1, last do
    if node <= INPUTS then table.insert(spec.inputs, node) end
    if node > last - OUTPUTS then table.insert(spec.outputs, node) end
    local used, count = {}, 0
    while node > INPUTS and count < FAN_IN do
      local from = math.random(math.min((node - 1) // width * width, last - OUTPUTS))
      if not used[from] then
        used[from], count = true, count + 1
        table.insert(spec.connections, { from = from, to = node, weight = math.random() - 0.5 })
      end
    end
  end
  return spec
end

local function in_plain_lua(spec)
  local sources, weights, ends, values, exp = {}, {}, { [INPUTS] = 0 }, {}, math.exp
  for c, connection in ipairs(spec.connections) do
    sources[c], weights[c], ends[connection.to] = connection.from, connection.weight, c
  end
  local last = spec.outputs[OUTPUTS]
  return function(_, row, out)
    local from, weight, value = sources, weights, table.move(row, 1, INPUTS, 1, values)
    for node = INPUTS + 1, last do
      local sum = 0.0
      for c = ends[node - 1] + 1, ends[node] do
        sum = sum + value[from[c]] * weight[c]
      end
      value[node] = 1 / (1 + exp(-sum))
    end
    return table.move(value, last - OUTPUTS + 1, last, 1, out)
  end
end

local row, out = nn.rand(1, INPUTS):totable()[1], {}

local function time(forward, subject)
  print(best_time(function()
    collectgarbage()
    return function(repeats)
      for _ = 1, repeats do
        forward(subject, row, out)
      end
    end
  end))
end

math.randomseed(1)
for _, width in ipairs { 10, 1 } do
  local spec = random_spec(300, width)
  local net, plain_forward = nn.graph(spec), in_plain_lua(spec)
  assert(math.abs(net:forward(row)[OUTPUTS] - plain_forward(nil, row, out)[OUTPUTS]) < 1e-6)
  time(net.forward, net)
  time(plain_forward)
end
for _, size in ipairs { 100000, 10000 } do
  time(function(spec) nn.graph(spec):forward(row, out) end, random_spec(size, 1))
end
