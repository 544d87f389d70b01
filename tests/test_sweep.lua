local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestSweep, TestCluster = {}, {}

local function column(results, f) return plain.map(results, f) end

function TestSweep.test_a_grid_in_order_with_exact_plain_data()
  local odd = {
    0.1 + 0.2,
    -math.huge,
    1.0,
    math.mininteger,
    "\xff\0",
    { n = 3 },
    { number = 1 },
    { [0] = false, [2] = {} },
    ("x"):rep(200000),
  }
  local results = nn.sweep(
    { b = { 1, 2 }, a = { "x", { 3, 4 }, false } },
    function(p) return { p = p, odd = odd } end
  )
  lu.assertEquals(column(results, function(trial) return trial.params.b end), { 1, 2, 1, 2, 1, 2 })
  lu.assertEquals(
    results[3],
    { params = { a = { 3, 4 }, b = 1 }, result = { p = { a = { 3, 4 }, b = 1 }, odd = odd } }
  )
  lu.assertEquals(math.type(results[6].result.odd[3]), "float")
end

function TestSweep.test_results_do_not_depend_on_the_workers()
  local x, shared, calls = nn.randn(300, 200), nn.network { 200, 300, 1 }, 0
  shared:forward(x) -- the parent has used its threads
  local function trial(p)
    calls = calls + 1
    return {
      calls,
      shared:fit(x, nn.rand(300, 1), { epochs = p.epochs, batch = 300 }).loss[1],
      math.random(),
      nn.threads(),
    }
  end
  local grid = { epochs = { 1, 2 }, seed = { 1, 2, 3 } }
  local one = nn.sweep(grid, trial, { workers = 1 })
  lu.assertEquals(nn.sweep(grid, trial, { workers = 3 }), one)
  lu.assertEquals(one[4].result, one[1].result)
  lu.assertNotEquals(one[2].result, one[1].result)
  lu.assertNotEquals(nn.sweep(grid, trial, { seed = 99 })[1].result, one[1].result)
  lu.assertEquals({ one[6].result[1], one[6].result[4] }, { 1, 1 })
end

function TestSweep.test_random_draws()
  local space = { lr = nn.log_uniform(1e-4, 1), x = nn.uniform(2, 4), kind = { "a", "b" } }
  local results = nn.sweep(space, function() return 0 end, { trials = 200, seed = 1 })
  local function mean(f)
    return plain.sum(column(results, function(trial) return f(trial.params) end)) / 200
  end
  expect.near({
    mean(function(p) return math.log(p.lr, 10) end),
    mean(function(p) return p.x end),
    mean(function(p) return p.kind == "a" and 1 or 0 end),
  }, { -2, 3, 0.5 }, 0.1)
  lu.assertEquals(nn.sweep(space, function() return 0 end, { trials = 3, seed = 1 })[3], results[3])
  expect.error(function() nn.sweep(space, print) end, "trials")
  expect.error(function() nn.sweep({ lr = 0.1 }, print) end, '"lr" must be a list')
end

function TestSweep.test_failed_trials_do_not_stop_the_others()
  local fates = {
    function() error("oops", 0) end,
    function() os.execute("kill -KILL $PPID") end,
    function()
      lu.unregisterCurrentSuite()
      os.exit(3)
    end,
    function() return nn.zeros(1, 1) end,
    function() return 7 end,
  }
  local results = nn.sweep({ fate = fates }, function(p) return p.fate() end, { workers = 5 })
  for i, phrase in ipairs {
    "oops",
    "signal 9",
    "exit code 3",
    "a tensor is not plain data",
  } do
    lu.assertStrContains(results[i].error, phrase)
  end
  lu.assertEquals(results:best(nil, "max").result, 7)
  lu.assertStrContains(tostring(results), "4 failed, the first with: oops")
end

function TestSweep.test_each_trial_has_its_own_timeout()
  local results = nn.sweep(
    { x = { 1, 2, 3 } },
    function() os.execute("sleep 30") end,
    { timeout = 0.2, workers = 2 }
  )
  for i = 1, 3 do
    lu.assertStrContains(results[i].error, "timeout")
  end
end

