local expect = require "support.expect"
local lu = require "luaunit"
local shell = require "support.shell"

local checker = shell.build .. "/check_kernels"
local TestKernels = {}

local TRAINING = [[
  nn.seed(1)
  local x, y = nn.randn(70, 126), nn.rand(70, 3)
  local net = nn.network{{7, 9, 2}, nn.conv(19, 3), nn.conv(21, 3, "linear"), nn.batch_norm(), nn.conv(21, 3, {groups = 21}),
    nn.max_pool(2), nn.conv_transpose(3, 2), nn.layer_norm(), function(h) return h:reshape(-1, 3) end,
    nn.lstm(21), nn.gru(10), nn.transformer(2), nn.flatten(), 150, nn.dropout(0.1), 21, 3, output = "sigmoid", dtype = "float64"}
  net:fit(x, y, {epochs = 3})
  print(("return '%s', {%.17g, %.17g}"):format(nn.info().isa, net:loss(x, y), net:parameters():abs():sum()))
]]

for isa in shell.output(checker):gmatch("%w+") do
  TestKernels["test_" .. isa .. "_matches_the_reference"] = function()
    lu.assertStrContains(shell.output(checker .. " " .. isa), " 0 failures")
  end
  if isa ~= "wide" then
    TestKernels["test_" .. isa .. "_trains_as_the_default_does"] = function()
      local chosen, results = load(shell.script(TRAINING, "NNLUA_ISA=" .. isa))()
      lu.assertEquals(chosen, isa)
      expect.near(results, select(2, load(shell.script(TRAINING))()), 1e-10)
    end
  end
end

function TestKernels.test_unknown_isa_names_the_choices()
  local _, errors, code = shell.run("NNLUA_ISA=mmx " .. shell.program .. " -e ''")
  lu.assertEquals(code, 1)
  lu.assertStrMatches(errors, '.*NNLUA_ISA is "mmx".*baseline.*')
end

return { TestKernels = TestKernels }
