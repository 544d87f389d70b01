---@meta
-- # Data
--
-- [Data formats](data.md) has the rules for reading files, and for scaling.
--
-- ```lua
-- local train, test = nn.data.csv("examples/data/iris.csv", {target = "species"}):split(0.8)
-- local net = nn.network_for(train, {32, 16})
-- net:fit(train, {epochs = 200, validation = 0.15, patience = 20})
-- print(net:evaluate(test))
-- print(net:predict{petal_length = 1.4, petal_width = 0.2})
-- ```

---@class nn.Network
local net = {}

---@class nn.Dataset
---@operator len: integer
local data = {}

---Ways to get a data set. `#data` is its number of rows, and it prints what was found in it.
---```lua
---print(#nn.data.moons(50), nn.data.moons(50))
---```
nn.data = {}

---@class nn.CsvOptions
---@field target? string|integer|table the column to predict, by name or position (negative from the end); a list for a regression on several. Without it there is none
---@field task? "classify"|"regress" `"classify"` or `"regress"`; needed only where the target could be either
---@field columns? table the input columns; all by default
---@field drop? table columns not to read
---@field types? table by column: `"number"`, `"category"`, `"date"`, `"date_dmy"`, `"date_mdy"` or `"time"`
---@field missing? (string|number)[] what marks a missing value, besides an empty cell; it replaces the usual marks
---@field separator? string found by default: comma, semicolon, tab, bar, or `" "` for runs of spaces and tabs
---@field decimal? string `"."` or `","`; found by default
---@field header? boolean|string[] whether there is one, or names for a file that has none; found by default
---@field comments? boolean whether each line that starts with `#` is one; found by default
---@field footer? integer how many rows to leave out at the end; by default, those of totals
---@field encoding? string a name that iconv knows; `"UTF-8"` by default

---Reads delimited text, plain or gzip. The path `"-"` is standard input, as for every reader.
---```lua
---print(nn.data.csv("examples/data/iris.csv", {target = "species", drop = {"sepal_width"}}))
---```
---@param path string
---@param options? nn.CsvOptions
---@return nn.Dataset
function nn.data.csv(path, options) end

---Takes lists, whose last entry is the target, or records with named fields. A missing value is NaN,
---or an absent field.
---```lua
---print(nn.data.rows({{size = 3, colour = "red", price = 1.5}, {size = 5, colour = "blue", price = 2.5}}, {target = "price"}))
---```
---@param rows table[]
---@param options? table `target` (false for none), `task`, `columns`, `drop`, `types` and `missing` as for `csv`; `header`, names for the entries of lists
---@return nn.Dataset
function nn.data.rows(rows, options) end

---Reads a list of records, or JSON Lines, plain or gzip. Nested values become columns with names
---such as `size.width`.
---```lua
---io.open("cars.json", "w"):write('[{"kw": 70, "fuel": "gas"}, {"kw": null, "fuel": "oil"}]'):close()
---print(nn.data.json("cars.json", {target = "fuel"}))
---```
---@param path string
---@param options? table as for `rows`, and `encoding`; there is no target by default
---@return nn.Dataset
function nn.data.json(path, options) end

---Reads images and labels in MNIST's format, plain or gzip. Each image is a row with a shape. Unsigned
---bytes are scaled to 0..1, and the labels' own values are the classes.
---```lua
---print(pcall(nn.data.idx, "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"))
---```
---@param images string
---@param labels string
---@return nn.Dataset
function nn.data.idx(images, labels) end

---Reads NumPy arrays. All dimensions after the first make up a row, and are its shape.
---```lua
---print(pcall(nn.data.npy, "x.npy", "y.npy", {task = "classify"}))
---```
---@param x string the path of the inputs
---@param y? string the path of the targets
---@param options? {task?: string} `task`, as for `csv`
---@return nn.Dataset
function nn.data.npy(x, y, options) end

---The four rows of XOR.
---```lua
---print(nn.data.xor())
---```
---@return nn.Dataset
function nn.data.xor() end

