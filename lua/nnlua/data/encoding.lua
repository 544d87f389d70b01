-- Learns from a data set how to turn its columns into inputs, and how to scale its targets.
-- docs/data.md gives the reasons.

local check = require "nnlua.support.check"
local columns = require "nnlua.data.columns"
local core = require "nnlua.core"
local dataset = require "nnlua.data.dataset"
local labels = require "nnlua.model.labels"
local scaling = require "nnlua.model.scaling"
local tables = require "nnlua.support.tables"
local tensors = require "nnlua.data.tensors"
local text = require "nnlua.support.text"

local SAMPLE = 20000 -- rows that settle the quartiles
local STEP_SAMPLE, MOST_BINS, MOST_STEPS = 2000, 8, 200 -- rows; for a column; for all columns
local QUARTILES_APART = 1.349 -- in deviations, for a normal distribution
local STRAIGHT = 4 -- deviations to either side of the median, within which nothing bends
local LONG_TAIL = 6 -- deviations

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
  local has_background = zeros >= present / 5 and bright_columns >= #facts / 2
  return #facts >= 49 and is_scale and has_background and brightest or nil
end

---Values that differ by no more than their rounding are constant.
---@param spread number
---@param center number
---@return boolean
local function varies(spread, center)
  return spread > math.max(math.abs(center) * 2 ^ -52, 2 ^ -1020)
end

---A long tail gets two inputs: a logarithm, which keeps the bulk of the values apart, and the
---values themselves, in which a line stays straight.
---@param quartiles nn.Quartiles
---@param facts nn.ColumnFacts
---@return nn.InputRule[]
local function for_numbers(quartiles, facts)
  local median = quartiles.median
  local deviation = quartiles.spread / (quartiles.upper > quartiles.lower and QUARTILES_APART or 2)
  if not varies(deviation, median) then return { { kind = "number", factor = 0 } } end
  local function rule(kind, unit, shape)
    local low, high =
      shape((quartiles.low - median) / unit), shape((quartiles.high - median) / unit)
    return {
      kind = kind,
      offset = median,
      factor = 1 / unit,
      low = facts.lowest < quartiles.low and low or math.min(low, shape(-STRAIGHT)),
      high = facts.highest > quartiles.high and high or math.max(high, shape(STRAIGHT)),
    }
  end
  local function same(z) return z end
  local function log(z) return z < 0 and -math.log(1 - z) or math.log(1 + z) end
  local reach = math.max(quartiles.high - median, median - quartiles.low)
  if reach <= LONG_TAIL * deviation then return { rule("number", deviation, same) } end
  return { rule("number", reach / STRAIGHT, same), rule("log", deviation, log) }
end

---@param rules nn.InputRule[]
---@param days number in the cycle
---@param harmonics integer
local function add_cycle(rules, days, harmonics)
  for harmonic = 1, harmonics do
    local period = days / harmonic
    table.insert(rules, { kind = "cycle", factor = 1 / period })
    table.insert(rules, { kind = "cycle", factor = 1 / period, offset = -period / 4 })
  end
end

---The passing of time soon levels off after the last date. A cycle counts if the data goes round it.
---@param quartiles nn.Quartiles
---@param facts nn.ColumnFacts
---@param x nn.Tensor one column
---@return nn.InputRule[]
local function for_dates(quartiles, facts, x)
  local span = quartiles.high - quartiles.low
  if not varies(span, quartiles.median) then return { { kind = "number", factor = 0 } } end
  local middle = quartiles.low + span / 2
  local rules = { { kind = "number", offset = middle, factor = 3 / span, low = -1.5, high = 1.5 } }
  if span >= 330 then add_cycle(rules, 365.2425, 1) end
  local is_daily = not core.tally(x, math.ceil(math.min(span / 5, facts.present * 0.8)))
  if span >= 13 and is_daily then add_cycle(rules, 7, 2) end
  if span >= 1 and facts.fractions > 0 then add_cycle(rules, 1, 2) end
  return rules
end

