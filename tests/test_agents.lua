local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"
local tasks = require "support.tasks"

local TestSearches, TestReplayBuffer = {}, {}

local METHODS = { "genetic", "cma", "neat" }

local function mean_over(seeds, measure)
  local total = 0
  for seed = 1, seeds do
    total = total + assert(measure(seed), "seed " .. seed .. " failed")
  end
  return total / seeds
end

local function new_search(method, seed)
  return nn.evolve(
    nn.network { 2, 2, 1, activation = "tanh", seed = 1 },
    { method = method, population = 24, seed = seed or 1 }
  )
end

local function worth(net) return -net:loss({ { 0, 1 }, { 1, 0 }, { 1, 1 } }, { 1, -1, 0.5 }) end
local function noisy_worth(net) return worth(net) + math.random() - nn.rand(1, 1):get(1, 1) end

local function saved(search)
  local path = shell.path()
  search:save(path)
  return shell.read(path), path
end

-- The limits are the figures of Stanley and Miikkulainen (2002).
function TestSearches.test_neat_solves_xor_and_balances_two_poles()
  lu.assertTrue(mean_over(shell.sanitized and 2 or 10, tasks.xor) < 4755)
  local function poles(seed) return tasks.double_pole(seed, "neat", nil, 1000) end
  lu.assertTrue(shell.sanitized or mean_over(4, poles) < 3600)
  lu.assertTrue(
    mean_over(2, function(seed) return tasks.double_pole(seed, "cma", nil, 1000) end) < 1800
  )
end

