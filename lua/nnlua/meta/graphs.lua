---@meta
-- # Graphs
--
-- A graph is a network made of any feed-forward list of connections. Its parameters are their
-- weights, in the list's order, and `gradients` gives them as one row. Only `weights` and
-- `set_weights` are refused. A node's level is its longest path from an input; outputs that feed
-- nothing share the last level. An edit takes time in proportion to the graph, and resets the
-- optimizer's moments.

---@class nn.Network
local net = {}

---@class nn.GraphOptions
---@field inputs integer[] the indexes of the input nodes, in the order of a row
---@field outputs integer[] those of the output nodes, likewise
---@field bias? integer[] the indexes of bias units
---@field hidden? integer[] hidden nodes that nothing feeds yet
---@field connections {from: integer, to: integer, weight?: number}[] each `{from =, to =, weight =}`, in any order; a missing weight is drawn. Any other node that they end at is hidden
---@field activations? table<integer, nn.Activation> by index, for nodes that differ from `activation` or `output`. A softmax must cover all the outputs
---@field inits? table<integer, nn.Init> by index, for nodes whose incoming weights start otherwise than `init` says
---@field [string] any and the options of `nn.network`

---Builds a graph. A cycle, a duplicate, an unknown node or an output that nothing feeds is an error.
---```lua
---print(nn.graph{inputs = {1, 2}, bias = {0}, outputs = {4}, activation = "sigmoid",
---  connections = {{from = 1, to = 3, weight = 0.5}, {from = 3, to = 4}, {from = 2, to = 4}}})
---```
---@param spec nn.GraphOptions
---@return nn.Network
function nn.graph(spec) end

---A graph with the same nodes, connections, initialisers and outputs. Dropout is left out.
---```lua
---print(nn.network{2, 2, 1}:tograph())
---```
---@return nn.Network
function net:tograph() end

---Adds a connection between two of a graph's nodes.
---```lua
---nn.network{2, 2, 1}:tograph():connect(1, 6, 0.5) -- skips a level
---```
---@param from integer
---@param to integer
---@param weight? number drawn by default
---@return nn.Network self
function net:connect(from, to, weight) end

---Removes a connection from a graph. Its nodes stay.
---```lua
---nn.network{2, 2, 1}:tograph():disconnect(1, 4)
---```
---@param from integer
---@param to integer
---@return nn.Network self
function net:disconnect(from, to) end

---@class nn.NodeOptions
---@field activation? nn.Activation the graph's by default
---@field index? integer one above the highest by default
---@field split? integer[] `{from, to}`: puts the node into that connection, with a weight of 1 before it and the old weight after it

---Adds a hidden node to a graph, and gives its index.
---```lua
---local graph = nn.network{2, 1}:tograph()
---local node = graph:add_node{split = {1, 3}, activation = "tanh"}
---print(graph:connect(2, node, 0.5):connections())
---```
---@param options? nn.NodeOptions
---@return integer
function net:add_node(options) end
