-- Functions as layers, shapes, parts and freezing.
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestValues = {}

local function run(shape, f, row)
  local net = nn.network { shape, f, dtype = "float64" }
  return net:forward(row), (select(2, net:shape()))
end

function TestValues.test_operations_give_what_numpy_does()
  local row = { 1, 2, 3, 4, 5, 6 }
  for f, wanted in pairs {
    [function(x) return x - x:mean(1) end] = { { -1.5, -1.5, -1.5, 1.5, 1.5, 1.5 }, { 2, 3 } },
    [function(x) return x / x:sum(2):reshape(2, 1) * 30 end] = {
      { 5, 10, 15, 8, 10, 12 },
      { 2, 3 },
    },
    [function(x) return x:max() ^ -1 * 2 ^ x:slice(2, 2):sum(1) end] = { { 128 / 6 }, { 1 } },
    [function(x) return x:transpose() end] = { { 1, 4, 2, 5, 3, 6 }, { 3, 2 } },
    [function(x) return x:matmul(x:transpose()) end] = { { 14, 32, 32, 77 }, { 2, 2 } },
    [function(x) return x:matmul(nn.tensor { 1, 0, -1 }) end] = { { -2, -2 }, { 2 } },
    [function(x) return nn.tensor({ 1, 10 }):matmul(x) end] = { { 41, 52, 63 }, { 3 } },
    [function(x) return nn.tensor { { 10 }, { 20 } } - x:clamp(2, 5) end] = {
      { 8, 8, 7, 16, 15, 15 },
      { 2, 3 },
    },
    [function(x) return nn.concat { x:slice(2, 2, 1), x, axis = 1 } end] = {
      { 4, 5, 6, 1, 2, 3, 4, 5, 6 },
      { 3, 3 },
    },
    [function(x)
      return nn.concat(plain.list(8, function(i) return x:sum() + i end)):slice(6, 8)
    end] = { { 27, 28, 29 }, { 3 } },
    [function() return nn.parameter({ 2 }, { init = { 7, 8 } }) + nn.noise(2) end] = {
      { 7, 8 },
      { 2 },
    },
  } do
    local outputs, shape = run({ 2, 3 }, f, row)
    expect.near(outputs, wanted[1], 1e-14)
    lu.assertEquals(shape, wanted[2])
  end
end

function TestValues.test_functions_train_as_the_built_in_layers_and_losses_do()
  local function dense(units, activate)
    return function(x)
      return activate(x:matmul(nn.parameter { x:shape(), units }) + nn.parameter(units))
    end
  end
  local x, shares =
    nn.randn(20, 4, "float64") * 30, nn.activation.softmax(nn.randn(20, 3, "float64"))
  for loss, output in pairs {
    mse = "tanh",
    mae = "linear",
    huber = "linear",
    binary_cross_entropy = "sigmoid",
    categorical_cross_entropy = "softmax",
  } do
    local built_in = nn.network { 4, 5, 3, output = output, loss = loss, dtype = "float64" }
    local own = nn.network {
      4,
      dense(5, function(z) return nn.max(z, 0) end),
      dense(3, nn.activation[output]),
      loss = function(p, y) return nn.loss[loss](p, y) end,
      dtype = "float64",
    }
    own:set_parameters(built_in:parameters() / 2)
    built_in:set_parameters(own:parameters())
    for _ = 1, 3 do
      expect.near(own:step(x, shares), built_in:step(x, shares), 1e-10, loss)
    end
    expect.near(own:parameters(), built_in:parameters(), 1e-8, loss)
  end
  local sure =
    nn.network { 1, 2, output = "softmax", loss = function(p, y) return -(y * p:log()):sum() end }
  expect.near(sure:set_parameters({ 500, -500, 0, 0 }):loss({ 1 }, 2), 1000, 1e-6)
end

