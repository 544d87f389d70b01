-- Matches a data set to a network.

local check = require "nnlua.check"
local core = require "nnlua.core"
local labels = require "nnlua.labels"

local examples = {}

---@param data nn.Dataset
---@param state nn.State
---@param known? nn.Labels
---@return nn.Tensor x
---@return nn.Tensor y
---@return nn.Labels? labels
function examples.for_network(data, state, known)
  known = known or labels.for_outputs(data.labels, state.outputs)
  local targets = {}
  for class in pairs(assert(core.tally(data.y, labels.MOST))) do
    local label = data.labels[class]
    targets[class] = known.targets[label]
      or check.fail(
        "the data has the label %s, which is not one of net:classes()",
        core.describe(label)
      )
  end
  return data.x, core.recode(data.y, targets), known
end

return examples
