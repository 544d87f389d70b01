-- Checks imports against the cases that tests/fixtures/make_onnx.py writes.
local core = require "nnlua.core"
local expect = require "support.expect"
local nn = require "nnlua"
local shell = require "support.shell"

local onnx_cases = {}

local function row(bytes)
  return #bytes > 0 and core.from_bytes(1, #bytes // 8, "float64", bytes, "F64") or nil
end

function onnx_cases.read(bytes)
  local cases, at = {}, 1
  while at <= #bytes do
    local name, model, x, y, trained, after = ("<s4s4s4s4s4"):unpack(bytes, at)
    table.insert(cases, {
      name = name,
      path = shell.file("m.onnx", model),
      x = row(x),
      y = row(y),
      trained = row(trained),
    })
    at = after
  end
  return cases
end

local function nan_as_number(x) return x == x and x or -12345 end

function onnx_cases.check(case, net)
  expect.near(net:forward(case.x):map(nan_as_number), case.y:map(nan_as_number), 1e-4, case.name)
  if not case.trained then return end
  net:set_optimizer(nn.sgd { lr = 0.05 })
  for _ = 1, 20 do
    net:step(case.x, case.y * 0)
  end
  expect.near(net:forward(case.x), case.trained, 1e-5, case.name .. ", trained")
end

return onnx_cases
