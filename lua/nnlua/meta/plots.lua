---@meta
-- # Plots
--
-- A figure prints in the terminal, fitted to its width, and saves as standalone SVG. It is a snapshot:
-- later training does not change it. Points that are not finite leave gaps.

---@class nn.Figure
local figure = {}

---Ways to make a figure. Each takes a table of options last, with at least `title`.
---```lua
---print(nn.plot.line{1, 4, 9, 16})
---```
nn.plot = {}

---@class nn.ChartOptions
---@field title? string above the figure
---@field xlabel? string under the x axis
---@field ylabel? string beside the y axis
---@field xlim? number[]|string[] `{low, high}`, the ends of the x axis; by default it fits the data
---@field ylim? number[] likewise
---@field labels? string[] for the legend, one for each run or series
---@field dates? boolean whether x is days since 1970, as a column of dates and `forecast` give them; true if x is text such as `"2024-03-31"`
---@field log? boolean a logarithmic y axis; losses get one when they span a factor of 30

---Loss curves, with validation dashed. Several runs go one after another, or in a table by name.
---```lua
---local data = nn.data.moons(100)
---print(nn.plot.loss{adam = nn.network_for(data, {8}):fit(data), sgd = nn.network_for(data, {8}):fit(data, {optimizer = "sgd"})})
---```
---@param history nn.History|table<string, nn.History>
---@param ... nn.ChartOptions|nn.History
---@return nn.Figure
function nn.plot.loss(history, ...) end

---A search's best and mean score in each generation; or for several histories in a table by name, the best of each.
---```lua
---local search = nn.evolve(nn.network{1, 1})
---print(nn.plot.evolution(search:run(function(net) return -net:loss({1}, 3) end, {generations = 20})))
---```
---@param history nn.SearchHistory|table<string, nn.SearchHistory>
---@param options? table `title`, `xlabel`, `ylabel`, `xlim`, `ylim` and `log`
---@return nn.Figure
function nn.plot.evolution(history, options) end

---Activations from -4 to 4, with their derivatives.
---```lua
---print(nn.plot.activation("relu", "gelu"))
---```
---@param name nn.Activation
---@param ... nn.Activation|table more activations, and options as for `loss`
---@return nn.Figure
function nn.plot.activation(name, ...) end

---What a network with two inputs makes of the plane, with the data on top. `x, y` may stand for the
---data set.
---```lua
---local data = nn.data.circles(200)
---local net = nn.network_for(data, {16})
---net:fit(data)
---print(nn.plot.boundary(net, data))
---```
---@param network nn.Network
---@param data nn.Dataset|nn.Rows
---@param ... any
---@return nn.Figure
function nn.plot.boundary(network, data, ...) end

---@class nn.DiagramOptions
---@field title? string above the figure
---@field target? nn.Targets of that row, for the backward pass
---@field names? table your own names for nodes, as for `explain`
---@field blocks? boolean draws even a dense network as blocks
---@field heat? boolean|nn.Dataset with two inputs, shows what each node responds to: over a data set's range, or for `true` over -1..1 (two standard deviations, if the network scales)

---The network itself. A graph or a chain of dense layers is drawn as nodes, with connections coloured by
---sign and as thick as their weight. Given a row, it shows the values that flow through, and with a target
---backpropagation: each node's delta, and each connection's gradient (written out for up to 26). Any other network is drawn as
---blocks with their shapes. Large ones are abridged.
---```lua
---print(nn.plot.network(nn.network{2, 3, 1, bias = false}, {1, 1}, {target = 0}))
---print(nn.plot.network(nn.network{{8, 8, 1}, nn.conv(4, 3), nn.max_pool(2), nn.flatten(), 10}))
---```
---@param network nn.Network
---@param x? nn.Rows
---@param options? nn.DiagramOptions
---@return nn.Figure
function nn.plot.network(network, x, options) end

---@class nn.InsideOptions
---@field title? string above the figure
---@field layer? integer|string by its number or name; by default the first that has such a thing

