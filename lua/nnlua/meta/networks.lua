---@meta
-- # Networks

---@alias nn.Init string|table

---@class nn.Network
local net = {}

---@class nn.NetworkOptions
---@field activation? nn.Activation of the hidden layers; `"relu"` by default
---@field output? nn.Activation of the last layer; `"linear"` by default
---@field bias? boolean true by default; biases start at zero
---@field dtype? nn.Dtype `"float32"` by default
---@field init? nn.Init `"he"`, `"glorot"`, `"lecun"` (each uniform), `"zeros"`, `{"uniform", low, high}` or `{"normal", mean, sd}`; by default glorot for sigmoid, tanh, softmax, linear and your own, and he for the rest
---@field seed? integer for its weights, shuffling and dropout; by default the global generator draws one
---@field loss? nn.Loss by default the cross-entropy that suits a sigmoid or softmax output, and otherwise `"mse"`
---@field optimizer? nn.Optimizer|string Adam by default

---Builds a network. The first entry is the number of inputs; after it, widths and layers mix.
---```lua
---print(nn.network{2, 8, 1, activation = "tanh", output = "sigmoid"})
---print(nn.network{784, nn.dense(256, "relu"), nn.dropout(0.2), nn.dense(10, "softmax")})
---```
---@param spec nn.NetworkOptions
---@return nn.Network
function nn.network(spec) end

---A fully connected layer. What it leaves out comes from the network's options.
---```lua
---print(nn.network{4, nn.dense(8, "gelu", {bias = false}), 1})
---```
---@param units integer
---@param activation? nn.Activation
---@param options? {bias?: boolean, init?: nn.Init} `bias` and `init`, as for a network
---@return nn.Layer
function nn.dense(units, activation, options) end

---A layer that, in `fit` and `step` only, zeroes a share of its inputs and scales up the rest.
---```lua
---print(nn.network{4, 32, nn.dropout(0.2), 1})
---```
---@param rate number at least 0 and below 1
---@return nn.Layer
function nn.dropout(rate) end

---The outputs for some inputs, never with dropout.
---```lua
---local net, out = nn.network{2, 8, 3}, {}
---net:forward({0.5, 1}, out)
---print(#out)
---```
---@param x nn.Rows
---@param out? table|nn.Tensor filled in place of a new result, without allocating
---@return any
function net:forward(x, out) end

---The mean loss. A data set may stand for `x, y`.
---```lua
---print(nn.network{2, 1}:loss({1, 0}, {1}, "mae"))
---```
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@param loss? nn.Loss the network's own by default
---@return number
function net:loss(x, y, loss) end

---Copies of a weighted layer's weights, inputs × outputs, and of its bias row if it has one.
---```lua
---print(nn.network{2, 3, 1}:weights(1))
---```
---@param layer integer dropout layers do not count
---@return nn.Tensor weights
---@return nn.Tensor? bias
function net:weights(layer) end

---Sets a layer's weights, and its bias if one is given.
---```lua
---local net = nn.network{2, 1}:set_weights(1, {{2}, {3}}, {1})
---print(net:forward{1, 1}[1])
---```
---@param layer integer
---@param weights nn.Rows
---@param bias? nn.Rows
---@return nn.Network self
function net:set_weights(layer, weights, bias) end

---All parameters in one row: layer by layer, the weights by rows and then the bias.
---```lua
---print(nn.network{2, 1}:parameters())
---```
---@return nn.Tensor
function net:parameters() end

---Sets all parameters, from one row in the order of `parameters`.
---```lua
---nn.network{2, 1}:set_parameters{0.5, -0.5, 1}
---```
---@param values nn.Rows
---@return nn.Network self
function net:set_parameters(values) end

---The labels that the network adopted at its first `fit`, or nil. Output j stands for entry j. With
---one output, that is the probability of the second.
---```lua
---print(nn.network_for(nn.data.blobs()):classes()[3])
---```
---@return nn.Label[]?
function net:classes() end

---A copy, with the same weights, optimizer state and seed.
---```lua
---local copy = nn.network{2, 1}:clone()
---```
---@return nn.Network
function net:clone() end

---Draws fresh weights, and forgets the optimizer's moments and the count of epochs.
---```lua
---print(nn.network{2, 1}:reset(7):parameters())
---```
---@param seed? integer by default the global generator draws one
---@return nn.Network self
function net:reset(seed) end
