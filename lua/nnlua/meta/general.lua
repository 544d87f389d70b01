---@meta nnlua
-- # General
--
-- `local nn = require "nnlua"` works in `nnlua` and in stock `lua5.4`; `nnlua` also sets the
-- global `nn`. These rules hold everywhere:
--
-- - Inputs are a flat table (one row), a table of rows, or a tensor. Results come back in the same
--   kind, and no later call changes them.
-- - Targets may also be one value for each row: the value for a network with one output, the class
--   1..C for a softmax, or a label for a network that has labels. They are never broadcast.
-- - A network is a classifier if it has labels (or is given data that has), a softmax output, or one
--   output with `binary_cross_entropy`. Any other gives amounts, in every call.
-- - Rows, columns, layers and classes count from 1.
-- - A mistake raises an error at your line, and a refused call changes nothing. An argument or option
--   that a call has no use for is a mistake.
-- - Runs repeat: the generator starts from a fixed seed. One instruction set gives the same bits
--   for any number of threads; across instruction sets, results agree within rounding.

---@alias nn.Dtype "float32"|"float64"
---@alias nn.Label number|string|boolean
---@alias nn.Rows number[]|number[][]|nn.Tensor
---@alias nn.Targets nn.Rows|nn.Label|nn.Label[]

---@class nn
nn = {}

---Restarts the global generator, which seeds new networks and fills random tensors.
---```lua
---nn.seed(42)
---```
---@param seed integer
function nn.seed(seed) end

---Reads or sets the number of threads. The default is `NNLUA_THREADS`, or else the cores that the
---process may use. Small jobs use fewer.
---```lua
---print(nn.threads())
---```
---@param count? integer from 1 to 256
---@return integer
function nn.threads(count) end

---@class nn.Info
---@field version string such as `"0.2.0"`
---@field isa string `avx512`, `avx2`, `neon` or `baseline`; `NNLUA_ISA` overrides the choice
---@field threads integer as `nn.threads()` gives
---@field terminal boolean whether standard output is one

---Says what is running.
---```lua
---print(nn.info().isa)
---```
---@return nn.Info
function nn.info() end

---Prints a tour, or what a function takes and does. At the prompt it is also the global `help`, and
---`?name` is short for it.
---```lua
---nn.help("fit")
---```
---@param topic? any a function, its name, or an object such as a network
function nn.help(topic) end

return nn
