-- What a sweep returns: a list of trials that prints, ranks and averages.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local metrics = require "nnlua.sweep.metrics"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local methods = {}
local Results = { __name = "results", __index = check.guard(methods, "the results") }

local MOST_LINES = 41
local PREFERRED = { "accuracy", "score", "r2", "valloss", "loss" }

---@type fun(results: any): nn.Trial[]
local checked = check.instance(Results, "the results of a sweep")

---@param trial nn.Trial
---@return table
local function fields_of(trial)
  return type(trial.result) == "table" and trial.result or { result = trial.result }
end

---@param results nn.Trial[]
---@param kinds string the types to take, such as "number string"
---@return string[]
local function field_names(results, kinds)
  local names = {}
  for _, trial in ipairs(results) do
    for name, value in pairs(fields_of(trial)) do
      names[name] = type(name) == "string" and kinds:find(type(value)) or names[name]
    end
  end
  return tables.sorted_keys(names)
end

---@param value any
---@param show_number fun(number: number): string
---@return string
local function as_text(value, show_number)
  if type(value) == "number" then return show_number(value) end
  if type(value) ~= "table" or (getmetatable(value) or {}).__tostring then
    return type(value) == "function" and "function" or text.of(value)
  end
  local parts = {}
  for i, part in ipairs(value) do
    parts[i] = type(part) == "table" and "{...}" or as_text(part, show_number)
  end
  return value.name and tostring(value.name) or "{" .. table.concat(parts, ", ") .. "}"
end

local check_direction = check.one_of { "max", "min" }

---One of the usual names, or else the first whose direction is known. A timing is the last resort.
---@param names string[]
---@return string?
local function default_metric(names)
  for _, preferred in ipairs(PREFERRED) do
    for _, name in ipairs(names) do
      if name:lower():gsub("%W", "") == preferred then return name end
    end
  end
  local unknown
  for _, name in ipairs(names) do
    if not metrics.is_timing(name) then
      if metrics.direction(name) then return name end
      unknown = unknown or name
    end
  end
  return unknown or names[1]
end

---@param trial nn.Trial
---@param metric string
---@return number? unless it is NaN
local function score_of(trial, metric)
  local score = fields_of(trial)[metric]
  return type(score) == "number" and score == score and score or nil
end

---@param trial nn.Trial
---@param metric string
---@return number the share of its trials that gave a score
local function completeness(trial, metric)
  if not score_of(trial, metric) then return 0 end
  return trial.counts and trial.counts[metric] / (trial.count + trial.failed) or 1
end

---From best to worst, with the settings that lack some scores after those that have all.
---@param results nn.Trial[]
---@param metric string
---@param direction "max"|"min"
---@return nn.Trial[]
local function ranked(results, metric, direction)
  local order, shares, scores = {}, {}, {}
  for i, trial in ipairs(results) do
    order[i], shares[i] = i, completeness(trial, metric)
    scores[i] = (score_of(trial, metric) or 0) * (direction == "max" and 1.0 or -1.0)
  end
  table.sort(order, function(a, b)
    if shares[a] ~= shares[b] then return shares[a] > shares[b] end
    if scores[a] ~= scores[b] then return scores[a] > scores[b] end
    return a < b
  end)
  for place, i in ipairs(order) do
    order[place] = results[i]
  end
  return order
end

---@param results nn.Trial[]
---@param metric? string
---@param direction? string
---@return nn.Trial
function methods.best(results, metric, direction)
  local names = field_names(checked(results), "number")
  if not names[1] then
    check.fail(
      "no trial gave a number to rank by%s",
      results[1].error and ". The first failed: " .. results[1].error or ""
    )
  end
  metric = check.one_of(names)(metric == nil and default_metric(names) or metric, "result")
  if direction == nil then
    direction = metrics.direction(metric)
      or check.fail(
        'is a higher or a lower "%s" better? Give the direction: best("%s", "max") or best("%s", "min")',
        metric,
        metric,
        metric
      )
  end
  local best = ranked(results, metric, check_direction(direction, "direction"))[1]
  return score_of(best, metric) and best or check.fail('every "%s" is NaN, so none is best', metric)
end