function TestValues.test_a_loss_takes_targets_of_any_width()
  local function of_one_action(q, y) return ((q * y:slice(1, 2)):sum() - y:slice(3, 3)) ^ 2 end
  local net = nn.network { 1, 2, loss = of_one_action, optimizer = nn.sgd { lr = 0.125 } }
  net:set_parameters { 0, 0, 0, 0 }
  lu.assertEquals(net:step({ 1 }, { 0, 1, 4 }), 16)
  lu.assertEquals(net:forward { 1 }, { 0, 2 })
  local loaded = nn.undump(net:dump())
  lu.assertEquals(
    { loaded:loss({ 1 }, { 0, 1, 4 }), loaded:loss({ 1 }, { 1, 1 }, "mae") },
    { 4, 1 }
  )
  expect.error(function() loaded:step({ 1 }, { 1, 1 }) end, "3 targets", "not 2")
  expect.error(function() net:step({ 1 }, { 1, 1 }) end, "slice", "from 1 to 2")

  local dense = nn.network({ 1, 2 }):set_parameters { 1, 3, 0, 0 }
  local function spread(p, y) return ((p - y) ^ 2):sum() end
  lu.assertEquals(
    { dense:loss({ { 1 }, { 1 } }, { 1, 3 }, spread), dense:loss({ 1 }, { 0, 0 }) },
    { 4, 5 }
  )
  dense:fit({ { 1 }, { 1 } }, { 1, 3 }, { loss = spread, epochs = 0 })
  lu.assertEquals(dense:loss({ 1 }, { 0, 0 }), 10)
end

function TestValues.test_penalties_noise_and_detach()
  local function watched(h)
    nn.penalty((h ^ 2):sum())
    return h
  end
  local net = nn.network({ 1, 2, watched, 3, output = "softmax" }):set_parameters(nn.zeros(1, 13))
  net:set_weights(1, { { 1, 2 } })
  expect.near(net:loss({ { 1 }, { 2 } }, { 1, 2 }), math.log(3) + 12.5, 1e-6)

  local noisy = nn.network { 1, function(x) return x + nn.noise(40) end, dtype = "float64" }
  local zeros = nn.zeros(500, 1)
  lu.assertEquals(noisy:forward(zeros):abs():sum(), 0)
  local function moment(power)
    return noisy
      :clone()
      :fit(zeros, zeros, { epochs = 1, loss = function(p) return (p ^ power):mean() end }).loss[1]
  end
  expect.near({ moment(1), moment(2), moment(4) / 3 }, { 0, 1, 1 }, 0.06)

  local half = nn.network { 1, function(x) return x * x:detach() end }
  lu.assertEquals(half:input_gradient({ 3 }, { 1 }), { 3 })
end

function TestValues.test_shapes_and_a_class_for_every_step()
  local net = nn.network { { 3, 2 }, 4, output = "softmax", dtype = "float64" }
  local nested, flat = { { 1, 2 }, { 3, 4 }, { 5, 6 } }, { 1, 2, 3, 4, 5, 6 }
  local single = nn.network({ 2, 4, output = "softmax", dtype = "float64" })
    :set_parameters(net:parameters())
  lu.assertEquals({ net:shape() }, { { 3, 2 }, { 3, 4 } })
  expect.near(net:forward(flat), single:forward(nested), 1e-15)
  lu.assertEquals(
    { net:forward(nested), net:forward { nested, nested } },
    { net:forward(flat), net:forward { flat, flat } }
  )
  lu.assertEquals(net:predict(nested), (single:predict(nested)))

  local x, y = { flat, flat }, { { 2, 0, 0 }, { 4, 1, 0 } }
  local counted, classes = { nested[1], nested[1], nested[2] }, { 2, 4, 1 }
  expect.near(net:loss(x, y), single:loss(counted, classes), 1e-14)
  expect.near(net:gradients(x, y)[1].weights, single:gradients(counted, classes)[1].weights, 1e-14)
  lu.assertEquals(net:evaluate(x, y).confusion, single:evaluate(counted, classes).confusion)
  expect.error(function() net:forward { { 1, 2, 3 }, { 4, 5, 6 } } end, "3 steps of 2")
  expect.error(function() net:forward { { 1, 2 }, { 3 }, { 5, 6 } } end, "row 2")
  expect.error(function() net:fit(x, { { 1, 1, 5 }, { 1, 1, 1 } }) end, "1..4")

  local tokens = nn.network { nn.tokens(2, 3), nn.dense(1, nil, { bias = false }) }
  lu.assertEquals(
    tokens:set_parameters({ 5, 6, 7 }):forward { { 3, 1 }, { 2, 0 } },
    { { 7, 5 }, { 6, 0 } }
  )
  expect.error(function() tokens:forward { 1, 4 } end, "column 2", "from 1 to 3")
