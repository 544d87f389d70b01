---@meta
-- # Graphs and evolution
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
---@field outputs integer[]
---@field bias? integer[] the indexes of bias units
---@field hidden? integer[] hidden nodes that nothing feeds yet
---@field connections {from: integer, to: integer, weight?: number}[] each `{from =, to =, weight =}`, in any order; a missing weight is drawn. Any other node that they end at is hidden
---@field activations? table<integer, nn.Activation> by index, for nodes that differ from `activation` or `output`. A softmax must cover all the outputs
---@field inits? table<integer, nn.Init> by index, for nodes whose incoming weights start otherwise than `init` says
---@field [string] any the other options of `nn.network`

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

---@class nn.MutateOptions
---@field sigma? number the standard deviation of the noise; 0.1 by default
---@field rate? number the chance that a weight changes; 1 by default

---Adds normal noise to its weights, from the global generator.
---```lua
---nn.network{2, 1}:mutate{sigma = 0.5, rate = 0.2}
---```
---@param options? nn.MutateOptions
---@return nn.Network self
function net:mutate(options) end

---A child that takes each weight from either parent. Of two graphs, it has this one's connections.
---```lua
---local child = nn.network{2, 1}:crossover(nn.network{2, 1})
---```
---@param other nn.Network
---@return nn.Network
function net:crossover(other) end

---@class nn.Search
local search = {}

---@class nn.EvolveOptions
---@field population? integer 50 by default
---@field elite? integer the best few, which live on unchanged; a tenth by default
---@field sigma? number the largest of a child's mutation, which is drawn between this and a twentieth of it; 0.5 by default
---@field rate? number of each child's mutation; 1 by default
---@field crossover? number the chance that a child has two parents; 0.5 by default
---@field seed? integer gives the search a generator of its own

---Starts a genetic search from mutations of a network. Each parent is the best of three drawn at
---random. You keep your own loop: ask, score, tell.
---```lua
---local search = nn.evolve(nn.network{1, 1}, {population = 20})
---for generation = 1, 30 do
---  local scores = {}
---  for i, net in ipairs(search:ask()) do scores[i] = -math.abs(net:forward{1}[1] - 3) end
---  search:tell(scores)
---end
---print(search:best():forward{1}[1])
---```
---@param network nn.Network
---@param options? nn.EvolveOptions
---@return nn.Search
function nn.evolve(network, options) end

---This generation's networks. Edits that you make to them are inherited.
---```lua
---print(#nn.evolve(nn.network{2, 1}):ask())
---```
---@return nn.Network[]
function search:ask() end

---Scores this generation, and breeds the next.
---```lua
---local search = nn.evolve(nn.network{2, 1}, {population = 2})
---search:ask()
---search:tell{0.3, 0.9}
---```
---@param scores number[] one for each network; higher wins
function search:tell(scores) end

---A copy of the best network so far, and its score.
---```lua
---local search = nn.evolve(nn.network{2, 1}, {population = 2})
---search:ask()
---search:tell{0.3, 0.9}
---print(search:best())
---```
---@return nn.Network
---@return number score
function search:best() end
