local core = require "nnlua.core"
local expect = require "support.expect"
local lu = require "luaunit"
local new_graph = require "nnlua.export.onnx_graph"
local nn = require "nnlua"
local onnx_cases = require "support.onnx_cases"
local plain = require "support.plain"
local shell = require "support.shell"

local TestImport = {}

local function cases() return onnx_cases.read(shell.read("tests/fixtures/onnx.cases")) end

-- `build` takes a graph, whose inputs a and b have 2 columns, and gives the names of its outputs.
local function bytes_of(build, opset)
  local graph = new_graph("float32")
  graph.input = { graph.port("a", "float32", 2), graph.port("b", "float32", 2) }
  local outputs = plain.map({ build(graph) }, function(name) return { name = name } end)
  return core.pack_onnx {
    opset_import = { { version = opset or 18 } },
    graph = {
      node = graph.node,
      initializer = graph.initializer,
      input = graph.input,
      output = outputs,
    },
  }
end

local function file_of(build, opset) return shell.file("m.onnx", bytes_of(build, opset)) end

local function two_by_two(graph)
  local weights = graph:constant({ 1, 2, 3, 4 }, "float32", { 2, 2 })
  return graph:op("Add", { "a", "b" }, nil, "sum"),
    graph:op("MatMul", { "a", weights }, nil, "product")
end

function TestImport.test_outputs_and_training_agree_with_where_they_came_from()
  for _, case in ipairs(cases()) do
    onnx_cases.check(case, nn.import(case.path))
  end
end