function TestSearches.test_the_winner_of_neat_is_an_ordinary_graph()
  local _, net = tasks.xor(1)
  lu.assertTrue(#net:nodes() > 4)
  lu.assertStrContains(tostring(net:explain({ 1, 0 }, 1)), "tanh")
  lu.assertStrContains(nn.plot.network(net):svg(), "<svg")
  local path = shell.path("winner.lua")
  net:export(path)
  expect.near(dofile(path).forward { 1, 0 }, net:forward { 1, 0 }, 1e-5)
  expect.same(nn.undump(net:dump()):parameters(), net:parameters())
end

-- The figures are pycma's, from the same start, over 20 seeds.
function TestSearches.test_cma_needs_fewer_evaluations_than_pycma()
  for name, peers in pairs { sphere = 643, ellipsoid = 1394, rosenbrock = 1745 } do
    local own = mean_over(5, function(seed) return tasks.minimise(seed, name, 5) end)
    lu.assertTrue(own < peers, name .. ": " .. own)
  end
  lu.assertTrue(tasks.minimise(1, "ellipsoid", 10, { diagonal = true }) < 4000)
end

function TestSearches.test_cma_steps_at_right_angles_and_back()
  for _, case in ipairs { { 1, 4 }, { 3, 13 }, { 7, 8 }, { 20, 70 } } do
    local n, population = table.unpack(case)
    local net = nn.network { n, 1, bias = false, dtype = "float64" }
    local steps = plain.map(
      nn.evolve(net, { method = "cma", population = population }):ask(),
      function(member) return member:parameters() - net:parameters() end
    )
    local half, group = (population + 1) // 2, math.min(n, 16)
    for i = 1, half do
      if steps[half + i] then expect.near(steps[half + i], -steps[i], 1e-12) end
      for before = i - (i - 1) % group, i - 1 do
        lu.assertAlmostEquals((steps[i] * steps[before]):sum(), 0, 1e-10)
      end
    end
  end
end

-- Paths that were scaled for independent steps would shrink it to a third, or less.
function TestSearches.test_chance_alone_leaves_the_step_size_of_cma_alone()
  for _, population in ipairs { 9, 24 } do
    local drift = mean_over(8, function(seed)
      local options = { method = "cma", population = population, seed = seed }
      local search = nn.evolve(nn.network { 29, 1 }, options)
      local sigmas =
        search:run(function() return math.random() end, { generations = 100, workers = 1 }).sigma
      return math.log(sigmas[100] / sigmas[1])
    end)
    lu.assertAlmostEquals(drift, 0, 0.7)
  end
end

function TestSearches.test_cma_begins_again_when_it_is_stuck()
  local search = nn.evolve(nn.network { 1, 1 }, { method = "cma", seed = 1 })
  local sigmas =
    search:run(function(net) return -net:loss({ 1 }, 3) end, { generations = 400 }).sigma
  local lowest, restarts = math.huge, 0
  for _, sigma in ipairs(sigmas) do
    restarts, lowest =
      restarts + (sigma == 0.5 and lowest < 0.01 and 1 or 0), math.min(lowest, sigma)
  end
  lu.assertTrue(restarts > 0 and select(2, search:best()) > -1e-10)
end

function TestSearches.test_cma_leaves_frozen_weights_alone()
  local net = nn.network({ 2, 2, 1, activation = "tanh" }):freeze(1, 1)
  local search = nn.evolve(net, { method = "cma" })
  search:run(worth, { generations = 5, workers = 1 })
  expect.same(search:best():weights(1), (net:weights(1)))
  expect.different(search:best():weights(2), (net:weights(2)))
end

-- The noise has a standard deviation of 0.41, so the highest single score is about 0.9 too high.
function TestSearches.test_the_best_is_not_the_luckiest()
  for _, method in ipairs(METHODS) do
    local excess = mean_over(5, function(seed)
      local search = new_search(method, seed)
      local history = search:run(noisy_worth, { generations = 40, workers = 1 })
      local best, score = search:best()
      lu.assertTrue(math.max(table.unpack(history.highest)) > worth(best) + 0.6)
      lu.assertTrue(worth(best) > -0.41, method)
      return score - worth(best)
    end)
    lu.assertAlmostEquals(excess, 0, 0.41 / 2, method)
  end
end

function TestSearches.test_one_disaster_does_not_spoil_the_judging()
  for _, disaster in ipairs { -1e9, -math.huge } do
    local search = new_search("cma")
    for generation = 1, 40 do
      local scores = {}
      for i, net in ipairs(search:ask()) do
        scores[i] = generation == 3 and i == 24 and disaster or worth(net)
      end
      search:tell(scores)
    end
    local best, score = search:best()
    lu.assertAlmostEquals({ worth(best), score }, { 0, 0 }, 0.01)
  end
end

function TestSearches.test_without_noise_the_best_is_the_highest()
  for _, method in ipairs(METHODS) do
    local search = new_search(method)
    local history = search:run(worth, { generations = 15, workers = 1 })
    local best, score = search:best()
    lu.assertEquals({ score, worth(best) }, { math.max(table.unpack(history.highest)), score })
    lu.assertEquals(history.evaluations, 15 * 24)
  end
end

function TestSearches.test_a_saved_search_goes_on_bit_for_bit()
  for _, method in ipairs(METHODS) do
    for _, generations in ipairs { 0, 1, 12 } do
      local search = new_search(method)
      for _ = 1, generations do
        search:tell(plain.map(search:ask(), noisy_worth))
      end
      local scores = plain.map(search:ask(), noisy_worth)
      local both = { search, nn.load((select(2, saved(search)))) }
      for _, each in ipairs(both) do
        each:tell(scores)
        each:run(noisy_worth, { generations = 6, workers = 1 })
      end
      lu.assertTrue(saved(both[1]) == saved(both[2]), method)
      lu.assertEquals(both[2].history, search.history)
    end
  end
end

function TestSearches.test_searches_of_format_1_open()
  for _, method in ipairs(METHODS) do
    local search = nn.load("tests/fixtures/searches1/" .. method .. ".safetensors")
    local best, score = search:best()
    expect.near(worth(best), score, 1e-5)
    search:run(worth, { generations = 20, workers = 1 })
    lu.assertTrue(search.generation == 23 and select(2, search:best()) > score)
  end
end

function TestSearches.test_any_number_of_workers_gives_the_same()
  for _, method in ipairs(METHODS) do
    local results = plain.map({ 1, 3 }, function(workers)
      local search = new_search(method)
      search:run(function(net)
        local finish = os.clock() + 0.001 -- so that it is worth a process
        repeat
        until os.clock() > finish
        return noisy_worth(net:mutate())
      end, { generations = 3, workers = workers })
      return (saved(search))
    end)
    lu.assertTrue(results[1] == results[2], method)
  end
end

function TestSearches.test_a_run_stops_where_it_is_told()
  local search, path = new_search("cma"), shell.path()
  search:run(worth, { target = -1e-4, checkpoint = path })
  lu.assertTrue(
    worth((nn.load(path):best())) >= -1e-4 and search.history.best[search.generation - 1] < -1e-4
  )
  local history = new_search("neat"):run(
    worth,
    { on_generation = function(generation) return generation == 3 or generation end }
  )
  lu.assertEquals({ #history.best, #history.species }, { 3, 3 })
  lu.assertStrContains(tostring(history), "72 evaluations")
  lu.assertEquals(nn.plot.loss(history):svg(), nn.plot.evolution(history):svg())
end

function TestSearches.test_luck_does_not_reach_a_target()
  for _, method in ipairs(METHODS) do
    local history = new_search(method):run(
      function() return math.random() end,
      { target = 0.62, generations = 40, workers = 1 }
    )
    lu.assertEquals(#history.best, 40)
  end
end

function TestSearches.test_any_scores_will_do()
  for _, method in ipairs(METHODS) do
    for _, values in ipairs {
      { 0 },
      { -math.huge },
      { math.huge, -math.huge, 1 },
      { 1e308, -1e308 },
      { math.maxinteger, math.mininteger },
    } do
      local search = new_search(method)
      search:run(
        function() return values[math.random(#values)] end,
        { generations = 12, workers = 1 }
      )
      local best, score = nn.load((select(2, saved(search)))):best()
      lu.assertTrue(score == score and worth(best) <= 0)
    end
  end
end

function TestSearches.test_mistakes()
  local net, search = nn.network { 2, 1 }, new_search("neat")
  expect.error(function() nn.evolve(net, { method = "CMA" }) end, 'Did you mean "cma"')
  expect.error(function() nn.evolve(net, { method = "cma", elite = 2 }) end, "elite")
  expect.error(
    function() nn.evolve(nn.network { { 3, 2 }, nn.gru(2) }, { method = "neat" }) end,
    "NEAT"
  )
  expect.error(function()
    search:run(function() end)
  end, "must return a number")
  lu.assertErrorMsgContains(
    "no luck",
    search.run,
    search,
    function() error("no luck") end,
    { workers = 2 }
  )
  lu.assertErrorMsgContains(
    "the score function crashed",
    search.run,
    search,
    function() os.execute("kill -9 $PPID") end,
    { workers = 2 }
  )
  lu.assertEquals(search.generation, 0)
  local list = search:ask()
  list[1], list[2] = list[2], list[1]
  expect.error(function() search:tell(nn.rand(1, 24)) end, "sorted")
  expect.error(function() search.sigma = 1 end, '"sigma"')
  expect.error(function() nn.evolve(net:clone():freeze()) end, "no weights")
  local bytes = saved(search)
  expect.error(function() nn.undump(bytes) end, "nn.load")
  expect.error(
    function() nn.load(shell.file("newer", (bytes:gsub('format":"1"', 'format":"9"', 1)))) end,
    "newer"
  )
end

function TestReplayBuffer.test_it_draws_evenly_from_the_latest()
  local buffer, counts = nn.replay_buffer(5), {}
  for step = 1, 13 do
    buffer:add({ step, -step }, nn.tensor { 2 * step }, step % 2 == 0)
    lu.assertEquals(#buffer, math.min(step, 5))
  end
  expect.error(function() buffer:add({ 0, 0 }, 0, "x") end, '"x"')
  local states, doubles, evens = buffer:sample(5000)
  for row, state in ipairs(states:totable()) do
    local step = math.tointeger(state[1])
    expect.same(
      { state[2], doubles:get(row, 1), evens:get(row, 1) },
      { -step, 2 * step, 1 - step % 2 }
    )
    counts[step - 8] = (counts[step - 8] or 0) + 1
  end
  expect.near(counts, { 1000, 1000, 1000, 1000, 1000 }, 0.1)
  local state = { 1, 2 }
  expect.no_allocation(function() buffer:add(state, 1, true) end)
end

function TestReplayBuffer.test_mistakes()
  local buffer = nn.replay_buffer(3)
  expect.error(function() buffer:sample(1) end, "empty")
  expect.error(function() buffer:add(1, nil) end, "part 2")
  buffer:add({ 1, 2 }, 3)
  expect.error(function() buffer:add { 1, 2 } end, "1 part", "had 2")
  expect.error(function() buffer:add({ 1 }, 3) end, "part 1", "2, not 1")
  expect.error(function() buffer:add({ 1, 2 }, 0 / 0) end, "part 2", "NaN")
  lu.assertEquals(#buffer, 1)
  buffer = nn.replay_buffer(1)
  buffer:add { { 1, 2 }, { 3, 4 } }
  expect.same(buffer:sample(1), { 1, 2, 3, 4 })
end

return { TestSearches = TestSearches, TestReplayBuffer = TestReplayBuffer }
