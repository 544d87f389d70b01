local catalog = require "nnlua.model.catalog"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestFormulas = {}
local NAN, INF = 0 / 0, math.huge

function TestFormulas.test_activations_answer_in_kind()
  math.randomseed(1)
  local rows = plain.rows(3, 19, -5, 5)
  for _, name in ipairs(catalog.names.activation) do
    local f, expected = nn.activation[name], plain.map(rows, plain.activation[name])
    expect.near(f(rows), expected, 1e-14, name)
    expect.near(f(nn.tensor(rows, "float32")), expected, 1e-6, name)
    lu.assertAlmostEquals(f(rows[1]), expected[1], 1e-14)
    lu.assertAlmostEquals(f(0.3), plain.activation[name]({ 0.3 })[1], 1e-15)
    lu.assertEquals(f(nn.zeros(1, 2)):dtype(), "float32")
  end
end

function TestFormulas.test_losses()
  math.randomseed(2)
  local p, y = plain.rows(40, 19, 0.01, 0.99), plain.rows(40, 19, 0, 1)
  for _, name in ipairs(catalog.names.loss) do
    local f, expected = nn.loss[name], plain.loss[name](p, y)
    expect.near(f(p, y), expected, 1e-14, name)
    expect.near(f(nn.tensor(p, "float32"), nn.tensor(y, "float32")), expected, 1e-6, name)
    expect.near(f(0.2, 0.7), plain.loss[name]({ { 0.2 } }, { { 0.7 } }), 1e-15, name)
  end
  lu.assertEquals(nn.loss.huber({ 5, 0.5 }, { 0, 0 }), (4.5 + 0.125) / 2)
end

function TestFormulas.test_cross_entropy_of_the_worked_example()
  local p = { 0.02, 0.88, 0.05, 0.03, 0.02 }
  expect.near(nn.loss.categorical_cross_entropy(p, { 0, 1, 0, 0, 0 }), 0.12783337150988489, 1e-16)
  expect.near(nn.loss.categorical_cross_entropy({ p, p }, { 2, 2 }), 0.12783337150988489, 1e-16)
end

function TestFormulas.test_extremes()
  for _, dtype in ipairs { "float32", "float64" } do
    local function at(name, row) return nn.activation[name](nn.tensor(row, dtype)) end
    expect.near(at("softmax", { 1e30, 1e30, -1e30 }), { 0.5, 0.5, 0 }, 0)
    expect.near(at("softmax", { -2000, -2001 }), plain.activation.softmax { 0, -1 }, 1e-6)
    expect.same(at("softmax", { INF, 3, -INF }), { 1, 0, 0 })
    expect.same(at("sigmoid", { -INF, -1e4, 1e4, INF }), { 0, 0, 1, 1 })
    expect.same(at("tanh", { -INF, -1e4, 1e4, INF }), { -1, -1, 1, 1 })
    for _, name in ipairs { "relu", "gelu", "silu", "softplus" } do
      expect.same(at(name, { -INF, -1e4, 1e4, INF }), { 0, 0, 1e4, INF }, name)
    end
  end
end

function TestFormulas.test_the_log_is_clamped_at_minus_100()
  lu.assertEquals(nn.loss.binary_cross_entropy({ 0, 1 }, { 1, 0 }), 100)
  lu.assertEquals(nn.loss.binary_cross_entropy({ 0, 1 }, { 0, 1 }), 0)
  lu.assertEquals(nn.loss.categorical_cross_entropy({ 0, 1 }, { 1, 0 }), 100)
  lu.assertEquals(nn.loss.categorical_cross_entropy({ 0, 1 }, { 0, 1 }), 0)
end

function TestFormulas.test_nan_comes_out()
  for _, name in ipairs(catalog.names.activation) do
    lu.assertNaN(nn.activation[name]({ NAN, 1 })[1], name)
    local net = nn.network { 40, 130, 2, activation = name, output = name }
    lu.assertNaN(net:forward(plain.list(40, function(i) return i == 7 and NAN or 0 end))[1], name)
  end
  for _, name in ipairs(catalog.names.loss) do
    lu.assertNaN(nn.loss[name]({ NAN, 0.5 }, { 0, 1 }), name)
    lu.assertNaN(nn.network({ 1, 2, output = "softmax" }):loss({ NAN }, { 0, 1 }, name), name)
  end
end

function TestFormulas.test_mistakes()
  expect.error(function() nn.activation.sigmiod(1) end, 'Did you mean "sigmoid"')
  expect.error(function() nn.loss.mse({ 1, 2 }, { { 1 }, { 2 } }) end, "1 x 2", "2 x 1")
  expect.error(function() nn.loss.mse({ 1, 2 }, 1) end, "1 x 2", "1 x 1")
  expect.error(
    function() nn.loss.binary_cross_entropy({ 0.5, 3 }, { 0, 1 }) end,
    "column 2",
    "probabilities"
  )
  expect.error(function() nn.loss.categorical_cross_entropy({ 0.5, 0.5 }, 0) end, "count from 1")
end

function TestFormulas.test_tanh_in_float32_is_close_and_within_its_range()
  local z = nn.concat { nn.randn(1, 20000) * 5, nn.randn(1, 2000) / 1000 }
  local own, exact = nn.activation.tanh(z), nn.activation.tanh(nn.tensor(z, "float64"))
  lu.assertTrue(((exact - own) / exact):abs():max() < 3e-7 and own:abs():max() == 1)
end

return { TestFormulas = TestFormulas }
