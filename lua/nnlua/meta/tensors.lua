---@meta
-- # Tensors
--
-- A tensor is a matrix of `"float32"` or `"float64"` numbers. It has unary minus, and
-- `+ - * / ^` number by number: with a number, with an equal shape, or with one row that applies to
-- every row. Mixing the two types gives float64.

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

---The sum of all its numbers, added in float64.
---```lua
---print(nn.tensor{1, 2, 3}:sum())
---```
---@return number
function tensor:sum() end

---The mean of all its numbers.
---```lua
---print(nn.tensor{1, 2, 3}:mean())
---```
---@return number
function tensor:mean() end

---The place of the highest number, counting row by row. For one row, that is its column.
---```lua
---print(nn.tensor{0.1, 0.7, 0.2}:argmax())
---```
---@return integer
function tensor:argmax() end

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