end

function TestValues.test_mistakes_are_named_at_the_users_line()
  local stale
  nn.network {
    1,
    function(x)
      stale = x
      return x
    end,
  }
  -- stylua: ignore
  for phrase, f in pairs {
    ["+ cannot take the shapes 4 and 3"] = function(x) return x + nn.dense(3)(x) end,
    ["shapes 4 and 3 x 2: the second needs 4 rows"] = function(x) return x:matmul(nn.zeros(3, 2)) end,
    ["must hold 4 numbers"] = function(x) return x:reshape(3, -1) end,
    ["has no axis 2"] = function(x) return x:sum(2) end,
    ["equal but for that axis"] = function(x) return nn.concat { x:reshape(2, 2), x:reshape(4, 1) } end,
    ["it takes 3"] = function(x) return nn.network { 3, 1 }(x) end,
    ["cannot be compared"] = function(x) return x > 0 and x or 0 end,
    ["holds no number"] = function(x) return math.sin(x) end,
    ["must return a value"] = function() return 1 end,
    ["one value"] = function(x) return x, x end,
    ["one number for each example"] = function(x) nn.penalty(x) end,
    ["another network"] = function(x) return x + stale end,
    ["same width"] = function(x) local layer = nn.shared(nn.dense(2)) return layer(layer(x)) end,
    ['Did you mean "mean"'] = function(x) return x:maen() end,
  } do
    expect.error(function() nn.network { 4, f } end, phrase)
  end
  expect.error(function()
    nn.network { 1, 2, loss = function(p) return p end }
  end, ":mean()")
  expect.error(function()
    nn.network { 1, 2, loss = function(p) return p:slice(3, 3) end }
  end, "slice")
  expect.error(function() nn.noise(2) end, "only inside")
  local shared = nn.shared(nn.dense(2))
  for _, call in ipairs { "connections", "nodes", "tograph" } do
    local net = nn.network { 2, shared, shared }
    expect.error(function() net[call](net) end, call .. " needs nodes and connections")
  end
end

function TestValues.test_shared_weights_and_outside_parameters()
  local shared, scale = nn.shared(nn.dense(1)), nn.parameter(1, { init = 2, name = "scale" })
  local function scaled(x) return x * scale end
  local net = nn.network { 1, shared, scaled, shared, scaled, activation = "linear" }
  lu.assertEquals(net:set_weights(3, { 3 }, { 1 }):parameters():totable(), { { 3, 1, 2 } })
  lu.assertEquals({ net:forward({ 1 })[1], net:weights("scale"):sum() }, { 50, 2 })
  lu.assertEquals(net:part(3):parameters():totable(), { { 3, 1, 2 } })
  lu.assertEquals(
    tostring(net:freeze(2)),
    [[
network 1-1-1-1-1: 3 parameters, float32, loss mse
   layer                                shape   activation  parameters
1  dense                                1 -> 1  linear               2
2  function (multiply), frozen          1 -> 1                       1
3  dense, shared                        1 -> 1  linear               0
4  function (multiply), shared, frozen  1 -> 1                       0]]
  )
end

