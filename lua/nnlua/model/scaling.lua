-- Between the user's units and a network's: how columns are encoded, and targets scaled.

local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local scaling = { NO_BOUND = 1e300 } -- since files hold only finite numbers

---@class nn.ScaledInput
---@field name string
---@field kind nn.ColumnKind
---@field categories? nn.Label[]
---@field is_flag? boolean whether its numbers were only 0 and 1

---@class nn.Scaling
---@field inputs nn.ScaledInput[]
---@field targets string[]
---@field answers? nn.Label[][] the no and the yes of each target, if the task is multi-label
---@field ignored string[] the names of the data's other columns
---@field is_named boolean
---@field decimal? "," if the training file had decimal commas
---@field missing? string[] the training data's own marks for a missing value
---@field has_fixed_epochs? boolean as in a model of format 1
---@field rules nn.Tensor this and the next three as in program/scaling.h
---@field centers? nn.Tensor
---@field spreads? nn.Tensor
---@field floors? nn.Tensor
---@field columns integer this and the rest follow from the above
---@field lookups? table<integer, table<nn.Label, number>>
---@field marks nn.Marks
---@field marks_numbers boolean
---@field spellings? table both of those, as the core takes them

---@class nn.InputRule
---@field column? integer
---@field kind "number"|"log"|"cycle"|"category"|"missing"
---@field offset? number
---@field factor? number
---@field low? number
---@field high? number
---@field fill? number
---@field size? number how much it should count at first, if not 1

local KINDS = { [0] = "number", "log", "cycle", "category", "missing" }
scaling.KINDS = { number = 0, log = 1, cycle = 2, category = 3, missing = 4 }

---@param by_column nn.InputRule[][]
---@return nn.Tensor
function scaling.pack(by_column)
  local rows = {}
  for column, rules in ipairs(by_column) do
    for _, rule in ipairs(rules) do
      rows[#rows + 1] = {
        column,
        scaling.KINDS[rule.kind],
        rule.offset or 0,
        rule.factor or 0,
        rule.low or -scaling.NO_BOUND,
        rule.high or scaling.NO_BOUND,
        rule.fill or 0,
      }
    end
  end
  return core.tensor(rows)
end

---@param learned nn.Scaling
---@return nn.InputRule[] by input
function scaling.rules(learned)
  return tables.map(
    learned.rules:totable(),
    function(row)
      return {
        column = math.tointeger(row[1]),
        kind = KINDS[row[2]],
        offset = row[3],
        factor = row[4],
        low = row[5],
        high = row[6],
        fill = row[7],
      }
    end
  )
end

---@param rule nn.InputRule
---@param input nn.ScaledInput
---@return string
local function name_of(rule, input)
  if rule.kind == "category" then
    return input.name .. "=" .. text.of((input.categories or {})[rule.offset])
  elseif rule.kind == "cycle" then
    local wave = rule.offset == 0 and "sin" or "cos"
    return ("%s(%s / %s days)"):format(wave, input.name, text.number(1 / rule.factor, 3))
  end
  return rule.kind == "number" and input.name or ("%s(%s)"):format(rule.kind, input.name)
end

---@param learned nn.Scaling
---@return string[]? of the network's own inputs, if the columns have names
function scaling.names(learned)
  if not learned.is_named then return nil end
  return tables.map(
    scaling.rules(learned),
    function(rule) return name_of(rule, learned.inputs[rule.column]) end
  )
end

---Adds the fields that follow from the others.
---@param learned table
---@return nn.Scaling
function scaling.complete(learned)
  local missing, lookups = require "nnlua.data.missing", {}
  for i, input in ipairs(learned.inputs) do
    lookups[i] = input.categories and labels.with_spellings(labels.numbers(input.categories))
  end
  learned.columns, learned.lookups = #learned.inputs, next(lookups) and lookups
  learned.marks = learned.missing and missing.option(learned.missing, "missing") or missing.DEFAULT
  learned.marks_numbers = learned.missing ~= nil and missing.has_numbers(learned.marks)
  learned.spellings = learned.marks_numbers and tables.merged(lookups, { [0] = learned.marks })
    or learned.lookups
  return learned
end

---For a network that has only the start of the one that learned it.
---@param learned nn.Scaling
---@return nn.Scaling
function scaling.without_targets(learned)
  local rest = tables.merged(learned, { targets = {}, ignored = tables.merged(learned.ignored) })
  table.move(learned.targets, 1, #learned.targets, #rest.ignored + 1, rest.ignored)
  rest.centers, rest.spreads, rest.floors, rest.answers = nil, nil, nil, nil
  return rest
end

---@param net nn.Network
---@param learned nn.Scaling
function scaling.attach(net, learned)
  core.set_scaling(net, learned)
  core.state(net).scaling = learned
end

return scaling