function TestSweep.test_tables_means_and_csv()
  local results = nn.sweep(
    { name = { "=a", "b" }, seed = { 1, 3 } },
    function(p) return { loss = p.seed / #p.name } end
  )
  lu.assertEquals(
    tostring(results:over("seed")),
    [[
name      loss  trials
  =a  1 ± 0.71       2
   b   2 ± 1.4       2
2 settings, the best loss first]]
  )
  lu.assertEquals(results:best("loss", "max").params, { name = "b", seed = 3 })
  lu.assertEquals(results:csv(), "name,seed,loss,failure\n'=a,1,0.5,\n'=a,3,1.5,\nb,1,1,\nb,3,3,\n")
  expect.error(function() results:over("sed") end, '"seed"')
end

function TestSweep.test_best_knows_the_usual_names_and_asks_for_the_rest()
  local function sweep(name)
    return nn.sweep({ x = { 2, 1, 3 } }, function(p) return { [name] = p.x } end)
  end
  for best, names in pairs {
    [1] = "RMSE valLoss VALLOSS nll mape cost test_MSE TestRMSE perplexity brier_score error_rate ms cross-entropy mean_squared_error negative_log_likelihood loss_per_step runtime losses",
    [3] = "Accuracy valAcc testacc AUC f1 F1_score R2 r^2 mIoU score meanReward neg_log_loss steps_per_second top5_acc log_likelihood",
  } do
    for name in names:gmatch("%S+") do
      lu.assertEquals(sweep(name):best().params.x, best, name)
    end
  end
  for name in
    ("wobble result sentiment lifetime glossary loss_drop accuracy_std survival_time distance"):gmatch(
      "%S+"
    )
  do
    local results = sweep(name)
    expect.error(function() results:best() end, name, '"min"')
    lu.assertEquals(results:best(name, "min").params.x, 1)
    lu.assertStrMatches(tostring(results), ".*\n *2 +2\n *1 +1\n *3 +3\n3 trials")
  end
  local mixed = nn.sweep(
    { x = { 1, 2 } },
    function(p) return { epochs = p.x, ms = p.x, rmse = -p.x } end
  )
  lu.assertEquals(mixed:best().params.x, 2)
  expect.error(function()
    nn.sweep({ x = { 1 } }, function() return { loss = 0 / 0 } end):best()
  end, "NaN")
end

function TestSweep.test_incomplete_settings_rank_last_and_show_it()
  local results = nn.sweep({ fold = { 1, 2 }, lr = { 1, 2, 3, 4 }, seed = { 1, 2 } }, function(p)
    if p.lr == 4 or p.lr == 2 and p.seed + p.fold > 2 then error("diverged", 0) end
    return { f1 = (p.lr ~= 3 or p.fold == 1) and p.lr or nil }
  end)
  local settings = results:over("seed"):over("fold")
  lu.assertEquals(settings:best().params, { lr = 1 })
  lu.assertEquals(
    tostring(settings),
    [[
lr      f1        trials
 1   1 ± 0             4
 3   3 ± 0             4
 2       2  1 (3 failed)
 4  failed
4 settings, the best f1 first
7 failed, the first with: diverged]]
  )
  lu.assertStrContains(settings:csv(), "2,2,0,3 of 4 failed: diverged")
end

function TestSweep.test_no_process_outlives_a_sweep()
  for _, signal in ipairs { "INT", "TERM", "KILL", "0" } do
    local script = shell.file(
      "stuck.lua",
      ([[
      local parent = io.open("/proc/self/stat"):read("n")
      nn.sweep({x = {1, 2, 3}}, function(p)
        os.execute("setsid sleep 30 & (timeout 30 sleep 30 &)")
        if p.x == 1 then return 0 end
        if p.x == 3 then os.execute("kill -%s " .. parent .. "; sleep 30") end
        while true do end
      end, {workers = 2, timeout = %s})]]):format(signal, signal == "0" and 0.5 or 60)
    )
    -- The workers and their programs hold the output open, so this returns only when they are gone.
    local output, errors =
      shell.run(("%s %s | timeout 20 cat; echo $?"):format(shell.program, script))
    lu.assertEquals(output, "0\n")
    lu.assertStrContains(errors, signal == "INT" and "interrupted!" or "")
  end
end

-- The trial's programs are nested, so ending them takes a moment. As the first one ends, which closes
-- the pipe, the sweep and its worker are frozen for longer than a worker is given.
function TestSweep.test_no_process_outlives_a_sweep_on_a_machine_that_stalls()
  local pipe = shell.path("fifo")
  local nest = shell.file(
    "nest.sh",
    "if [ $1 -gt 0 ]; then setsid sh $0 $(($1 - 1)) $2 & wait; else kill -INT $2; sleep 30; fi"
  )
  local script = shell.file(
    "stalled.lua",
    ([[
    local function own_id() return io.open("/proc/self/stat"):read("n") end
    local sweep = own_id()
    nn.sweep({x = {1}}, function()
      os.execute(("exec 3>%s; echo %%d %%d >&3; sh %s 100 %%d 3>&-"):format(sweep, own_id(), sweep))
    end)]]):format(pipe, nest)
  )
  local stall =
    "read a b; read _; kill -STOP $a $b; sleep 1.2; kill -CONT $a; sleep 0.05; kill -CONT $b"
  shell.output("mkfifo " .. pipe)
  local output, errors = shell.run(
    ("(%s) <%s & %s %s | timeout 20 cat; echo $?"):format(stall, pipe, shell.program, script)
  )
  lu.assertEquals(output, "0\n")
  lu.assertStrContains(errors, "interrupted!")
end

function TestSweep.test_trials_have_their_own_place_in_open_files()
  local text = table.concat(plain.list(5000, tostring), "\n")
  local data <close> = assert(io.open(shell.file("data", text)))
  local scratch <close> = assert(io.tmpfile():write(text))
  local paths, logs = {}, {}
  for i, mode in ipairs { "w", "w+", "a+" } do
    paths[i] = shell.path()
    logs[i] = io.open(paths[i], mode):write("start ")
  end
  lu.assertEquals(data:read(), "1")
  local results = nn.sweep({ x = { 1, 2, 3, 4 } }, function()
    for _, log in ipairs(logs) do
      log:write("trial ")
    end
    return { #data:read("a"), scratch:seek("set"), #scratch:read("a") }
  end, { workers = 2 })
  for _, trial in ipairs(results) do
    lu.assertEquals(trial.result, { #text - 2, 0, #text })
  end
  lu.assertEquals(data:read("a"), text:sub(3))
  for i, log in ipairs(logs) do
    log:write("end"):close()
    lu.assertEquals(shell.read(paths[i]), "start trial trial trial trial end")
  end
end

function TestSweep.test_only_a_sweep_heeds_a_launcher()
  local script = shell.file(
    "s.lua",
    [[package.preload["nnlua.mpi"] = error
    io.write("heard ") io.write(#nn.sweep({x = {1, 2}}, function() return 0 end))]]
  )
  for variables, is_alone in pairs {
    ["PMI_RANK=1 PMI_SIZE=2"] = false,
    ["PMIX_RANK=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2"] = false,
    ["PMIX_RANK=1"] = false,
    ["SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_STEP_NUM_TASKS=2"] = false,
    ["SLURM_PROCID=0 SLURM_NTASKS=8"] = true,
    ["PMIX_RANK=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=1"] = true,
    ["PMI_RANK=1 PMI_SIZE=2 NNLUA_MPI=0"] = true,
  } do
    local output, errors = shell.run(("%s %s %s"):format(variables, shell.program, script))
    lu.assertEquals(output, is_alone and "heard 2" or "heard ", variables)
    lu.assertEquals(errors:find("NNLUA_MPI=0") == nil, is_alone, variables)
  end
end

-- Shared memory carries the messages, and the launcher's own traffic stays on loopback.
local MPIRUN =
  "timeout 100 mpirun --oversubscribe --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n 3 "

local function mpirun(command)
  return shell.run(
    "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " .. MPIRUN .. command
  )
end

function TestCluster.setUp()
  lu.skipIf(
    not os.execute(("test -e %s/nnlua/mpi.so && command -v mpirun >/dev/null"):format(shell.build)),
    "needs Open MPI"
  )
end

function TestCluster.test_three_ranks_print_what_one_process_does()
  local script = shell.file(
    "two.lua",
    [[
    local nn = require "nnlua"
    local data = nn.data.moons(100)
    local function trial(p)
      if p.width == 3 then os.exit(1) end
      return {loss = nn.network_for(data, {p.width}):fit(data, {epochs = 100}).loss[100]}
    end
    local first = nn.sweep({width = {2, 3, 4}, seed = {1, 2, 3}}, trial, {journal = arg[1], workers = tonumber(arg[2])})
    io.write(first:csv(), nn.sweep({width = {2 * first:best().params.width}}, trial):csv())
  ]]
  )
  local alone, journal =
    shell.output(("%s %s %s 1"):format(shell.program, script, shell.path())), shell.path()
  lu.assertEquals(shell.output(("%s %s %s 2"):format(shell.program, script, shell.path())), alone)
  lu.assertEquals({ mpirun(("%s %s %s"):format(shell.program, script, journal)) }, { alone, "", 0 })
  -- As under srun --mpi=pmix, where only PMIx says who is who.
  local as_slurm = "env -u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_SIZE %s %s %s 2"
  lu.assertEquals(
    { mpirun(as_slurm:format(shell.program, script, shell.path())) },
    { alone, "", 0 }
  )
  lu.assertEquals(select(2, shell.read(journal):gsub("\n", "")), 10)

  local _, errors, code =
    mpirun(("%s %s %s"):format(shell.program, script, shell.file("other", "precious\n")))
  lu.assertTrue(code == 1 and errors:find("not the journal") ~= nil, errors)
end

function TestCluster.test_without_the_module_nothing_runs_three_times()
  local copy = shell.folder() .. "/nnlua"
  shell.output(("cp %s %s"):format(shell.program, copy))
  lu.assertNotStrContains(shell.output("ldd " .. copy), "mpi")
  local output, errors, code =
    mpirun(("env LUA_CPATH=none %s -e 'nn.sweep({x = {1}}, print)'"):format(copy))
  lu.assertEquals({ output, code }, { "", 1 })
  lu.assertStrContains(errors, "MPI module is missing")
end

function TestSweep.test_a_file_that_takes_a_closed_logs_descriptor_keeps_its_place()
  local path = shell.file("later.txt", "all of it")
  collectgarbage() -- so that the log's descriptor is the lowest free one again
  local log = assert(io.open(shell.path("log.txt"), "w+"))
  local later
  do
    local _ <close> = require("nnlua.core").offsets()
    log:close()
    later = assert(io.open(path))
  end
  lu.assertEquals(later:read("a"), "all of it")
  later:close()
end

return { TestSweep = TestSweep, TestCluster = TestCluster }
