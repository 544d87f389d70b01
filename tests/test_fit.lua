local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestFit = {}
local x, y

function TestFit.setUp()
  math.randomseed(1)
  x = plain.rows(50, 3)
  y = plain.map(x, function(row) return row[1] * row[2] + row[3] end)
end

local function regressor()
  return nn.network { 3, 8, nn.dropout(0.2), 1, seed = 4, dtype = "float64" }
end
local FROZEN = nn.sgd { lr = 0 }

-- A network that reports each input that it is given.
local function spy(seen, output)
  local function note(z)
    seen[#seen + 1] = z
    return 0
  end
  local first = nn.dense(
    1,
    { forward = note, derivative = function() return 0 end },
    { bias = false }
  )
  return nn.network({ 1, first, 1, output = output, optimizer = FROZEN }):set_parameters { 1, 0, 0 }
end

function TestFit.test_ten_calls_of_one_epoch_equal_one_of_ten()
  for _, optimizer in ipairs {
    nn.adam { lr = 0.01 },
    nn.sgd { lr = 0.01, momentum = 0.9 },
    nn.rmsprop(),
  } do
    local options = {
      batch = 8,
      optimizer = optimizer,
      validation = 0.2,
      schedule = nn.schedule.cosine { epochs = 10, warmup = 2 },
    }
    local whole, pieces, losses = regressor(), regressor(), {}
    options.epochs = 10
    local history = whole:fit(x, y, options)
    options.epochs = 1
    for epoch = 1, 10 do
      nn.rand(1, 1) -- other uses of the generator make no difference
      losses[epoch] = pieces:fit(x, y, options).val_loss[1]
    end
    expect.same({ pieces:parameters(), losses }, { whole:parameters(), history.val_loss })
  end
end

function TestFit.test_moments_last_until_the_kind_of_optimizer_changes()
  local net = nn.network { 3, 1, dtype = "float64" }
  net:fit(x, y, { epochs = 3 })
  local fresh = nn.network({ 3, 1, dtype = "float64" }):set_parameters(net:parameters())
  local kept, once = net:clone(), { epochs = 1, shuffle = false, optimizer = nn.adam { lr = 0.1 } }
  net:fit(x, y, { epochs = 1, optimizer = FROZEN })
  for _, each in ipairs { net, kept, fresh } do
    each:fit(x, y, once)
  end
  expect.same(net:parameters(), fresh:parameters())
  expect.different(kept:parameters(), fresh:parameters())
end

function TestFit.test_every_row_is_used_once_in_a_new_order()
  local seen, rows = {}, plain.list(10, function(i) return { i } end)
  spy(seen):fit(rows, rows, { epochs = 2, batch = 4 })
  local first, second = { table.unpack(seen, 1, 10) }, { table.unpack(seen, 11) }
  lu.assertItemsEquals(first, expect.flatten(rows))
  lu.assertItemsEquals(second, first)
  lu.assertNotEquals(second, first)
end

function TestFit.test_the_short_last_batch_has_its_true_weight()
  local net = nn.network { 3, 4, 1, dtype = "float64" }
  local history =
    net:fit(x, y, { epochs = 1, batch = 16, optimizer = FROZEN, validation = { x, y } })
  local mean = plain.loss.mse(net:forward(x), plain.map(y, function(value) return { value } end))
  expect.near({ history.loss, history.val_loss }, { mean, mean }, 1e-14)
end

function TestFit.test_a_validation_fraction_of_sorted_data()
  local rows = plain.list(100, function(i) return { i } end)
  local classes = plain.list(100, function(i) return i > 90 and 1 or 0 end)
  local seen = {}
  local net = spy(seen, "sigmoid")
  for _ = 1, 2 do
    net:fit(rows, classes, { epochs = 1, validation = 0.2 })
  end
  local held = { table.unpack(seen, 81, 100) }
  lu.assertEquals(plain.sum(plain.map(held, function(row) return classes[row] end)), 2)
  lu.assertTrue(math.min(table.unpack(held)) < 40)
  lu.assertEquals({ table.unpack(seen, 181) }, held)
  lu.assertItemsEquals({ table.unpack(seen, 1, 100) }, expect.flatten(rows))

  net:fit(rows, classes, { epochs = 1, validation = 0.2, shuffle = false })
  lu.assertEquals({ table.unpack(seen, 201) }, expect.flatten(rows))
end

function TestFit.test_reasons_to_stop()
  local function run(options)
    local history = regressor():fit(x, y, options)
    return { history.stopped, #history.loss }, history
  end
  lu.assertEquals(run { epochs = 3 }, { "epochs", 3 })
  lu.assertEquals(run { on_epoch = function(epoch) return epoch == 4 end }, { "on_epoch", 4 })
  lu.assertEquals(run { patience = 2, validation = 0.2, optimizer = FROZEN }, { "patience", 3 })
  local _, history = run { epochs = 5000, target_loss = 0.1 }
  local last = table.remove(history.loss)
  lu.assertTrue(
    history.stopped == "target_loss" and last <= 0.1 and math.min(table.unpack(history.loss)) > 0.1
  )
end

function TestFit.test_the_best_weights_come_back_however_the_run_ends()
  local endings = {
    patience = function() end,
    epochs = function() end,
    stop = function() return true end,
    error = function() error("mine") end,
    close = coroutine.yield,
    divergence = function(net) net:set_parameters { 1e30 } end,
  }
  for name, ending in pairs(endings) do
    -- Training pulls the weight to 1, away from the validation data, so the first epoch is best.
    local net = nn.network({ 1, 1, bias = false, optimizer = nn.sgd { lr = 0.125 } })
      :set_parameters { 0 }
    local run = coroutine.create(net.fit)
    local finished = coroutine.resume(run, net, { { 1 } }, { 1 }, {
      validation = { { { 1 } }, { 0 } },
      epochs = name == "epochs" and 3 or 100,
      patience = 5,
      on_epoch = function(epoch) return epoch == 3 and ending(net) end,
    })
    lu.assertEquals(finished, name ~= "error" and name ~= "divergence", name)
    if name == "close" then coroutine.close(run) end
    expect.same(net:parameters(), 0.25, name)
  end
end

function TestFit.test_on_epoch_can_yield()
  local net, unbroken, epochs = regressor(), regressor(), {}
  for epoch in
    coroutine.wrap(function() net:fit(x, y, { epochs = 3, on_epoch = coroutine.yield }) end)
  do
    epochs[#epochs + 1] = epoch
    net:forward(nn.rand(600, 3))
  end
  unbroken:fit(x, y, { epochs = 3 })
  expect.same({ epochs, net:parameters() }, { 1, 2, 3, unbroken:parameters() })
end

function TestFit.test_schedules()
  local history = regressor():fit(x, y, {
    epochs = 7,
    optimizer = nn.sgd { lr = 0.01 },
    schedule = nn.schedule.cosine { epochs = 5, warmup = 1, final = 0.2 },
  })
  expect.near(
    nn.tensor(history.lr) * 100,
    { 0.5, 1, 0.6 + 0.4 * 0.5 ^ 0.5, 0.6, 0.6 - 0.4 * 0.5 ^ 0.5, 0.2, 0.2 },
    1e-14
  )
  expect.error(function()
    regressor():fit(x, y, { schedule = function() end })
  end, "epoch 1", "not nil")
end

function TestFit.test_balanced_classes_count_equally()
  local ones, labels =
    plain.rows(40, 1, 1, 1), plain.list(40, function(i) return i <= 4 and "rare" or "usual" end)
  for given, share in pairs { balanced = 0.5, [{ rare = 27 }] = 0.25, [{}] = 0.9 } do
    local net = nn.network { 1, 1, output = "sigmoid", optimizer = nn.sgd { lr = 0.5 } }
    net:fit(ones, labels, { class_weight = given, batch = 40, epochs = 300 })
    expect.near(net:forward { 1 }, share, 1e-4)
    lu.assertEquals(net:classes(), { "rare", "usual" })
    expect.error(
      function() net:fit(ones, labels, { class_weight = { rear = 2 } }) end,
      'Did you mean "rare"'
    )
  end
end

function TestFit.test_the_network_alone_says_whether_it_is_a_classifier()
  local rows = { { 0 }, { 1 }, { 2 } }
  local one, two =
    { { 0, 1, 1 }, { 0, 1, 0.9 } },
    { { { 1, 0 }, { 0, 1 }, { 0, 1 } }, { { 1, 0 }, { 0, 1 }, { 0.4, 0.6 } } }
  for _, case in ipairs {
    { true, one, { 1, 1, output = "sigmoid" } },
    { false, one, { 1, 1, output = "sigmoid", loss = "mse" } },
    { false, two, { 1, 2, output = "sigmoid" } },
    { true, two, { 1, 2, output = "softmax", loss = "mse" } },
  } do
    for _, targets in ipairs(case[2]) do
      local net = nn.network(case[3])
      lu.assertEquals({
        net:evaluate(rows, targets).accuracy ~= nil,
        select(2, net:predict { 1 }) ~= nil,
        (pcall(net.fit, net, rows, targets, { epochs = 1, class_weight = "balanced" })),
      }, { case[1], case[1], case[1] })
    end
  end
end

function TestFit.test_dropout_is_for_training_only()
  local ones = plain.rows(1, 2000, 1, 1)[1]
  local net = nn.network({ 2000, nn.dropout(0.5), 1, bias = false, optimizer = FROZEN })
    :set_parameters(ones)
  local gradient = net:gradients(ones, 1999)[1].weights
  expect.same(
    { net:forward(ones), net:loss(ones, 2000), net:evaluate(ones, 2000).loss, gradient:mean() },
    { 2000, 0, 0, 2 }
  )
  local history = net:fit(ones, 2000, { epochs = 400, validation = { ones, 2000 } })
  lu.assertEquals(plain.sum(history.val_loss), 0)
  lu.assertAlmostEquals(plain.sum(history.loss) / 400, 2000, 500) -- the variance of the sum
  lu.assertNotEquals(net:step(ones, 2000), net:step(ones, 2000))
end

function TestFit.test_dropout_uses_one_mask_forward_and_backward()
  local net =
    nn.network({ 1, 40, nn.dropout(0.5), 1, bias = false, optimizer = nn.sgd { lr = 1e-3 } })
  net:set_parameters(plain.rows(1, 80, 1, 1)):step({ 1 }, 0)
  expect.same(net:weights(1), (net:weights(2)))
  lu.assertTrue((net:weights(1) - 1):abs():map(math.ceil):sum() % 40 > 0)
end

function TestFit.test_divergence_goes_back_to_the_start_of_the_epoch()
  for _, dtype in ipairs { "float32", "float64" } do
    local net = nn.network {
      3,
      8,
      1,
      dtype = dtype,
      activation = "linear",
      optimizer = nn.sgd { lr = 0.01, momentum = 0.5 },
    }
    local calm = net:clone()
    local options = { batch = 5, schedule = function(epoch) return epoch == 3 and 1e3 or 1 end }
    expect.error(
      function() net:fit(x, y, options) end,
      "training diverged in epoch 3",
      "learning rate"
    )
    net:fit(x, y, { epochs = 1, batch = 5 })
    calm:fit(x, y, { epochs = 3, batch = 5 })
    expect.same(net:parameters(), calm:parameters())
  end
end

function TestFit.test_bad_data_is_refused_before_anything_changes()
  local net, classifier = regressor(), nn.network { 1, 3, output = "softmax" }
  local untouched, two = net:clone(), { { 1 }, { 2 } }
  local function single(output, ...) return nn.network({ 1, 1, output = output }):fit(two, ...) end
  expect.error(function() net:fit(x, { 1, 2 }) end, "50 rows", "have 2")
  expect.error(function() net:fit(x, 1) end, "50 rows", "have 1")
  expect.error(function() net:fit(x, x) end, "1 output", "3 numbers")
  expect.error(function() net:fit(x, nn.tensor(y)) end, "transpose")
  expect.error(function() nn.network({ 1, 2 }):fit(two, { 1, 2 }) end, "2 outputs", "1 number")
  expect.error(function() classifier:fit(two, { 1, 4 }) end, "row 2 is 4", "1..3")
  expect.error(function() classifier:fit(two, { 1, 0 }) end, "row 2 is 0", "count from 1")
  expect.error(function() classifier:fit(two, { 1.5, 1 }) end, "row 1 is 1.5")
  expect.error(
    function() classifier:fit(two, { { 1, 0, 0 }, { 1, 1, 0 } }) end,
    "row 2 add up to 2"
  )
  expect.error(function() single("sigmoid", { 0, 37 }) end, "row 2", "37", "sigmoid")
  expect.error(function() single("relu", { -1, 0 }) end, "row 1", "-1", "relu")
  expect.error(function() single("softmax") end, "softmax with one unit")
  expect.error(
    function() single("tanh", { 0, 1 }, { loss = "binary_cross_entropy" }) end,
    "probabilities"
  )
  expect.error(
    function() single("sigmoid", { 0, 1 }, { loss = "categorical_cross_entropy" }) end,
    "softmax"
  )
  expect.error(function() single("linear", { 0, 1e39 }) end, "row 2", "too large for float32")
  expect.error(function() net:fit(x, y, { epoch = 1 }) end, 'Did you mean "epochs"')
  expect.error(function() net:fit(x, y, { optimizer = "adma" }) end, 'Did you mean "adam"')
  expect.error(function() nn.adam { learning_rate = 1 } end, 'Did you mean "lr"')
  expect.error(
    function() net:fit(x, y, { optimizer = FROZEN, loss = "mae", validation = { x, { 1 } } }) end,
    "validation"
  )
  for _, bad in ipairs { 0 / 0, math.huge } do
    local spoilt = nn.tensor(x)
    spoilt:set(49, 2, bad)
    expect.error(function() net:fit(spoilt, y) end, "row 49, column 2 of the inputs")
    expect.error(function() net:step({ 1, 2, 3 }, bad) end, "row 1, column 1 of the targets")
  end
  expect.same(net:fit(x, y, { epochs = 2 }).loss, untouched:fit(x, y, { epochs = 2 }).loss)
end

function TestFit.test_ctrl_c_keeps_the_work()
  local start = [[
    local nn = require "nnlua"
    local net, x, y = nn.network{4, 64, 64, 1}, nn.rand(20000, 4), nn.zeros(20000, 1) + 3
    local before = net:loss(x, y)
    local function train()
      io.popen("sleep 0.5; kill -INT $PPID")
      net:fit(x, y, {epochs = 1e9})
    end
  ]]
  for _, program in ipairs(shell.interpreters()) do
    for _, call in ipairs { "train()", "coroutine.wrap(train)()" } do
      local code = ("%s print(select(2, pcall(function() %s end))) print(net:loss(x, y) < before / 10)"):format(
        start,
        call
      )
      local output = shell.output(
        ("timeout --foreground -s KILL 60 %s %s"):format(program, shell.file("s.lua", code))
      )
      lu.assertStrMatches(output, ".*interrupted!.*\ntrue\n")
    end
  end
end

function TestFit.test_the_progress_bar_shows_only_on_a_terminal()
  local script = shell.file(
    "slow.lua",
    [[
    local start = require("nnlua.core").clock()
    nn.network{1, 1}:fit({{1}}, {1}, {epochs = 1e7, validation = {{{1}}, {1}}, on_epoch = function()
      return require("nnlua.core").clock() - start > tonumber(arg[1])
    end})
  ]]
  )
  local function on_terminal(seconds)
    return shell.output(("script -qec '%s %s %s' /dev/null"):format(shell.program, script, seconds))
  end
  lu.assertStrMatches(
    on_terminal(0.8),
    "\repoch %d+/10000000 .* loss .* val_loss .* lr 0.001 .* left.*\r\27%[K"
  )
  lu.assertEquals(on_terminal(0), "")
  lu.assertEquals({ shell.run(("%s %s 0.6"):format(shell.program, script)) }, { "", "", 0 })
end

return { TestFit = TestFit }