---@class nn.ToyOptions
---@field noise? number the standard deviation of each point's jitter
---@field classes? integer for spirals (2 by default) and blobs (3)

---A ring inside a ring. Each toy set has the columns x, y and label, with labels from 0.
---```lua
---print(nn.data.circles(500, {noise = 0.2}))
---```
---@param rows? integer 200 by default
---@param options? nn.ToyOptions
---@return nn.Dataset
function nn.data.circles(rows, options) end

---Two interlocking half circles.
---```lua
---print(nn.data.moons(500))
---```
---@param rows? integer
---@param options? table as for `circles`
---@return nn.Dataset
function nn.data.moons(rows, options) end

---Arms that wind round each other.
---```lua
---print(nn.data.spirals(600, {classes = 3}))
---```
---@param rows? integer
---@param options? table as for `circles`
---@return nn.Dataset
function nn.data.spirals(rows, options) end

---Round clusters.
---```lua
---print(nn.data.blobs(500, {classes = 5}))
---```
---@param rows? integer
---@param options? table as for `circles`
---@return nn.Dataset
function nn.data.blobs(rows, options) end

---@class nn.SplitOptions
---@field shuffle? boolean false keeps the order, for time series
---@field seed? integer by default the last one given to `nn.seed`

---Splits the rows in two: shuffled, stratified by class, and the same on every call.
---```lua
---local train, test = nn.data.moons(100):split(0.8)
---```
---@param fraction number the share of the first part
---@param options? nn.SplitOptions
---@return nn.Dataset train
---@return nn.Dataset test
function data:split(fraction, options) end

---Cross-validation: each row is in one test part. With `shuffle = false` the rows are cut into
---k + 1 stretches, and each but the first is tested after training on those before it.
---```lua
---for train, test in nn.data.moons(100):folds(5) do print(#train, #test) end
---```
---@param k integer
---@param options? table as for `split`
---@return fun(): nn.Dataset?, nn.Dataset?
function data:folds(k, options) end

---One pass over the rows in batches, as `tensors` gives them. Each pass is shuffled anew by the global
---generator.
---```lua
---for x, y in nn.data.moons(10):batches(4) do print(x:shape()) end
---```
---@param size integer
---@param options? table `shuffle` and `seed`, as for `split`
---@return fun(): nn.Tensor?, nn.Tensor?
function data:batches(size, options) end

---One row's inputs, with categories by name and NaN for a missing value, and its target.
---```lua
---print(nn.data.xor():row(2))
---```
---@param row integer
---@return nn.Label[] inputs
---@return any target
function data:row(row) end

---The names of all columns, in order.
---```lua
---print(table.concat(nn.data.xor():names(), ", "))
---```
---@return string[]
function data:names() end

---A data set of the rows for which a function gives a true value. It gets each row as a record, in
---which a missing value is nil and a date is days since 1970, and the row's number.
---```lua
---print(#nn.data.moons(100):filter(function(row) return row.x > 0 end))
---```
---@param f fun(row: table, number: integer): any
---@return nn.Dataset
function data:filter(f) end

---A data set with one more input, or with a column of that name replaced. The function is called as
---for `filter`, and gives a number, text, a boolean, or nil for a missing value.
---```lua
---print(nn.data.moons(100):derive("size", function(row) return row.x ^ 2 + row.y ^ 2 end))
---```
---@param name string
---@param f fun(row: table, number: integer): any
---@return nn.Dataset
function data:derive(name, f) end

---One column as a list.
---```lua
---print(nn.data.xor():column("label")[2])
---```
---@param name string|integer
---@return nn.Label[]
function data:column(name) end

---The labels, sorted; nil for a regression. The parts of a split keep all of them.
---```lua
---print(#nn.data.blobs():classes())
---```
---@return nn.Label[]?
function data:classes() end

