-- One trained network of each kind, with rows to try it on and a way to train it further.
local catalog = require "nnlua.model.catalog"
local nn = require "nnlua"
local plain = require "support.plain"

local zoo = { ODD_NAMES = { 'say "hi"\n]]', "*/ \\ ??/ é $name %d", "\0\xff" } }

local function records()
  return plain.list(60, function(i)
    local size = i % 7 ~= 0 and 1e9 + i * i % 17 or nil
    return {
      [zoo.ODD_NAMES[1]] = size,
      colour = zoo.ODD_NAMES[i % 3 + 1],
      wet = i % 2 == 0,
      price = 1e6 + i % 5 + 0.5,
      kind = zoo.ODD_NAMES[i % 5 % 3 + 1],
    }
  end)
end

local function with_dates_and_tails()
  local rows = records()
  for i, row in ipairs(rows) do
    row.at = i % 5 > 0 and os.date("!%Y-%m-%d %H:%M", 1000000000 + i * 40000) or nil
    row.tail, row.colour = i == 2 and -1e6 or 1.1 ^ (i * 37 % 61), i % 4 > 0 and row.colour or nil
  end
  return rows
end

local function on_table(target, dtype, rows)
  local data = nn.data.rows(
    rows or records(),
    { target = target, drop = target == "price" and "kind" or "price" }
  )
  local animal = { net = nn.network_for(data, { 5 }, { seed = 1, dtype = dtype }), data = { data } }
  animal.rows, animal.tensor =
    plain.list(8, function(i) return (data:row(i)) end),
    require("nnlua.core").take(data:tensors(), nil, 1, 8)
  return animal
end

local function on_numbers(net, y)
  local x = plain.list(8, function(i) return { math.sin(i), 3 * math.cos(2 * i), i - 4 } end)
  return {
    net = net,
    data = { x, y or plain.list(8, function(i) return i % 2 + 1 end) },
    rows = x,
    tensor = nn.tensor(x),
  }
end

local function every_activation(dtype)
  local spec =
    { 3, seed = 1, dtype = dtype, optimizer = nn.rmsprop { centered = true, momentum = 0.1 + 0.2 } }
  for i, name in ipairs(catalog.names.activation) do
    spec[i + 1] = nn.dense(4, name, { bias = i ~= 2, init = { "normal", 0.1, 2 / 3 } })
  end
  table.move({ nn.dropout(1 / 3), nn.dense(2, "softmax") }, 1, 2, #spec + 1, spec)
  return on_numbers(nn.network(spec))
end

local function graph(output, activations)
  local connections = plain.map({
    { 1, 5 },
    { 0, 5 },
    { 2, 6 },
    { 5, 7 },
    { 6, 7 },
    { 3, 8 },
    { 7, 8 },
    { 5, 9 },
    { 0, 9 },
    { 20, 9 },
  }, function(ends) return { from = ends[1], to = ends[2] } end)
  return nn.graph {
    inputs = { 3, 1, 2 },
    bias = { 0 },
    hidden = { 20 },
    outputs = { 9, 8 },
    connections = connections,
    output = output,
    activations = activations,
    seed = 1,
  }
end

local function program()
  local twice = nn.shared(nn.dense(3, "tanh"))
  local function middle(x)
    local pairs = nn.concat({ twice(x), twice(x * { 1, 2, 3 }) }):reshape(2, 3):transpose()
    nn.penalty((pairs ^ 2):mean() / 10)
    local mixed = pairs:matmul(nn.parameter({ 2, 2 }, { name = "mix" })):max(2)
    return mixed:sin() + 0.1 * nn.noise { 3 }
  end
  local net = nn.network {
    3,
    3,
    nn.layer(middle, { name = "middle" }),
    graph("tanh", { [8] = "elu" }),
    loss = function(p, y) return ((p - y) ^ 4):sum() end,
    seed = 1,
  }
  return on_numbers(net:freeze(1), plain.rows(8, 2, 0.5, 0.5))
end

local MAKERS = {
  program = program,
  dense = function() return every_activation("float32") end,
  dense64 = function() return every_activation("float64") end,
  graph = function() return on_numbers(graph("softmax", { [5] = "gelu", [20] = "sigmoid" })) end,
  mixed_graph = function()
    return on_numbers(graph("tanh", { [8] = "elu" }), plain.rows(8, 2, 0.5, 0.5))
  end,
  classifier = function() return on_table("kind") end,
  encoded = function() return on_table("price", nil, with_dates_and_tails()) end,
  binary = function() return on_table("wet", "float64") end,
  regression = function() return on_table("price") end,
}

function zoo.train(animal, net)
  local arguments = { table.unpack(animal.data) }
  arguments[#arguments + 1] = { epochs = 3, batch = 5 }
  net:fit(table.unpack(arguments))
  return net
end

function zoo.all()
  local animals = {}
  for name, make in pairs(MAKERS) do
    animals[name] = make()
    zoo.train(animals[name], animals[name].net)
  end
  return animals
end

return zoo
