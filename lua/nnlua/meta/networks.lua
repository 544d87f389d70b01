---@meta
-- # Networks
--
-- One example is one flat row, in and out. A network says what shape that row has, with the last axis
-- varying fastest; in a table, a row may also be nested in that shape. Dense layers, activations and
-- softmax work along the last axis. A softmax at every step takes a class for every step, where 0 is
-- no target, and its loss is the mean over the steps that count.
--
-- Layers are numbered as `print(net)` shows them: dropout does not count. A negative number counts
-- from the end, and a layer's `name` serves as well.

---@alias nn.Init string|table

---@class nn.Network
local net = {}

---@class nn.NetworkOptions
---@field activation? nn.Activation of the dense, convolution and batch norm entries that name none; `"relu"` by default
---@field output? nn.Activation of the last entry's result, whatever that entry is; `"linear"` by default
---@field bias? boolean true by default; biases start at zero
---@field dtype? nn.Dtype `"float32"` by default
---@field init? nn.Init `"he"`, `"glorot"`, `"lecun"` (each uniform), `"zeros"`, `{"uniform", low, high}` or `{"normal", mean, sd}`; by default glorot for sigmoid, tanh, softmax, linear and your own, and he for the rest
---@field seed? integer for its weights, shuffling and dropout; by default the global generator draws one
---@field loss? nn.Loss by default the cross-entropy that suits a sigmoid or softmax output, and otherwise `"mse"`
---@field optimizer? nn.Optimizer|string Adam by default

---Builds a network. The first entry is the number of inputs, their shape, or tokens. After it come
---widths, layers, [functions](#functions-as-layers) and networks, whose layers and weights are copied.
---A network that encodes its columns must come first.
---```lua
---print(nn.network{2, 8, 1, activation = "tanh", output = "sigmoid"})
---print(nn.network{784, nn.dense(256, "relu"), nn.dropout(0.2), nn.dense(10, "softmax")})
---print(nn.network{{48, 8}, 16, function(x) return x:mean(1) end, 1})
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
---@param options? {bias?: boolean, init?: nn.Init, name?: string} `bias` and `init`, as for a network, and `name`
---@return nn.Layer
function nn.dense(units, activation, options) end

---A layer that, in `fit` and `step` only, zeroes a share of its inputs and scales up the rest.
---```lua
---print(nn.network{4, 32, nn.dropout(0.2), 1})
---```
---@param rate number at least 0 and below 1
---@param options? {name?: string} `name`
---@return nn.Layer
function nn.dropout(rate, options) end

---A layer that puts an example's numbers in one row, with the last axis varying fastest.
---```lua
---print(nn.network{{4, 3}, 5, nn.flatten(), 1})
---```
---@param options? {name?: string} `name`
---@return nn.Layer
function nn.flatten(options) end

---A layer whose uses in one network all have the same weights. Otherwise each use has its own.
---```lua
---local step = nn.shared(nn.dense(4))
---print(nn.network{4, step, step, 1})
---```
---@param layer nn.Layer|function|nn.Network
---@param options? {name?: string} `name`
---@return nn.Layer
function nn.shared(layer, options) end

---A function, or any other entry, as a layer with a name.
---```lua
---print(nn.network{4, nn.layer(function(x) return x:abs() end, {name = "sizes"}), 1})
---```
---@param layer nn.Layer|function|nn.Network
---@param options? {name?: string} `name`
---@return nn.Layer
function nn.layer(layer, options) end

---As the first entry: inputs that are whole numbers from 1 to `kinds`. The first layer sees each as a
---row with a 1 in its place, and 0, for padding, as a row of zeros.
---```lua
---print(nn.network{nn.tokens(3, 5), 8, 5, output = "softmax"}:predict{1, 4, 2}[3])
---```
---@param count integer
---@param kinds integer
---@return table
function nn.tokens(count, kinds) end

---The shapes of the inputs and of the outputs.
---```lua
---print(table.unpack((nn.network{{6, 2}, 3}:shape())))
---```
---@return integer[] inputs
---@return integer[] outputs
function net:shape() end

---The outputs for some inputs, never with dropout. A data set gives a tensor, and a network for a table
---also takes records.
---```lua
---local net, out = nn.network{2, 8, 3}, {}
---net:forward({0.5, 1}, out)
---print(#out)
---```
---@param x nn.Rows|nn.Dataset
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

---Copies of a layer's parameters: for a dense layer, its weights, inputs × outputs, and its bias row
---if it has one; for a function, those that it uses, in that order.
---```lua
---print(nn.network{2, 3, 1}:weights(1))
---```
---@param layer integer|string or the name of a parameter, or of a layer that a function calls
---@return nn.Tensor ...
function net:weights(layer) end

---Sets a layer's parameters, in the same order. Those that are left out at the end stay.
---```lua
---local net = nn.network{2, 1}:set_weights(1, {{2}, {3}}, {1})
---print(net:forward{1, 1}[1])
---```
---@param layer integer|string
---@param ... nn.Rows
---@return nn.Network self
function net:set_weights(layer, ...) end

---A copy of some layers as a network. The part that starts at 1 keeps the encoding, and the one that
---ends with the last layer keeps the loss, the labels and the units of the outputs.
---```lua
---print(nn.network{8, 4, 2, nn.dense(4, nil, {name = "decoder"}), 8}:part("decoder"))
---```
---@param first integer|string
---@param last? integer|string the last layer by default
---@return nn.Network
function net:part(first, last) end

---Frozen weights cost no gradient, and keep their bits through training, `reset`, `mutate` and `blend`.
---With no layers given, all are frozen.
---```lua
---print(nn.network{4, 8, 8, 1}:freeze(1, 2))
---```
---@param first? integer|string
---@param last? integer|string by default, only the first
---@return nn.Network self
function net:freeze(first, last) end

---Lets weights learn again.
---```lua
---nn.network{4, 8, 1}:freeze():unfreeze(-1)
---```
---@param first? integer|string
---@param last? integer|string as for `freeze`
---@return nn.Network self
function net:unfreeze(first, last) end

---Moves each weight a share of the way to that of another network of the same shapes, without
---allocating. A share of 1 copies them.
---```lua
---local net = nn.network{4, 8, 2}
---local target = net:clone():blend(net, 0.01)
---```
---@param other nn.Network
---@param share number from 0 to 1
---@return nn.Network self
function net:blend(other, share) end

---All parameters in one row: layer by layer, the weights by rows and then the bias. Running
---statistics are among them.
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
