-- Divergence, kills and checkpoints.
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestRecovery = {}

local X = plain.list(20, function(i) return { i * 10 } end)
local Y = plain.list(20, function(i) return i + i % 3 end)

-- Full-batch descent on X is stable below a rate of 1 / mean(x²).
local STABLE = 1 / 14350

local function trained()
  local net =
    nn.network { 1, 1, dtype = "float64", seed = 1, optimizer = nn.sgd { lr = STABLE / 3 } }
  net:fit(X, Y, { epochs = 5 })
  return net, net:loss(X, Y)
end

local function assert_good(net, good) lu.assertTrue(net:loss(X, Y) <= 4 * good, net:loss(X, Y)) end

function TestRecovery.test_divergence_leaves_good_weights_in_the_network_and_the_file()
  for _, excess in ipairs { 1.05, 2, 15, 1e4 } do
    for _, options in ipairs {
      {},
      { batch = 10 },
      { patience = 1000 },
      { validation = { X, Y }, patience = 1000 },
    } do
      local net, good = trained()
      local path = shell.path()
      net:save(path)
      options.epochs, options.checkpoint = 1000, path
      options.optimizer = nn.sgd { lr = STABLE * excess * (options.batch and 2 or 1) }
      -- What a kill would leave is never worse than predicting zero.
      function options.on_epoch() lu.assertTrue(nn.load(path):loss(X, Y) < 170) end
      expect.error(function() net:fit(X, Y, options) end, "diverged")
      assert_good(net, good)
      assert_good(nn.load(path), good)
    end
  end
end

function TestRecovery.test_a_runaway_over_many_calls_is_caught()
  local path = shell.path()
  for _, train in ipairs {
    function(net) net:step(X, Y) end,
    function(net) net:fit(X, Y, { epochs = 1, checkpoint = path }) end,
  } do
    for _, excess in ipairs { 1.02, 15 } do
      local net, good = trained()
      net:set_optimizer(nn.sgd { lr = STABLE * excess })
      local losses = {}
      expect.error(function()
        for call = 1, 2000 do
          train(net)
          losses[call] = net:loss(X, Y)
        end
      end, "diverged", "last good")
      lu.assertTrue(losses[#losses] < 1e20)
      assert_good(net, good)
    end
  end
  assert_good(nn.load(path), select(2, trained()))
end

function TestRecovery.test_an_outlier_is_no_divergence()
  local data = nn.data.rows(plain.list(20, function(i) return { i + 0.5, i / 3 } end))
  local net = nn.network_for(data)
  for _ = 1, 200 do
    net:step({ 3 }, 1)
  end
  lu.assertTrue(net:step({ 3 }, 1e8) > 1e14)
end

function TestRecovery.test_a_loss_that_rises_for_a_good_reason_is_saved()
  local net, good = trained()
  local path = shell.path()
  net:fit(X, Y, { optimizer = nn.sgd { lr = STABLE / 3, weight_decay = 1e4 }, checkpoint = path })
  lu.assertTrue(net:loss(X, Y) > 5 * good and shell.read(path) == net:dump())
end

function TestRecovery.test_a_run_that_is_killed_at_any_epoch_ends_as_the_unbroken_one()
  nn.seed(2)
  local train, check = nn.data.moons(40, { noise = 0.5 }):split(0.5)
  for _, options in ipairs {
    { epochs = 200, patience = 6, validation = check },
    { epochs = 12, patience = 50, validation = 0.3, schedule = nn.schedule.cosine { epochs = 12 } },
    { epochs = 6 },
  } do
    local path, files = shell.path(), {}
    local whole = nn.network_for(
      train,
      { 32, nn.dropout(0.1) },
      { optimizer = nn.adam { lr = 0.05 } }
    )
    options.checkpoint, options.batch = path, 8
    function options.on_epoch(epoch) files[epoch] = shell.read(path) end
    local history = whole:fit(train, options)
    options.on_epoch = nil
    for epoch, file in ipairs(files) do
      local net = nn.undump(file)
      if options.validation == check then
        lu.assertEquals(net:loss(check), math.min(table.unpack(history.val_loss, 1, epoch)))
      end
      local by_hand = net:clone()
      lu.assertEquals(net:fit(train, options), history)
      lu.assertTrue(net:dump() == whole:dump() and shell.read(path) == whole:dump())
      if epoch < #files then
        by_hand:fit(
          train,
          require("nnlua.support.tables").merged(options, { epochs = #files - epoch })
        )
        lu.assertTrue(by_hand:dump() == whole:dump())
      end
    end
  end
end

function TestRecovery.test_other_data_or_other_weights_start_a_new_run()
  local path, file = shell.path(), nil
  local options = { epochs = 9, patience = 99, validation = { { 1 }, -5 }, checkpoint = path }
  function options.on_epoch(epoch) file = epoch == 5 and shell.read(path) or file end
  nn.network({ 1, 1 }):fit({ 1 }, 5, options)
  options.on_epoch = nil
  for target, edit in pairs {
    [6] = function(net) return net end,
    [5] = function(net) return net:set_parameters { 1, 2 } end,
  } do
    local net = edit(nn.undump(file))
    local plain_copy = nn.undump(net:dump())
    lu.assertEquals(net:fit({ 1 }, target, options), plain_copy:fit({ 1 }, target, options))
  end
end

function TestRecovery.test_a_checkpoint_that_cannot_be_written_is_refused_at_once()
  local net = nn.network { 1, 1 }
  local before = net:dump()
  for path, reason in pairs {
    [shell.path() .. "/model"] = "No such file",
    [shell.folder()] = "directory",
  } do
    expect.error(
      function() net:fit(X, Y, { checkpoint = { path = path, every = 50 } }) end,
      path,
      reason
    )
  end
  lu.assertTrue(net:dump() == before)
end

function TestRecovery.test_a_spent_schedule_is_refused()
  local net = trained()
  local before = net:parameters()
  for length, epochs in pairs { [5] = 3, [2] = 2, [20] = 20 } do
    local options = { epochs = epochs, schedule = nn.schedule.cosine { epochs = length } }
    expect.error(function() net:fit(X, Y, options) end, "zero after epoch " .. length, "epoch - 5")
  end
  expect.same(net:parameters(), before)
  local function own(epoch) return math.max(1 - epoch / 5, 0) end
  expect.error(function() net:fit(X, Y, { epochs = 3, schedule = own }) end, "zero in every epoch")
end

return { TestRecovery = TestRecovery }