function TestValues.test_parts_and_networks_inside_networks()
  local data = nn.data.rows(
    plain.list(
      30,
      function(i) return { a = 100 + i, kind = i % 2 == 0 and "even" or "odd", y = 500 + i / 3 } end
    ),
    { target = "y" }
  )
  local net =
    nn.network_for(data, { 5, nn.dropout(0.1), nn.dense(3, "tanh", { name = "code" }), 4 })
  local encoder, decoder, row = net:part(1, "code"), net:part(3), { 110, "odd" }
  lu.assertEquals({ encoder:shape() }, { { 2 }, { 3 } })
  expect.near(decoder:forward(encoder:forward(row)), net:forward(row), 1e-6)
  expect.near(nn.network({ 2, encoder, decoder }):forward(row), net:forward(row), 1e-6)
  expect.same(nn.network({ 2, net }):forward(row), net:forward(row))
  expect.same(nn.undump(encoder:dump()):forward(row), encoder:forward(row))
  expect.error(function() nn.network { 2, 3, net } end, "first layer")
  expect.error(function() net:part("cod") end, 'Did you mean "code"')
  local slope = (net:forward({ 110.01, "odd" })[1] - net:forward({ 109.99, "odd" })[1]) / 0.02
  expect.near(net:input_gradient(row, { 1 }), { slope, 0 }, 1e-3)

  local critic = nn.network { 2, 3, 1, activation = "tanh" }
  local actor = nn.network { 1, 2, loss = function(p) return -critic(p) end }
  expect.near(actor:loss({ 1 }, { 0, 0 }), -critic:forward(actor:forward { 1 })[1], 1e-6)

  local kept
  local skipping = nn.network {
    2,
    2,
    function(x)
      kept = x
      return x
    end,
    2,
    function(x) return x + kept end,
  }
  expect.error(function() skipping:part(4) end, "start the part earlier")
end

function TestValues.test_a_new_head_has_its_own_targets()
  local iris = nn.data.csv("examples/data/iris.csv", { target = "species" })
  local net = nn.network { 4, nn.network_for(iris, { 8 }):part(1, 1), 3, output = "softmax" }
  net:fit(iris, { epochs = 200 })
  lu.assertTrue(net:evaluate(iris).accuracy > 0.9)
  lu.assertEquals(net:classes(), iris:classes())

  local line = nn.network_for(nn.data.rows { { 1, 100 }, { 2, 200.5 }, { 3, 300 } }, { 4 })
  local squashed = nn.network { 1, line, output = "tanh" }
  expect.near(squashed:forward { 1 }, nn.activation.tanh(line:forward({ 1 })[1]), 1e-6)
end

function TestValues.test_names_of_repeated_and_called_layers()
  local twice = nn.shared(nn.dense(2), { name = "twice" })
  local net =
    nn.network { 2, twice, twice, function(x) return x + nn.dense(2, { name = "inner" })(x) end }
  expect.same({ net:weights("twice") }, { net:weights(2) })
  local inner = { net:weights("inner") }
  expect.same(inner, { net:weights(3) })
  net:freeze("inner"):step({ 1, 2 }, { 3, 4 })
  expect.same({ net:weights(3) }, inner)
end

function TestValues.test_steps_without_targets_count_nowhere()
  local net = nn.network { nn.tokens(3, 5), 8, 3, output = "softmax", dtype = "float64" }
  local x, y = { { 1, 2, 3 }, { 5, 2, 0 }, { 1, 1, 1 } }, { { 1, 0, 3 }, { 2, 0, 0 }, { 0, 0, 0 } }
  local own = function(p, t) return nn.loss.categorical_cross_entropy(p, t) end
  expect.near(net:loss(x[1], y[1], own), net:loss(x[1], y[1]), 1e-12)
  local history = net:fit(x, y, { epochs = 1, batch = 1, optimizer = nn.sgd { lr = 0 } })
  expect.near(history.loss, net:loss(x, y), 1e-12)

  local path = shell.path("m.lua")
  net:export(path)
  expect.near({ dofile(path).predict(x[2]) }, { net:predict(x[2]) }, 1e-12)
  lu.assertErrorMsgContains("a token is", dofile(path).forward, { 1, 6, 1 })
end

function TestValues.test_a_pole_behind_relu_is_harmless_and_others_are_named()
  local net = nn.network { 2, 2, function(x) return x:sqrt() end, 1 }
  net:set_parameters { 1, -1, 1, -1, 0, 0, 1, 1, 0 }
  expect.near(net:step({ 1, 1 }, { 0 }), 2, 1e-6)
  local logs = nn.network { 1, 1, function(x) return (-x:abs()):log() end }
  expect.error(function() logs:step({ 1 }, { 0 }) end, "the log in layer 2")
  expect.error(function() logs:fit({ { 1 } }, { 0 }) end, "the log in layer 2")
