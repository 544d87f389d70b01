-- Each activation in each export's language.
-- For ONNX, `op` adds an operator and gives its result; `number` gives a constant.

---@class nn.ExportFormula
---@field lua string the body of a function of z
---@field c string an expression in z
---@field onnx fun(z: string, op: function, number: function): string
---@field onnx_float32? boolean whether ONNX Runtime has it only in float32

---@param name string
---@return function
local function operator(name)
  return function(z, op) return op(name, { z }) end
end

---@type table<string, nn.ExportFormula>
return {
  linear = { lua = "return z", c = "z", onnx = function(z) return z end },
  -- The writers apply a softmax to the whole row.
  softmax = { lua = "return z", c = "z", onnx = operator("Softmax") },
  sigmoid = {
    lua = "return 1 / (1 + exp(-z))",
    c = "1 / (1 + exp(-z))",
    onnx = operator("Sigmoid"),
  },
  tanh = {
    lua = "return abs(z) < 1e-5 and z or 2 / (1 + exp(-2 * z)) - 1",
    c = "tanh(z)",
    onnx = operator("Tanh"),
  },
  relu = { lua = "return z < 0 and 0 or z", c = "z < 0 ? 0 : z", onnx = operator("Relu") },
  leaky_relu = {
    lua = "return z < 0 and z / 100 or z",
    c = "z < 0 ? z / 100 : z",
    onnx = operator("LeakyRelu"),
    onnx_float32 = true,
  },
  elu = {
    lua = "return z < -1e-9 and exp(z) - 1 or z",
    c = "z < 0 ? expm1(z) : z",
    onnx = operator("Elu"),
    onnx_float32 = true,
  },
  silu = {
    lua = "return z / (1 + exp(-z))",
    c = "z / (1 + exp(-z))",
    onnx = function(z, op) return op("Mul", { z, op("Sigmoid", { z }) }) end,
    onnx_float32 = true,
  },
  softplus = {
    lua = "return z < -20 and exp(z) or (z > 0 and z or 0) + log(1 + exp(-abs(z)))",
    c = "(z > 0 ? z : 0) + log1p(exp(-fabs(z)))",
    onnx = operator("Softplus"),
    onnx_float32 = true,
  },
  gelu = {
    lua = [[
if abs(z) > 8 then return z > 0 and z or 0 end
  local term, sum, n = z, z, 1 -- the series of the normal distribution
  while abs(term) > 1e-16 * abs(sum) do
    n = n + 2
    term = term * z * z / n
    sum = sum + term
  end
  return z * (0.5 + sum * exp(-z * z / 2) * 0.3989422804014327)]],
    c = "z * erfc(z * (real)-0.7071067811865476) / 2",
    onnx = function(z, op, number)
      local erf = op("Erf", { op("Mul", { z, number(0.5 ^ 0.5) }) })
      return op("Mul", { op("Mul", { z, number(0.5) }), op("Add", { erf, number(1) }) })
    end,
    onnx_float32 = true,
  },
}
