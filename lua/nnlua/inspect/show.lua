-- How tensors, networks and reports print.

local core = require "nnlua.core"
local text = require "nnlua.support.text"

local show = {}

---One format for all the numbers, so that their points line up.
---@param values number[]
---@return string
local function common_format(values)
  local largest, whole = 0, true
  for _, value in ipairs(values) do
    if value - value == 0 then
      largest, whole = math.max(largest, math.abs(value)), whole and value % 1 == 0
    end
  end
  if largest >= 1e6 or (largest < 1e-3 and not whole) then return "%.2e" end
  return whole and "%.0f" or largest >= 100 and "%.2f" or "%.4f"
end

---@param tensor nn.Tensor
---@return string
function show.tensor(tensor)
  local height, width = tensor:shape()
  local rows, columns, values = text.abridge(height, 13), text.abridge(width, 7), {}
  for _, i in ipairs(rows) do
    for _, j in ipairs(columns) do
      values[#values + 1] = i and j and tensor:get(i, j) or 0
    end
  end
  local format, cells = common_format(values), {}
  for line, i in ipairs(rows) do
    cells[line] = { "" }
    for place, j in ipairs(columns) do
      cells[line][place + 1] = i and j and text.format(format, tensor:get(i, j)) or "..."
    end
  end
  return ("tensor %d x %d, %s\n%s"):format(
    height,
    width,
    tensor:dtype(),
    table.concat(text.columns(cells), "\n")
  )
end

---@param state nn.State
---@return string
local function describe_ends(state)
  local lines = { "" }
  if state.scaling then
    lines[2] = "takes, and scales: " .. text.list(state.scaling.inputs, "name")
  end
  if state.labels then lines[#lines + 1] = "classes: " .. text.list(state.labels.list) end
  return table.concat(lines, "\n")
end

---@param net nn.Network
---@return string
local function describe_graph(net)
  local state, nodes = core.state(net), net:nodes()
  local counts = { text.count(#nodes, "node"), text.count(state.count, "connection"), state.dtype }
  return ("graph: %s, loss %s\n%s"):format(
    table.concat(counts, ", "),
    text.plain(state.loss.name),
    nodes
  )
end

---@param net nn.Network
---@return string
function show.network(net)
  local state = core.state(net)
  if state.graph then return describe_graph(net) end
  local widths, rows = { state.inputs }, { { "", "layer", "shape", "activation", "parameters" } }
  for _, layer in ipairs(state.layers) do
    local shape = layer.inputs .. " -> " .. layer.units
    if layer.kind == "dropout" then
      rows[#rows + 1] = { "", "dropout " .. text.number(layer.rate), shape }
    else
      local kind = layer.bias and layer.kind or layer.kind .. ", no bias"
      rows[#rows + 1] =
        { #widths, kind, shape, text.plain(layer.activation.name), text.count(layer.count) }
      widths[#widths + 1] = layer.units
    end
  end
  local title = ("network %s: %s, %s, loss %s"):format(
    table.concat(widths, "-"),
    text.count(state.count, "parameter"),
    state.dtype,
    text.plain(state.loss.name)
  )
  return title .. "\n" .. table.concat(text.columns(rows, "rlll"), "\n") .. describe_ends(state)
end

---@param label nn.Label
---@return string
local function class_name(label) return text.shorten(text.plain(label), 24) end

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
function show.report(report)
  local summary = ("%s, loss %s"):format(text.count(report.rows, "row"), text.number(report.loss))
  if report.without_target then
    summary = ("%s; %s left out for lack of a target"):format(
      summary,
      text.count(report.without_target, "row")
    )
  end
  if not report.accuracy then
    return ("RMSE %s, MAE %s, R² %s (%s)"):format(
      text.number(report.rmse),
      text.number(report.mae),
      text.number(report.r2),
      summary
    )
  end
  local rows = { { "class", "precision", "recall", "F1", "rows" } }
  for line, place in ipairs(text.abridge(#report.classes, 41)) do
    local label = report.classes[place]
    rows[line + 1] = { place and class_name(label) or "..." }
    for column, score in ipairs(place and { "precision", "recall", "f1", "support" } or {}) do
      rows[line + 1][column + 1] =
        text.format(score == "support" and "%.0f" or "%.3f", report[score][label])
    end
  end
  local parts = {
    ("accuracy %s%% (%s)"):format(text.format("%.2f", 100 * report.accuracy), summary),
    table.concat(text.columns(rows, "l"), "\n"),
  }
  local matrix = #report.classes <= 20 and confusion_lines(report)
  parts[3] = matrix
      and text.width(matrix[1]) <= 80
      and "actual (down) by predicted (across)\n" .. table.concat(matrix, "\n")
    or "(the confusion matrix is too wide to print: see the field confusion)"
  return table.concat(parts, "\n\n")
end

return show
