---@meta
-- # Images
--
-- An image is height × width × channels, and a signal is steps × channels. A size is one number, or
-- for an image a pair `{down, across}`. As entries of a network, convolutions and batch norm take its
-- activation unless they name one, so a convolution before batch norm should say `"linear"`.
-- [Images](images.md) has the rules in full.

---@class nn.ConvOptions
---@field stride? integer|integer[] 1 by default
---@field dilation? integer|integer[] 1 by default
---@field padding? string|integer|integer[] `"same"` (the default) gives a result for every stride; `"valid"` adds no zeros; `"causal"` adds them before a signal; or the zeros on each side
---@field groups? integer that the channels are divided into; with as many as channels, it is depthwise
---@field bias? boolean as for a network
---@field init? nn.Init as for a network
---@field name? string by which `trace`, `weights`, `part` and `freeze` know the layer

---A convolution, of an image or a signal by its input. Its weights have a row for each tap and input
---channel, and a column for each output channel.
---```lua
---print(nn.network{{28, 28, 1}, nn.conv(8, 3), nn.conv(16, 3, "tanh", {stride = 2})})
---```
---@param channels integer
---@param size integer|integer[]
---@param activation? nn.Activation
---@param options? nn.ConvOptions
---@return nn.Layer
function nn.conv(channels, size, activation, options) end

---The way back from a convolution. With `"same"`, each axis grows by the stride.
---```lua
---print(nn.network{{7, 7, 8}, nn.conv_transpose(1, 4, "sigmoid", {stride = 2})})
---```
---@param channels integer
---@param size integer|integer[]
---@param activation? nn.Activation
---@param options? table as for `conv`
---@return nn.Layer
function nn.conv_transpose(channels, size, activation, options) end

---Repeats each position.
---```lua
---print(nn.network{{7, 7, 8}, nn.upsample(2)})
---```
---@param factor integer|integer[]
---@param options? {name?: string} `name`
---@return nn.Layer
function nn.upsample(factor, options) end

---The maximum of each window that lies wholly inside. With no size it takes all positions, which leaves
---the channels.
---```lua
---print(nn.network{{28, 28, 8}, nn.max_pool(2), nn.max_pool(3, {stride = 2}), nn.max_pool()})
---```
---@param size? integer|integer[]
---@param options? {stride?: integer|integer[], name?: string} `stride`, the size by default, and `name`
---@return nn.Layer
function nn.max_pool(size, options) end

---The same with the mean.
---```lua
---print(nn.network{{28, 28, 8}, nn.mean_pool(), 10})
---```
---@param size? integer|integer[]
---@param options? table as for `max_pool`
---@return nn.Layer
function nn.mean_pool(size, options) end

---Standardises each channel, and then scales and shifts it. `fit` and `step` use the batch's mean and
---variance, and all else uses running ones. Its parameters are the scale, the shift and those two.
---```lua
---print(nn.network{{8, 8, 3}, nn.conv(16, 3, "linear", {bias = false}), nn.batch_norm("relu")})
---```
---@param activation? nn.Activation
---@param options? {eps?: number, momentum?: number, name?: string} `eps` (1e-5), `momentum` (0.1) and `name`
---@return nn.Layer
function nn.batch_norm(activation, options) end

---Standardises along the last axis, and then scales and shifts each channel.
---```lua
---print(nn.network{8, 16, nn.layer_norm(), 1})
---```
---@param options? {eps?: number, name?: string} `eps` (1e-5) and `name`
---@return nn.Layer
function nn.layer_norm(options) end

---Its layers' result plus its input, and then its `activation`, if it has one. The layers have only the
---activations that they name. If the shapes differ, the input goes through a convolution of size 1 with
---their stride, or a dense layer.
---```lua
---local block = nn.residual{nn.conv(32, 3, "relu", {stride = 2}), nn.conv(32, 3), activation = "relu"}
---print(nn.network{{32, 32, 16}, block})
---```
---@param layers table a list of entries, and perhaps `activation` and `name`
---@return nn.Layer
function nn.residual(layers) end

---@class nn.ImageOptions
---@field size? integer|integer[] `{height, width}` to stretch each picture to; needed if they differ
---@field channels? integer 1 or 3; by default 1 if all the pictures are grey

---Reads PNG and JPEG files, with a subfolder for each class; without subfolders there is no target.
---Pixels run from 0 to 1. `data:column("file")` gives the paths.
---```lua
---print(pcall(nn.data.images, "pets", {size = {64, 64}}))
---```
---@param folder string
---@param options? nn.ImageOptions
---@return nn.Dataset
function nn.data.images(folder, options) end

---@class nn.GalleryOptions
---@field shape? integer[] `{height, width [, channels]}`; by default the data's, or a square
---@field labels? any[] one under each; by default a data set's targets
---@field title? string above the figure

---A grid of the first 64 pictures, one for each row, or of as many as 2²⁴ numbers hold. With other than 1 or 3
---channels, each channel is a picture. Black is 0, and white is 1 or the highest number; if any is negative, 0 is grey.
---```lua
---local net = nn.network{{28, 28, 1}, nn.conv(8, 5)}
---print(nn.plot.images(net:weights(1):transpose(), {shape = {5, 5}}))
---```
---@param rows nn.Rows|nn.Dataset
---@param options? nn.GalleryOptions
---@return nn.Figure
function nn.plot.images(rows, options) end