function TestImport.test_an_import_is_an_ordinary_network()
  for _, case in ipairs(cases()) do
    local net, module, again = nn.import(case.path), shell.path("m.lua"), shell.path("m.onnx")
    local y = net:forward(case.x)
    lu.assertStrContains(tostring(net), "parameter")
    expect.same(nn.undump(net:dump()):forward(case.x), y, case.name)
    expect.same(net:part(1):forward(case.x), y, case.name)
    expect.near(net:trace(case.x)[#core.state(net).program.numbered].outputs, y, 1e-5, case.name)
    expect.near(net:forward(nn.concat { case.x, case.x, axis = 1 }):row(2), y, 1e-5, case.name)
    net:export(module)
    expect.near(dofile(module).forward(case.x:totable()[1]), y, 1e-4, case.name)
    net:export(again)
    expect.near(nn.import(again):forward(case.x), y, 1e-4, case.name)
  end
end

function TestImport.test_our_own_exports_come_back()
  local path = shell.path("m.onnx")
  for name, animal in pairs(require("support.zoo").all()) do
    animal.net:export(path)
    expect.near(
      nn.import(path):forward(animal.tensor),
      animal.net:forward(animal.tensor),
      1e-5,
      name
    )
  end
  for seed = 1, 120 do
    local net, examples = require "support.programs"(seed)
    local x = examples(2)
    net:export(path)
    expect.near(nn.import(path):forward(x), net:forward(x), 1e-5, "seed " .. seed)
  end
end

function TestImport.test_inputs_and_outputs_by_name()
  local net, given, out = nn.import(file_of(two_by_two)), { a = { 1, 2 }, b = { 10, 20 } }, {}
  local wanted = { sum = { 11, 22 }, product = { 7, 10 } }
  lu.assertEquals(net:forward { 1, 2, 10, 20 }, { 11, 22, 7, 10 })
  for _, copy in ipairs { net, net:clone(), net:part(1), nn.undump(net:dump()) } do
    lu.assertEquals(copy:forward(given), wanted)
  end
  expect.no_allocation(function() net:forward(given, out) end)
  lu.assertEquals(out, wanted)
  lu.assertEquals(#nn.network({ 4, net, 3 }):forward(given), 3)
  expect.same(net:loss(given, { 11, 22, 7, 12 }), 1)
  expect.error(function() net:forward { a = { 1, 2 } } end, '"b" is missing', "takes a, b")
  expect.error(function() net:forward { a = { 1, 2 }, b = { 1, 2 }, c = 1 } end, '"c" is unknown')
  expect.error(function() net:forward { a = { 1 }, b = { 1, 2 } } end, '"a"', "2 number(s), not 1")
end

function TestImport.test_free_axes()
  local path = file_of(two_by_two)
  local net = nn.import(path, { shapes = { a = { 2, 2 } } })
  lu.assertEquals(net:forward({ a = { 1, 2, 0, 1 }, b = { 1, 1 } }).product, { 7, 10, 3, 4 })
  expect.error(function() nn.import(path, { shapes = { a = { 2, 3 } } }) end, "{any, 2}", "{2, 3}")
  expect.error(function() nn.import(path, { shapes = { c = { 2 } } }) end, '"c"', "a, b")
end

function TestImport.test_all_that_is_lacking_is_listed_at_once()
  local path = file_of(function(graph)
    graph:op("Unused", { "a" })
    local odd = graph:op("Relu", { graph:op("TopK", { "a" }) }, { colour = 1 })
    return graph:op("Pad", { odd }, { mode = "mirror" }),
      graph:op("Cast", { "b" }, { to = 8 }),
      graph:op("Reshape", { "a", graph:cast("b", "int64") })
  end)
  expect.error(
    function() nn.import(path) end,
    'lacks TopK; Relu with the attribute colour; Pad with the attribute mode = "mirror"; Cast with the type string; Reshape with a shape that the inputs decide'
  )
  expect.error(function() nn.import(file_of(two_by_two, 99)) end, "opset 99")
end

function TestImport.test_indexes_are_checked()
  local function lookup(index)
    return nn.import(file_of(function(graph)
      graph.input[1] = graph.port("a", "int64", 2)
      return graph:op("Gather", { graph:constant({ 5, 6, 7 }, "float32"), index(graph) })
    end))
  end
  local direct, shifted =
    lookup(function() return "a" end), lookup(function(graph) return graph:op("Neg", { "a" }) end)
  lu.assertEquals(direct:forward { 0, -1, 9, 9 }, { 5, 7 })
  expect.error(function() direct:forward { 0, 3, 9, 9 } end, "column 2", "from 0 to 2")
  expect.error(function() direct:part(1):step({ 0.5, 0, 9, 9 }, { 0, 0 }) end, "column 1")
  local y = shifted:forward { -3, 4, 0, 0 }
  lu.assertTrue(y[1] ~= y[1] and y[2] ~= y[2])
end

function TestImport.test_a_masked_row_is_nan_where_the_file_looks_for_that()
  local net = nn.import(file_of(function(graph)
    local shares = graph:op("Softmax", { graph:op("Log", { "a" }) })
    return graph:op("Where", { graph:op("IsNaN", { shares }), "b", shares })
  end))
  expect.near(net:forward { { 0, 0, 5, 6 }, { 0, 2, 5, 6 } }, { 5, 6, 0, 1 }, 1e-6)
end

function TestImport.test_a_second_file_is_read_only_from_beside_the_model()
  local folder, bytes = shell.folder(), "skip" .. ("<ff"):pack(3, 4)
  local function model(location, offset)
    return shell.write(
      folder .. "/m.onnx",
      bytes_of(function(graph)
        local entries =
          { { key = "location", value = location }, { key = "offset", value = offset or "4" } }
        graph.initializer[1] =
          { name = "w", dims = { 2 }, data_type = 1, data_location = 1, external_data = entries }
        return graph:op("Mul", { "a", "w" })
      end)
    )
  end
  local outside = shell.file("weights", bytes)
  shell.write(folder .. "/weights", bytes)
  shell.output(("ln -s %s %s/link"):format(outside, folder))
  lu.assertEquals(nn.import(model("weights")):forward { 1, 2, 0, 0 }, { 3, 8 })
  for _, location in ipairs {
    outside,
    "../" .. outside:match("[^/]*$"),
    "link",
    "absent",
    ".",
  } do
    expect.error(function() nn.import(model(location)) end, "beside the model")
  end
  expect.error(function() nn.import(model("weights", "8")) end, "truncated")
end

function TestImport.test_files_that_are_not_models()
  local bytes = bytes_of(two_by_two)
  for phrase, contents in pairs {
    ["damaged or truncated"] = bytes:sub(1, -9),
    ["not an ONNX model"] = "",
    ["Git LFS"] = "version https://git-lfs.github.com/spec/v1\n",
  } do
    expect.error(function() nn.import(shell.file("m.onnx", contents)) end, phrase)
  end
  expect.error(function() nn.import(shell.folder()) end, "folder")
  lu.assertEquals(
    shell.output(shell.program .. [[ -e 'io.write(nn.import("-"):shape()[1])']], bytes),
    "4"
  )
end

function TestImport.test_sizes_are_checked_before_they_are_allocated()
  local function huge(graph)
    return graph:op("ConstantOfShape", { graph:integers { 1 << 14, 1 << 15 } })
  end
  for _, build in ipairs {
    function(graph) return graph:op("Expand", { "a", graph:integers { 1 << 40, 2 } }) end,
    function(graph) return graph:op("Concat", { huge(graph), huge(graph) }) end,
    function(graph) return graph:op("Pad", { "a", graph:integers { 0, 0, 0, 1 << 29 } }) end,
    function(graph)
      return graph:op("Range", { graph:number(0), graph:number(1e12), graph:number(1) })
    end,
  } do
    expect.error(function() nn.import(file_of(build)) end, "limit")
  end
end

function TestImport.test_inputs_are_never_prepared_in_another_way()
  local net = nn.import(cases()[1].path) -- it takes 1 x 3 x 8 x 9
  local folder = shell.folder()
  for _, class in ipairs { "a", "b" } do
    shell.output(
      ("mkdir %s/%s && cp tests/fixtures/pictures/colour.png %s/%s"):format(
        folder,
        class,
        folder,
        class
      )
    )
  end
  local pictures = nn.data.images(folder, { size = { 8, 9 }, channels = 3 })
  expect.error(function() net:forward(pictures) end, "channels last", "1 x 3 x 8 x 9")
  expect.error(function() nn.network_for(pictures, { net }) end, "as it was trained")
  local function planes(x) return x:reshape(-1, 3):transpose():reshape(-1) end
  lu.assertEquals({ nn.network({ { 8, 9, 3 }, planes, net }):forward(pictures):shape() }, { 2, 3 })
end

return { TestImport = TestImport }
