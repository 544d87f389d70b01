-- Good arguments for every public function. It writes files, so it belongs in a scratch folder.
local nn = require "nnlua"

local calls = {}

local X, Y = { { 0, 1 }, { 1, 0 }, { 1, 1 } }, { 1, 0, 1 }
local function fresh_data() return nn.data.moons(12) end
local function fresh_graph() return nn.network({ 2, 2, 1 }):tograph() end
local function fresh_network()
  local kind = math.random(6)
  return kind == 1 and fresh_graph()
    or kind == 6 and nn.import("model.onnx")
    or kind == 5 and nn.network {
      2,
      2,
      function(h) return h * nn.parameter(2) end,
      1,
      loss = function(p, y) return (p * y):sum() end,
    }
    or kind == 2 and nn.network_for(fresh_data(), { 2 })
    or nn.network { 2, 2, 1, output = "sigmoid" }
end

local function ask(search)
  search:ask()
  return search
end

local function told(search)
  ask(search):tell(Y)
  return search
end

local function filled_buffer()
  local buffer = nn.replay_buffer(2)
  buffer:add(2, X[1])
  return buffer
end

local function classifier() return nn.network_for(fresh_data(), { 2 }) end
local function report() return classifier():evaluate(X, Y) end
local function history() return { loss = { 2, 1 }, val_loss = { 3, 2 } } end
local results = nn.sweep({ a = { 1, 2 } }, function(p) return { loss = p.a } end)
nn.network({ 2, 2, 1 }):export("model.onnx")
fresh_network():save("model")
nn.network({ 2, 2, 1 }):save("weights", { training = false })
fresh_data():save("data.csv")
assert(os.execute("mkdir -p pictures/a pictures/b"))
for name, contents in pairs {
  ["pictures/a/1.png"] = require("nnlua.core").encode_png("abcd", 2, 2, 1),
  ["pictures/b/1.png"] = require("nnlua.core").encode_png("efgh", 2, 2, 1),
  ["data.idx"] = "\0\0\8\1\0\0\0\3\1\2\1",
  ["data.npy"] = "\x93NUMPY\1\0"
    .. ("<s2ff"):pack("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1), }\n", 1, 2),
  journal = '{"nnlua_journal":1,"seed":0,"parameters":["a"],"code":"0","data":{}}\n{"key":"a","params":{"a":1},"result":1}\n',
  ["data.json"] = '[{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]',
} do
  require("nnlua.core").write_file(name, { contents })
end

local FIT = {
  epochs = 2,
  batch = 2,
  shuffle = true,
  loss = "mse",
  optimizer = "sgd",
  clip = 1,
  class_weight = { 2 },
  validation = 0.3,
  patience = 1,
  target_loss = 0,
  schedule = math.abs,
  on_epoch = type,
  checkpoint = "c",
  progress = false,
}
local CHART =
  { title = "t", xlabel = "x", labels = { "a" }, log = true, xlim = { 1, 2 }, ylim = { 1, 2 } }

local VALUE = function() end -- stands for the value of a function that is a layer

