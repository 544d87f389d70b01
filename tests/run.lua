-- Runs every tests/test_*.lua, from the top of the tree: `make test` sets up the paths.
local lu = require "luaunit"

local listing <close> =
  assert(io.popen("ls " .. (os.getenv("NNLUA_TESTS") or "tests") .. "/test_*.lua"))
for path in listing:lines() do
  for name, group in pairs(dofile(path)) do
    assert(_G[name] == nil, "two groups are named " .. name)
    _G[name] = group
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
