-- Gives the function that reads the fuzzer's file, and first writes a few good files to start from.
-- A reader must succeed, and then give something usable, or else fail with a message of its own.
local is_deliberate = require "support.errors"
local nn = require "nnlua"

local path = ...

local function use_data(data)
  assert(tostring(data) and data:describe() and data:row(#data))
  if #data.features < 300 then nn.network_for(data):evaluate(data) end
end

local function open_journal()
  local heading = { seed = 0, parameters = { "x" } }
  local replay <close> = require("nnlua.sweep.replay").open(path, print, { { x = 1 } }, heading)
  replay:recall()
end

local function contents(name)
  local file <close> = assert(io.open(name, "rb"))
  return file:read("a")
end

local READERS = {
  idx = {
    read = function() use_data(nn.data.idx(path, path)) end,
    seeds = function()
      return { "\0\0\8\1\0\0\0\3\1\2\1", "\0\0\13\2\0\0\0\2\0\0\0\1" .. (">ff"):pack(1, 2) }
    end,
  },
  npy = {
    read = function() use_data(nn.data.npy(path, path)) end,
    seeds = function()
      return {
        "\x93NUMPY\1\0" .. ("<s2fff"):pack(
          "{'descr': '<f4', 'fortran_order': True, 'shape': (3, 1), }\n",
          1,
          2,
          3
        ),
      }
    end,
  },
  csv = {
    read = function() use_data(nn.data.csv(path, { target = -1 })) end,
    seeds = function()
      return {
        'Title\n\nId,when,"a, b",c,y\r\n1,2024-01-02 10:00,x,"1,200.5",true\r\n2,3 Feb 2021,"q""\nr",NA,false\r\n',
        "1,5;13/02/2020;$3;01;0\n2,5;1/2/2020;(4 %);A1;1\n",
        '# a, "b\n# x y z\n 1 \t2.5 14:30\n2 - 9:15\n#3 4 1:00\nTotal 2.5 NA\n',
      }
    end,
  },
  json = {
    read = function() use_data(nn.data.json(path, { target = -1 })) end,
    seeds = function()
      return {
        '[{"a": 1, "b": {"c": [null, 2e3]}, "y": "\\u00e9"}, {"a": NaN, "y": true}]',
        '{"a": 1, "y": 2}\n',
      }
    end,
  },
  text = {
    read = function()
      for _, options in ipairs { { length = 3 }, { lines = true } } do
        local data = nn.data.text(path, options)
        assert(
          tostring(data) and nn.network_for(data, { nn.embedding(2) }):generate("", { length = 2 })
        )
      end
    end,
    seeds = function()
      return { "\xef\xbb\xbfone\r\ntwo e\u{301}\n\n日本", "\xff\xfea\0b\0\n\0c\0d\0e\0" }
    end,
  },
  safetensors = {
    read = function()
      local loaded, problem = pcall(nn.network({ 3, 4 }).load_weights, nn.network { 3, 4 }, path)
      assert(loaded or is_deliberate(problem), problem)
      local net = nn.load(path)
      local scaling = require("nnlua.core").state(net).scaling
      local row =
        nn.zeros(1, scaling and scaling.columns or require("nnlua.core").state(net).inputs)
      assert(tostring(net) and net:predict(row) ~= nil and net:dump())
      net:step(row, net:forward(row))
    end,
    seeds = function()
      local list = { nn.network({ 3, 4 }):dump { training = false } }
      for _, name in ipairs { "graph", "classifier", "regression", "binary" } do
        list[#list + 1] = contents("tests/fixtures/format1/" .. name .. ".safetensors")
      end
      list[#list + 1] = contents("tests/fixtures/format2/program.safetensors")
      for seed = 1, 60 do
        local bytes = require "support.programs"(seed):dump { training = false }
        list[#list + 1] = #bytes < 8192 and bytes or nil
      end
      return list
    end,
  },
  search = {
    read = function()
      local search = nn.load(path)
      if not search.ask then return end
      search:run(
        function(net) return net:parameters():sum() + math.random() end,
        { generations = 2, workers = 1 }
      )
      assert(tostring(search) and tostring(search.history) and search:best())
    end,
    seeds = function()
      local list = {}
      for _, method in ipairs { "genetic", "cma", "neat" } do
        list[#list + 1] = contents("tests/fixtures/searches1/" .. method .. ".safetensors")
      end
      return list
    end,
  },
  onnx = {
    read = function()
      local net = nn.import(path)
      local state = require("nnlua.core").state(net)
      if state.inputs > 1e4 or state.outputs > 1e4 or state.count > 1e5 then return end
      local row = nn.zeros(1, state.inputs)
      assert(tostring(net) and nn.undump(net:dump()))
      net:step(row, net:forward(row))
    end,
    seeds = function()
      local bytes, list, at = contents("tests/fixtures/onnx.cases"), {}, 1
      while at <= #bytes do
        local parts = { ("<s4s4s4s4s4"):unpack(bytes, at) }
        list[#list + 1], at = parts[2], parts[6]
      end
      return list
    end,
  },
  picture = {
    read = function() nn.network({ { 5, 7, 3 }, nn.mean_pool() }):predict(path) end,
    seeds = function()
      local list = {}
      for name, is_folder in pairs(require("nnlua.core").list_folder("tests/fixtures/pictures")) do
        list[#list + 1] = not is_folder and contents("tests/fixtures/pictures/" .. name) or nil
      end
      return list
    end,
  },
  journal = {
    read = function()
      assert(tostring(nn.journal(path)))
      open_journal()
    end,
    seeds = function()
      open_journal()
      return {
        contents(path)
          .. '{"key":"a","params":{"x":1},"result":{"a":{"number":"inf"},"b":{"pairs":[[0,{"bytes":"ff"}]]}}}\n{"key',
      }
    end,
  },
}

local reader = READERS[os.getenv("NNLUA_READER")]
for number, bytes in ipairs(reader.seeds()) do
  local file <close> = assert(io.open(os.getenv("NNLUA_CORPUS") .. "/seed" .. number, "wb"))
  file:write(bytes)
end

return function()
  local ran, problem = pcall(reader.read)
  assert(ran or is_deliberate(problem), problem)
end
