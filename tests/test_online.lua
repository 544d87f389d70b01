local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestOnline, TestOwnFunctions, TestEvaluate = {}, {}, {}

local function network(options)
  local spec = { 3, 5, 2, activation = "tanh", dtype = "float64", seed = 2 }
  for name, value in pairs(options or {}) do
    spec[name] = value
  end
  return nn.network(spec)
end

function TestOnline.test_step_gives_the_loss_before_and_allocates_nothing()
  local net, row, target = network { output = "softmax" }, { 1, 2, 3 }, { 0, 1 }
  lu.assertEquals(net:loss(row, 2), net:step(row, 2))
  local tensor = nn.tensor(row)
  expect.no_allocation(function()
    net:step(row, target)
    net:step(tensor, 2)
  end)
end

function TestOnline.test_backward_adds_up_over_rows_and_calls()
  math.randomseed(1)
  local stepped, by_hand, x, y = network(), network(), plain.rows(700, 3), plain.rows(700, 2)
  stepped:step(x, y)
  local gradient = ((by_hand:forward(nn.tensor(x)) - nn.tensor(y)) / 700):totable()
  by_hand:backward(table.remove(x), table.remove(gradient))
  expect.error(function() by_hand:step(x[1], y[1]) end, "update")
  expect.error(function() by_hand:fit(x[1], y[1]) end, "update")
  by_hand:gradients(x[1], y[1])
  by_hand:backward(x, gradient)
  by_hand:update()
  expect.near(by_hand:parameters(), stepped:parameters(), 1e-12)
  expect.error(function() by_hand:update() end, "backward")
end

function TestOnline.test_a_diverging_step_leaves_finite_weights()
  local net = network { activation = "linear", optimizer = nn.sgd { lr = 10 } }
  expect.error(function()
    for _ = 1, 1000 do
      net:step({ 1, 2, 3 }, { 1, 1 })
    end
  end, "training diverged")
  net:set_parameters(net:parameters()) -- which refuses numbers that are not finite
end

function TestOnline.test_gradcheck_passes_right_gradients()
  math.randomseed(2)
  for _, activation in ipairs(require("nnlua.model.catalog").names.activation) do
    for _, dtype in ipairs { "float32", "float64" } do
      local x = plain.rows(6, 3)
      x[1] = { 0, 0, 0 } -- right on ReLU's kink
      local error =
        network({ activation = activation, dtype = dtype }):gradcheck(x, plain.rows(6, 2))
      lu.assertTrue(error < 1e-5, activation .. " " .. error)
    end
  end
end

local function tanh(z) return plain.activation.tanh({ z })[1] end
local OWN_TANH = { forward = tanh, derivative = function(z) return 1 - tanh(z) ^ 2 end }
local OWN_MSE = {
  value = function(p, y) return (p - y) ^ 2 end,
  derivative = function(p, y) return 2 * (p - y) end,
}

function TestOwnFunctions.test_they_train_as_the_built_in_ones_do()
  math.randomseed(3)
  local x, y = plain.rows(40, 3), plain.rows(40, 2)
  local own, builtin =
    network { activation = OWN_TANH, output = OWN_TANH, loss = OWN_MSE },
    network { output = "tanh" }
  expect.near(own:fit(x, y, { epochs = 5 }).loss, builtin:fit(x, y, { epochs = 5 }).loss, 1e-13)
  expect.near(
    { own:forward(x), builtin:loss(x, y, OWN_MSE) },
    { builtin:forward(x), builtin:loss(x, y) },
    1e-13
  )
  lu.assertTrue(own:gradcheck(x, y) < 1e-6)
end

function TestOwnFunctions.test_gradcheck_finds_a_wrong_derivative()
  local wrong = { forward = math.sin, derivative = function(z) return 1.01 * math.cos(z) end }
  lu.assertAlmostEquals(
    network({ activation = wrong }):gradcheck({ 1, 2, 3 }, { 0, 1 }),
    0.01,
    0.001
  )
  lu.assertTrue(
    network():gradcheck(
      { 1, 2, 3 },
      { 0, 1 },
      { value = OWN_MSE.value, derivative = OWN_MSE.value }
    ) > 0.1
  )
