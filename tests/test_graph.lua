local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestGraph, TestEvolution = {}, {}

local ELEMENTWISE = { "sigmoid", "tanh", "linear", "elu", "gelu", "silu", "softplus" }

-- Nodes 1 to 3 are inputs and 0 the bias. Any node may feed any later one, outputs too.
local function random_spec(nodes, mixed_outputs)
  local spec = {
    inputs = { 3, 1, 2 },
    bias = { 0 },
    outputs = { nodes, nodes - 2 },
    connections = {},
    activations = {},
    dtype = "float64",
  }
  for to = 4, nodes do
    local is_output = to == nodes or to == nodes - 2
    spec.activations[to] = (mixed_outputs or not is_output)
        and ELEMENTWISE[math.random(#ELEMENTWISE)]
      or "sigmoid"
    local certain = math.random(0, to - 1)
    for from = 0, to - 1 do
      if from == certain or math.random() < 0.3 then
        table.insert(
          spec.connections,
          math.random(#spec.connections + 1),
          { from = from, to = to, weight = math.random() - 0.5 }
        )
      end
    end
  end
  return spec
end

local function plain_outputs(spec, weights, row)
  local values = { [0] = 1, [3] = row[1], [1] = row[2], [2] = row[3] }
  for node = 4, spec.outputs[1] do
    local sum = plain.sum(
      plain.map(
        spec.connections,
        function(c, i) return c.to == node and weights[i] * values[c.from] or 0 end
      )
    )
    values[node] = plain.activation[spec.activations[node]]({ sum })[1]
  end
  return plain.map(spec.outputs, function(node) return values[node] end)
end

function TestGraph.test_random_graphs_against_plain_lua()
  math.randomseed(1)
  for trial = 1, 20 do
    local spec = random_spec(math.random(6, 25), trial % 2 == 0)
    spec.loss = trial % 2 == 0 and "mse" or "binary_cross_entropy"
    local net, x, y = nn.graph(spec), plain.rows(trial, 3), plain.rows(trial, 2, 0, 1)
    local weights = plain.map(spec.connections, function(c) return c.weight end)
    local function outputs(list)
      return plain.map(x, function(row) return plain_outputs(spec, list, row) end)
    end
    expect.near(net:forward(x), outputs(weights), 1e-13)
    expect.same(net:forward(x[trial]), net:forward(x)[trial])
    local gradient = net:gradients(x, y)[1].weights
    for _ = 1, 4 do
      local c = math.random(#weights)
      expect.near(
        gradient:get(1, c),
        plain.slope(function(list) return plain.loss[spec.loss](outputs(list), y) end, weights, c),
        1e-8
      )
    end
    lu.assertTrue(net:gradcheck(x, y) < 1e-5)
  end
end

function TestGraph.test_a_dense_networks_graph_trains_as_it_does()
  local sine = { forward = math.sin, derivative = math.cos }
  for _, spec in ipairs { { 5, 150, 140, 3 }, { 5, nn.dense(7, sine), 3 } } do
    spec.output, spec.dtype = "softmax", "float64"
    local dense, x, y =
      nn.network(spec), nn.randn(70, 5), plain.list(70, function(i) return i % 3 + 1 end)
    local graph = dense:tograph()
    expect.near(graph:fit(x, y, { epochs = 2 }).loss, dense:fit(x, y, { epochs = 2 }).loss, 1e-10)
    expect.near(graph:forward(x), dense:forward(x), 1e-9)
  end
end

function TestGraph.test_any_number_of_threads_gives_the_same_bits()
  local threads, results = nn.threads(), {}
  local x, y = nn.randn(1500, 20), nn.randn(1500, 2)
  for count = 1, 3 do
    nn.threads(count)
    local graph = nn.network({ 20, 150, 120, 2, seed = 1 }):tograph()
    graph:fit(x, y, { epochs = 1, batch = 1000 })
    results[count] = graph:parameters()
  end
  nn.threads(threads)
  expect.same({ results[2], results[3] }, { results[1], results[1] })
end

local function wired(pairs_of_nodes, options)
  local spec = options or {}
  spec.inputs, spec.outputs, spec.activation = { 1, 2 }, spec.outputs or { 9 }, "linear"
  spec.connections = plain.map(
    pairs_of_nodes,
    function(c) return { from = c[1], to = c[2], weight = c[3] } end
  )
  return nn.graph(spec)
end

function TestGraph.test_editing()
  local net = wired { { 1, 9, 2 }, { 2, 9, 3 } }
  local before = net:clone()
  net:step({ 0, 0 }, 0)
  lu.assertEquals(net:add_node { split = { 1, 9 }, activation = "relu" }, 10)
  expect.same(net:forward { { 1, 1 }, { -1, 1 } }, { 5, 3 })
  local lone = net:add_node()
  net:connect(2, lone, 10):connect(lone, 10, 1):disconnect(2, 9)
  expect.same(net:forward { 1, 1 }, 22)
  lu.assertEquals(#net:trace { 1, 1 }, 3)
  lu.assertNotEquals(net:connect(1, 9):weight(1, 9), 0)

  local connections = net:connections()
  expect.error(function() net:connect(10, lone) end, "cycle", "10 -> 11")
  expect.error(function() net:connect(1, 9) end, "duplicate")
  expect.error(function() net:connect(1, 77) end, "unknown node 77")
  expect.error(
    function() before:disconnect(1, 9):disconnect(2, 9) end,
    "nothing feeds output node 9"
  )
  lu.assertEquals(net:connections(), connections)
  lu.assertTrue(net:fit({ 1, 1 }, 0, {
    patience = 3,
    epochs = 4,
    on_epoch = function() net:add_node { split = { net:connections()[1].from, 9 } } end,
  }).loss[4] < 1e4)
end

function TestGraph.test_mistakes_name_the_nodes()
  expect.error(
    function() wired { { 1, 3 }, { 3, 4 }, { 4, 5 }, { 5, 3 }, { 5, 9 } } end,
    "cycle: 5 -> 3 -> 4 -> 5"
  )
  expect.error(function() wired { { 1, 9 }, { 9, 9 } } end, "cycle: 9 -> 9")
  expect.error(function() wired { { 1, 9 }, { 1, 9 } } end, "duplicate connection from 1 to 9")
  expect.error(function() wired { { 7, 9 } } end, "unknown node 7")
  expect.error(function() wired { { 1, 3 } } end, "nothing feeds output node 9")
  expect.error(function() wired { { 1, 2 }, { 2, 9 } } end, "from 1 to 2")
  expect.error(function() wired({ { 1, 9 } }, { outputs = { 1 } }) end, "node 1 is listed twice")
  expect.error(
    function() wired({ { 1, 3 }, { 3, 9 } }, { activations = { [3] = "softmax" } }) end,
    "node 3"
  )
  expect.error(
    function()
      nn.graph { inputs = { 1 }, outputs = { 2 }, connections = { { from = 1, to = 2, wieght = 1 } } }
    end,
    '"weight"'
  )
  expect.error(function() wired({ { 1, 9 } }):weights(1) end, "graph has no layers")
  expect.error(function() nn.network({ 1, 1 }):connect(0, 2) end, "tograph")
end

function TestGraph.test_a_long_chain()
  local chain = plain.list(
    20000,
    function(i) return { i == 1 and 1 or i + 9, i == 20000 and 9 or i + 10, 1 } end
  )
  expect.same(wired(chain):forward { 7, 0 }, 7)
end

function TestEvolution.test_mutation_has_its_rate_and_size()
  local net = nn.network { 200, 100, init = "zeros" }
  local clone = net:clone()
  lu.assertIs(net:mutate { sigma = 2, rate = 0.25 }, net)
  local changed = net:parameters():map(function(w) return w ~= 0 and 1 or 0 end):mean()
  expect.near({ changed, (net:parameters() ^ 2):mean() }, { 0.25, 1 }, 0.05)
  lu.assertEquals(clone:parameters():abs():sum(), 0)
  expect.different(clone:clone():mutate():parameters(), clone:clone():mutate():parameters())
end

function TestEvolution.test_crossover_takes_each_weight_from_one_parent()
  local function parent(weight)
    return nn.network { 100, 50, bias = false, init = { "uniform", weight, weight } }
  end
  local child = parent(1):crossover(parent(-1)):parameters()
  expect.near({ child:abs():mean(), child:mean() }, { 1, 0 }, 0.05)
  expect.error(
    function() parent(1):crossover(nn.network { 50, 100, bias = false }) end,
    "100-50",
    "50-100"
  )

  local seen = {}
  for _ = 1, 40 do
    local graph = wired({ { 1, 9, 1 }, { 2, 9, 2 } }):crossover(wired { { 1, 5, 7 }, { 2, 9, 8 } })
    seen[graph:weight(1, 9) .. " " .. graph:weight(2, 9)] = true
  end
  lu.assertEquals(seen, { ["1.0 2.0"] = true, ["1.0 8.0"] = true })
end

local function evolve_xor(options)
  local search = nn.evolve(nn.network { 2, 4, 1, activation = "tanh", seed = 1 }, options)
  for _ = 1, 40 do
    search:tell(
      plain.map(
        search:ask(),
        function(net) return -net:loss({ { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }, { 0, 1, 1, 0 }) end
      )
    )
  end
  local best, score = search:best()
  lu.assertTrue(score > -0.02, tostring(score))
  return best:parameters()
end

function TestEvolution.test_a_search_improves_and_repeats()
  nn.seed(1)
  local first = evolve_xor()
  nn.seed(1)
  expect.same(evolve_xor(), first)
  nn.seed(2)
  local own, next_number = evolve_xor { seed = 5 }, nn.rand(1, 1)
  expect.same(evolve_xor { seed = 5 }, own)
  nn.seed(2)
  expect.same(nn.rand(1, 1), next_number)
end

function TestEvolution.test_mistakes()
  local search = nn.evolve(nn.network { 1, 1 }, { population = 2 })
  expect.error(function() search:best() end, "no best")
  expect.error(function() search:tell { 1, 2 } end, "ask")
  search:ask()
  expect.error(function() search:tell { 1 } end, "2 scores")
  expect.error(function() search:tell { 1, 0 / 0 } end, "score 2", "NaN")
end

function TestGraph.test_tograph_keeps_each_layers_init()
  local function fixed(value) return { "uniform", value, value } end
  for _, spec in ipairs {
    { 2, 2, 1, init = fixed(3) },
    {
      2,
      nn.dense(2, "tanh", { init = fixed(0.5) }),
      2,
      nn.dense(1, nil, { init = "zeros" }),
      init = fixed(2),
    },
  } do
    local net = nn.network(spec)
    expect.same(nn.undump(net:tograph():dump()):reset():parameters(), net:parameters())
  end
  local graph = nn.network({ 2, 2, 1, init = fixed(3) }):tograph()
  local node = graph:add_node()
  expect.same(graph:connect(1, node):weight(1, node), 3)
end

return { TestGraph = TestGraph, TestEvolution = TestEvolution }
