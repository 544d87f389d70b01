local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"

local TestThreads = {}
local default_threads = nn.threads()

function TestThreads.tearDown() nn.threads(default_threads) end

function TestThreads.test_a_bad_number_is_found_in_any_threads_share()
  local net, x, y = nn.network { 1000, 1 }, nn.zeros(2001, 1000), nn.zeros(2001, 1)
  for threads = 1, 3 do
    nn.threads(threads)
    for row, bad in pairs { [1] = 0 / 0, [1000] = math.huge, [1335] = -math.huge, [2001] = 0 / 0 } do
      x:set(row, 1000, bad)
      lu.assertErrorMsgContains(("row %d, column 1000"):format(row), net.fit, net, x, y)
      x:set(row, 1000, 0)
    end
  end
end

function TestThreads.test_any_count_gives_the_same_bits()
  nn.seed(1)
  local x, y = nn.activation.relu(nn.randn(1100, 200)), nn.rand(1100, 3)
  for _, options in ipairs {
    { batch = 100 },
    { batch = 1000, clip = 0.5 },
    { batch = 7 },
    { batch = 33 },
  } do
    local results = {}
    for _, threads in ipairs { 1, 2, 3, 7 } do
      nn.threads(threads)
      local net = nn.network { 200, 400, nn.dropout(0.1), 300, 3, seed = 1 }
      options.epochs = 1
      local rows = options.batch < 100 and 70 or 1100
      local take = require("nnlua.core").take
      local history = net:fit(take(x, nil, 1, rows), take(y, nil, 1, rows), options)
      results[threads] =
        { history.loss, net:forward(x), net:forward(x:row(1)), x:matmul((net:weights(1))):sum() }
      expect.same(results[threads], results[1], threads .. " threads")
    end
  end
end

function TestThreads.test_the_default_follows_the_affinity_mask_and_the_variable()
  local show = "io.write(nn.threads(), nn.info().threads)"
  lu.assertEquals(
    shell.script(show, "env -u NNLUA_THREADS taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')"),
    "11"
  )
  lu.assertEquals(shell.script(show, "NNLUA_THREADS=5"), "55")
  lu.assertErrorMsgContains(
    "NNLUA_THREADS must be a whole number",
    shell.script,
    show,
    "NNLUA_THREADS=many"
  )
  expect.error(function() nn.threads(0) end, "from 1 to 256")
end

function TestThreads.test_the_quota_of_a_container()
  local function cores(line, files)
    local root = shell.folder()
    for path, text in pairs(files) do
      shell.output(("mkdir -p %s/%s"):format(root, path:match("^(.*)/")))
      shell.write(root .. "/" .. path, text)
    end
    local groups = shell.file("cgroup", "7:cpuset:/\n" .. line .. "\n")
    return tonumber(shell.output(("%s/quota %s %s"):format(shell.build, groups, root)))
  end
  lu.assertEquals(
    cores("0::/a/b", { ["a/cpu.max"] = "350000 100000", ["a/b/cpu.max"] = "max 1" }),
    3
  )
  for controllers, mount in pairs {
    ["cpu"] = "cpu",
    ["cpu,cpuacct"] = "cpu,cpuacct",
    ["cpuacct,cpu"] = "cpu",
    ["memory,cpu,cpuacct"] = "memory,cpu,cpuacct",
    ["cpuacct"] = "cpu",
  } do
    local files =
      { [mount .. "/cpu.cfs_quota_us"] = "200", [mount .. "/cpu.cfs_period_us"] = "100" }
    lu.assertEquals(
      cores("4:" .. controllers .. ":/docker/1", files),
      controllers == "cpuacct" and 64 or 2
    )
  end
end

