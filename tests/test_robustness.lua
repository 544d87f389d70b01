local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"

local TestRobustness = {}

local function embedded(code)
  local folder = shell.folder()
  local output =
    shell.output(("cd %s && %s/embed %s"):format(folder, shell.build, shell.file("s.lua", code)))
  lu.assertNotStrContains(shell.output("ls -A " .. folder), ".tmp")
  return output
end

function TestRobustness.test_every_call_works_or_names_the_mistake()
  local monkey = shell.file("monkey.lua", shell.read("tests/support/monkey.lua"))
  lu.assertEquals(
    shell.output(("cd %s && %s %s 1 100"):format(shell.folder(), shell.program, monkey)),
    "done\n"
  )
end

function TestRobustness.test_each_allocation_may_fail()
  lu.assertEquals(
    embedded [[
    local nn = require "nnlua"
    local x, y, path = {{0, 1}, {1, 0}, {1, 1}}, {1, 0, 1}, tostring({}):match("%x+$")
    local data = nn.data.rows{{0.5, "a", true}, {1.5, "b", false}}
    data:save(path .. ".csv")
    for name, work in pairs{
      construction = function() nn.network_for(data, {3, nn.dropout(0.1)}):tograph():add_node() end,
      training = function(net) net:fit(x, y, {epochs = 2, validation = 0.3, patience = 1, optimizer = "rmsprop"}) end,
      online = function(net) net:step(x, y); net:forward(x); net:evaluate(x, y) end,
      saving = function(net) net:save(path) end,
      loading = function(net) net:load_weights(path); nn.load(path) end,
      reading = function() nn.data.csv(path .. ".csv") end,
    } do
      local function fresh() return nn.network{2, 3, 1, output = "sigmoid", seed = 1} end
      fresh():save(path)
      work(fresh())
      for allowed = 0, math.huge do
        local net = fresh()
        local ran, problem = with_allocations(math.tointeger(allowed), function() work(net) end)
        assert(net:step(x, y) < 2 and (name ~= "saving" or nn.load(path)), name)
        if ran then break end
        assert(tostring(problem):find("not enough memory"), name .. ": " .. tostring(problem))
      end
    end
    io.write("ok")
  ]],
    "okok"
  )
end

-- Each call's first allocations fail in turn, and then ever fewer of the later ones.
function TestRobustness.test_every_call_may_run_out_of_memory()
  lu.assertEquals(
    embedded [[
    local calls, tried = require "support.calls", 0
    print = function() end
    for name, f, good in calls.each() do
      local seed, count, allowed = 0, 0, 0
      local function attempt(allowed)
        math.randomseed(seed)
        require("nnlua").seed(seed)
        local arguments = table.move({good()}, 1, count, 1, {})
        return with_allocations(allowed, function() calls.make(f, arguments) end)
      end
      repeat -- until it has arguments that the call takes
        seed, count = seed + (count < 1 and 1 or 0), (count - 1) % 5
        assert(seed < 20, name)
      until attempt(-1)
      while name ~= "nn.sweep" do
        local ran, problem = attempt(allowed)
        if ran then break end
        assert(tostring(problem):find("not enough memory"), name .. ": " .. tostring(problem))
        allowed, tried = allowed + 1 + allowed // 8, tried + 1
      end
      assert(attempt(-1), name)
    end
    io.write(tried > 3000 and "ok" or tried)
  ]],
    "okok"
  )
end

function TestRobustness.test_two_states_on_two_threads_and_closing_after_threaded_work()
  local first, second = embedded([[
    local nn = require "nnlua"
    nn.threads(2)
    local net, x = nn.network{200, 400, 1}, nn.randn(600, 200)
    io.write(("%a;"):format(net:fit(x, nn.rand(600, 1), {epochs = 3, batch = 300}).loss[3]))
  ]]):match("^(.-);(.-);$")
  lu.assertEquals(first, assert(second))
  for _, program in ipairs(shell.interpreters()) do
    shell.output(
      program
        .. [[ -e 'local nn = require "nnlua"; nn.threads(2); nn.network{500, 500}:forward(nn.rand(500, 500))']]
    )
  end