---A layer's feature maps for one row, or for a picture's path: a panel for each of its first 64 channels.
---A sequence has one panel of all its channels.
---```lua
---print(nn.plot.features(nn.network{{6, 6, 1}, nn.conv(4, 3), nn.mean_pool()}, nn.rand(1, 36), {layer = 1}))
---```
---@param network nn.Network
---@param x nn.Rows|string
---@param options? nn.InsideOptions
---@return nn.Figure
function nn.plot.features(network, x, options) end

---Where each step of one row, or of some text, looks: the attention weights of each head of a layer.
---```lua
---local net = nn.network{nn.tokens(8, 5), nn.embedding(8), nn.transformer(2)}
---print(nn.plot.attention(net, {1, 4, 2}, {labels = {"the", "cat", "sat"}}))
---```
---@param network nn.Network
---@param x nn.Rows|string
---@param options? table as for `features`, and `labels`, a name for each step
---@return nn.Figure
function nn.plot.attention(network, x, options) end

---The confusion matrix of a report from `evaluate`.
---```lua
---local data = nn.data.blobs(90)
---print(nn.plot.confusion(nn.network_for(data):evaluate(data)))
---```
---@param report nn.Report
---@param options? table `title`
---@return nn.Figure
function nn.plot.confusion(report, options) end

---Lines: of `y`, of `x, y`, or of several series, each `{x =, y =, label =}`. Values are lists or tensors.
---A series may also have a `style`, which is `"line"`, `"dashed"` or `"points"`, and a `size`, from 0.1 to 10 times the usual.
---```lua
---print(nn.plot.line({1, 2, 3}, {2, 4, 3}, {title = "Three points"}))
---print(nn.plot.line({x = {1, 2, 3}, y = {2, 4, 5}, style = "points"}, {x = {0, 4}, y = {1, 7}}, {ylim = {0, 6}}))
---```
---@param ... any the series, and options as for `loss`
---@return nn.Figure
function nn.plot.line(...) end

---Points, given as for `line`; or a data set with two inputs, by class, with the options of `roc`.
---```lua
---print(nn.plot.scatter(nn.data.spirals(200)))
---```
---@param ... any
---@return nn.Figure
function nn.plot.scatter(...) end

---@class nn.SvgOptions
---@field width? integer of the whole figure in pixels, from 200 to 4,000. A chart is laid out for it, and the others are scaled
---@field height? integer likewise

---Writes the figure as SVG.
---```lua
---nn.plot.activation("tanh"):save("tanh.svg", {width = 900, height = 300})
---```
---@param path string
---@param options? nn.SvgOptions
function figure:save(path, options) end

---That SVG as a string.
---```lua
---print(#nn.plot.activation("tanh"):svg())
---```
---@param options? table as for `save`
---@return string
function figure:svg(options) end

---@class nn.TextOptions
---@field width? integer in columns; the terminal's by default
---@field height? integer in lines
---@field color? boolean by default only on a terminal, and not if `NO_COLOR` is set

---What `print` shows, at a size of your choice.
---```lua
---print(nn.plot.activation("tanh"):text{width = 40, height = 12})
---```
---@param options? nn.TextOptions
---@return string
function figure:text(options) end

---The ROC curve of the second of two classes, or else of each class or target against the rest. A data
---set may stand for `x, y`.
---```lua
---local data = nn.data.moons()
---print(nn.plot.roc(nn.network_for(data), data))
---```
---@param network nn.Network
---@param x nn.Rows|nn.Dataset
---@param y? any
---@param options? table `title`, `xlabel`, `ylabel`, `xlim` and `ylim`
---@return nn.Figure
function nn.plot.roc(network, x, y, options) end

---A regression's predictions against the actual values. A data set may stand for `x, y`.
---```lua
---print(nn.plot.predictions(nn.network{1, 1}, {{1}, {2}, {3}}, {2, 4, 6}))
---```
---@param network nn.Network
---@param x nn.Rows|nn.Dataset
---@param y? any
---@param options? table as for `roc`
---@return nn.Figure
function nn.plot.predictions(network, x, y, options) end

---The result of `net:importance` as bars.
---```lua
---local data = nn.data.moons()
---print(nn.plot.importance(nn.network_for(data):importance(data)))
---```
---@param importance nn.Importance
---@param options? table `title`
---@return nn.Figure
function nn.plot.importance(importance, options) end
