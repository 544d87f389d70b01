local catalog = require "nnlua.model.catalog"
local example_a = require "support.example_a"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestNetwork = {}

function TestNetwork.test_worked_example_a()
  local net, next_weight = nn.network(example_a.spec), 0
  for layer = 1, 4 do
    net:set_weights(
      layer,
      plain.list(example_a.spec[layer], function()
        return plain.list(example_a.spec[layer + 1], function()
          next_weight = next_weight + 1
          return example_a.connections[next_weight].weight
        end)
      end)
    )
  end
  lu.assertEquals(next_weight, 58)
  expect.near(net:forward(example_a.x), example_a.predictions, 1e-15)
end

function TestNetwork.test_worked_example_b()
  local net = nn.network { 2, 3, 1, activation = "sigmoid", bias = false, dtype = "float64" }
  net
    :set_weights(1, { { 0.8, 0.4, 0.3 }, { 0.2, 0.9, 0.5 } })
    :set_weights(2, { { 0.3 }, { 0.5 }, { 0.9 } })
  expect.near(net:forward { 1, 1 }, 1.233212098125132, 1e-15)
  expect.near(net:loss({ 1, 1 }, { 0 }), 1.5208120789621902, 1e-15)
end

local function random_network(dtype, widest)
  local widths, activations, has_bias = { math.random(widest) }, {}, math.random(4) > 1
  local spec = { widths[1], dtype = dtype, bias = has_bias }
  for layer = 1, math.random(3) do
    widths[layer + 1] = 1 + math.random(math.random(2) == 1 and 6 or widest)
    activations[layer] = catalog.names.activation[math.random(#catalog.names.activation)]
    spec[layer + 1] = nn.dense(widths[layer + 1], activations[layer])
  end
  local net = nn.network(spec)
  local _, count = net:parameters():shape()
  net:set_parameters(plain.rows(1, count, -0.3, 0.3))
  return net,
    widths,
    function(parameters, x) return plain.forward(widths, activations, has_bias, parameters, x) end
end

local function all_gradients(net, ...)
  return expect.flatten(
    plain.map(net:gradients(...), function(layer) return { layer.weights, layer.bias } end)
  )
end

function TestNetwork.test_random_networks_against_plain_lua()
  math.randomseed(1)
  for trial = 1, 60 do
    local single = trial % 2 == 0
    local net, widths, forward =
      random_network(single and "float32" or "float64", trial % 3 == 0 and 200 or 40)
    local parameters, rows = net:parameters():totable()[1], math.random(trial % 4 == 0 and 20 or 3)
    local x, y = plain.rows(rows, widths[1]), plain.rows(rows, widths[#widths])
    if trial % 5 == 0 then x = nn.activation.relu(x) end
    expect.near(net:forward(x), forward(parameters, x), single and 2e-5 or 1e-13, "trial " .. trial)

    local gradient = all_gradients(net, x, y, "mse")
    local function loss(list) return plain.loss.mse(forward(list, x), y) end
    for _, i in ipairs { 1, math.random(#parameters), math.random(#parameters), #parameters } do
      expect.near(
        gradient[i],
        plain.slope(loss, parameters, i),
        single and 1e-5 or 1e-8,
        "trial " .. trial
      )
    end
  end
end

function TestNetwork.test_gradients_of_every_activation_and_loss()
  math.randomseed(2)
  local x, y = plain.rows(5, 3), plain.map(plain.rows(5, 3), plain.activation.softmax)
  for _, activation in ipairs(catalog.names.activation) do
    for _, loss in ipairs(catalog.names.loss) do
      local outputs = loss == "binary_cross_entropy" and { "sigmoid", "softmax" }
        or { loss == "categorical_cross_entropy" and "softmax" or activation }
      for _, output in ipairs(outputs) do
        local net = nn.network {
          3,
          4,
          3,
          activation = activation,
          output = output,
          loss = loss,
          dtype = "float64",
        }
        local parameters = plain.rows(1, 31, -2, 2)[1]
        local function reference(list)
          return plain.loss[loss](
            plain.forward({ 3, 4, 3 }, { activation, output }, true, list, x),
            y
          )
        end
        net:set_parameters(parameters)
        local context = table.concat({ activation, output, loss }, " ")
        expect.near(net:loss(x, y), reference(parameters), 1e-12, context)
        expect.near(
          all_gradients(net, x, y),
          plain.list(31, function(i) return plain.slope(reference, parameters, i) end),
          1e-7,
          context
        )
      end
    end
  end
end

function TestNetwork.test_cross_entropy_comes_from_the_sums()
  local binary = nn.network({ 1, 1, output = "sigmoid", bias = false }):set_parameters { 1 }
  expect.same(
    { binary:loss({ 500 }, 0), binary:loss({ -500 }, 1), binary:loss({ 500 }, 1) },
    { 500, 500, 0 }
  )
  expect.same(all_gradients(binary, { 500 }, 0), 500)

  local classes = nn.network({ 1, 2, output = "softmax", bias = false }):set_parameters { 1, -1 }
  for _, loss in ipairs { "categorical_cross_entropy", "binary_cross_entropy" } do
    expect.same(classes:loss({ 500 }, 2, loss), 1000, loss)
    expect.same(all_gradients(classes, { 500 }, 2, loss), { 500, -500 }, loss)
  end
end

function TestNetwork.test_forward_answers_in_kind()
  local net = nn.network({ 2, 2, bias = false }):set_parameters { 1, 2, 3, 4 }
  lu.assertEquals(net:forward { 1, 1 }, { 4, 6 })
  lu.assertEquals(net:forward { { 1, 1 } }, { { 4, 6 } })
  local first = net:forward(nn.tensor { { 1, 0 }, { 0, 1 } })
  net:forward(nn.tensor { { 5, 5 }, { 5, 5 } })
  lu.assertEquals({ first:dtype(), first:totable() }, { "float32", { { 1, 2 }, { 3, 4 } } })
end

function TestNetwork.test_a_row_gets_the_same_bits_alone_and_in_a_crowd()
  local net, x = nn.network { 50, 200, 30, 3 }, nn.randn(1500, 50)
  local together = net:forward(x)
  expect.same(net:forward(x:totable()), together)
  for row = 1, 1500, 149 do
    expect.same(net:forward(x:row(row)), together:row(row))
  end
end

function TestNetwork.test_out_may_share_its_rows_with_the_inputs()
  local net, x = nn.network { 3, 2 }, { { 1, 2, 3 }, { 4, 5, 6 } }
  local expected = net:forward(x)
  lu.assertEquals(net:forward(x, { x[1], x[2] }), expected)
end

function TestNetwork.test_a_bad_token_in_a_late_row_leaves_out_alone()
  local net, x, out =
    nn.network { nn.tokens(2, 4), nn.embedding(3), nn.flatten(), 1 }, {}, { { 7 } }
  for row = 1, 5000 do
    x[row] = { 1, row < 5000 and 2 or 9 }
  end
  expect.error(function() net:forward(x, out) end, "row 5000")
  lu.assertEquals(out, { { 7 } })
end

function TestNetwork.test_forward_fills_out_without_allocating()
  local net, x = nn.network { 3, 8, 2 }, nn.rand(700, 3)
  local cases = { { { 1, 2, 3 }, { 9, 9, 9, 9 } }, { x:totable(), {} }, { x, nn.zeros(700, 2) } }
  for _, case in ipairs(cases) do
    lu.assertIs(net:forward(case[1], case[2]), case[2])
    expect.same(case[2], net:forward(case[1]))
    expect.no_allocation(function() net:forward(case[1], case[2]) end)
  end
end

function TestNetwork.test_parameters_go_layer_by_layer()
  local net = nn.network({ 2, 2, 1 }):set_parameters { 1, 2, 3, 4, 5, 6, 7, 8, 9 }
  local weights, bias = net:weights(1)
  lu.assertEquals({ weights:totable(), bias:totable() }, { { { 1, 2 }, { 3, 4 } }, { { 5, 6 } } })
  net:set_weights(2, { { -7 }, { -8 } })
  expect.same(net:parameters(), { 1, 2, 3, 4, 5, 6, -7, -8, 9 })
  lu.assertNil(select(2, nn.network({ 1, 1, bias = false }):weights(1)))
end

function TestNetwork.test_initialisers_have_their_mean_and_variance()
  local cases = {
    { "he", 0, 2 / 400 },
    { "glorot", 0, 2 / 600 },
    { "lecun", 0, 1 / 400 },
    { "zeros", 0, 0 },
    { { "uniform", 1, 4 }, 2.5, 9 / 12 },
    { { "normal", -1, 0.5 }, -1, 0.25 },
  }
  for _, case in ipairs(cases) do
    local weights, bias = nn.network({ 400, 200, init = case[1] }):weights(1)
    expect.near(weights:mean(), case[2], 0.01)
    lu.assertAlmostEquals(((weights - case[2]) ^ 2):mean(), case[3], 0.02 * case[3])
    lu.assertEquals(bias:abs():sum(), 0)
  end
  local function first(options) return (nn.network(options):weights(1)) end
  expect.same(first { 3, 4, 1, seed = 1 }, first { 3, 4, 1, seed = 1, init = "he" })
  expect.same(
    first { 3, 4, 1, seed = 1, activation = "tanh" },
    first { 3, 4, 1, seed = 1, init = "glorot" }
  )
end

function TestNetwork.test_seeds()
  nn.seed(5)
  local first, second = nn.network { 3, 3 }, nn.network { 3, 3 }
  nn.seed(5)
  local own = nn.network { 3, 3, seed = 9 }
  pcall(nn.network, { 3, 3, loss = "binary_cross_entropy" })
  expect.same(nn.network({ 3, 3 }):parameters(), first:parameters())
  expect.different(first:parameters(), second:parameters())
  expect.same(own:parameters(), nn.network({ 3, 3, seed = 9 }):parameters())
end

function TestNetwork.test_printing()
  lu.assertEquals(
    tostring(nn.network { 784, 256, nn.dropout(0.2), nn.dense(10, "softmax") }),
    [[
network 784-256-10: 203,530 parameters, float32, loss categorical_cross_entropy
   layer        shape       activation  parameters
1  dense        784 -> 256  relu           200,960
   dropout 0.2  256 -> 256
2  dense        256 -> 10   softmax          2,570]]
  )
end

function TestNetwork.test_mistakes_change_nothing()
  local net = nn.network { 2, 3, 1 }
  local before, out = net:parameters(), { { 7 } }
  expect.error(function() nn.network { 2, 1, activaton = "relu" } end, 'Did you mean "activation"')
  expect.error(function() nn.network { 2, 1, output = "sofmax" } end, 'Did you mean "softmax"')
  expect.error(function() nn.network { 2 } end, "at least one layer")
  expect.error(function() nn.network { 2, 0 } end, "width", "not 0")
  expect.error(function() nn.network { 2, "relu", 1 } end, "entry 2")
  expect.error(function() nn.network { 1 << 20, 1 << 20 } end, "limit")
  expect.error(function() nn.network { 2, 1, init = { "uniform", 1, 0 } } end, "low end")
  expect.error(function() nn.netwrok { 2, 1 } end, 'Did you mean "network"')
  expect.error(function() net:forward { 1, 2, 3 } end, "takes 2 inputs", "has 3")
  expect.error(function() net:forward({ { 1, 2 }, { 1 } }, out) end, "row 2")
  expect.error(function() net:forward(nn.zeros(2, 2), nn.zeros(1, 1)) end, "2 x 1")
  expect.error(function() net:weights(3) end, "from 1 to 2")
  expect.error(function() net:set_weights(1, nn.zeros(3, 2)) end, "2 x 3, not 3 x 2")
  expect.error(function() net:set_weights(1, nn.zeros(2, 3), { 1 }) end, "bias of layer 1")
  expect.error(function() net:set_weights(2, { { 1 }, { 0 / 0 }, { 1 } }) end, "row 2", "NaN")
  expect.error(function() net:set_parameters { 1 } end, "1 x 13")
  expect.same({ net:parameters(), out }, { before, 7 })
end

-- A trace goes node by node, and a batch of 5 to 20 rows does too.
function TestNetwork.test_narrow_chains_give_the_same_by_their_own_kernels()
  local activations = require("nnlua.model.catalog").names.activation
  math.randomseed(1)
  for round = 1, 150 do
    local spec =
      { dtype = round % 3 == 0 and "float64" or "float32", bias = round % 7 > 0, optimizer = "sgd" }
    for place = 1, math.random(2, 5) do
      local width = math.random(round % 2 == 0 and 9 or 40)
      spec[place] = place == 1 and width
        or nn.dense(width + (place % 2), activations[math.random(width > 1 and #activations or 3)])
    end
    local net, x = nn.network(spec):mutate(), nn.randn(math.random(100, 400), spec[1], spec.dtype)
    local expected = net:trace(x)[#spec - 1].outputs
    expect.same(net:forward(x), expected, round)
    expect.same(net:forward(x:totable()), expected, round)
    expect.same(net:forward(x:row(9):totable()[1], { 1, 2, 3 }), expected:row(9), round)
    local rows = math.random(4)
    local few, targets = x:rows(1, rows), expected:rows(11, 10 + rows)
    local by_chain = net:gradients(few, targets)
    for layer, gradient in
      ipairs(
        net:gradients(
          nn.concat { few, few, few, few, few, axis = 1 },
          nn.concat { targets, targets, targets, targets, targets, axis = 1 }
        )
      )
    do
      expect.near(
        { by_chain[layer].weights, by_chain[layer].bias },
        { gradient.weights, gradient.bias },
        1e-4,
        round
      )
    end
  end
end

return { TestNetwork = TestNetwork }
