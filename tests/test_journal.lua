local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"

local TestJournal = {}

-- Trials print their parameter. The environment decides which of them fail.
local function journalled(path, edits)
  local script = [[
    local scale, data = 2, nn.data.xor()
    offset = {by = 0}
    local function twice(x) return scale * x + offset.by end
    local results = nn.sweep({x = {1, 2, 3, 4}}, function(p)
      io.write(p.x, " ")
      if os.getenv("FAIL") == tostring(p.x) then error("failed") end
      if os.getenv("KILL") == tostring(p.x) then os.execute("kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat); sleep 1") end
      return {y = twice(p.x) / 7, rows = #data}
    end, {workers = 1, journal = PATH})
    io.write("= ", results[2].result and results[2].result.y == 4 / 7 and "exact" or "not")]]
  for old, new in pairs(edits or {}) do
    script = script:gsub(old:gsub("%p", "%%%0"), new)
  end
  local variables = edits and edits.variables or ""
  local output, errors = shell.run(
    ("%s %s %s"):format(
      variables,
      shell.program,
      shell.file("s.lua", (script:gsub("PATH", ("%q"):format(path))))
    )
  )
  return output .. errors
end

function TestJournal.test_only_what_is_missing_runs_again()
  local path = shell.path("runs.jsonl")
  lu.assertStrMatches(journalled(path, { variables = "FAIL=1 KILL=4" }), "1 2 3 .*")
  shell.write(path, shell.read(path) .. '{"key":"torn')
  lu.assertEquals(journalled(path), "2 3 1 4 = exact") -- 2 and 3 had read other variables
  shell.write(path, (shell.read(path):gsub('[^\n]*"x":3[^\n]*\n', "")))
  lu.assertEquals(journalled(path), "3 = exact")
  lu.assertEquals(journalled(path), "= exact")
  lu.assertEquals(
    journalled(path, { ["3, 4}"] = "3,\n\n 4, 5}", ["local scale"] = "local extra\nlocal scale" }),
    "5 = exact"
  )
  lu.assertStrContains(shell.read(path), '"result":{"rows":4,"y":0.5714285714285714}')
end

function TestJournal.test_stale_results_are_refused_with_what_changed()
  local path = shell.path("runs.jsonl")
  journalled(path)
  local before = shell.read(path)
  for phrase, edits in pairs {
    ["the seed (0, now 5)"] = { ["workers = 1"] = "seed = 5" },
    ["the parameter names (x, now x, z)"] = { ["{x = "] = "{z = {1}, x = " },
    ["the trial's code"] = { ["/ 7, rows"] = "/ 8, rows" },
    ['captures as "data"'] = { ["xor()"] = "moons(4)" },
    ['as "twice". '] = { ["= 2,"] = "= 3," },
    ['as "twice"'] = { ["by = 0"] = "by = 1" },
  } do
    lu.assertStrContains(journalled(path, edits), phrase)
  end
  lu.assertEquals(shell.read(path), before)
  lu.assertStrContains(journalled(shell.file("other", "precious")), "not the journal")
  lu.assertStrContains(journalled(shell.file("newer", '{"nnlua_journal":2}\n')), "newer")
  lu.assertStrContains(journalled(shell.file("damaged", before .. "???\n")), "line 6")
  lu.assertEquals(journalled(shell.file("torn", before:sub(1, 20))), "1 2 3 4 = exact")
end

local RELEASED = "tests/fixtures/format1/journal.jsonl"

function TestJournal.test_a_released_journal_still_opens()
  local function copy() return shell.file("runs.jsonl", shell.read(RELEASED)) end
  local path = copy()
  lu.assertEquals(#nn.journal(path), 4)
  lu.skipIf(
    _VERSION ~= "Lua 5.4",
    "another Lua compiles the trial otherwise, so its results are stale"
  )
  lu.assertEquals(journalled(path), "1 = exact")
  lu.assertEquals(journalled(path), "2 = exact")
  lu.assertEquals(nn.journal(path), nn.journal(RELEASED))
  lu.assertStrContains(journalled(copy(), { ["by = 0"] = "by = 1" }), 'captures as "twice"')
  lu.assertStrContains(journalled(copy(), { ["xor()"] = "moons(5)" }), "stale")
end

function TestJournal.test_results_are_read_without_running()
  local results = nn.journal(RELEASED)
  lu.assertEquals(results[2], { params = { x = 2 }, result = { rows = 4, y = 4 / 7 } })
  lu.assertEquals({ #results, results:best("y", "max").params.x }, { 4, 4 })
  expect.error(function() nn.journal("README.md") end, "not the journal")
  expect.error(function() nn.journal("tests") end, "directory")
end

-- In each script `f` gives a number that changes with the version, which stands at @, in some files
-- and in the variable K. Only the last of three trials calls it.
local HIDING_PLACES = {
  "local C = {__name = 'Game'} C.__index = C function C.f() return @ end local o = setmetatable({}, C) f = function() return o:f() end",
  "f = function() return require('m').k end",
  "k = @ f = function() return require('uses_k')() end",
  "require('m') f = function() return require('m').k end",
  "require('m') f = function() return package.loaded.m.k end",
  "f = function() return require('outer').k end",
  "package.preload.p = function() return @ end f = function() return (require 'p') end",
  "f = function() return dofile('m.lua').k end",
  "k = @ f = function() return loadfile('uses_k.lua')()() end",
  "k = @ f = function() return load('return k')() end",
  "function build_a() return @ end f = function() return _G['build_' .. 'a']() end",
  "k3 = @ f = function(x) return _ENV['k' .. x] end",
  "local t = {k = @} setmetatable(_G, {__index = t}) f = function() return k end",
  "setmetatable(_G, {__index = function() return @ end}) f = function() return k end",
  "function math.helper() return @ end f = function() return math.helper() end",
  "math.k = @ f = function() return math.k end",
  "math.pick = ({math.min, math.max})[@] f = function() return math.pick(1, 2) end",
  "function string.k() return @ end f = function() return ('x'):k() end",
  "function nn.helper() return @ end f = function() return nn.helper() end",
  "local words = ('@ 7'):gmatch('%d') f = function() return tonumber(words()) end",
  "local lines = io.lines('k.txt') f = function() return tonumber(lines()) end",
  "local next_k = coroutine.wrap(function() coroutine.yield(@) end) f = next_k",
  "local k = coroutine.wrap(function(a) coroutine.yield() return a end) k(@) f = function() return k() end",
  "local folds = nn.data.moons(2 * @ + 2):folds(2) f = function() return #folds() - 1 end",
  "local file = io.open('k.txt') f = function() return file:read('n') end",
  "io.input('k.txt') f = function() return io.read('n') end",
  "local open = io.open f = function() return open('k.txt'):read('n') end",
  "f = function() return coroutine.wrap(function() return io.lines('k.txt', 'n')() end)() end",
  "f = function() return io.open('only2') and 2 or 1 end",
  "f = function() return nn.data.csv('k.txt'):row(1)[1] | 0 end",
  "nn.network{@, 1}:save('net') f = function() return (nn.load('net'):weights(1):shape()) end",
  "nn.network{@, 1}:export('m.onnx') f = function() return #nn.import('m.onnx'):parameters():totable()[1] - 1 end",
  "f = function() return io.read('n') end",
  "f = function() return tonumber(os.getenv('K')) end",
  "f = function() return io.popen('echo $K'):read('n') end",
  "f = function() return io.popen('cat k.txt'):read('n') end",
  "f = function() return io.popen('printenv K'):read('n') end",
}

function TestJournal.test_a_changed_experiment_is_never_replayed()
  for _, place in ipairs(HIDING_PLACES) do
    local folder = shell.folder()
    local function run(version)
      for name, text in pairs {
        ["m.lua"] = "return {k = @}",
        ["outer.lua"] = "return require 'm'",
        ["uses_k.lua"] = "return function() return k end",
        ["k.txt"] = "@\n",
        ["only" .. version] = "",
        ["s.lua"] = place
          .. [[
          local f = f
          local function trial(p) io.write("ran ") return p.x == 3 and f(3) or 0 end
          io.write(nn.sweep({x = {1, 2, 3}}, trial, {journal = "j", workers = 1})[3].result)]],
      } do
        shell.write(folder .. "/" .. name, (text:gsub("@", version)))
      end
      return shell.run(("cd %s && K=%d %s s.lua <k.txt"):format(folder, version, shell.program))
    end
    lu.assertEquals(run(1), "ran ran ran 1", place)
    local is_opaque = place:find("popen")
      or place:find("gmatch")
      or place:find("= io.lines")
      or place:find("= coroutine")
    lu.assertEquals(run(1), is_opaque and "ran 1" or "1", place)
    lu.assertStrContains(select(2, run(2)), "are stale", false, place)
  end
end

function TestJournal.test_timings_logs_and_scratch_files_are_no_change()
  local script = shell.file(
    "s.lua",
    [[
    local log = io.open("log", "a")
    started = os.time() + os.clock()
    local results = nn.sweep({x = {1, 2, 3}}, function(p)
      io.write(p.x, " ")
      log:write("trial")
      nn.network{p.x, 1}:save("net")
      os.execute("echo $$ >>log2; cp log2 copy")
      return {loss = nn.load("net"):parameters():sum(), seconds = os.time(), odd = io.popen("date +%N"):read()}
    end, {journal = "j", workers = 1})]]
  )
  local command = ("cd %s && %s %s"):format(shell.folder(), shell.program, script)
  lu.assertEquals(shell.output(command), "1 2 3 ")
  lu.assertEquals(shell.output(command), "1 1 ")
end

function TestJournal.test_settings_that_look_alike_stay_apart()
  local function game(score)
    return setmetatable({}, { __name = "Game", __call = function() return score end })
  end
  local grid = { play = { game(1), game(2), ("3"):gmatch("."), ("4"):gmatch(".") }, seed = { 1 } }
  local options = { journal = shell.path() }
  for _ = 1, 2 do
    local results = nn.sweep(grid, function(p) return tonumber((p.play())) end, options)
      :over("seed")
    lu.assertEquals(
      require("support.plain").map(results, function(trial) return trial.result.result end),
      { 1, 2, 3, 4 }
    )
  end
end

return { TestJournal = TestJournal }