---Among many categories, one with few rows has a faint input, and so is learned slowly.
---@param counts integer[] of rows
---@param facts nn.ColumnFacts
---@param has_gaps boolean
---@return nn.InputRule[]
local function for_categories(counts, facts, has_gaps)
  local rules, seen = {}, 0
  for _, count in ipairs(counts) do
    seen = seen + math.min(count, 1)
  end
  local doubt = math.min(math.max(seen - 8, 0), 100)
  for number, count in ipairs(counts) do
    local factor = count / (count + doubt)
    rules[#rules + 1] = count > 0
        and {
          kind = "category",
          offset = number,
          factor = factor,
          fill = has_gaps and 0 or factor * count / facts.present,
        }
      or nil
  end
  return rules
end

---Soft steps between quantiles let a network change its answer sharply, as a tree does.
---@param rules nn.InputRule[]
---@param x nn.Tensor
---@param place integer
---@param bins integer
local function add_steps(rules, x, place, bins)
  local rows, values, edges = x:shape(), {}, {}
  for i = 0, math.min(rows, STEP_SAMPLE) - 1 do
    local value = x:get(1 + i * rows // math.min(rows, STEP_SAMPLE), place)
    values[#values + 1] = value == value and value or nil
  end
  table.sort(values)
  for bin = 0, values[1] and bins or -1 do
    local edge = values[1 + math.floor((#values - 1) * (0.01 + 0.98 * bin / bins))]
    edges[#edges + 1] = (bin == 0 or varies(edge - edges[#edges], edge)) and edge or nil
  end
  for bin = 1, edges[3] and #edges - 1 or 0 do
    local half = edges[bin + 1] / 2 - edges[bin] / 2
    table.insert(rules, {
      kind = "number",
      offset = edges[bin] + half,
      factor = 1 / half,
      low = 0,
      high = 0,
      size = bins ^ -0.5,
    })
  end
end

---@param input nn.ScaledInput
---@param x nn.Tensor
---@param place integer
---@param facts nn.ColumnFacts
---@param bins integer
---@return nn.InputRule[]
local function rules_for(input, x, place, facts, bins)
  local has_gaps = facts.present < x:shape()
  local rules
  if input.categories then
    rules = for_categories(core.count_codes(x, place, #input.categories), facts, has_gaps)
  elseif input.kind:find("^date") then
    local days = core.project(x, { { place } })
    rules = for_dates(assert(core.quartiles(days, 1, SAMPLE)), facts, days)
  else
    rules = for_numbers(assert(core.quartiles(x, place, SAMPLE)), facts)
    input.is_flag = facts.fractions == 0 and facts.lowest >= 0 and facts.highest <= 1 or nil
    if input.kind == "time" then add_cycle(rules, 1, 2) end
  end
  if bins > 1 and not input.categories then add_steps(rules, x, place, bins) end
  rules[#rules + 1] = has_gaps and { kind = "missing", fill = 1 } or nil
  return rules
end

---@param learned nn.Scaling
---@param x nn.Tensor
---@param has_steps? boolean
---@return number[] sizes
local function learn_inputs(learned, x, has_steps)
  local all_facts, all_rules, sizes, numeric = columns.facts(x), {}, {}, 0
  for _, input in ipairs(learned.inputs) do
    numeric = numeric + (input.categories and 0 or 1)
  end
  local bins = has_steps and math.min(MOST_STEPS // math.max(numeric, 1), MOST_BINS) or 0
  local brightest = x:dtype() == "pixel" and 1 or not learned.lookups and brightest_pixel(all_facts)
  for place, facts in ipairs(all_facts) do
    local input = learned.inputs[place]
    if facts.present == 0 then
      check.fail(
        'column "%s" has no value in any of these rows: leave it out with the drop option',
        text.plain(input.name)
      )
    end
    all_rules[place] = brightest
        and { { kind = "number", factor = 1 / brightest, fill = facts.mean / brightest } }
      or rules_for(input, x, place, facts, bins)
    for _, rule in ipairs(all_rules[place]) do
      sizes[#sizes + 1] = rule.size or 1
    end
  end
  learned.rules = scaling.pack(all_rules)
  return sizes
end

---@param learned nn.Scaling
---@param y nn.Tensor
local function learn_amounts(learned, y)
  local centers, spreads, floors = {}, {}, {}
  for i, facts in ipairs(columns.facts(y)) do
    local least = facts.mean ~= 0 and math.abs(facts.mean) * 1e-6 or 1e-6
    centers[i], spreads[i] =
      facts.mean, varies(facts.deviation, facts.mean) and facts.deviation or least
    floors[i] = facts.lowest >= 0 and 0 or -scaling.NO_BOUND
  end
  learned.centers, learned.spreads, learned.floors =
    core.tensor(centers), core.tensor(spreads), core.tensor(floors)
end

---@param column nn.Column
---@return nn.ScaledInput
local function input_for(column)
  local categories = column.kind == "category" and columns.categories(column) or nil
  if categories and (#categories == 0 or #categories > labels.MOST) then
    check.fail(
      'column "%s" has %d categories: a network takes from 1 to %d',
      column.name,
      #categories,
      labels.MOST
    )
  end
  return { name = column.name, kind = column.kind, categories = categories }
end

---@param data nn.Dataset
---@param has_steps? boolean
---@return nn.Scaling
---@return number[] sizes how much each input should count at first
return function(data, has_steps)
  tensors.check_features(data)
  data = dataset.with_targets(data)
  local learned = {
    inputs = tables.map(data.features, input_for),
    targets = tables.map(data.targets, function(column) return column.name end),
    answers = data.answers,
    ignored = {},
    is_named = data.is_named,
    decimal = data.decimal == "," and "," or nil,
    missing = require("nnlua.data.missing").own_marks(data.marks),
  }
  for _, column in ipairs(data.columns) do
    learned.ignored[#learned.ignored + 1] = column.left_out and column.name
  end
  local sizes =
    learn_inputs(scaling.complete(learned), tensors.scaled_inputs(data, learned), has_steps)
  if data.task == "regress" then learn_amounts(learned, tensors.amounts(data, data.targets)) end
  return learned, sizes
end
