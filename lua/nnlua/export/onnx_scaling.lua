-- A network's scaling in ONNX's operators, in float64. Each input looks at its column, works out
-- every kind of rule of src/program/scaling.h that is in use, and keeps its own.

local scaling = require "nnlua.model.scaling"
local tables = require "nnlua.support.tables"

---@type table<string, nn.OnnxForm>
local forms = {}

---@param graph nn.OnnxGraph
---@return fun(operator: string, ...: string|number|number[]|nn.Tensor): string
local function wide_operators(graph)
  return function(operator, ...)
    return graph:op(
      operator,
      tables.map(
        { ... },
        function(input) return type(input) == "string" and input or graph:constant(input, "float64") end
      )
    )
  end
end

---For each input, how many of its column's inputs match.
---@param graph nn.OnnxGraph
---@param rules nn.InputRule[]
---@param matches string 1 or 0
---@return string
local function matches_in_column(graph, rules, matches)
  local firsts, lasts = {}, {}
  for input, rule in ipairs(rules) do
    firsts[rule.column], lasts[rule.column] = firsts[rule.column] or input - 1, input - 1
  end
  local totals = graph:op("CumSum", { matches, graph:integers({ 1 }, {}) })
  local function at(values, places)
    return graph:gather(values, tables.map(rules, function(rule) return places[rule.column] end))
  end
  return graph:op("Sub", { at(totals, lasts), at(graph:op("Sub", { totals, matches }), firsts) })
end

function forms.encode(graph, operation, row)
  local rules, op, has, leads = scaling.rules(operation.scaling), wide_operators(graph), {}, {}
  for _, rule in ipairs(rules) do
    has[rule.kind], leads[rule.column] = true, leads[rule.column] or rule.kind
  end
  local function each(field)
    return tables.map(rules, function(rule) return rule[field] end)
  end
  local function where(test)
    return op("Equal", tables.map(rules, function(rule) return test(rule) and 1 or 0 end), 1)
  end
  local function is(kind)
    return where(function(rule) return rule.kind == kind end)
  end

  local x = graph:gather(row, tables.map(rules, function(rule) return rule.column - 1 end))
  local z, is_known = op("Mul", op("Sub", x, each "offset"), each "factor"), op("Equal", x, x)
  if has.log then
    z = op("Where", is "log", op("Mul", op("Sign", z), op("Log", op("Add", op("Abs", z), 1))), z)
  end
  if has.cycle then z = op("Where", is "cycle", op("Sin", op("Mul", z, 2 * math.pi)), z) end
  if has.category then
    local matches = graph:cast(op("And", is "category", op("Equal", x, each "offset")), "float64")
    z = op("Where", is "category", op("Mul", matches, each "factor"), z)
    local has_match = op("Greater", matches_in_column(graph, rules, matches), 0)
    local is_number = where(function(rule) return leads[rule.column] ~= "category" end)
    is_known = op("And", is_known, op("Or", is_number, has_match))
  end
  local within = op("Min", op("Max", z, each "low"), each "high")
  local beyond = op("Sub", z, within)
  z = op("Add", within, op("Div", beyond, op("Add", op("Abs", beyond), 1)))
  return graph:cast(op("Where", is_known, z, each "fill"), graph.dtype)
end

function forms.decode(graph, operation, y)
  local learned, op = operation.scaling, wide_operators(graph)
  local amounts = op("Add", op("Mul", graph:cast(y, "float64"), learned.spreads), learned.centers)
  return op("Where", op("Less", amounts, learned.floors), learned.floors, amounts)
end

return forms
