-- Between the user's units and a network's: how columns are encoded, and targets scaled.

local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local scaling = {}

---@class nn.ScaledInput
---@field name string
---@field kind nn.ColumnKind
---@field categories? nn.Label[]

---@class nn.Scaling
---@field inputs nn.ScaledInput[]
---@field targets string[]
---@field ignored string[] the names of the data's other columns
---@field is_named boolean
---@field decimal? "," if the training file had decimal commas
---@field offsets nn.Tensor this and the next four as in core/scaling.h
---@field factors nn.Tensor
---@field fills nn.Tensor
---@field centers? nn.Tensor
---@field spreads? nn.Tensor
---@field columns integer this and the rest follow from `inputs`
---@field categories nn.Tensor
---@field lookups? table<integer, table<nn.Label, number>>
---@field names? string[] of the network's own inputs

---Adds the fields that follow from `inputs`.
---@param learned table
---@return nn.Scaling
function scaling.complete(learned)
  local counts, lookups, names = {}, {}, {}
  for i, input in ipairs(learned.inputs) do
    counts[i] = input.categories and #input.categories or 0
    lookups[i] = input.categories and labels.with_spellings(labels.numbers(input.categories))
    names[#names + 1] = not input.categories and input.name or nil
    for _, category in ipairs(input.categories or {}) do
      names[#names + 1] = input.name .. "=" .. text.of(category)
    end
  end
  learned.columns, learned.categories = #counts, core.tensor(counts)
  learned.lookups, learned.names = next(lookups) and lookups, learned.is_named and names or nil
  return learned
end

---For a network that has only the start of the one that learned it.
---@param learned nn.Scaling
---@return nn.Scaling
function scaling.without_targets(learned)
  local rest = tables.merged(learned, { targets = {}, ignored = tables.merged(learned.ignored) })
  table.move(learned.targets, 1, #learned.targets, #rest.ignored + 1, rest.ignored)
  rest.centers, rest.spreads = nil, nil
  return rest
end

---@param net nn.Network
---@param learned nn.Scaling
function scaling.attach(net, learned)
  core.set_scaling(net, learned)
  core.state(net).scaling = learned
end

return scaling