---@param trials nn.Trial[] of one setting
---@param names string[] of the results' numbers
---@return nn.Trial
local function summary_of(trials, names)
  local summary = { count = 0, failed = 0, counts = {}, result = {}, spread = {} }
  for _, trial in ipairs(trials) do
    summary.count = summary.count + (trial.count or trial.error and 0 or 1)
    summary.failed = summary.failed + (trial.failed or trial.error and 1 or 0)
    summary.failure = summary.failure or trial.failure or trial.error
  end
  for _, name in ipairs(names) do
    local values, count = {}, 0
    for _, trial in ipairs(trials) do
      if math.type(fields_of(trial)[name]) then
        values[#values + 1] = fields_of(trial)[name]
        count = count + (trial.counts and trial.counts[name] or 1)
      end
    end
    if values[1] then
      local tensor = core.tensor(values)
      local squares = ((tensor - tensor:mean()) ^ 2):sum()
      summary.result[name], summary.counts[name] = tensor:mean(), count
      summary.spread[name] = math.sqrt(squares / math.max(#values - 1, 1))
    end
  end
  if summary.count == 0 then
    summary.error, summary.result, summary.spread = summary.failure, nil, nil
  end
  return summary
end

---@param results nn.Trial[]
---@param parameter string
---@return nn.Trial[]
function methods.over(results, parameter)
  check.one_of(tables.sorted_keys(checked(results)[1].params))(parameter, "parameter")
  local fingerprint = require "nnlua.sweep.fingerprint"
  local groups, by_key, keys, names = {}, {}, {}, field_names(results, "number")
  for _, trial in ipairs(results) do
    local params, parts = tables.merged(trial.params), {}
    params[parameter] = nil
    for i, name in ipairs(tables.sorted_keys(params)) do
      local value = params[name]
      if value == value and not keys[value] then
        local key, is_opaque = fingerprint.deep(value)
        keys[value] = is_opaque and ("%p"):format(value) or key
      end
      parts[i] = keys[value] or "NaN"
    end
    local key = table.concat(parts, " ")
    if not by_key[key] then
      by_key[key] = { params = params }
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], trial)
  end
  for i, group in ipairs(groups) do
    groups[i] = tables.merged(summary_of(group, names), { params = group.params })
  end
  return setmetatable(groups, Results)
end

---@param results nn.Trial[]
---@return string
function methods.csv(results)
  local field, rows = require "nnlua.data.csv.field", { {} }
  local function add_column(name, value_of)
    table.insert(rows[1], field(name))
    for i, trial in ipairs(results) do
      local value = value_of(trial)
      rows[i + 1] = rows[i + 1] or {}
      table.insert(
        rows[i + 1],
        field(
          (type(value) == "table" or type(value) == "function") and as_text(value, core.exact)
            or value
        )
      )
    end
  end
  for _, name in ipairs(tables.sorted_keys(checked(results)[1].params)) do
    add_column(name, function(trial) return trial.params[name] end)
  end
  for _, name in ipairs(field_names(results, "number string boolean")) do
    add_column(
      results[1].params[name] ~= nil and "result_" .. name or name,
      function(trial) return fields_of(trial)[name] end
    )
    if results[1].count then
      add_column(name .. "_spread", function(trial) return trial.spread and trial.spread[name] end)
    end
  end
  add_column("failure", function(trial)
    if not trial.failure then return trial.error end
    return ("%d of %d failed: %s"):format(trial.failed, trial.count + trial.failed, trial.failure)
  end)
  local lines = {}
  for i, row in ipairs(rows) do
    lines[i] = table.concat(row, ",") .. "\n"
  end
  return table.concat(lines)
end

---@param results nn.Trial[]
---@param path string
function methods.save(results, path) core.write_file(path, { methods.csv(results) }) end

---@param value any
---@return string
local function cell(value)
  return value == nil and "" or text.shorten(text.plain(as_text(value, text.number)), 56)
end

---@param trial nn.Trial
---@param names string[] of the parameters
---@param fields string[] of the results
---@return string[]
local function row_of(trial, names, fields)
  local row = {}
  for i, name in ipairs(names) do
    row[i] = cell(trial.params[name])
  end
  if trial.error then return table.move({ "failed" }, 1, 1, #row + 1, row) end
  for _, name in ipairs(fields) do
    local has_spread = trial.counts and (trial.counts[name] or 0) > 1
    row[#row + 1] = cell(fields_of(trial)[name])
      .. (has_spread and " ± " .. text.number(trial.spread[name], 2) or "")
  end
  row[#row + 1] = trial.count
    and trial.count .. (trial.failed > 0 and (" (%d failed)"):format(trial.failed) or "")
  return row
end

---@param results nn.Trial[]
---@return string
function Results.__tostring(results)
  local metric = default_metric(field_names(results, "number"))
  local direction = metric and metrics.direction(metric)
  local order = metric and direction and ranked(results, metric, direction) or results
  local names, fields =
    tables.sorted_keys(results[1].params), field_names(results, "number string boolean")
  local rows, failed, first_failure = { {} }, 0, nil
  for _, list in ipairs { names, fields, { results[1].count and "trials" } } do
    for _, name in ipairs(list) do
      table.insert(rows[1], cell(name))
    end
  end
  for line, place in ipairs(text.abridge(#order, MOST_LINES)) do
    rows[line + 1] = place and row_of(order[place], names, fields) or { "..." }
  end
  for _, trial in ipairs(results) do
    failed = failed + (trial.failed or trial.error and 1 or 0)
    first_failure = first_failure or trial.failure or trial.error
  end
  local lines = text.columns(rows)
  lines[#lines + 1] = text.count(#results, results[1].count and "setting" or "trial")
    .. (direction and ", the best " .. text.plain(metric) .. " first" or "")
  lines[#lines + 1] = first_failure
    and ("%d failed, the first with: %s"):format(failed, text.plain(first_failure))
  return table.concat(lines, "\n")
end

check.strict_methods("results:", methods)

return {
  methods = methods,
  ---@type fun(trials: nn.Trial[]): nn.Results
  new = function(trials) return setmetatable(trials, Results) end,
}
