---@meta
-- # Sequences
--
-- A sequence is steps × channels, or tokens. A row may have fewer steps than the shape allows, and the
-- padding changes no result. [Sequences](sequences.md) has the rules in full.

---@class nn.Network
local net = {}

---@class nn.Dataset
local data = {}

---@class nn.Stream
local stream = {}

---A learned vector for each token. It comes straight after `nn.tokens`.
---```lua
---print(nn.network{nn.tokens(20, 1000), nn.embedding(16), nn.mean_pool(), 1})
---```
---@param width integer
---@param options? {init?: nn.Init, name?: string} `init`, by default normal with a deviation of 0.3, and `name`
---@return nn.Layer
function nn.embedding(width, options) end

---Adds a learned vector for each step.
---```lua
---print(nn.network{{20, 8}, nn.positions()})
---```
---@param options? {init?: nn.Init, name?: string} `init` and `name`
---@return nn.Layer
function nn.positions(options) end

---@class nn.RecurrentOptions
---@field bidirectional? boolean also runs backwards, which doubles the channels
---@field layers? integer stacked; 1 by default
---@field bias? boolean as for a network
---@field init? nn.Init by default uniform within 1 / √units
---@field name? string by which `trace`, `weights`, `part` and `freeze` know the layer

---A gated recurrent unit, with PyTorch's formulas. It gives the state after every step. Its weights have
---a row for each input and then for each unit, and its biases a row for each of those two parts.
---```lua
---print(nn.network{{48, 8}, nn.gru(32), nn.last(), 1})
---```
---@param units integer
---@param options? nn.RecurrentOptions
---@return nn.Layer
function nn.gru(units, options) end

---The same with long short-term memory.
---```lua
---print(nn.network{{48, 8}, nn.lstm(16, {bidirectional = true, layers = 2})})
---```
---@param units integer
---@param options? table as for `gru`
---@return nn.Layer
function nn.lstm(units, options) end

---The same with no gates.
---```lua
---print(nn.network{{48, 8}, nn.rnn(16, {activation = "relu"})})
---```
---@param units integer
---@param options? table as for `gru`, and `activation`: `"tanh"` (the default) or `"relu"`
---@return nn.Layer
function nn.rnn(units, options) end

---The last step that is no padding.
---```lua
---print(nn.network{{5, 1}, nn.last()}:forward{7, 8, 9}[1])
---```
---@param options? {name?: string} `name`
---@return nn.Layer
function nn.last(options) end

---@class nn.AttentionOptions
---@field causal? boolean whether a step sees only itself and those before; true by default
---@field dropout? number on the result, and in a transformer on that of its dense part too
---@field bias? boolean as for a network
---@field init? nn.Init how its weights start; by default small, so that a deep stack starts near the identity
---@field name? string by which `trace`, `weights`, `part` and `freeze` know the layer

---Self-attention, with its projections in and out. The heads share the channels.
---```lua
---print(nn.network{{20, 8}, nn.attention(2, {causal = false})})
---```
---@param heads integer
---@param options? nn.AttentionOptions
---@return nn.Layer
function nn.attention(heads, options) end

---Attention and then a GELU layer four times as wide. Each has a layer norm before it, and is added to
---its input.
---```lua
---local block = nn.transformer(4)
---print(nn.network{nn.tokens(64, 65), nn.embedding(32), nn.positions(), block, block, nn.layer_norm(), 65, output = "softmax"})
---```
---@param heads integer
---@param options? table as for `attention`
---@return nn.Layer
function nn.transformer(heads, options) end

---A running state, that takes a step at a time. It follows later changes to the weights.
---```lua
---local running = nn.network{{48, 2}, nn.gru(8), 1}:stream()
---print(running:step{0.5, 1}[1])
---```
---@return nn.Stream
function net:stream() end

---The outputs that the whole pass would give for this step; after `nn.last`, those for the steps so far.
---```lua
---local running, out = nn.network{{9, 1}, nn.conv(4, 3, {padding = "causal"})}:stream(), {}
---running:step(0.5, out)
---```
---@param x number|string|number[]|nn.Tensor one step's numbers, a token, or its character
---@param out? table|nn.Tensor filled in place of a new result, without allocating
---@return any
function stream:step(x, out) end

---Forgets all steps.
---```lua
---nn.network{{9, 1}, nn.rnn(4)}:stream():reset()
---```
---@return nn.Stream self
function stream:reset() end

---@class nn.TextOptions
---@field length? integer steps in a row; by default 64, or what the longest line needs
---@field lines? boolean a row for each line, in place of running text
---@field encoding? string UTF-8 by default

---Reads text, plain or gzip, as rows of characters that each have the next as their target.
---`data:classes()` gives the characters.
---```lua
---print(nn.data.text("examples/data/iris.csv", {lines = true}))
---```
---@param path string
---@param options? nn.TextOptions
---@return nn.Dataset
function nn.data.text(path, options) end

---@class nn.GenerateOptions
---@field length? integer characters to add; 200 by default. A network for lines stops at the end of one
---@field temperature? number 1 by default; lower is more cautious, and 0 takes the likeliest
---@field top_k? integer draws among only so many of the likeliest
---@field seed? integer by default it draws from the global generator

---The prompt, and the text that the network writes after it. Without a vocabulary, both are lists of tokens.
---```lua
---local net = nn.network_for(nn.data.text("examples/data/iris.csv"), {nn.embedding(8), nn.gru(16)})
---print(net:generate("5.1,", {length = 20, temperature = 0.8}))
---```
---@param prompt? string|integer[]
---@param options? nn.GenerateOptions
---@return string|integer[]
function net:generate(prompt, options) end

---@class nn.WindowOptions
---@field past integer rows that are the inputs, with all their columns but dates
---@field ahead? integer rows after those whose targets are to be given; 1 by default
---@field gaps? boolean true takes dates that are unevenly spaced

---A row for each window of a table that is in the order of time.
---```lua
---print(nn.data.rows({{1}, {2}, {4}, {8}, {16}}, {columns = {}}):windows{past = 2})
---```
---@param options nn.WindowOptions
---@return nn.Dataset
function data:windows(options) end

---The targets of the steps after the data's end, and their dates if it has any.
---```lua
---local series = nn.data.rows({{1}, {2}, {4}, {8}, {16}}, {columns = {}})
---print(#nn.network_for(series:windows{past = 2}, {4}):forecast(series, 3))
---```
---@param series nn.Dataset a table, or its windows
---@param steps? integer by default as many as it learned to look ahead
---@return number[] values with a list for each step, if there are several targets
---@return number[]? dates in days since 1970
function net:forecast(series, steps) end
