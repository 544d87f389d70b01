local check_exported = require "support.exported"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"
local zoo = require "support.zoo"

local TestPython = {}

local function python(code, ...)
  return shell.output(
    table.concat({ os.getenv("NNLUA_PYTHON"), shell.file("check.py", code), ... }, " ")
  )
end

local function rows_file(tensor)
  local lines = {}
  for i, row in ipairs(tensor:totable()) do
    lines[i] = ("%.17g "):rep(#row):format(table.unpack(row))
  end
  return shell.file("rows", table.concat(lines, "\n"))
end

function TestPython.test_onnx_passes_the_checker_and_runs_on_any_batch()
  for name, animal in pairs(zoo.all()) do
    local path = shell.path(name .. ".onnx")
    animal.net:export(path)
    local printed = python(
      [[
import sys, numpy, onnx, onnxruntime
onnx.checker.check_model(sys.argv[1], full_check=True)
session = onnxruntime.InferenceSession(sys.argv[1])
x = numpy.loadtxt(sys.argv[2], numpy.float64 if "double" in session.get_inputs()[0].type else numpy.float32)
for batch in x[:1], x[1:]:
    print(*map(float, session.run(["output"], {"input": batch})[0].ravel()))
]],
      path,
      rows_file(animal.tensor)
    )
    check_exported(printed, animal.net, animal.tensor, name)
  end
end

-- ONNX Runtime lacks some operators in float64, which then go through float32.
function TestPython.test_onnx_agrees_on_random_programs()
  local folder, expected = shell.folder(), {}
  for seed = 1, tonumber(os.getenv("NNLUA_SEEDS")) or 300 do
    local net, examples = require "support.programs"(seed)
    local x = examples(3)
    net:export(("%s/%d.onnx"):format(folder, seed))
    shell.write(("%s/%d.rows"):format(folder, seed), require("nnlua.core").to_bytes(x))
    expected[seed] = net:forward(x):reshape(1, 3 * select(2, net:forward(x):shape())):totable()[1]
  end
  local printed = python(
    [[
import sys, numpy, onnx, onnxruntime
for seed in range(1, int(sys.argv[2]) + 1):
    path = f"{sys.argv[1]}/{seed}"
    onnx.checker.check_model(path + ".onnx", full_check=True)
    rows = numpy.fromfile(path + ".rows").reshape(3, -1)
    print(*map(float, onnxruntime.InferenceSession(path + ".onnx").run(None, {"input": rows})[0].ravel()))
]],
    folder,
    #expected
  )
  local next_line = printed:gmatch("[^\n]+")
  for seed, numbers in ipairs(expected) do
    local actual = {}
    for word in next_line():gmatch("%S+") do
      actual[#actual + 1] = tonumber(word)
    end
    expect.near(actual, numbers, 1e-5, "seed " .. seed)
  end
end

function TestPython.test_onnx_has_the_labels_and_the_columns()
  local data = nn.data.rows({
    { size = 1, colour = "red", kind = 'a, "b"' },
    { size = 2, colour = "grün", kind = "c" },
  }, { target = "kind" })
  local path = shell.path("m.onnx")
  nn.network_for(data):export(path)
  lu.assertEquals(
    python(
      [[
import json, sys, onnxruntime
facts = onnxruntime.InferenceSession(sys.argv[1]).get_modelmeta().custom_metadata_map
print(*(json.loads(facts[key]) for key in ("labels", "columns", "categories", "targets")))
]],
      path
    ),
    "['a, \"b\"', 'c'] ['colour', 'size'] [['grün', 'red'], []] ['kind']\n"
  )
end

function TestPython.test_safetensors_opens_every_kind()
  local paths = {}
  for name, animal in pairs(zoo.all()) do
    paths[#paths + 1] = shell.file(name, animal.net:dump())
  end
  lu.assertEquals(
    python(
      [[
import json, sys, safetensors, safetensors.numpy
for path in sys.argv[1:]:
    assert safetensors.numpy.load_file(path)
    print(json.loads(safetensors.safe_open(path, "numpy").metadata()["nnlua_model"])["dtype"][:5], end="")
]],
      table.unpack(paths)
    ),
    ("float"):rep(#paths)
  )
end

function TestPython.test_pytorch_takes_a_saved_network()
  local net, x =
    nn.network({ 3, 5, nn.dropout(0.5), nn.dense(4, "gelu"), 2 }):mutate(), nn.randn(4, 3)
  check_exported(
    python(
      [[
import sys, numpy, torch, safetensors.torch
from torch import nn
model = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Dropout(), nn.Linear(5, 4), nn.GELU(), nn.Linear(4, 2)).eval()
model.load_state_dict(safetensors.torch.load_file(sys.argv[1]))
print(*model(torch.tensor(numpy.loadtxt(sys.argv[2])).float()).ravel().tolist())
]],
      shell.file("m", net:dump { training = false }),
      rows_file(x)
    ),
    net,
    x
  )
end

function TestPython.test_load_weights_takes_pytorchs_state_dict()
  local x = nn.randn(4, 3)
  for _, dtype in ipairs { "float32", "float64", "float16", "bfloat16" } do
    local path = shell.path(dtype)
    local printed = python(
      [[
import sys, numpy, torch, safetensors.torch
layers = [module for _ in range(7) for module in (torch.nn.Linear(3, 3), torch.nn.Tanh())]
model = torch.nn.Sequential(*layers).to(getattr(torch, sys.argv[3]))
safetensors.torch.save_file(model.state_dict(), sys.argv[1])
print(*model.double()(torch.tensor(numpy.loadtxt(sys.argv[2]))).ravel().tolist())
]],
      path,
      rows_file(x),
      dtype
    )
    check_exported(
      printed,
      nn.network({ 3, 3, 3, 3, 3, 3, 3, 3, activation = "tanh", output = "tanh" })
        :load_weights(path),
      x,
      dtype
    )
  end
end

function TestPython.test_npy_files_from_numpy()
  local folder = shell.folder()
  python(
    [[
import sys, numpy
x = numpy.arange(24).reshape(2, 3, 4)
for i, (kind, order) in enumerate((kind, order) for kind in ("<f2", ">f4", "<f8", "u1", ">i2", "<i8") for order in "CF"):
    numpy.save(f"{sys.argv[1]}/{i}.npy", x.astype(kind, order))
]],
    folder
  )
  for i = 0, 11 do
    lu.assertEquals(
      nn.data.npy(("%s/%d.npy"):format(folder, i)):row(2),
      { 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23 }
    )
  end
end

return { TestPython = TestPython }
