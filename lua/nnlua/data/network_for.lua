-- nn.network_for: learns from a data set how to scale and encode it, and builds a network to suit.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local network = require "nnlua.model.network"
local scaling = require "nnlua.model.scaling"
local tables = require "nnlua.support.tables"

---@alias nn.ColumnFacts {present: number, zeros: number, fractions: number, lowest: number, highest: number, mean: number, deviation: number}

---@param tensor nn.Tensor
---@return nn.ColumnFacts[]
local function facts_of(tensor)
  local list = {}
  for i, row in ipairs(core.statistics(tensor):totable()) do
    list[i] = {
      present = row[1],
      zeros = row[2],
      fractions = row[3],
      lowest = row[4],
      highest = row[5],
      mean = row[6],
      deviation = row[7],
    }
  end
  return list
end

---Images are many columns on one scale, from 0 to at most 255, with a background of zeros. Those
---stay zero, which the engine can skip, and a rarely lit pixel is not blown up.
---@param facts nn.ColumnFacts[]
---@return number? the brightest value, if these are images
local function brightest_pixel(facts)
  local brightest, zeros, present, fractions = 0, 0, 0, 0
  for _, column in ipairs(facts) do
    if column.lowest < 0 then return nil end
    brightest, zeros = math.max(brightest, column.highest), zeros + column.zeros
    present, fractions = present + column.present, fractions + column.fractions
  end
  local bright_columns = 0
  for _, column in ipairs(facts) do
    bright_columns = bright_columns + (column.highest >= brightest / 2 and 1 or 0)
  end
  local is_scale = brightest > 0 and brightest <= (fractions > 0 and 1 or 255)
  return #facts >= 49
      and is_scale
      and zeros >= present / 5
      and bright_columns >= #facts / 2
      and brightest
    or nil
end

---A column whose values differ by no more than their rounding is constant.
---@param facts nn.ColumnFacts
---@return number?
local function spread_of(facts)
  return facts.deviation > math.max(math.abs(facts.mean) * 2 ^ -52, 2 ^ -1020) and facts.deviation
    or nil
end

---@param learned nn.Scaling
---@param x nn.Tensor
local function learn_inputs(learned, x)
  local offsets, factors, fills = {}, {}, {}
  local function add(offset, factor, fill)
    local input = #offsets + 1
    offsets[input], factors[input], fills[input] = offset, factor, fill
  end
  local all_facts = facts_of(x)
  local brightest = x:dtype() == "pixel" and 1 or not learned.lookups and brightest_pixel(all_facts)
  for place, facts in ipairs(all_facts) do
    local categories = learned.inputs[place].categories
    if categories then -- a missing category is each of them as often as it occurs
      local counts = core.count_codes(x, place, #categories)
      for number = 1, #categories do
        add(0, 1, counts[number] / math.max(facts.present, 1))
      end
    elseif brightest then
      add(0, 1 / brightest, facts.mean / brightest)
    else
      add(facts.mean, 1 / (spread_of(facts) or math.huge), 0)
    end
  end
  learned.offsets, learned.factors, learned.fills =
    core.tensor(offsets), core.tensor(factors), core.tensor(fills)
end

---@param data nn.Dataset
---@return nn.Scaling
local function learn(data)
  local tensors = require "nnlua.data.tensors"
  tensors.check_features(data)
  data = require("nnlua.data.dataset").with_targets(data)
  local learned = { inputs = {}, targets = {}, ignored = {}, is_named = data.is_named }
  learned.decimal = data.decimal == "," and "," or nil
  for i, column in ipairs(data.features) do
    local categories = column.kind == "category" and columns.categories(column) or nil
    if categories and (#categories == 0 or #categories > labels.MOST) then
      check.fail(
        'column "%s" has %d categories: a network takes from 1 to %d',
        column.name,
        #categories,
        labels.MOST
      )
    end
    learned.inputs[i] = { name = column.name, kind = column.kind, categories = categories }
  end
  for i, column in ipairs(data.targets) do
    learned.targets[i] = column.name
  end
  for _, column in ipairs(data.columns) do
    learned.ignored[#learned.ignored + 1] = column.left_out and column.name
  end
  learn_inputs(scaling.complete(learned), tensors.scaled_inputs(data, learned))
  if data.task == "regress" then
    local centers, spreads = {}, {}
    for i, facts in ipairs(facts_of(tensors.amounts(data, data.targets))) do
      centers[i], spreads[i] =
        facts.mean, spread_of(facts) or (facts.mean ~= 0 and math.abs(facts.mean) * 1e-6 or 1e-6)
    end
    learned.centers, learned.spreads = core.tensor(centers), core.tensor(spreads)
  end
  return learned
end

-- On small tables, smaller first weights than He's generalise better.
local DEFAULTS = { init = "glorot" }
local RULES = tables.merged(network.RULES)
RULES.output = nil

---@param data nn.Dataset
---@param hidden? table
---@param options? table
---@return nn.Network
local function network_for(data, hidden, options)
  require("nnlua.data.dataset").check(data)
  hidden = type(hidden) == "number" and { hidden } or check.table(hidden or {}, "the hidden layers")
  check.options(
    hidden,
    "the list of hidden layers (options go in a table after it)",
    {},
    nil,
    #hidden
  )
  check.options(options, "nn.network_for", RULES)
  if not data.task then
    check.fail('the data has no target: name one, as in {target = "species"}')
  end

  local outputs = not data.labels and #data.targets or #data.labels == 2 and 1 or #data.labels
  local known, learned = data.labels and labels.for_outputs(data.labels, outputs), learn(data)
  local spec = table.move(hidden, 1, #hidden, 2, tables.merged(DEFAULTS, options))
  spec[1], spec[#hidden + 2] = select(2, learned.offsets:shape()), outputs
  spec.output = not known and "linear" or outputs == 1 and "sigmoid" or "softmax"
  local net = network.network(spec)
  if core.state(net).steps > 1 or core.state(net).scaling then
    check.fail(
      "the hidden layers must take and give flat rows of numbers, and have no encoding of their own"
    )
  end
  scaling.attach(net, learned)
  labels.adopt(net, known)
  return net
end

return { network_for = network_for }
