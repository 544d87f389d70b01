-- How a report prints.

local text = require "nnlua.support.text"

---@param label nn.Label
---@return string
local function class_name(label)
  return text.shorten(
    text.plain(
      type(label) == "string" and label:find("^%s+$") and ("%q"):format(label):gsub("\n", "n")
        or label
    ),
    24
  )
end

---@param report nn.Report
---@return string[]
local function confusion_lines(report)
  local rows = { { "" } }
  for line, actual in ipairs(report.classes) do
    rows[1][line + 1], rows[line + 1] = text.shorten(class_name(actual), 10), { class_name(actual) }
    for column, predicted in ipairs(report.classes) do
      rows[line + 1][column + 1] = tostring(report.confusion[actual][predicted])
    end
  end
  return text.columns(rows, "l")
end

---@param report nn.Report
---@return string
local function scores_by_label(report)
  local names = report.classes or assert(report.targets)
  local rows = {
    {
      report.classes and "class" or "target",
      "precision",
      "recall",
      "F1",
      report.aucs and "yes" or "rows",
      report.aucs and "AUC",
    },
  }
  for line, place in ipairs(text.abridge(#names, 41)) do
    local label = names[place]
    rows[line + 1] = { place and class_name(label) or "..." }
    for column, score in
      ipairs(place and { "precision", "recall", "f1", "support", report.aucs and "aucs" } or {})
    do
      local value = report[score][label]
      rows[line + 1][column + 1] = value
        and text.format(score == "support" and "%.0f" or "%.3f", value)
    end
  end
  return table.concat(text.columns(rows, "l"), "\n")
end

---@param share number
---@return string
local function percent(share) return text.format("%.2f", 100 * share) .. "%" end

---@param report nn.Report
---@return string
return function(report)
  local summary = ("%s, loss %s"):format(text.count(report.rows, "row"), text.number(report.loss))
  if report.threshold then summary = summary .. ", threshold " .. text.number(report.threshold) end
  if report.without_target then
    summary = ("%s; %s left out for lack of a target"):format(
      summary,
      text.count(report.without_target, "row")
    )
  end
  if not report.accuracy then
    return ("RMSE %s, MAE %s, R² %s (%s)\n%s: RMSE %s"):format(
      text.number(report.rmse),
      text.number(report.mae),
      text.number(report.r2),
      summary,
      report.baseline.repeats and "repeating the last value" or "guessing the mean",
      text.number(report.baseline.rmse)
    )
  end
  local parts = {
    ("accuracy %s (%s)%s\nguessing the commonest: accuracy %s%s"):format(
      percent(report.accuracy),
      summary,
      report.auc and ", AUC " .. text.format("%.3f", report.auc) or "",
      percent(report.baseline.accuracy),
      report.auc and ", AUC 0.5" or ""
    ),
    scores_by_label(report),
  }
  if report.classes then
    local matrix = #report.classes <= 20 and confusion_lines(report)
    parts[3] = matrix
        and text.width(matrix[1]) <= 80
        and "actual (down) by predicted (across)\n" .. table.concat(matrix, "\n")
      or "(the confusion matrix is too wide to print: see the field confusion)"
  end
  return table.concat(parts, "\n\n")
end
