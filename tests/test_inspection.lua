local catalog = require "nnlua.model.catalog"
local example_a = require "support.example_a"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestNodes, TestExplain = {}, {}

local function example_b()
  local net = nn.network { 2, 3, 1, activation = "sigmoid", bias = false, dtype = "float64" }
  return net:set_parameters { 0.8, 0.4, 0.3, 0.2, 0.9, 0.5, 0.3, 0.5, 0.9 }
end

function TestNodes.test_worked_example_a_through_set_weight_and_as_a_graph()
  local dense = nn.network(example_a.spec)
  for _, c in ipairs(example_a.connections) do
    dense:set_weight(c.from, c.to, c.weight)
  end
  local graph = nn.graph {
    inputs = { 1, 2 },
    bias = { 0, 3, 12, 17 },
    outputs = { 20 },
    connections = example_a.connections,
    activation = "sigmoid",
    output = "sigmoid",
    dtype = "float64",
  }
  for _, net in ipairs { dense, graph, dense:tograph() } do
    expect.near(net:forward(example_a.x), example_a.predictions, 1e-15)
    expect.near(net:forward(example_a.x[2]), example_a.predictions[2], 1e-15)
    lu.assertEquals(net:connections(), example_a.connections)
    local nodes = net:nodes()
    lu.assertEquals(#nodes, 21)
    lu.assertEquals(nodes[3], { index = 2, level = 0, label = "V2", is_bias = false })
    lu.assertEquals(nodes[13], { index = 12, level = 2, label = "+1", is_bias = true })
    lu.assertEquals(
      nodes[15],
      { index = 14, level = 2, label = "N[2][2]", is_bias = false, activation = "sigmoid" }
    )
    lu.assertEquals({ nodes[21].label, nodes[21].level }, { "Output", 4 })
    expect.error(function() net:weight(0, 4) end, "no connection from node 0 (+1) to node 4")
    expect.error(function() net:set_weight(1, 21, 0) end, "unknown node 21")
  end
end

function TestNodes.test_each_node_adds_up_its_connections()
  math.randomseed(1)
  local net = nn.network { 3, 20, nn.dropout(0.5), 2, activation = "tanh", dtype = "float64" }
    :mutate()
  local nodes, sums = net:nodes { 1, -2, 3 }, {}
  for _, c in ipairs(net:connections()) do
    lu.assertEquals(net:weight(c.from, c.to), c.weight)
    sums[c.to] = (sums[c.to] or 0) + c.weight * nodes[c.from + 1].value
  end
  for index, sum in pairs(sums) do
    expect.near(nodes[index + 1].input, sum, 1e-14)
  end
  lu.assertEquals(net:weight(0, 5), select(2, net:weights(1)):get(1, 1))
end

function TestNodes.test_listings()
  local net = nn.network({ 1, 1, output = "relu" }):set_parameters { -2, 0.5 }
  lu.assertEquals(
    tostring(net:nodes { 3 }),
    [[
level  node  label   activation  input  value
    0     0  +1      (bias)          1      1
    0     1  V1      (input)         3      3
    1     2  Output  relu         -5.5      0]]
  )
  lu.assertEquals(
    tostring(net:connections()),
    [[
from      level  to          level     weight
   1  V1      0   2  Output      1  -2.000000
   0  +1      0   2  Output      1   0.500000]]
  )
  lu.assertStrContains(tostring(nn.network({ 100, 100 }):connections()), "(10,100 in all)")
end

function TestNodes.test_the_trace_of_worked_example_b()
  local trace = example_b():trace({ 1, 1 }, { 0 })
  expect.near(trace[1].sums, { 1, 1.3, 0.8 }, 1e-15)
  expect.near(
    trace[1].outputs,
    { 0.7310585786300049, 0.7858349830425586, 0.6899744811276125 },
    1e-15
  )
  expect.near({ trace[2].outputs, trace.loss }, { 1.233212098125132, 1.5208120789621902 }, 1e-15)
  lu.assertNil(example_b():trace({ 1, 1 })[1].deltas)
  lu.assertStrContains(tostring(trace), "level 1  sums     1.0000  1.3000  0.8000")
end

-- Nudging a bias nudges its node's sum, and nothing else.
function TestNodes.test_the_trace_equals_forward_and_its_deltas_finite_differences()
  for _, activation in ipairs(catalog.names.activation) do
    local dense = nn.network {
      3,
      4,
      nn.dropout(0.5),
      3,
      activation = activation,
      output = "softmax",
      dtype = "float64",
    }:mutate()
    for _, net in ipairs { dense, activation ~= "softmax" and dense:tograph() or nil } do
      local many, row = nn.randn(600, 3), { 0.5, -1, 2 }
      expect.same(net:trace(many)[2].outputs, net:forward(many))
      local trace, parameters = net:trace(row, 2), net:parameters():totable()[1]
      lu.assertEquals({ trace[2].outputs, trace.loss }, { net:forward(row), net:loss(row, 2) })
      local function loss(list) return net:set_parameters(list):loss(row, 2) end
      local slopes = plain.map(
        { 13, 14, 15, 16, 29, 30, 31 },
        function(i) return plain.slope(loss, parameters, i) end
      )
      expect.near({ trace[1].deltas, trace[2].deltas }, slopes, 1e-8, activation)
    end
  end
end

local function widest(text)
  local width, lines = 0, 0
  for line in (text .. "\n"):gmatch("(.-)\n") do
    width, lines = math.max(width, utf8.len(line)), lines + 1
  end
  return width, lines
end

function TestExplain.test_worked_example_b()
  local text = example_b():explain({ 1, 1 }, { 0 })
  for _, line in ipairs {
    "N[1][1]  sum   = 1×0.8 + 1×0.2 = 1\n",
    "value = sigmoid(1.3) = 0.7858\n",
    "loss = (1.233 - 0)² = 1.521\n",
    "delta = 0.3×2.466 × sigmoid'(1) = 0.7399 × 0.1966 = 0.1455\n",
    "gradient from N[1][1] = 0.7311×2.466 = 1.803\n",
  } do
    lu.assertStrContains(text, line)
  end
  lu.assertEquals(select(2, text:gsub("gradient from", "")), 9)
  lu.assertStrContains(example_b():explain({ 1, 1 }, { digits = 10 }), "1.233212098\n")
  lu.assertNotStrContains(example_b():explain { 1, 1 }, "BACKWARD")
  expect.error(function() example_b():explain { { 1, 1 }, { 0, 0 } } end, "one row")
end

-- Reads each written step as Lua, with plain formulas for the functions.
local function evaluate(step)
  local functions = {
    ln = math.log,
    exp = math.exp,
    abs = math.abs,
    sqrt = math.sqrt,
    sin = math.sin,
    cos = math.cos,
    max = math.max,
    min = math.min,
    sign = function(z) return z > 0 and 1 or -1 end,
    clamp = function(z, low, high) return math.min(math.max(z, low), high) end,
  }
  for name, f in pairs(plain.activation) do
    functions[name] = function(z) return f({ z })[1] end
    functions[name .. "_slope"] = function(z)
      return plain.slope(function(list) return f(list)[1] end, { z }, 1)
    end
  end
  local code = step
    :gsub(" %[and .-%]", "")
    :gsub("×", "*")
    :gsub("²", "^2")
    :gsub("'", "_slope")
    :gsub("|(.-)|", "abs(%1)")
    :gsub("%[.-: (.-)%]", "(%1)")
  return assert(load("return " .. code, "=" .. step, "t", functions))()
end

function TestExplain.test_every_written_equation_is_true()
  local cases = {
    { "linear", "mse" },
    { "tanh", "mae" },
    { "gelu", "huber" },
    { "sigmoid" },
    { "softmax" },
    { "softmax", "mse" },
    { "softmax", "binary_cross_entropy" },
  }
  for number, activation in ipairs(catalog.names.activation) do
    local case, checked = cases[number % #cases + 1], 0
    local net = nn.network {
      3,
      number % 2 == 0 and 4 or 40,
      2,
      activation = activation,
      output = case[1],
      loss = case[2],
      dtype = "float64",
    }
    local text = net:mutate():explain({ 0.5, -1, 2 }, { 0.25, 0.75 }, { digits = 12 })
    lu.assertTrue(widest(text) <= 80, text)
    for steps in
      text
        :gsub("\n           +([-+=×/[(%d])", " %1")
        :gsub(" %[and .-%]", "")
        :gmatch("[^\n=]+ = ([^\nV]+ = [^\nV]+)\n")
    do
      local result = tonumber(steps:match("%S+$"))
      for step in steps:gmatch("(.-) = ") do
        if not step:find("value") and not step:find("Σ") then
          expect.near(evaluate(step), result, 1e-7, step)
          checked = checked + 1
        end
      end
    end
    lu.assertTrue(checked > 15)
  end
end

function TestExplain.test_the_update_is_a_step_of_sgd()
  local net, names = example_b(), { { "a", "b" }, [4] = "h", Output = "out" }
  local text = net:explain({ 1, 1 }, { 0 }, { lr = 0.1, names = names, digits = 6 })
  net:set_optimizer(nn.sgd { lr = 0.1 }):step({ 1, 1 }, { 0 })
  lu.assertStrMatches(
    text,
    (".*h +weight from a +%%= 0.8 %%- 0.1×0.145479 = %.6g\n.*")
      :format(net:weight(1, 4))
      :gsub("%%=", "=")
  )
  lu.assertStrContains(text, ("from 1.52081 to %.6g."):format(net:loss({ 1, 1 }, { 0 })))
  lu.assertStrContains(text, "  out      sum ")
  expect.error(function() net:explain({ 1, 1 }, { names = { Ouput = "y" } }) end, '"Output"')
  expect.error(function() net:explain({ 1, 1 }, { lr = 1 }) end, "without a target")
end

function TestExplain.test_labels_as_targets_and_frozen_weights()
  local data = nn.data.csv("examples/data/iris.csv", { target = "species" })
  for _, hidden in ipairs { { 3 }, { 3, function(h) return h * h end } } do
    local net = nn.network_for(data, hidden, { dtype = "float64", optimizer = nn.sgd { lr = 0.1 } })
    local x, y = data:row(150)
    local after = net:explain(x, y, { digits = 9 }):gsub("\n", " "):match(".* to ([%d.]+)%.$")
    net:step(x, y)
    expect.near(tonumber(after), net:loss(x, y), 1e-7)
  end
  local text = example_b():freeze(1, 1):explain({ 1, 1 }, { 0 })
  lu.assertEquals(
    { select(2, text:gsub("gradient from", "")), (select(2, text:gsub("frozen", ""))) },
    { 3, 3 }
  )
end

-- Gives how many equations it has checked.
local function check_working(text)
  local checked = 0
  lu.assertTrue(widest(text) <= 80, text)
  for expression, result in
    text:gsub("\n      +([-+=×/[(%d])", " %1"):gmatch("\n    [^=\n]+ = ([^=\n]+) = (%S+)%f[\n\0]")
  do
    if
      not expression:find("table")
      and not expression:find("%f[%a][el][eqr][suf]")
      and not expression:find("floor")
      and not expression:find("select")
    then
      expect.near(evaluate(expression), tonumber(result), 1e-6, expression)
      checked = checked + 1
    end
  end
  return checked
end

function TestExplain.test_a_window_has_the_digits_of_its_sum()
  local pooled = nn.network({ { 2, 2, 1 }, nn.max_pool(2) }):explain { 12.6, 13.4, 1, 2 }
  lu.assertStrContains(pooled, "12.6 13.4\n")
  local net = nn.network { { 5, 5, 1 }, nn.conv(1, 5, { padding = "valid" }) }
  net:set_weights(1, nn.zeros(25, 1) - 0.015625)
  local wide = net:explain(nn.zeros(1, 25) - 1.03125, nil, { digits = 6 })
  lu.assertStrContains(wide, (" -1.03125"):rep(5) .. "\n")
  lu.assertStrContains(wide, (" -0.015625"):rep(5) .. "\n")
end

function TestExplain.test_gates_are_shown_at_a_step_with_a_state()
  local net = nn.network { { 3, 1 }, nn.lstm(1), seed = 1 }
  lu.assertStrContains(net:explain { { 5 }, { 0.1 }, { 0 / 0 } }, "Step 2, unit 1")
end

function TestExplain.test_a_block_that_adds_its_input_is_called_residual()
  local function shift(x) return x + nn.parameter { 6 } end
  local net = nn.network { 4, nn.residual { 4 }, nn.residual { 5, 6 }, shift }
  lu.assertStrMatches(tostring(net), ".*\n1  residual .*\n2  residual .*\n3  function .*")
  local figure = nn.plot.network(net)
  lu.assertEquals(select(2, tostring(figure):gsub("─%+", "")), 2)
  lu.assertEquals(select(2, figure:svg():gsub("<circle", "")), 2)
end

function TestExplain.test_windows_norms_gates_and_attention_add_up()
  nn.seed(1)
  for phrase, spec in pairs {
    ["window, channel"] = {
      { 5, 6, 2 },
      nn.conv(3, 3, { stride = 2, dilation = { 1, 2 } }),
      nn.max_pool(2),
    },
    ["depthwise_conv"] = {
      { 7, 2 },
      nn.conv(2, 3, { groups = 2, padding = "causal" }),
      nn.mean_pool(2),
    },
    ["conv_transpose"] = { { 3, 3, 2 }, nn.conv_transpose(3, 3, { stride = 2 }), nn.max_pool() },
    ["variance"] = { { 4, 3 }, nn.batch_norm(), nn.layer_norm() },
    ["reset gate"] = { { 4, 3 }, nn.gru(3, { bidirectional = true }), nn.rnn(2) },
    ["forget gate"] = { { 6, 3 }, nn.lstm(12, { bidirectional = true }), nn.last() },
    ["weight of step"] = { { 6, 4 }, nn.transformer(2), nn.attention(1, { causal = false }) },
    ["y = a×b"] = {
      3,
      function(z) return (z + 1) * z:sin() end,
      2,
      loss = function(p, y) return (p * y):sum() end,
    },
  } do
    spec.dtype = "float64"
    local net = nn.network(spec):mutate { sigma = 0.5 }
    local x = nn.randn(1, require("nnlua.core").state(net).inputs)
    for _, full in ipairs { false, true } do
      local text = net:explain(x, net:forward(x) + 1, { digits = 12, full = full })
      lu.assertStrContains(text, phrase)
      lu.assertTrue(check_working(text) >= 2, text)
    end
  end
end

function TestExplain.test_random_programs_add_up()
  local checked = 0
  for seed = 1, 150 do
    local net, examples = require "support.programs"(seed)
    local x, y = examples(1)
    checked = checked + check_working(net:explain(x, y, { digits = 14 }))
  end
  lu.assertTrue(checked > 500, checked)
end

function TestNodes.test_the_trace_names_layers_inside_others()
  local net =
    nn.network { 2, nn.residual { nn.dense(2, "tanh", { name = "inner" }), name = "block" }, 1 }
  for _, each in ipairs { net, nn.undump(net:dump()) } do
    local trace = each:trace({ 1, 2 }, 0)
    expect.near(nn.activation.tanh(trace.inner.sums), trace.inner.outputs, 1e-6)
    expect.near(trace.inner.deltas, each:gradients({ 1, 2 }, 0)[1][2], 1e-6)
    expect.near(nn.tensor(trace.inner.outputs) + nn.tensor { 1, 2 }, trace.block.outputs, 1e-6)
    lu.assertStrMatches(tostring(trace), "block:\nlevel 1.*\ninner:\n.*")
  end
end

function TestExplain.test_a_large_network_is_abridged()
  local text = nn.network({ 784, 256, 128, 10, output = "softmax" }):explain(nn.rand(1, 784), 3)
  local width, lines = widest(text)
  lu.assertTrue(width <= 80 and lines <= 80, text)
  lu.assertStrContains(text, "[782 more products: ")
  lu.assertStrContains(text, "[254 more nodes left out]")
end

return { TestNodes = TestNodes, TestExplain = TestExplain }
