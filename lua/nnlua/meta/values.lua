---@meta
-- # Functions as layers
--
-- A function in a network's list runs once, when the network is built, on a **value**: a stand-in for
-- one example. What it does to the value is recorded, differentiated and run in C. It is saved and
-- exported like any layer, with no Lua code in the file.
--
-- ```lua
-- local function block(x) return x + nn.dense(x:shape(), "gelu")(x) end
-- print(nn.network{8, 64, block, block, 1})
-- ```
--
-- - Values have `+ - * / ^` and unary minus, with NumPy's broadcasting inside the example, against
--   values, numbers and tensors. `nn.activation`, `nn.loss`, `nn.concat`, `nn.max` and `nn.min` take them.
-- - A layer or a network can be called on a value. It then has only the activation that it names, and
--   a function's result gets none but the network's `output`.
-- - Several inputs are slices of the row, and several outputs a concat.
-- - A value holds no number, so it cannot be compared. Lua cannot stop `x == 0`, which is always false.
-- - Axes count from 1, or from the end if negative. There are at most 6, and a single number has one.
-- - What has no meaning for such a network (`nodes`, `connections`, `tograph`) is refused.

---@class nn.Value
---@operator add(nn.Value|nn.Tensor|number): nn.Value
---@operator sub(nn.Value|nn.Tensor|number): nn.Value
---@operator mul(nn.Value|nn.Tensor|number): nn.Value
---@operator div(nn.Value|nn.Tensor|number): nn.Value
---@operator pow(nn.Value|nn.Tensor|number): nn.Value
---@operator unm: nn.Value
local value = {}

---@class nn.ParameterOptions
---@field init? nn.Init|number|nn.Rows as for a network, or one number for all, or the numbers; by default glorot for a matrix, and zeros for a vector
---@field name? string for `net:weights`

---A learned value. Each call makes another; one that is made outside any function is one parameter
---wherever a network uses it.
---```lua
---print(nn.network{4, function(x) return x * nn.parameter({4}, {init = 1}) end})
---```
---@param shape integer|integer[]
---@param options? nn.ParameterOptions
---@return nn.Value
function nn.parameter(shape, options) end

---Normal noise in `fit` and `step`, and zeros otherwise.
---```lua
---print(nn.network{4, function(x) return x + 0.1 * nn.noise{4} end})
---```
---@param shape integer|integer[]
---@return nn.Value
function nn.noise(shape) end

---Adds one number to each example's loss, in training and in every score. `backward` leaves it out.
---```lua
---print(nn.network{4, 8, function(h) nn.penalty(0.01 * h:abs():sum()) return h end, 1})
---```
---@param amount nn.Value
function nn.penalty(amount) end

---Joins values, or tensors, along an axis: by default the last.
---```lua
---print(nn.network{4, function(x) return nn.concat{x, x ^ 2} end})
---print(nn.concat{nn.zeros(1, 2), nn.rand(2, 2), axis = 1})
---```
---@param parts table a list, and perhaps `axis`
---@return any
function nn.concat(parts) end

---The larger of two, number by number. It takes values, tensors and numbers.
---```lua
---print(nn.network{4, function(x) return nn.max(x, x / 10) end})
---```
---@param a any
---@param b any
---@return any
function nn.max(a, b) end

---The smaller of two, likewise.
---```lua
---print(nn.min(nn.tensor{1, 5}, 3))
---```
---@param a any
---@param b any
---@return any
function nn.min(a, b) end

---The size of each axis.
---```lua
---print(nn.network{4, function(x) return nn.dense(x:shape())(x) end})
---```
---@return integer ...
function value:shape() end

---e to the power of each number.
---```lua
---print(nn.network{4, function(x) return x:exp() end})
---```
---@return nn.Value
function value:exp() end

---The natural logarithm. Of a sigmoid or a softmax, it comes from the sums, and so stays finite.
---```lua
---print(nn.network{4, function(x) return x:log() end})
---```
---@return nn.Value
function value:log() end

---The square root.
---```lua
---print(nn.network{4, function(x) return x:sqrt() end})
---```
---@return nn.Value
function value:sqrt() end

---The size of each number.
---```lua
---print(nn.network{4, function(x) return x:abs() end})
---```
---@return nn.Value
function value:abs() end

---The sine.
---```lua
---print(nn.network{4, function(x) return x:sin() end})
---```
---@return nn.Value
function value:sin() end

---The cosine.
---```lua
---print(nn.network{4, function(x) return x:cos() end})
---```
---@return nn.Value
function value:cos() end

---The same numbers, through which no gradient goes back.
---```lua
---print(nn.network{4, function(x) return x:detach() end})
---```
---@return nn.Value
function value:detach() end

---Keeps each number between two ends.
---```lua
---print(nn.network{4, function(x) return x:clamp(0, 6) end})
---```
---@param low number|nn.Value
---@param high number|nn.Value
---@return nn.Value
function value:clamp(low, high) end

---The sum of all numbers, or along an axis, which then goes.
---```lua
---print(nn.network{{5, 4}, function(x) return x:sum(1) end})
---```
---@param axis? integer
---@return nn.Value
function value:sum(axis) end

---The mean, likewise.
---```lua
---print(nn.network{{5, 4}, function(x) return x:mean(1) end})
---```
---@param axis? integer
---@return nn.Value
function value:mean(axis) end

---The highest number, likewise. Equal ones share the gradient.
---```lua
---print(nn.network{{5, 4}, function(x) return x:max(1) end})
---```
---@param axis? integer
---@return nn.Value
function value:max(axis) end

---The matrix product, by NumPy's rules.
---```lua
---print(nn.network{4, function(x) return x:matmul(nn.parameter{4, 2}) end})
---```
---@param other nn.Value|nn.Tensor
---@return nn.Value
function value:matmul(other) end

---Swaps two axes: by default the last two. A vector becomes a column.
---```lua
---print(nn.network{{5, 4}, function(x) return x:matmul(x:transpose()) end})
---```
---@param first? integer
---@param second? integer
---@return nn.Value
function value:transpose(first, second) end

---The same numbers in another shape. One size may be -1, for whatever fits.
---```lua
---print(nn.network{{5, 4}, function(x) return x:reshape(-1) end})
---```
---@param ... integer|integer[]
---@return nn.Value
function value:reshape(...) end

---The places from `first` to `last` along an axis.
---```lua
---print(nn.network{4, function(x) return x:slice(1, 2) * x:slice(3, 4) end})
---```
---@param first integer
---@param last integer
---@param axis? integer the last by default
---@return nn.Value
function value:slice(first, last, axis) end