-- Good arguments by the name of the function, or else by its owner.
-- stylua: ignore
local GOOD = {
  ["nn."] = function() return 2, 2, "float32" end,
  ["nn.activation."] = function() return X end,
  ["nn.loss."] = function() return X, X end,
  ["nn.data."] = function() return 9, { noise = 0.1 } end,
  ["nn.plot."] = function() return { x = Y, y = Y, label = "l" }, CHART end,
  ["tensor:"] = function() return nn.rand(2, 2), 1, 1, 1 end,
  ["net:"] = function() return fresh_network(), X, Y end,
  ["data:"] = function() return fresh_data(), 2, { shuffle = false } end,
  ["figure:"] = function() return nn.plot.line(Y), "f.svg" end,
  ["results:"] = function() return results, "a" end,
  ["value:"] = function() return VALUE, 1, 2, 1 end,
  parameter = function() return { 2 }, { init = { 1, 2 }, name = "p" } end,
  concat = function() return { VALUE, nn.rand(2, 2), axis = 1 } end,
  max = function() return VALUE, nn.rand(2, 2), 1 end,
  shared = function() return nn.dense(2), { name = "s" } end,
  sample = function() return { 0.5, 0.5 } end,
  part = function() return fresh_network(), 1, 2 end,
  freeze = function() return fresh_network(), 1, 2 end,
  ["buffer:add"] = function() return filled_buffer(), 2, X[1] end,
  ["buffer:sample"] = function() return filled_buffer(), 2 end,
  filter = function() return fresh_data(), type end,
  derive = function() return fresh_data(), "x", type end,
  blend = function() local net = fresh_network() return net, math.random(2) == 1 and net:clone() or fresh_network(), 0.5 end,
  load_weights = function() return nn.network { 2, 2, 1 }, "weights", { layers = { "0", "2" } } end,
  predict = function() return math.random(2) == 1 and classifier() or fresh_network(), { { x = 1, y = 2 } } end,
  probabilities = function() return classifier(), X end,
  set_optimizer = function() return fresh_network(), nn.sgd() end,
  set_threshold = function() return classifier(), 0.3 end,
  update = function() local net = fresh_network() net:backward(X, Y) return net, { clip = 1 } end,
  idx = function() return "data.idx", "data.idx" end,
  npy = function() return "data.npy", "data.npy", { task = "regress" } end,
  journal = function() return "journal" end,
  noise = function() return { 2 } end,
  penalty = function() return VALUE end,
  roc = function() return classifier(), X, Y, { title = "t" } end,
  ["nn.schedule.step"] = function() return { step_size = 2, gamma = 0.5 } end,
  ["results:csv"] = function() return results end,
  ["search:"] = function() return ask(told(nn.evolve(fresh_network(), { population = 3 }))), Y end,
  ["search:best"] = function() return told(nn.evolve(fresh_network(), { population = 3 })) end,
  ["stream:reset"] = function() return nn.network({ { 3, 2 }, nn.gru(2) }):stream() end,
  ["tensor:max"] = function() return nn.rand(2, 2), 1 end,
  ["tensor:reshape"] = function() return nn.rand(2, 2), 1, 4 end,
  ["tensor:rows"] = function() return nn.rand(2, 2), { 2, 1 } end,
  ["value:matmul"] = function() return VALUE, nn.rand(2, 2) end,
  ["value:reshape"] = function() return VALUE, 1, -1 end,
  ["net:step"] = function() return fresh_network(), X, Y, { weights = Y, clip = 1 } end,
  tensor = function() return X, "float32" end,
  network = function() return { 2, nn.dense(2), nn.dropout(0.1), 1, init = { "normal", 0, 1 }, bias = true, seed = 1, loss = "mae", optimizer = "adam", activation = { forward = math.sin, derivative = math.cos } } end,
  graph = function() return { inputs = { 1 }, bias = { 0 }, outputs = { 3 }, hidden = { 5 }, activations = { [2] = "tanh" }, connections = { { from = 1, to = 2, weight = 1 }, { from = 2, to = 3 } } } end,
  dense = function() return 2, "relu", { init = "he" } end,
  conv = function() return 2, { 3, 1 }, "relu", { stride = { 1, 2 }, padding = 1, groups = 2 } end,
  max_pool = function() return 2, { stride = 1 } end,
  batch_norm = function() return "relu", { eps = 0.1, momentum = 0.5 } end,
  residual = function() return { 2, nn.conv(1, 1), activation = "relu" } end,
  ["nn.data.images"] = function() return "pictures", { size = { 2, 2 }, channels = 1 } end,
  ["nn.plot.images"] = function() return X, { shape = { 1, 2 }, labels = Y, title = "t" } end,
  gru = function() return 2, { bidirectional = true, layers = 2 } end,
  attention = function() return 2, { causal = false, dropout = 0.1 } end,
  ["stream:"] = function() return nn.network({ { 3, 2 }, nn.gru(2), nn.attention(1) }):stream(), X[1], {} end,
  stream = function() return nn.network { { 3, 2 }, nn.gru(2) } end,
  ["nn.data.text"] = function() return "data.csv", { length = 60, lines = true } end,
  generate = function() return nn.network_for(nn.data.text("data.csv"), { nn.rnn(2) }), "1", { length = 3, temperature = 0.5, top_k = 2, seed = 1 } end,
  windows = function() return fresh_data(), { past = 2, ahead = 2, gaps = true } end,
  forecast = function() return nn.network_for(fresh_data():windows { past = 2 }), fresh_data(), 1 end,
  dropout = function() return 0.5 end,
  adam = function() return { lr = 1, betas = { 0.5, 0.5 }, eps = 1 } end,
  sgd = function() return { momentum = 0.5, nesterov = true } end,
  ["nn.schedule."] = function() return { epochs = 3, warmup = 1 } end,
  network_for = function() return fresh_data(), { 2, nn.dropout(0.1) }, { dtype = "float64" } end,
  learn = function() return fresh_data(), { seconds = 1e-3, seed = 1, progress = false } end,
  predictions = function() return fresh_network(), X, Y, { title = "t" } end,
  ["net:importance"] = function() return fresh_network(), X, Y, { repeats = 1 } end,
  ["nn.plot.importance"] = function() return fresh_network():importance(X, Y), { title = "t" } end,
  evolve = function() return fresh_network(), ({ { population = 3, elite = 1, sigma = 1, seed = 1 }, { method = "cma", sigma = 1, diagonal = true }, { method = "neat", population = 3, species = 2, add_node = 1, activation = "relu" } })[math.random(3)] end,
  run = function() return nn.evolve(fresh_graph(), { population = 4, method = ({ "cma", "neat" })[math.random(2)] }), function() return 1 end, { generations = 2, target = 0, workers = 1, checkpoint = "c", on_generation = type } end,
  ["search:save"] = function() return ask(nn.evolve(fresh_network(), { population = 3 })), "saved" end,
  evolution = function() return { best = Y, mean = Y }, { title = "t", log = true } end,
  replay_buffer = function() return 2, "float64" end,
  load = function() return "model", { activation = {}, loss = "mse" } end,
  import = function() return "model.onnx", { shapes = { input = { 2, 2 } } } end,
  undump = function() return fresh_network():dump(), {} end,
  sweep = function() return { a = { 1 }, b = nn.uniform(0, 1) }, function() return 1 end, { trials = 1, timeout = 9, seed = 1 } end,
  help = function() return "fit" end,
  csv = function() return "data.csv", { target = "label", columns = { "x" }, drop = { 2 }, types = { x = "number" }, header = true, separator = ",", decimal = ".", encoding = "UTF-8" } end,
  rows = function() return { { 1, "a", 0 }, { 2, "b", 1 } }, { header = { "p", "q", "r" }, target = { "r" }, task = "regress" } end,
  json = function() return "data.json", { target = "b" } end,
  ["nn.plot.loss"] = function() return history(), history(), CHART end,
  ["nn.plot.activation"] = function() return "relu", "tanh", CHART end,
  ["nn.plot.network"] = function() return fresh_network(), X[1], ({ { heat = true, names = { { "a" }, [4] = "b" } }, { target = 1 }, { blocks = true, target = 1 } })[math.random(3)] end,
  features = function() return nn.network { { 1, 2, 1 }, nn.conv(2, 1) }, X[1], { layer = 1, title = "t" } end,
  ["nn.plot.attention"] = function() return nn.network { { 2, 1 }, nn.attention(1) }, X[1], { layer = 1, labels = { "a", "b" } } end,
  svg = function() return nn.plot.line({ y = Y, style = "points", size = 2 }, { xlim = { 2, 3 } }), { width = 200, height = 200 } end,
  boundary = function() return fresh_network(), X, Y, { title = "t" } end,
  confusion = function() return report(), { title = "t" } end,
  matmul = function() return nn.rand(2, 2), nn.rand(2, 2) end,
  map = function() return nn.rand(2, 2), math.abs end,
  fit = function() return fresh_network(), X, Y, FIT end,
  forward = function() return fresh_network(), X, { {}, {} } end,
  explain = function() return fresh_network(), X[1], 1, ({ { digits = 2, lr = 1, names = { V1 = "a" } }, { layer = 1, full = true } })[math.random(2)] end,
  nodes = function() return fresh_network(), X[1] end,
  weights = function() return fresh_network(), 1 end,
  set_weights = function() return fresh_network(), 1, { X[1], X[2] }, X[1] end,
  set_parameters = function() return fresh_network(), nn.rand(1, 9):totable()[1] end,
  weight = function() return fresh_network(), 1, 4 end,
  set_weight = function() return fresh_network(), 1, 4, 2 end,
  connect = function() return fresh_graph(), 1, 6, 2 end,
  disconnect = function() return fresh_graph(), 1, 4 end,
  add_node = function() return fresh_graph(), { split = { 1, 4 }, index = 9, activation = "tanh" } end,
  mutate = function() return fresh_network(), { sigma = 1, rate = 0.5 } end,
  crossover = function() return fresh_network(), fresh_network() end,
  reset = function() return fresh_network(), 1 end,
  export = function() return fresh_network(), ({ "m.lua", "m.c", "m.onnx" })[math.random(3)] end,
  ["net:save"] = function() return fresh_network(), "saved", { training = false } end,
  ["data:save"] = function() return fresh_data(), "saved", { predictions = fresh_network() } end,
  split = function() return fresh_data(), 0.5, { seed = 1 } end,
  text = function() return nn.plot.network(fresh_graph()), { width = 40, height = 9, color = true } end,
}

