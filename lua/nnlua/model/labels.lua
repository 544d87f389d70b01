-- Labels are the data's own values. A network adopts them, and then output j stands for entry j.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local labels = {}

labels.MOST = 4096

---@class nn.Labels
---@field list nn.Label[]
---@field targets table<nn.Label, number> what the core takes as the target for each

---@param list nn.Label[]
---@return table<nn.Label, integer>
function labels.numbers(list)
  local numbers = {}
  for number, label in ipairs(list) do
    numbers[label] = number
  end
  return numbers
end

---What all spellings of a label share. Case can matter in a short code, such as the letters "a" and
---"A", but not in a word.
---@param label nn.Label
---@return nn.Label
function labels.canonical(label)
  if type(label) ~= "string" then return label end
  if not label:find("[\128-\255]") then
    return (#label > 2 or label:lower() == "no") and label:lower() or label
  end
  local composed = core.normalize(label)
  return core.normalize(composed, (utf8.len(composed) or 0) > 2)
end

---@type table<boolean, nn.Label[]>
local TRUTHS = {
  [true] = { true, "true", "yes", 1, "1" },
  [false] = { false, "false", "no", 0, "0" },
}
local TRUTH_OF = {}
for truth, spellings in pairs(TRUTHS) do
  for _, spelling in ipairs(spellings) do
    TRUTH_OF[spelling] = truth
  end
end

---@param label nn.Label
---@return boolean? nil unless it says yes or no
function labels.truth(label) return TRUTH_OF[type(label) == "string" and label:lower() or label] end

---@param list nn.Label[]
---@return boolean
function labels.are_truths(list)
  for _, label in ipairs(list) do
    if labels.truth(label) == nil then return false end
  end
  return true
end

---Lets a map from labels also take their other spellings: 1 for "01", "red" for "Red", and where
---all say yes or no, the other ways to say that.
---@param map table<nn.Label, number>
---@return table<nn.Label, number>
function labels.with_spellings(map)
  local others, all_truths = {}, true
  local function add(other, number) -- false: ambiguous
    others[other] = (others[other] == nil or others[other] == number) and number
  end
  for label, number in pairs(map) do
    all_truths = all_truths and labels.truth(label) ~= nil
    local other = type(label) == "string"
        and (label:find("^%d+$") and tonumber(label) or core.parse_number(label, "."))
      or type(label) == "number" and text.exact(label)
      or labels.canonical(text.of(label))
    add(other, number)
  end
  for label, number in pairs(all_truths and map or {}) do
    for _, spelling in ipairs(TRUTHS[labels.truth(label)]) do
      add(spelling, number)
    end
  end
  for other, number in pairs(others) do
    map[other] = map[other] or number or nil
  end
  return map
end

---The sorted labels in a column or a list.
---@param values nn.Tensor|nn.Label[]
---@return nn.Label[]
function labels.among(values)
  local counts = core.tally(values, labels.MOST)
  if not counts then check.fail("there are more than %d different labels", labels.MOST) end
  return tables.sorted_keys(counts --[[@as table]])
end

---@param list nn.Label[]
---@param outputs integer
---@return nn.Labels
function labels.for_outputs(list, outputs)
  if #list ~= math.max(outputs, 2) then
    local advice = #list < 2 and "a classifier needs two or more" or ("give it %d"):format(#list)
    check.fail(
      "the data has %d class(es), but the network has %d output(s): %s",
      #list,
      outputs,
      advice
    )
  end
  local targets = labels.numbers(list)
  if outputs == 1 then
    targets[list[1]], targets[list[2]] = 0, 1
  end
  labels.with_spellings(targets)
  -- Where no label is a number, 0 and 1 can only mean a lone output's own values.
  if outputs == 1 and type(list[1]) ~= "number" and not (targets[0] or targets[1]) then
    targets[0], targets[1] = 0, 1
  end
  return { list = list, targets = targets }
end

---The names of a network's classes: its labels, or else the numbers that it takes as targets.
---@param known? nn.Labels
---@param outputs integer
---@return nn.Label[]
local function names_of(known, outputs)
  if known then return table.move(known.list, 1, #known.list, 1, {}) end
  if outputs == 1 then return { 0, 1 } end
  local list = {}
  for class = 1, outputs do
    list[class] = class
  end
  return list
end

---The classes that a network tells apart, or nil if it gives amounts. Every call that needs to know
---asks here, and no target's value has a say.
---@param state nn.State
---@param known? nn.Labels that it is about to adopt
---@param loss? nn.CatalogRow that it is about to take
---@return nn.Label[]?
function labels.predicted(state, known, loss)
  local layers, rows = state.program.layers, require("nnlua.model.catalog").rows
  local output = layers[#layers].activation
  local is_binary = state.outputs == 1 and (loss or state.loss) == rows.loss.binary_cross_entropy
  known = known or state.labels or state.vocabulary and { list = state.vocabulary.characters }
  if known or is_binary or output == rows.activation.softmax then
    return names_of(known, state.outputs // state.steps)
  end
end

---@param net nn.Network
---@param known? nn.Labels
function labels.adopt(net, known)
  core.set_labels(net, known and known.targets)
  core.state(net).labels = known
end

---@param net nn.Network
---@return nn.Label[]?
function labels.classes(net)
  local state = core.state(net)
  return (state.labels or state.vocabulary) and labels.predicted(state)
end

return labels
