-- What a model's description may hold. The core checks its operations against each other.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local initialisers = require "nnlua.model.initialisers"
local json = require "nnlua.support.json"
local labels = require "nnlua.model.labels"
local tables = require "nnlua.support.tables"

local list_of, record = check.list_of, check.record

local place, count = check.whole(1), check.whole(0)
local places, nodes = list_of(place), list_of(check.whole(0, 1 << 53))

---@param rule nn.Rule
---@return nn.Rule for what json.pack has wrapped
local function packed(rule)
  return function(value, name) return rule(json.unpack(value), name) end
end

local number = packed(check.rule("a number", math.type))
local text = packed(check.string)
local activation = check.rule(
  "a name or a number",
  function(value) return type(value) == "string" or math.type(value) == "integer" end
)

---@type nn.Rule
local function init(value, name)
  value = json.unpack(check.list(value, name))
  return initialisers.check(value[2] ~= nil and value or value[1])
end

---@param rule nn.Rule
---@return nn.Rule that gives a table by node
local function by_node(rule)
  return function(list, name)
    local found = {}
    for _, pair in ipairs(check.list(list, name)) do
      found[count(check.list(pair, "an entry of " .. name, 2)[1], "a node")] = rule(pair[2], name)
    end
    return found
  end
end

local label = packed(
  check.rule(
    "a label",
    function(value) return type(value) ~= "table" and value ~= nil and value == value end
  )
)

---@type nn.Rule
local function label_list(value, name)
  local list, seen = list_of(label)(value, name), {}
  for _, entry in ipairs(list) do
    seen[entry] = true
  end
  if #tables.sorted_keys(seen) ~= #value or #value == 0 or #value > labels.MOST then
    check.fail("a list of labels is damaged")
  end
  return list
end

local described_column = record(
  { name = text, kind = check.one_of(columns.KINDS) },
  { categories = label_list, is_flag = check.boolean }
)

---@type nn.Rule
local function column(value, name)
  if type(value) == "string" then return { name = value, kind = "number" } end
  if type(value) ~= "table" or value.kind == nil then
    return { name = text(value, name), kind = "number" }
  end
  local checked = described_column(value, name)
  if (checked.kind == "category") ~= (checked.categories ~= nil) then
    check.fail("a column's kind does not fit its categories")
  end
  return checked
end

local operation_rules = {}
for op, kind in pairs(core.operations()) do
  local optional = { inputs = places, shape = kind.takes_shape and places or nil }
  for _, setting in ipairs(kind) do
    optional[setting] = number
  end
  optional.name, optional.init = text, op == "parameter" and init or nil
  optional.numbers = kind.takes_numbers and check.string or nil
  optional.graph = (op == "parameter" or op == "wiring") and place or nil
  operation_rules[op] = record({ op = check.string }, optional)
end

---@type nn.Rule
local function operation(value, name)
  local rule = operation_rules[check.table(value, name).op]
    or check.unknown("operation", value.op, tables.names(operation_rules))
  return rule(value, name)
end

local program = record {
  operations = list_of(operation),
  layers = list_of(record({ last = place, output = place }, { name = text, penalties = places })),
}

local graph = record({
  inputs = nodes,
  bias = nodes,
  outputs = nodes,
  hidden = nodes,
  activation = activation,
  output = activation,
  activations = by_node(activation),
}, { init = init, inits = by_node(init) })

local ports = list_of(record { name = text, shape = places })

local REQUIRED = { dtype = check.one_of { "float32", "float64" }, own_activations = list_of(text) }

local OPTIONAL = {
  classes = label_list,
  scaling = record({
    inputs = list_of(column),
    targets = list_of(text),
    ignored = list_of(text),
    named = check.boolean,
  }, {
    decimal = check.one_of { "," },
    missing = list_of(text),
    answers = list_of(
      function(pair, name) return list_of(label)(check.list(pair, name, 2), name) end
    ),
    fixed_epochs = check.boolean,
  }),
  training = record(
    { optimizer = check.string, epochs = count, steps = count, seed = check.integer },
    {
      epoch_rows = count,
      nesterov = check.boolean,
      centered = check.boolean,
      amsgrad = check.boolean,
    }
  ),
  run = record({ task = check.string, epochs = count }, {
    steps = count,
    last_step = count,
    best = record { loss = check.finite, epoch = check.whole(-(1 << 53)) },
  }),
}

local layer = record(
  { kind = check.one_of { "dense", "dropout" } },
  { rate = number, units = place, bias = check.boolean, activation = activation, init = init }
)

---By version.
---@type nn.Rule[]
return {
  record(
    tables.merged(REQUIRED, { inputs = place }),
    tables.merged(OPTIONAL, { layers = list_of(layer), graph = graph, loss = check.string })
  ),
  record(
    tables.merged(REQUIRED, { program = program }),
    tables.merged(OPTIONAL, {
      graphs = list_of(graph),
      frozen = places,
      ports = record { inputs = ports, outputs = ports },
      open_ended = check.boolean,
      vocabulary = record {
        text = check.rule(
          "UTF-8",
          function(given) return type(given) == "string" and utf8.len(given) end
        ),
        lines = check.boolean,
      },
      series = record(
        { past = place, ahead = place, channels = list_of(text), targets = count },
        { gaps = check.boolean }
      ),
      threshold = check.probability,
      loss = function(value, name) return type(value) == "string" and value or program(value, name) end,
    })
  ),
}