end

function TestOwnFunctions.test_an_error_reaches_the_caller_and_leaves_the_network_usable()
  local mischief, net
  net = network { activation = { forward = tanh, derivative = function(z) return mischief(z) end } }
  local before, mine = net:parameters(), {}
  local function step() net:step({ 1, 2, 3 }, { 0, 1 }) end
  mischief = function() error(mine) end
  lu.assertIs(select(2, pcall(step)), mine)
  mischief = function() end
  expect.error(step, "derivative function of your activation must return a number, not nil")
  mischief = function() return net:forward({ 1, 2, 3 })[1] end
  expect.error(function() net:fit({ 1, 2, 3 }, { 0, 1 }) end, "inside its own")
  expect.same(net:parameters(), before)
  mischief = OWN_TANH.derivative
  step()
  expect.different(net:parameters(), before)
  expect.error(function() network { activation = math.sin } end, "forward", "derivative")
end

function TestOwnFunctions.test_a_cross_entropy_needs_probabilities_from_them()
  local double = { forward = function(z) return 2 * z end, derivative = function() return 2 end }
  local net = nn.network({ 1, 1, output = double, loss = "binary_cross_entropy" })
    :set_parameters { 1, 0 }
  expect.near(net:loss({ 0.25 }, 1), math.log(2), 1e-6)
  expect.error(function() net:fit({ 1 }, 1) end, "gave 2", "probabilities")
end

function TestEvaluate.test_classes()
  local net = nn.network({ 3, 3, output = "softmax", bias = false })
    :set_weights(1, { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } })
  local a, b = { 1, 0, 0 }, { 0, 1, 0 }
  local report = net:evaluate({ a, a, b, b, a }, { 1, 1, 1, 2, 3 })
  lu.assertEquals(report.confusion, { { 2, 1, 0 }, { 0, 1, 0 }, { 1, 0, 0 } })
  expect.near(
    { report.accuracy, report.precision, report.recall, report.f1 },
    { 0.6, 2 / 3, 0.5, 0, 2 / 3, 1, 0, 2 / 3, 2 / 3, 0 },
    1e-15
  )
  expect.near(report.loss, math.log(math.exp(1) + 2) - 0.6, 1e-6)
  lu.assertEquals(
    tostring(report),
    [[
accuracy 60.00% (5 rows, loss 0.9514), AUC 0.653
guessing the commonest: accuracy 60.00%, AUC 0.5

class  precision  recall     F1  rows
1          0.667   0.667  0.667     3
2          0.500   1.000  0.667     1
3          0.000   0.000  0.000     1

actual (down) by predicted (across)
   1  2  3
1  2  1  0
2  0  1  0
3  1  0  0]]
  )
end

function TestEvaluate.test_one_sigmoid_is_two_classes()
  local net = nn.network({ 1, 1, output = "sigmoid" }):set_parameters { 1, 0 }
  local report = net:evaluate({ { -1 }, { 1 }, { 2 } }, { 0, 0, 1 })
  lu.assertEquals({ report.confusion[0][1], report.precision[1], report.recall[1] }, { 1, 0.5, 1 })
end

function TestEvaluate.test_regression_on_a_large_offset()
  local net = nn.network({ 1, 1, dtype = "float64" }):set_parameters { 1, 1e9 }
  local report = net:evaluate({ { 1 }, { 2 }, { 3 } }, { 1e9 + 1, 1e9 + 3, 1e9 + 5 })
  expect.near({ report.rmse, report.mae, report.r2 }, { (5 / 3) ^ 0.5, 1, 1 - 5 / 8 }, 1e-15)
  lu.assertEquals(
    tostring(report),
    "RMSE 1.291, MAE 1, R² 0.375 (3 rows, loss 1.667)\nguessing the mean: RMSE 1.633"
  )
end

return { TestOnline = TestOnline, TestOwnFunctions = TestOwnFunctions, TestEvaluate = TestEvaluate }