end

function TestValues.test_a_journal_takes_a_parameter_from_outside()
  local offset = nn.parameter(1, { init = 2 })
  local results = nn.sweep({ s = { 1 } }, function()
    return nn.network({ 1, function(x) return x + offset end }):forward({ 1 })[1]
  end, { journal = shell.path("journal") })
  lu.assertEquals(results[1].result, 3)
end

function TestValues.test_frozen_weights_keep_their_bits()
  for _, width in ipairs { 4, 200 } do
    local x, y = nn.randn(9, width), nn.randn(9, 1)
    local net = nn.network({ width, width, 3, 1, optimizer = nn.adamw { weight_decay = 0.5 } })
      :freeze(2)
    local frozen, first = { net:weights(2) }, { net:weights(1) }
    net:fit(x, y, { epochs = 2 })
    net:step(x, y, { clip = 1 })
    net = nn.undump(nn.network({ width, net }):dump())
    net = net
      :mutate()
      :reset()
      :blend(net:clone():unfreeze():mutate(), 0.5)
      :crossover(net:clone():unfreeze():mutate())
    expect.same({ net:weights(2) }, frozen)
    expect.different({ net:weights(1) }, first)
    lu.assertEquals(net:gradients(x, y)[2].weights:abs():sum(), 0)
    net:unfreeze():step(x, y)
    expect.different({ net:weights(2) }, frozen)
  end
end

-- Updates by pieces leave numbers in the gradient's memory, also between the parameters.
function TestValues.test_clip_counts_only_the_gradient()
  for _, width in ipairs { 100, 102, 104, 106 } do
    local net = nn.network { 4, width, 120, 1, activation = "tanh", dtype = "float64", seed = 1 }
    local x, y = nn.randn(8, 4, "float64"), nn.randn(8, 1, "float64")
    net:set_optimizer(nn.sgd { lr = 0.01 })
    net:step(x, y)
    local before = net:parameters()
    net:step(x, y, { clip = 0.1 })
    expect.near(((net:parameters() - before) ^ 2):sum() ^ 0.5 / 0.001, 1, 1e-5)
  end
end

function TestValues.test_blend_weights_and_clip()
  local function line(weight)
    return nn.network({ 1, 1, bias = false, optimizer = nn.sgd { lr = 1 } })
      :set_parameters { weight }
  end
  local net, other, x, y = line(1), line(9), { { 1 }, { 1 } }, { 0, 3 }
  lu.assertEquals(net:blend(other, 0.25):parameters():sum(), 3)
  expect.error(function() net:blend(nn.network { 1, 2 }, 0.5) end, "same shapes")
  local options = { weights = { 2, -1 } }
  net = line(1)
  lu.assertEquals({ net:step(x, y, options), net:parameters():sum() }, { -1, -3 })
  net:backward({ 1 }, { 50 })
  net:update { clip = 2 }
  expect.near(net:parameters(), -5, 1e-6)
  expect.error(function() net:step(x, y, { weights = { 1 } }) end, "each of the 2 rows")
  options.clip = 0.01
  expect.no_allocation(function() net:blend(other, 0.1):step(x, y, options) end)
end

