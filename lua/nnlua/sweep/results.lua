-- What a sweep returns: a list of trials that prints, ranks and averages.

local check = require "nnlua.check"
local core = require "nnlua.core"
local labels = require "nnlua.labels"
local text = require "nnlua.text"

local methods = {}
local Results = { __name = "results", __index = check.guard(methods, "the results") }

local MOST_LINES = 41
local PREFERRED = { "accuracy", "score", "r2", "val_loss", "loss" }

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
  return labels.sorted(names)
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

---The trials from best to worst, with those that failed or scored NaN last.
---@param results nn.Trial[]
---@param metric? string
---@param direction? string
---@return nn.Trial[]
---@return string? metric
local function ranked(results, metric, direction)
  local names, order, scores = field_names(results, "number"), {}, {}
  if metric ~= nil then check.one_of(names)(metric, "result") end
  for _, name in ipairs(PREFERRED) do
    metric = metric or labels.numbers(names)[name] and name
  end
  metric = metric or names[1]
  local is_cost = metric
    and (
      metric:find("loss")
      or metric:find("error")
      or metric:find("mse")
      or metric:find("mae")
      or metric:find("second")
      or metric:find("time")
    )
  local sign = check_direction(direction or is_cost and "min" or "max", "direction") == "max" and 1
    or -1
  for i, trial in ipairs(results) do
    local score = metric and fields_of(trial)[metric]
    order[i], scores[i] =
      i, type(score) == "number" and score == score and sign * score or -math.huge
  end
  table.sort(
    order,
    function(a, b) return scores[a] > scores[b] or (scores[a] == scores[b] and a < b) end
  )
  for place, i in ipairs(order) do
    order[place] = results[i]
  end
  return order, metric
end

---@param results nn.Trial[]
---@param metric? string
---@param direction? string
---@return nn.Trial
function methods.best(results, metric, direction)
  local order, name = ranked(checked(results), metric, direction)
  if name then return order[1] end
  return check.fail(
    "no trial gave a number to rank by%s",
    results[1].error and ". The first failed: " .. results[1].error or ""
  )
end

---@param trials nn.Trial[] that did not fail
---@param name string
---@return number? mean
---@return number? deviation of the sample
local function mean_and_spread(trials, name)
  local values = {}
  for _, trial in ipairs(trials) do
    values[#values + 1] = math.type(fields_of(trial)[name]) and fields_of(trial)[name]
  end
  if not values[1] then return nil end
  local tensor = core.tensor(values)
  return tensor:mean(), math.sqrt(((tensor - tensor:mean()) ^ 2):sum() / math.max(#values - 1, 1))
end

---@param results nn.Trial[]
---@param parameter string
---@return nn.Trial[]
function methods.over(results, parameter)
  check.one_of(labels.sorted(checked(results)[1].params))(parameter, "parameter")
  local groups, members, names = {}, {}, field_names(results, "number")
  for _, trial in ipairs(results) do
    local params = check.merged(trial.params)
    params[parameter] = nil
    local key = require("nnlua.sweep.fingerprint").of(params)
    if not members[key] then
      members[key], groups[#groups + 1] = {}, { params = params, key = key, error = trial.error }
    end
    members[key][#members[key] + 1] = not trial.error and trial or nil
  end
  for _, group in ipairs(groups) do
    local trials = members[group.key]
    group.key, group.count = nil, #trials
    if trials[1] then
      group.result, group.spread, group.error = {}, {}, nil
      for _, name in ipairs(names) do
        group.result[name], group.spread[name] = mean_and_spread(trials, name)
      end
    end
  end
  return setmetatable(groups, Results)
end

---@param results nn.Trial[]
---@return string
function methods.csv(results)
  local field, rows = require "nnlua.csv_text", { {} }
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
  for _, name in ipairs(labels.sorted(checked(results)[1].params)) do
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
  add_column("failure", function(trial) return trial.error end)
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
  return value == nil and "" or text.shorten(text.plain(as_text(value, text.number)), 28)
end

---@param results nn.Trial[]
---@return string
function Results.__tostring(results)
  local order, metric = ranked(results)
  local names, fields =
    labels.sorted(results[1].params), field_names(results, "number string boolean")
  local rows, failures = { {} }, {}
  for _, list in ipairs { names, fields, { results[1].count and "trials" } } do
    for _, name in ipairs(list) do
      table.insert(rows[1], cell(name))
    end
  end
  for line, place in ipairs(text.abridge(#order, MOST_LINES)) do
    local trial, row = order[place], { not place and "..." or nil }
    for i, name in ipairs(trial and names or {}) do
      row[i] = cell(trial.params[name])
    end
    for i, name in ipairs(trial and not trial.error and fields or {}) do
      row[#names + i] = cell(fields_of(trial)[name])
        .. (
          trial.spread and trial.spread[name] and " ± " .. text.number(trial.spread[name], 2) or ""
        )
    end
    row[#row + 1] = trial and (trial.error and "failed" or trial.count and tostring(trial.count))
    rows[line + 1] = row
  end
  for _, trial in ipairs(results) do
    failures[#failures + 1] = trial.error
  end
  local lines = text.columns(rows)
  lines[#lines + 1] = text.count(#results, results[1].count and "setting" or "trial")
    .. (metric and ", the best " .. text.plain(metric) .. " first" or "")
  lines[#lines + 1] = failures[1]
    and ("%d failed, the first with: %s"):format(#failures, text.plain(failures[1]))
  return table.concat(lines, "\n")
end

check.strict_methods("results:", methods)

return {
  methods = methods,
  ---@type fun(trials: nn.Trial[]): nn.Results
  new = function(trials) return setmetatable(trials, Results) end,
}