---The inputs, unscaled and with categories numbered from 1 in sorted order, and the targets. Two
---classes give one column of 0 and 1; more give a column for each. Rows with no target are left out.
---```lua
---print(nn.data.xor():tensors())
---```
---@return nn.Tensor x
---@return nn.Tensor? y
function data:tensors() end

---Text with each column's kind, use, missing count, range and median, and any [wild values](data.md#scaling).
---```lua
---print(nn.data.moons(100):describe())
---```
---@return string
function data:describe() end

---Writes a CSV file, with exact numbers. The path `"-"` is standard output.
---```lua
---nn.data.moons(100):save("moons.csv")
---```
---@param path string
---@param options? {predictions?: nn.Network} `predictions = net` adds its `predicted` and `probability`, and `probability_NAME` for each class or yes-or-no target
function data:save(path, options) end

---@class nn.LearnOptions
---@field seconds? number the most time to take. It shortens the training to fit, so the result then depends on the machine
---@field seed? integer by default, one from the global generator
---@field progress? boolean by default a bar shows on stderr if that is a terminal. Unless this is false, a line on stderr says what was chosen

---Trains a network for a table, and [picks everything](data.md#nnlearn) itself.
---```lua
---local train, test = nn.data.moons(200):split(0.8)
---print(nn.learn(train):evaluate(test))
---```
---@param train nn.Dataset
---@param options? nn.LearnOptions
---@return nn.Network
function nn.learn(train, options) end

---A network that suits a data set. It picks the input and output widths, the output and the loss,
---and learns how to scale and encode. From then on the network takes and gives the user's units:
---a row is a record, or has one entry for each input column, with categories by name (by number in a tensor).
---Data with a shape [keeps it](images.md#data).
---```lua
---print(nn.network_for(nn.data.moons(), {16, 8}, {activation = "tanh"}))
---```
---@param train nn.Dataset
---@param hidden? table widths, layers and functions; none by default
---@param options? table those of `nn.network`, but for `output`; `init` is glorot by default
---@return nn.Network
function nn.network_for(train, hidden, options) end

---A classifier's label and its probability, or else a number in the target's units (a list, for
---several outputs; in a multi-label task, lists of the answers and of their probabilities). In a record, a field that is left out is a missing value. For several rows or a
---data set, it gives lists with an entry for each row.
---```lua
---print(nn.network_for(nn.data.moons()):predict{x = 0.5, y = -0.5})
---```
---@param x table|string|nn.Tensor|nn.Dataset a record, a row, the path of a picture, a list of those, a tensor or a data set
---@return any prediction
---@return any probability
function net:predict(x) end

---The probability of each class by its label, or in a multi-label task that of "yes" by target. For
---several rows or a data set, a list of those.
---```lua
---print(nn.network_for(nn.data.blobs()):probabilities{x = 0.5, y = -0.5}[2])
---```
---@param x table|nn.Tensor|nn.Dataset as for `predict`
---@return table
function net:probabilities(x) end

---Sets the probability from which the second of two classes, or a multi-label "yes", is chosen. It
---holds for `predict`, `evaluate`, figures and exports, and is saved with the model.
---```lua
---local data = nn.data.moons()
---print(nn.network_for(data):set_threshold(0.2):evaluate(data).recall[1])
---```
---@param threshold number from 0 to 1
---@return nn.Network self
function net:set_threshold(threshold) end

---@alias nn.Importance table

---How much the loss rises when one column is shuffled among the rows, of which it takes up to 10,000.
---Use rows that training never saw; a data set may stand for `x, y`. The result lists the names, most
---important first, and has each rise under its name. Columns that say the same share their importance.
---```lua
---local data = nn.data.moons()
---local importance = nn.network_for(data):importance(data)
---print(importance, importance[1], importance.x)
---```
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@param options? {repeats?: integer, seed?: integer} `repeats`, 3 by default, and `seed`
---@return nn.Importance
---@overload fun(self: nn.Network, data: nn.Dataset, options?: table): nn.Importance
function net:importance(x, y, options) end
