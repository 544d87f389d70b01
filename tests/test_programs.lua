-- Random programs, each checked against something that shares no code with what it checks.
local core = require "nnlua.core"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local random_program = require "support.programs"
local shell = require "support.shell"
local tables = require "nnlua.support.tables"

local TestPrograms = {}

local SEEDS = tonumber(os.getenv("NNLUA_SEEDS")) or 120

local function for_seeds(count, test)
  for seed = 1, count do
    local net, examples = random_program(seed)
    test(net, examples, "seed " .. seed)
  end
end

function TestPrograms.test_every_operation_is_tried()
  local unused = core.operations()
  unused.custom, unused.history = nil, nil -- see test_online.lua and test_sequences.lua
  for_seeds(SEEDS, function(net)
    for _, operation in ipairs(core.state(net).linked.operations) do
      unused[operation.op] = nil
    end
  end)
  lu.assertEquals(unused, {})
end

function TestPrograms.test_gradients_agree_with_finite_differences()
  for_seeds(SEEDS, function(net, examples, name)
    local x, y = examples(3)
    lu.assertTrue(net:gradcheck(x, y) < 1e-5, name)
    lu.assertTrue(net:freeze(2):gradcheck(x, y) < 1e-5, name)
  end)
end

local function has(net, op)
  for _, operation in ipairs(core.state(net).program.operations) do
    if operation.op == op then return true end
  end
end

function TestPrograms.test_input_gradients_agree_with_finite_differences()
  for_seeds(SEEDS, function(net, examples, name)
    if has(net, "one_hot") or has(net, "detach") then return end
    local x, by_outputs = examples(2)
    local step = nn.randn(2, select(2, x:shape()), "float64") * 1e-7
    local change = ((net:forward(x + step) - net:forward(x - step)) * by_outputs):sum() / 2
    expect.near((net:input_gradient(x, by_outputs) * step):sum() * 1e7, change * 1e7, 1e-5, name)
  end)
end

local function trained(net, x, y, options)
  local copy = net:clone()
  local history = copy:fit(x, y, options)
  return { copy:parameters(), copy:forward(x:row(1)), history.loss }
end

function TestPrograms.test_fusing_changes_only_rounding()
  for_seeds(SEEDS, function(net, examples, name)
    local x, y = examples(21)
    local unfused = net:clone()
    core.state(unfused).linked = tables.merged(core.state(net).linked, { is_unfused = true })
    local options = { epochs = 2, batch = 8, optimizer = nn.sgd { lr = 0.01 } }
    expect.near(trained(net, x, y, options), trained(unfused, x, y, options), 1e-10, name)
  end)
end

function TestPrograms.test_two_threads_give_the_bits_of_one()
  local threads = nn.threads()
  for_seeds(SEEDS // 6, function(net, examples, name)
    local x, y = examples(1100)
    local results = plain.list(2, function(count)
      nn.threads(count)
      return trained(net, x, y, { epochs = 10, batch = 600 })
    end)
    expect.same(results[1], results[2], name)
  end)
  nn.threads(threads)
end

function TestPrograms.test_files_parts_and_traces_keep_the_numbers()
  for_seeds(SEEDS, function(net, examples, name)
    local x, y = examples(5)
    net:step(x, y)
    local loaded = nn.undump(net:dump())
    lu.assertTrue(loaded:dump() == net:dump(), name)
    expect.same(trained(loaded, x, y, { epochs = 1 }), trained(net, x, y, { epochs = 1 }), name)
    expect.same(net:part(1):loss(x, y), net:loss(x, y), name)
    expect.same(net:part(1, 2):forward(x), net:trace(x, y)[2].outputs, name)
    expect.same(net:trace(x, y).loss, loaded:loss(x, y), name)
  end)
end

function TestPrograms.test_the_lua_export_agrees()
  for_seeds(SEEDS, function(net, examples, name)
    local path, row = shell.path("m.lua"), examples(1):totable()[1]
    net:export(path)
    expect.near(dofile(path).forward(row), net:forward(row), 1e-9, name)
  end)
end

function TestPrograms.test_the_c_export_agrees()
  local folder, calls, expected = shell.folder(), {}, {}
  for_seeds(SEEDS // 3, function(net, examples)
    local name, row = "m" .. #calls, examples(1):totable()[1]
    net:export(("%s/%s.c"):format(folder, name))
    expected[#expected + 1] = net:forward(row)
    calls[#calls + 1] = ('{ void %s_forward(const double *, double *); %s_forward((double[]){%s}, y); for (int i = 0; i < %d; i++) printf("%%.17g ", y[i]); }'):format(
      name,
      name,
      table.concat(plain.map(row, core.exact), ","),
      #expected[#expected]
    )
  end)
  shell.write(
    folder .. "/run.c",
    "#include <stdio.h>\nint main(void) { double y[999];\n" .. table.concat(calls, "\n") .. "}"
  )
  local flags = "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror"
  local printed = {}
  for word in
    shell.output(("cd %s && cc %s *.c -lm && ./a.out"):format(folder, flags)):gmatch("%S+")
  do
    printed[#printed + 1] = tonumber(word)
  end
  expect.near(printed, expected, 1e-11)
end

return { TestPrograms = TestPrograms }
