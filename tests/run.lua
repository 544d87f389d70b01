-- Runs every tests/test_*.lua, from the top of the tree: `make test` sets up the paths.
local lu = require "luaunit"
local nn = require "nnlua"

-- What a test draws must not depend on the tests before it, nor on the run.
local function seeded(test)
  return function(...)
    nn.seed(1)
    math.randomseed(1)
    return test(...)
  end
end

local listing <close> =
  assert(io.popen("ls " .. (os.getenv("NNLUA_TESTS") or "tests") .. "/test_*.lua"))
for path in listing:lines() do
  for name, group in pairs(dofile(path)) do
    assert(_G[name] == nil, "two groups are named " .. name)
    _G[name] = group
    for key, test in pairs(group) do
      if key:find("^test") then group[key] = seeded(test) end
    end
  end
end

local runner = lu.LuaUnit.new()
local failures = runner:runSuite(table.unpack(arg))
local result = runner.result
print(
  ("%d passed, %d failed, %d skipped"):format(result.successCount, failures, result.skippedCount)
)
require("support.shell").remove_scratch()
os.exit(failures == 0 and result.successCount > 0, true)
