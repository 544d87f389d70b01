---@meta
-- # Seeing every number
--
-- A graph, or a chain of dense layers, is also nodes and connections. Nodes are numbered from 0, level by level, and in a
-- dense network every level but the last starts with a bias unit, whose value is 1. A bias is the
-- weight of a connection from that unit; with `bias = false` the unit has no connections.

---@class nn.Network
local net = {}

---@class nn.Node
---@field index integer by which connections know it
---@field level integer 0 for the inputs
---@field label string such as `+1`, `V2`, `N[1][3]` or `Output`
---@field is_bias boolean whether it is a bias unit
---@field activation? string absent for inputs and bias units
---@field input? number with a row: the weighted sum that came in
---@field value? number with a row: what goes out

---The nodes, level by level, as a list that prints.
---```lua
---print(nn.network{2, 3, 1}:nodes{1, 0})
---```
---@param x? nn.Rows one row
---@return nn.Node[]
function net:nodes(x) end

---@class nn.Connection
---@field from integer a node's index
---@field to integer likewise
---@field weight number as it is now

---The connections, in the order of `parameters`, as a list that prints.
---```lua
---print(nn.network{2, 1}:connections())
---```
---@return nn.Connection[]
function net:connections() end

---The weight of one connection.
---```lua
---print(nn.network{2, 1}:weight(1, 3))
---```
---@param from integer
---@param to integer
---@return number
function net:weight(from, to) end

---Changes the weight of one connection.
---```lua
---nn.network{2, 1}:set_weight(0, 3, 0.5) -- the bias
---```
---@param from integer
---@param to integer
---@param weight number
---@return nn.Network self
function net:set_weight(from, to, weight) end

---@class nn.Trace
---@field loss? number with a target
---@field [integer|string] {sums: any, outputs: any, deltas: any} and each level by its number, and each layer by its name

---The numbers of a pass: for each level from 1, its `sums` and `outputs`, in the kind of `x` and the
---order of `nodes`. With a target, each level also has `deltas`, the gradient of the mean loss by
---its sums, and the trace has `loss`. A layer is also there by its name, even one inside a function or a
---residual block. A function's sums are what its last activation takes, or else its outputs.
---```lua
---local trace = nn.network{2, 3, 1}:trace({1, 1}, {0})
---print(trace[1].sums[2], trace[2].deltas[1], trace.loss)
---```
---@param x nn.Rows|string rows; or text, or a picture's path, for a network that takes those
---@param y? nn.Targets
---@return nn.Trace
function net:trace(x, y) end

---@class nn.ExplainOptions
---@field digits? integer significant ones; 4 by default
---@field full? boolean shows every node, or every layer and operation, with whole sums; by default only up to 150 connections are shown whole
---@field lr? number the rate of the update; by default the optimizer's
---@field names? table your own names for nodes: a list for each level, as in `{{"x1", "x2"}, {"h1", "h2"}, {"y"}}`, or by a node's index or label
---@field layer? integer|string only this layer, by its number or name, and not by nodes

---One row's pass as text, step by step, in 80 columns. With a target it goes on to the loss, the deltas
---and gradients of backpropagation, and the update. A graph or a chain of dense layers goes node by node. Any other network,
---or one with an activation or a loss on values, goes layer by layer, with the working of one number of each operation: a window of a convolution, a
---step's gates, a row of attention, or your own function.
---```lua
---print(nn.network{2, 2, 1, activation = "tanh"}:explain({1, 0}, {1}, {digits = 3, lr = 0.5}))
---print(nn.network{{4, 4, 1}, nn.conv(2, 3), nn.max_pool(2)}:explain(nn.rand(1, 16)))
---```
---@param x nn.Rows|string one row; or text, or a picture's path, for a network that takes those
---@param y? nn.Targets
---@param options? nn.ExplainOptions
---@return string
function net:explain(x, y, options) end