-- A call that takes a value is made inside a layer.
function calls.make(f, arguments)
  local owner = type(arguments[1]) == "table" and rawget(arguments[1], 1) == VALUE and arguments[1]
    or arguments
  local count = 4
  while count > 0 and arguments[count] == nil do
    count = count - 1
  end
  local takes_value = rawget(owner, 1) == VALUE
  if not takes_value and f ~= nn.noise then return f(table.unpack(arguments, 1, count)) end
  local function layer(x)
    if takes_value then owner[1] = f == nn.penalty and x:sum() or x end
    local result = f(table.unpack(arguments, 1, count))
    return type(result) == "table" and result or x
  end
  return nn.network({ { 2, 2 }, layer }):forward({ 1, 2, 3, 4 })
end

-- Gives each function's name, itself, and what makes its arguments.
function calls.each()
  local public = require("nnlua.help").public()
  return coroutine.wrap(function()
    for _, name in ipairs(require("nnlua.support.tables").names(public)) do
      local good = GOOD[name]
        or (name:find("^nn%.[%w_]*$") or not name:find("^nn%.[al]")) and GOOD[name:match("[%w_]+$")]
        or GOOD[name:match("^.*[.:]")]
      if type(public[name]) == "function" and name ~= "nn.threads" then
        coroutine.yield(name, public[name], good)
      end
    end
  end)
end

return calls
