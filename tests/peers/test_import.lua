local lu = require "luaunit"
local nn = require "nnlua"
local onnx_cases = require "support.onnx_cases"
local shell = require "support.shell"

local TestImportBesidePython = {}

local function cases_of(suite)
  local cases = onnx_cases.read(
    shell.output(os.getenv("NNLUA_PYTHON") .. " -B tests/fixtures/make_onnx.py " .. suite)
  )
  lu.assertNotNil(cases[1])
  return cases
end

-- Gives the share that is not refused.
local function check_all(suite)
  local cases, passed = cases_of(suite), 0
  for _, case in ipairs(cases) do
    local is_imported, net = pcall(nn.import, case.path)
    if is_imported then
      onnx_cases.check(case, net)
      passed = passed + 1
    else
      lu.assertTrue(require "support.errors"(net), net)
    end
  end
  print(("\n%s: %d of %d pass, and the rest are refused"):format(suite, passed, #cases))
  return passed / #cases
end

function TestImportBesidePython.test_backend_tests_of_our_operators()
  lu.assertTrue(check_all("backend") >= 0.95)
end

function TestImportBesidePython.test_no_other_backend_test_is_wrong()
  lu.assertTrue(check_all("backend all") >= 0.5)
end

function TestImportBesidePython.test_random_graphs() lu.assertTrue(check_all("graphs 1500") >= 0.99) end

function TestImportBesidePython.test_pytorch_and_scikit_learn()
  lu.assertEquals({ check_all("pytorch"), check_all("scikit_learn") }, { 1, 1 })
end

function TestImportBesidePython.test_published_models()
  lu.skipIf(os.getenv("DATA") == "", "needs DATA")
  for _, case in ipairs(cases_of("published " .. shell.quote(os.getenv("DATA") .. "/onnx"))) do
    onnx_cases.check(case, nn.import(case.path))
  end
end

function TestImportBesidePython.test_pytorchs_second_file()
  local path = shell.folder() .. "/m.onnx"
  local script = shell.file(
    "m.py",
    [[
import sys, torch
model = torch.nn.Linear(300, 1).eval()
torch.onnx.export(model, (torch.ones(1, 300),), sys.argv[1])
print(model(torch.ones(300)).item())
]]
  )
  local printed = shell.output(
    ("%s %s %s && test -s %s.data"):format(os.getenv("NNLUA_PYTHON"), script, path, path)
  )
  lu.assertAlmostEquals(
    nn.import(path):forward(nn.zeros(1, 300) + 1):get(1, 1),
    tonumber(printed:match("(%S+)\n$")),
    1e-5
  )
end

return { TestImportBesidePython = TestImportBesidePython }