function TestValues.test_a_run_in_steps()
  local x, y = nn.randn(10, 2), nn.randn(10, 1)
  local function fresh() return nn.network { 2, 3, nn.dropout(0.1), 1, seed = 1 } end
  local whole, pieces, schedule = fresh(), fresh(), nn.schedule.cosine { steps = 9, warmup = 2 }
  whole:fit(x, y, { epochs = 3, batch = 4, schedule = schedule })
  local history = pieces:fit(x, y, { steps = 4, batch = 4, schedule = schedule })
  lu.assertEquals(
    { history.stopped, history.lr },
    { "steps", { 1e-3 * schedule(1), 1e-3 * schedule(4) } }
  )
  pieces = nn.undump(pieces:dump())
  pieces:fit(x, y, { steps = 5, batch = 4, schedule = schedule })
  lu.assertTrue(pieces:dump() == whole:dump())
  expect.error(
    function() pieces:fit(x, y, { steps = 1, schedule = schedule }) end,
    "zero after step 9"
  )
  expect.error(function() pieces:fit(x, y, { steps = 1, epochs = 1 }) end, "not both")

  local by_hand, scheduled = nn.network { 2, 1, seed = 1 }, nn.network { 2, 1, seed = 1 }
  for step = 1, 4 do
    local first = (step - 1) % 2 * 5 + 1
    by_hand
      :set_optimizer(nn.adam { lr = 1e-3 * schedule(step) })
      :step(x:rows(first, first + 4), y:rows(first, first + 4))
  end
  scheduled:fit(x, y, { steps = 4, batch = 5, shuffle = false, schedule = schedule })
  expect.same(scheduled:parameters(), by_hand:parameters())

  local path, killed = shell.path(), nil
  local options = { steps = 8, batch = 4, checkpoint = path, schedule = schedule }
  function options.on_epoch() killed = killed or shell.read(path) end
  local unbroken = fresh()
  local losses = unbroken:fit(x, y, options).loss
  local resumed = nn.undump(killed)
  lu.assertEquals(resumed:fit(x, y, options).loss, losses)
  expect.same(resumed:parameters(), unbroken:parameters())
end

function TestValues.test_tensor_additions()
  local six = nn.tensor { 1, 2, 3, 4, 5, 6 }
  lu.assertEquals(six:reshape(-1, 2):sum(-1):totable(), { { 3 }, { 7 }, { 11 } })
  lu.assertEquals(six:reshape({ 2, -1 }):sum(-2):totable(), { { 5, 7, 9 } })
  local t = nn.tensor { { 1, 5, 3 }, { 4, 2, 6 } }
  for result, wanted in pairs {
    [t:sum(1)] = { { 5, 7, 9 } },
    [t:mean(2)] = { { 3 }, { 4 } },
    [t:max(1)] = { { 4, 5, 6 } },
    [t:argmax(1)] = { { 2, 1, 2 } },
    [t:argmax(2)] = { { 2 }, { 3 } },
    [t:max(2) - t] = { { 4, 0, 2 }, { 2, 4, 0 } },
    [t:rows { 2, 2 }] = { { 4, 2, 6 }, { 4, 2, 6 } },
    [t:columns(t:argmax(2))] = { { 5, 3 }, { 2, 6 } },
    [t:slice(2, 2, 1):clamp(3, 5)] = { { 4, 3, 5 } },
    [(t ^ 2):sqrt():reshape(3, 2)] = { { 1, 5 }, { 3, 4 }, { 2, 6 } },
    [nn.min(3, t):columns(2, 3)] = { { 3, 3 }, { 2, 3 } },
    [nn.concat { t:columns(1, 1), nn.zeros(2, 1) }] = { { 1, 0 }, { 4, 0 } },
    [nn.concat { t:row(1), { 7, 8, 9 }, axis = 1 }] = { { 1, 5, 3 }, { 7, 8, 9 } },
  } do
    lu.assertEquals(result:totable(), wanted)
  end
  expect.near({ t:sin(), t:cos(), t:max() }, { t:map(math.sin), t:map(math.cos), 6 }, 1e-15)

  local counts = { 0, 0, 0 }
  for _, class in ipairs(nn.sample(nn.zeros(4000, 3, "float64") + nn.tensor { 0.25, 0, 0.75 })) do
    counts[class] = counts[class] + 1 / 4000
  end
  expect.near(counts, { 0.25, 0, 0.75 }, 0.03)
  lu.assertEquals(nn.sample { 0, 1 }, 2)
  expect.error(function() nn.sample { 2, 3 } end, "add up to 5")

  local data, sizes, total = nn.data.blobs(10), {}, 0
  for x, y in data:batches(4) do
    sizes[#sizes + 1], total = y:sum(), total + x:sum()
  end
  lu.assertEquals(sizes, { 4, 4, 2 })
  expect.near(total, data:tensors():sum(), 1e-12)
end

return { TestValues = TestValues }