end

function TestRobustness.test_a_small_stack_is_enough()
  lu.assertEquals(
    embedded [[
    local nn = require "nnlua"
    local path = tostring({}):match("%x+$")
    for threads, dtype in ipairs{"float32", "float64"} do
      nn.threads(threads)
      local net, x = nn.network{256, 512, 512, 10, dtype = dtype}, nn.randn(600, 256)
      local function train() net:fit(x, nn.rand(600, 10), {epochs = 1, batch = 256, checkpoint = path}) end
      net:fit(x, nn.rand(600, 10), {epochs = 1, on_epoch = coroutine.wrap(train)})
      nn.data.rows((x + x:row(1)):matmul(x:transpose()):totable()):save(path)
      assert(#nn.data.csv(path) == 600)
    end
    io.write("ok")
  ]],
    "okok"
  )
end

local WORKOUT = [[
  local data = nn.data.moons(40)
  local net = nn.network_for(data, {4}, {activation = {forward = math.sin, derivative = math.cos}})
  net:fit(data, {epochs = 2, validation = 0.2})
  local graph = nn.network_for(data, {3}):tograph()
  graph:add_node{split = {1, 4}}
  data:save(PATH)
  local numbers = nn.data.csv(PATH):tensors()
  graph:export(PATH .. ".lua")
  io.write(tostring(net:evaluate(data)), graph:explain({0.5, 1.5}, 1), nn.undump(graph:dump()):dump(), tostring(numbers),
    nn.plot.boundary(graph, data):svg(), io.open(PATH):read("a"), io.open(PATH .. ".lua"):read("a"),
    nn.sweep({x = {0.5}}, function(p) return p.x / 3 end):csv(), tostring(nn.adam()), tostring(nn.dropout(0.5)))
]]

function TestRobustness.test_the_collector_and_the_locale_change_nothing()
  local function workout(setup, variables)
    return shell.script(("PATH = %q; %s\n%s"):format(shell.path(), setup, WORKOUT), variables)
  end
  local usual = workout("")
  lu.assertTrue(workout("collectgarbage('incremental', 1, 1000, 1)") == usual)
  lu.assertTrue(workout("collectgarbage('generational', 1, 1)") == usual)
  lu.assertTrue(workout("assert(os.setlocale('comma'))", shell.comma_locale()) == usual)
end

-- A finalizer can run at any allocation, in the middle of any call.
function TestRobustness.test_finalizers_that_use_and_edit_the_network()
  lu.assertEquals(
    shell.script [[
    collectgarbage("incremental", 1, 1000, 1)
    local net, x, y, turn = nn.network{2, 3, 1}:tograph(), nn.rand(40, 2), nn.rand(40, 1), 0
    local rows = x:totable()
    local meddling = {
      function() net:forward(nn.rand(turn % 90 + 1, 2)) end,
      function() net:add_node{split = {net:connections()[1].from, net:connections()[1].to}} end,
      function() net:disconnect(net:connections()[1].from, net:connections()[1].to) end,
      function() net:fit(x, y, {epochs = 1, optimizer = nn.rmsprop{centered = turn % 2 == 0}}) end,
      function() nn.threads(turn % 3 + 1); rows[40] = turn % 2 == 0 and {1, 1} or nil end,
    }
    local Meddler = {}
    function Meddler.__gc()
      turn = turn + 1
      pcall(meddling[turn % #meddling + 1])
      if turn < 1500 then setmetatable({}, Meddler) end
    end
    setmetatable({}, Meddler)
    while turn < 1500 do
      for _, method in ipairs{"forward", "step", "gradients", "trace", "evaluate", "gradcheck", "parameters", "clone", "dump", "fit"} do
        pcall(net[method], net, rows, method ~= "forward" and y or nil, method == "fit" and {epochs = 2} or nil)
      end
    end
    io.write(#net:forward{1, 1})
  ]],
    "1"
  )
end

function TestRobustness.test_on_epoch_may_change_and_train_the_network()
  local net, x, y = nn.network { 1, 4, 1 }, { { 1 }, { 2 } }, { 1, 2 }
  local history = net:fit(x, y, {
    epochs = 3,
    on_epoch = function(epoch)
      net:reset(epoch):fit(
        nn.rand(900, 1),
        nn.rand(900, 1),
        { epochs = 1, batch = 900, optimizer = nn.adam { amsgrad = true } }
      )
    end,
  })
  lu.assertEquals(#history.loss, 3)
  expect.error(function()
    net:fit(x, y, { on_epoch = function() net:backward(x, y) end })
  end, "update")
end

function TestRobustness.test_a_million_short_lived_objects_leave_memory_flat()
  lu.skipIf(shell.sanitized, "the sanitizer holds on to freed memory")
  local early, late = shell
    .script([[
    local function resident() return io.open("/proc/self/statm"):read("a"):match("%d+ (%d+)") end
    local net = nn.network{2, 3, 1}
    for i = 1, 1000000 do
      local _ = net:clone():forward(nn.rand(1, 2) * 2)
      if i == 100000 or i == 1000000 then print(resident()) end
    end
  ]])
    :match("(%d+)\n(%d+)")
  lu.assertAlmostEquals(tonumber(late), tonumber(early), 500) -- pages
end

function TestRobustness.test_input_past_a_limit_is_refused_in_little_memory()
  lu.skipIf(shell.sanitized, "the sanitizer needs more address space")
  local function gzip(command) return shell.file("big.gz", shell.output(command .. " | gzip -1")) end
  local cases = {
    "nn.zeros(1 << 20, 1 << 20)",
    "nn.network{1 << 20, 1 << 20}",
    "nn.network{1, (1 << 24) + 1}",
    "local spec = {} for i = 1, 20000 do spec[i] = 1 end nn.network(spec)",
    "nn.network{{1 << 15, 1 << 15, 3}, nn.conv(8, 3)}",
    "nn.network{{64, 64, 1}, nn.upsample(4096)}",
    "nn.network{{1, 1, 1, 1, 1, 1, 1}, 1}",
    "nn.network{nn.tokens(1 << 24, 1 << 24), nn.embedding(1 << 10)}",
    "nn.network{{1 << 24, 1}, nn.lstm(1 << 10)}",
    "nn.network{1, function(x) for i = 1, 1e6 do x = x:sin() end return x end}",
    "nn.data.text('README.md', {length = 1 << 20})",
    "nn.evolve(nn.network{100, 100}, {method = 'cma', diagonal = false})",
    "nn.evolve(nn.network{1, 1}, {method = 'neat', population = 1e6})",
    "nn.evolve(nn.network{2000, 2000}, {method = 'neat'})",
    "nn.plot.attention(nn.network{{20000, 2}, nn.attention(1)}, nn.rand(1, 40000))",
    "nn.plot.images(nn.zeros(1, 5000 * 5000))",
    "nn.network{1, function(x) while true do x = x * x end end}",
    "nn.replay_buffer(1 << 30):add(nn.zeros(1, 1000))",
    "nn.sweep({a = {1}}, print, {trials = 1e7})",
    "nn.undump(string.pack('<i8', 1 << 40) .. '{}')",
    ("nn.data.idx(%q, '')"):format(
      shell.file("idx", string.pack(">I4I4I4", 0x802, 1 << 30, 1 << 30))
    ),
    ("nn.data.csv(%q)"):format(gzip("head -c 30000000 /dev/zero | tr '\\0' 7")),
    ("nn.data.csv(%q)"):format(gzip("yes 1, | head -n 300000 | tr -d '\\n'")),
    "local rows = {} for i = 1, 5000 do rows[i] = {1, 'w' .. i} end nn.data.rows(rows)",
  }
  for _, code in ipairs(cases) do
    local _, errors =
      shell.run(("ulimit -v 1000000; %s %s"):format(shell.program, shell.file("s.lua", code)))
    lu.assertTrue(
      (
        errors:find("limit")
        or errors:find("from %d to")
        or errors:find("at most")
        or errors:find("more than")
      ) ~= nil,
      code .. "\n" .. errors
    )
  end
end

return { TestRobustness = TestRobustness }
