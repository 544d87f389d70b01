-- The map of the public API. Each part is loaded when it is first called.

local core = require "nnlua.core"
local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"

core.set_library_prefix(debug.getinfo(1, "S").source:match("^(.*)init%.lua$"))

core.set_reader(function(net, given, inputs)
  if inputs then return require("nnlua.model.padding").targets(core.state(net), given, inputs) end
  return require "nnlua.model.inputs"(net, given)
end)

---Gives a function that adds a module's functions to `target`, without loading the module yet.
---@param target table
---@param prefix string of their names in the manual
---@return fun(module: string, names: string)
local function provider(target, prefix)
  return function(module, names)
    for name in names:gmatch("%S+") do
      local loaded
      target[name] = function(...)
        loaded = loaded or check.strict(prefix .. name, require("nnlua." .. module)[name])
        return loaded(...)
      end
    end
  end
end

local nn = {
  tensor = core.tensor,
  zeros = core.zeros,
  rand = core.rand,
  randn = core.randn,
  max = core.max,
  min = core.min,
  sample = core.sample,
  seed = core.seed,
  threads = core.threads,
  activation = catalog.callables("activation"),
  loss = catalog.callables("loss"),
  schedule = {},
  data = {},
  plot = {},
}

provider(nn.schedule, "nn.schedule.")("train.schedules", "step cosine")
check.guard(nn.schedule, "nn.schedule")

local provide = provider(nn.data, "nn.data.")
provide("data.csv", "csv")
provide("data.arrays", "idx npy")
provide("data.images", "images")
provide("data.text", "text")
provide("data.records", "rows json")
provide("data.toys", "xor circles moons spirals blobs")
check.guard(nn.data, "nn.data")

provide = provider(nn.plot, "nn.plot.")
provide("plot.charts", "loss evolution activation line scatter")
provide("plot.boundary", "boundary")
provide("plot.confusion", "confusion")
provide("plot.scores", "roc predictions importance")
provide("plot.images", "images")
provide("plot.network", "network")
provide("plot.inside", "features attention")
check.guard(nn.plot, "nn.plot")

provide = provider(nn, "nn.")
provide("help", "help")
provide("sweep", "sweep")
provide("sweep.journal", "journal")
provide("sweep.space", "uniform log_uniform")
provide("model.network", "network tokens")
provide("model.functions", "parameter noise penalty concat")
provide("data.network_for", "network_for")
provide("train.learn", "learn")
provide("files.load", "load undump")
provide("import", "import")
provide("model.graph", "graph")
provide("evolve", "evolve")
provide("data.replay_buffer", "replay_buffer")
provide("layers", "layer")
provide("layers.dense", "dense")
provide("layers.dropout", "dropout")
provide("layers.flatten", "flatten")
provide("layers.convolution", "conv conv_transpose")
provide("layers.pooling", "max_pool mean_pool upsample")
provide("layers.normalisation", "batch_norm layer_norm")
provide("layers.residual", "residual")
provide("layers.embedding", "embedding positions last")
provide("layers.recurrent", "rnn gru lstm")
provide("layers.attention", "attention transformer")
provide("layers.shared", "shared")
provide("train.optimizers", table.concat(catalog.names.optimizer, " "))

---@return nn.Info
function nn.info(...)
  core.check_arguments("nn.info", 0, ...)
  return setmetatable({
    version = "0.2.0",
    isa = core.isa(),
    threads = core.threads(),
    terminal = core.terminal(1) ~= nil,
  }, {
    __tostring = function(info)
      return ("nnlua %s, %s, threads: %d"):format(info.version, info.isa, info.threads)
    end,
  })
end

local net = core.network_metatable.__index
provide = provider(net, "net:")
provide("model.network", "shape reset")
provide("model.parts", "weights set_weights part freeze unfreeze")
provide("train.optimizers", "set_optimizer")
provide("model.labels", "classes")
provide("train.fit", "fit")
provide("files.save", "save dump")
provide("files.state_dict", "load_weights")
provide("export", "export")
provide("model.predict", "predict probabilities set_threshold")
provide("model.stream", "stream")
provide("model.generate", "generate")
provide("model.forecast", "forecast")
provide("inspect.importance", "importance")
provide("train.evaluate", "loss evaluate")
provide("train.gradients", "gradients gradcheck")
provide("inspect.nodes", "nodes connections weight set_weight")
provide("inspect.trace", "trace")
provide("inspect.explain", "explain")
provide("model.graph", "tograph connect disconnect add_node")
provide("evolve.variation", "mutate crossover")
check.guard(net, "net")
check.guard(core.tensor_metatable.__index, "tensor")

core.network_metatable.__tostring = function(self)
  return require("nnlua.inspect.show").network(self)
end
core.network_metatable.__call = function(self, ...)
  return require("nnlua.layers.copy").of(self)(...)
end
core.tensor_metatable.__tostring = function(self) return require("nnlua.inspect.show").tensor(self) end

return check.guard(nn, "nn")
