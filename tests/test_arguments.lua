local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"

local TestArguments = {}

local X, Y = { { 0, 1 }, { 1, 0 } }, { 1, 0 }

-- The manual says how many arguments each call takes.
function TestArguments.test_every_call_refuses_one_more()
  local counts = {}
  for _, page in ipairs(require("nnlua.help.pages").read()) do
    for _, entry in ipairs(page.entries) do
      local is_open = entry.signature:find("...", 1, true)
      counts[entry.name] = is_open and "any" or select(2, entry.signature:gsub("[(,] ?[%w_]", ""))
    end
  end
  counts["nn.plot.boundary"] = 4
  for name, call in pairs(require("nnlua.help").public()) do
    local count = counts[name]
      or name:find("^nn%.activation%.") and 1
      or name:find("^nn%.loss%.") and 2
    if type(call) == "function" and count ~= "any" then
      local last = count + (name:find(":") and 2 or 1)
      expect.error(
        function() call(table.unpack({ [last] = false }, 1, last)) end,
        "no use for argument " .. count + 1
      )
    end
  end
  expect.same(nn.tensor({ 3 }, nil, nil):get(1, 1, nil), 3)
end

function TestArguments.test_a_data_set_stands_for_two_arguments()
  local data, net = nn.data.xor(), nn.network { 2, 1 }
  lu.assertEquals(#net:fit(data, nil, { epochs = 3 }).loss, 3)
  lu.assertEquals(net:loss(data, nil, "mae"), net:loss(data, "mae"))
  for _, method in ipairs { "fit", "loss", "gradients", "gradcheck", "evaluate" } do
    expect.error(
      function() net[method](net, data, Y, method ~= "evaluate" and {} or nil) end,
      "its own targets"
    )
  end
  expect.error(function() net:fit(data, data) end, "validation = test")
  expect.error(function() nn.plot.boundary(net, data, Y, {}) end, "its own targets")
  expect.error(function() nn.plot.scatter(data, {}, {}) end, "argument 3")
end

function TestArguments.test_no_part_of_an_option_is_ignored()
  local net, history = nn.network { 2, 1 }, { loss = { 1 } }
  local wire = { { from = 1, to = 2 } }
  for phrase, call in pairs {
    ["betas must have 2"] = function() nn.adam { betas = { 0.9, 0.9, 0.9 } } end,
    ["init must have 3"] = function() nn.dense(1, nil, { init = { "normal", 0, 1, 2 } }) end,
    ['"weights"'] = function() net:fit(X, Y, { validation = { X, Y, weights = Y } }) end,
    ["split must have 2"] = function() net:tograph():add_node { split = { 1, 3, 4 } } end,
    ["node 7"] = function()
      nn.graph { inputs = { 1 }, outputs = { 2 }, connections = wire, activations = { [7] = "tanh" } }
    end,
    ["3 labels"] = function() nn.plot.line(Y, { labels = { "a", "b", "c" } }) end,
    ["all by name"] = function() nn.plot.loss { history, adam = history } end,
    ["header must have 2"] = function() nn.data.rows(X, { header = { "a", "b", "c" } }) end,
    ["no header"] = function() nn.data.rows({ { a = 1 } }, { header = { "b" } }) end,
    ['key "x"'] = function() nn.data.rows(X, { drop = { x = true } }) end,
    ["seed"] = function() nn.data.xor():split(0.5, { shuffle = false, seed = 1 }) end,
    ['key "log"'] = function() nn.sweep({ lr = { 1, 2, log = true } }, print) end,
  } do
    expect.error(call, phrase)
  end
end

function TestArguments.test_an_optimizer_can_be_edited_until_a_network_takes_it()
  for _, take in ipairs {
    function(optimizer) nn.network { 1, 1, optimizer = optimizer } end,
    function(optimizer) nn.network({ 2, 1 }):fit(X, Y, { optimizer = optimizer }) end,
    function(optimizer) nn.network({ 2, 1 }):set_optimizer(optimizer) end,
    function(optimizer)
      nn.graph {
        inputs = { 1 },
        outputs = { 2 },
        connections = { { from = 1, to = 2 } },
        optimizer = optimizer,
      }
    end,
  } do
    local optimizer = nn.adam()
    optimizer.lr = 0.5
    take(optimizer)
    take(optimizer)
    expect.error(function() optimizer.lr = 0 end, "set_optimizer")
    expect.error(function() optimizer.betas[1] = 0 end, "set_optimizer")
    lu.assertEquals({ optimizer.lr, tostring(optimizer) }, { 0.5, tostring(nn.adam { lr = 0.5 }) })
  end
end

function TestArguments.test_a_table_of_trials_shows_what_sets_optimizers_apart()
  local optimizers = { nn.adam { lr = 0.25 }, nn.sgd { lr = 0.5, momentum = 0.75 } }
  local shown = tostring(nn.sweep({ optimizer = optimizers }, function() return 1 end))
  lu.assertStrMatches(shown, ".*nn.adam{lr = 0.25}.*nn.sgd{lr = 0.5, momentum = 0.75}.*")
end

function TestArguments.test_help_finds_a_topic_by_its_description()
  lu.assertStrContains(require("nnlua.help").text("backprop"), "net:backward")
end

function TestArguments.test_set_optimizer_changes_the_next_step()
  local net = nn.network({ 1, 1, bias = false }):set_parameters { 0 }
  net:set_optimizer(nn.sgd { lr = 0.25, momentum = 0.5 }):step({ 1 }, 1) -- the slope is -2
  net:set_optimizer(nn.sgd { lr = 0.125, momentum = 0.5 }):step({ 1 }, 1) -- now it is -1
  expect.same(net:parameters(), 0.25 * 2 + 0.125 * (0.5 * 2 + 1))
end

return { TestArguments = TestArguments }