function TestThreads.test_threads_rest_only_where_they_do_not_help()
  local function jobs_alone(jobs, with_threads, slow_jobs, pause)
    return tonumber(
      shell.output(
        ("%s/pace %d %g %d %g"):format(shell.build, jobs, with_threads, slow_jobs, pause)
      )
    )
  end
  local TRIAL = 5
  lu.assertEquals(jobs_alone(300, 0.5, 1, 1000), 0, "a cold first job, and pauses")
  lu.assertAlmostEquals(jobs_alone(400, 0.5, 105, 0), 20 + TRIAL, 2, "a spell of noise")
  lu.assertAlmostEquals(jobs_alone(1000, 3, 0, 0), 1000 - 100 - 3 * TRIAL, 2, "a busy machine")
end

function TestThreads.test_quicker_cores_take_more()
  local function shares(items, jobs, speeds)
    return shell.output(("%s/balance %d %d %s"):format(shell.build, items, jobs, speeds))
  end
  lu.assertEquals(shares(90, 30, "2 2 2"), "0-30 30-60 60-90 ")
  lu.assertEquals(shares(50, 30, "3 2"), "0-30 30-50 ")
  lu.assertEquals(shares(3, 30, "1000 1 1"), "0-1 1-2 2-3 ", "none goes without")
  lu.assertEquals(shares(50, 1, "1 0.001"), "0-29 29-50 ", "one interruption")
  lu.assertEquals(shares(50, 30, "1 0"), "0-25 25-50 ", "a refused thread")
end

function TestThreads.test_work_goes_on_when_threads_are_refused()
  lu.skipIf(shell.sanitized, "the sanitizer needs more address space")
  local script = [[
    local net = nn.network{300, 600, 300}
    local sum = net:forward(nn.rand(4096, 300)):sum()
    io.write(sum, " ", io.open("/proc/self/status"):read("a"):match("Threads:%s*(%d+)"))]]
  local sum, threads =
    shell.script(script, "ulimit -v 120000; NNLUA_THREADS=256"):match("(.*) (.*)")
  lu.assertEquals(sum .. " 1", shell.script(script, "NNLUA_THREADS=1"))
  lu.assertTrue(tonumber(threads) > 1 and tonumber(threads) < 120, threads)
end

function TestThreads.test_openmp_variables_pin_nobody()
  local script = [[
    local function cores() return io.open("/proc/self/status"):read("a"):match("Cpus_allowed:%s*(%S+)") end
    nn.network{300, 300}:forward(nn.rand(500, 300))
    io.write(cores(), " ", nn.sweep({x = {1}}, cores)[1].result)]]
  local cores = shell.read("/proc/self/status"):match("Cpus_allowed:%s*(%S+)")
  lu.assertEquals(
    shell.script(script, "OMP_PROC_BIND=true OMP_PLACES=cores"),
    cores .. " " .. cores
  )
end

function TestThreads.test_scratch_memory_does_not_grow_with_the_rows()
  local function growth(rows)
    local net, x, y = nn.network { 8, 64, 1 }, nn.rand(rows, 8), nn.rand(rows, 1)
    local out = nn.zeros(rows, 1)
    collectgarbage("stop")
    local before = collectgarbage("count")
    net:forward(x, out)
    net:evaluate(x, y)
    net:fit(x, y, { epochs = 1, batch = rows, shuffle = false })
    local grown = collectgarbage("count") - before
    collectgarbage("restart")
    return grown
  end
  nn.threads(2)
  growth(10) -- loads the library's parts
  lu.assertAlmostEquals(growth(50000), growth(5000), 4)
end

function TestThreads.test_the_callers_arithmetic_keeps_its_denormals()
  local tiny, seen = 2.0 ^ -1022, nil
  local halving = {
    forward = function(z)
      seen = tiny / 2
      return z
    end,
    derivative = math.cos,
  }
  nn.network({ 1, 1, output = halving }):step({ 1 }, 0)
  lu.assertEquals(string.pack("d", seen), string.pack("j", 1 << 51))
  lu.assertEquals(string.pack("d", tiny / 4), string.pack("j", 1 << 50))
  local halver = nn.network({ 1, 1, bias = false, dtype = "float64" }):set_parameters { 0.5 }
  lu.assertEquals(halver:forward(nn.zeros(1000, 1, "float64") + tiny):sum(), 0)
end

return { TestThreads = TestThreads }
