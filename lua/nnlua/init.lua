-- The map of the public API. Each part is loaded when it is first called.

local core = require "nnlua.core"
local catalog = require "nnlua.catalog"
local check = require "nnlua.check"

core.set_library_prefix(debug.getinfo(1, "S").source:match("^(.*)init%.lua$"))

---Gives `target` the named functions of a module, without loading it yet.
---@param target table
---@param module string
---@param names string separated by spaces
---@return table target
local function provide(target, module, names)
  for name in names:gmatch("%S+") do
    local loaded
    target[name] = function(...)
      loaded = loaded or require("nnlua." .. module)[name]
      return loaded(...)
    end
  end
  return target
end

local nn = {
  tensor = core.tensor,
  zeros = core.zeros,
  rand = core.rand,
  randn = core.randn,
  seed = core.seed,
  threads = core.threads,
  activation = catalog.callables("activation"),
  loss = catalog.callables("loss"),
  schedule = check.guard(provide({}, "schedules", "step cosine"), "nn.schedule"),
  data = {},
  plot = {},
}
provide(nn.data, "data.csv", "csv")
provide(nn.data, "data.sources", "idx npy rows")
provide(nn.data, "data.toys", "xor circles moons spirals blobs")
check.guard(nn.data, "nn.data")
provide(nn.plot, "plot.charts", "loss activation line scatter")
provide(nn.plot, "plot.boundary", "boundary")
provide(nn.plot, "plot.confusion", "confusion")
provide(nn.plot, "plot.network", "network")
check.guard(nn.plot, "nn.plot")
provide(nn, "help", "help")
provide(nn, "sweep", "sweep")
provide(nn, "sweep.space", "uniform log_uniform")
provide(nn, "network", "network")
provide(nn, "scaling", "network_for")
provide(nn, "files.load", "load undump")
provide(nn, "graph", "graph")
provide(nn, "evolution", "evolve")
provide(nn, "layers", "dense dropout")
provide(nn, "optimizers", table.concat(catalog.names.optimizer, " "))

---@return nn.Info
function nn.info()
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
provide(net, "network", "weights set_weights reset clone")
provide(net, "labels", "classes")
provide(net, "fit", "fit")
provide(net, "files.save", "save dump")
provide(net, "files.state_dict", "load_weights")
provide(net, "export", "export")
provide(net, "predict", "predict")
provide(net, "evaluate", "loss evaluate")
provide(net, "gradients", "gradients gradcheck")
provide(net, "nodes", "nodes connections weight set_weight")
provide(net, "trace", "trace")
provide(net, "explain", "explain")
provide(net, "graph", "tograph connect disconnect add_node")
provide(net, "evolution", "mutate crossover")
check.guard(net, "net")
check.guard(core.tensor_metatable.__index, "tensor")

core.network_metatable.__tostring = function(self) return require("nnlua.show").network(self) end
core.tensor_metatable.__tostring = function(self) return require("nnlua.show").tensor(self) end

-- Under mpirun every rank runs the whole script, and only the first should be heard.
if core.launcher() ~= 0 then core.mute() end

return check.guard(nn, "nn")
