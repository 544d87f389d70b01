---@meta
-- # Tensors
--
-- A tensor is a matrix of `"float32"` or `"float64"` numbers. It has unary minus, and
-- `+ - * / ^` number by number: with a number, with an equal shape, with one row that applies to
-- every row, or with one column that applies to every column. Axis 1 runs down, and axis 2 across.
-- Mixing the two types gives float64.

---@class nn.Tensor
---@operator add(nn.Tensor|number): nn.Tensor
---@operator sub(nn.Tensor|number): nn.Tensor
---@operator mul(nn.Tensor|number): nn.Tensor
---@operator div(nn.Tensor|number): nn.Tensor
---@operator pow(nn.Tensor|number): nn.Tensor
---@operator unm: nn.Tensor
local tensor = {}

---Copies one row, a list of rows, or a tensor.
---```lua
---print(nn.tensor{{1, 2}, {3, 4}} * 10)
---```
---@param values nn.Rows
---@param dtype? nn.Dtype float64 by default, so that Lua's numbers lose nothing
---@return nn.Tensor
function nn.tensor(values, dtype) end

---A tensor of zeros.
---```lua
---print(nn.zeros(2, 3))
---```
---@param rows integer
---@param columns integer
---@param dtype? nn.Dtype float32 by default, as for networks
---@return nn.Tensor
function nn.zeros(rows, columns, dtype) end

---Uniform random numbers, from 0 up to but not including 1.
---```lua
---print(nn.rand(2, 3))
---```
---@param rows integer
---@param columns integer
---@param dtype? nn.Dtype float32 by default
---@return nn.Tensor
function nn.rand(rows, columns, dtype) end

---Normal random numbers, with mean 0 and standard deviation 1.
---```lua
---print(nn.randn(2, 3, "float64"))
---```
---@param rows integer
---@param columns integer
---@param dtype? nn.Dtype float32 by default
---@return nn.Tensor
function nn.randn(rows, columns, dtype) end

---Draws a class from the global generator, by a row of probabilities. Several rows give a list.
---```lua
---print(nn.sample{0.1, 0.7, 0.2})
---```
---@param probabilities nn.Rows
---@return any
function nn.sample(probabilities) end

---The numbers of rows and of columns.
---```lua
---print(nn.zeros(2, 3):shape())
---```
---@return integer rows
---@return integer columns
function tensor:shape() end

---The type of its numbers.
---```lua
---print(nn.zeros(2, 3):dtype())
---```
---@return nn.Dtype
function tensor:dtype() end

---One number.
---```lua
---print(nn.tensor{5, 6}:get(1, 2))
---```
---@param row integer
---@param column integer
---@return number
function tensor:get(row, column) end

---Changes one number.
---```lua
---nn.zeros(2, 2):set(1, 2, 0.5)
---```
---@param row integer
---@param column integer
---@param value number
function tensor:set(row, column, value) end

---A copy of one row.
---```lua
---print(nn.rand(3, 2):row(2))
---```
---@param row integer
---@return nn.Tensor
function tensor:row(row) end

---A list of rows, each a list of numbers.
---```lua
---print(nn.rand(3, 2):totable()[3][1])
---```
---@return number[][]
function tensor:totable() end

---A copy with rows and columns swapped.
---```lua
---print(nn.tensor{1, 2, 3}:transpose())
---```
---@return nn.Tensor
function tensor:transpose() end

---The matrix product.
---```lua
---print(nn.tensor{1, 1}:matmul(nn.tensor{{0.8, 0.4}, {0.2, 0.9}}))
---```
---@param other nn.Tensor
---@return nn.Tensor
function tensor:matmul(other) end

---The sum of all its numbers, added in float64. Along axis 1 it is a row of sums, and along 2 a column.
---```lua
---print(nn.tensor{1, 2, 3}:sum(), nn.rand(3, 2):sum(1))
---```
---@param axis? integer
---@return any
function tensor:sum(axis) end

---The mean, likewise.
---```lua
---print(nn.tensor{1, 2, 3}:mean())
---```
---@param axis? integer
---@return any
function tensor:mean(axis) end

---The highest number, likewise.
---```lua
---print(nn.rand(3, 2):max(2))
---```
---@param axis? integer
---@return any
function tensor:max(axis) end

---The place of the highest number, counting row by row. For one row, that is its column. Along an
---axis, it is a float64 row or column of places.
---```lua
---print(nn.tensor{0.1, 0.7, 0.2}:argmax())
---```
---@param axis? integer
---@return any
function tensor:argmax(axis) end

---A copy of the rows from `first` to `last`, or of those in a list or a tensor.
---```lua
---print(nn.rand(4, 2):rows{3, 1, 1})
---```
---@param first integer|integer[]|nn.Tensor
---@param last? integer
---@return nn.Tensor
function tensor:rows(first, last) end

---A copy of some columns, likewise.
---```lua
---print(nn.rand(2, 4):columns(2, 3))
---```
---@param first integer|integer[]|nn.Tensor
---@param last? integer
---@return nn.Tensor
function tensor:columns(first, last) end

---A range of columns, or with axis 1 of rows, as for a value.
---```lua
---print(nn.rand(2, 4):slice(2, 3))
---```
---@param first integer
---@param last integer
---@param axis? integer
---@return nn.Tensor
function tensor:slice(first, last, axis) end

---The same numbers in another shape. One size gives a row, and -1 stands for whatever fits.
---```lua
---print(nn.rand(2, 3):reshape(3, 2))
---```
---@param rows integer
---@param columns? integer
---@return nn.Tensor
function tensor:reshape(rows, columns) end

---A copy, so that a function written for values also runs on tensors.
---```lua
---print(nn.rand(1, 2):detach())
---```
---@return nn.Tensor
function tensor:detach() end

---Keeps each number between two ends.
---```lua
---print(nn.tensor{-1, 0.5, 2}:clamp(0, 1))
---```
---@param low number
---@param high number
---@return nn.Tensor
function tensor:clamp(low, high) end

---The square root of each number.
---```lua
---print(nn.tensor{0, 4}:sqrt())
---```
---@return nn.Tensor
function tensor:sqrt() end

---The sine of each number.
---```lua
---print(nn.tensor{0, 4}:sin())
---```
---@return nn.Tensor
function tensor:sin() end

---The cosine of each number.
---```lua
---print(nn.tensor{0, 4}:cos())
---```
---@return nn.Tensor
function tensor:cos() end

---e to the power of each number.
---```lua
---print(nn.tensor{0, 1}:exp())
---```
---@return nn.Tensor
function tensor:exp() end

---The natural logarithm of each number.
---```lua
---print(nn.tensor{1, 10}:log())
---```
---@return nn.Tensor
function tensor:log() end

---The size of each number.
---```lua
---print(nn.tensor{-1, 2}:abs())
---```
---@return nn.Tensor
function tensor:abs() end

---Your function of each number.
---```lua
---print(nn.tensor{1, 4, 9}:map(math.sqrt))
---```
---@param f fun(value: number): number
---@return nn.Tensor
function tensor:map(f) end
