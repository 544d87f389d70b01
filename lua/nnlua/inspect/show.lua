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

local UNSAID =
  { parameter = true, constant = true, reshape = true, broadcast = true, linear = true }

---A function is known by what it does.
---@param state nn.State
---@param layer nn.PlacedLayer
---@return string
local function kind_of(state, layer)
  local operations, seen = state.program.operations, {}
  local words = { layer.kind } ---@type string[]
  if layer.kind == "dropout" then
    return "dropout " .. text.number(operations[layer.output].rate)
  end
  for index = layer.first, layer.kind == "function" and layer.last or 0 do
    local op = operations[index].op
    if not (UNSAID[op] or seen[op] or (index == layer.output and index ~= layer.sums)) then
      seen[op], seen[#seen + 1] = true, op
    end
  end
  if seen[1] then
    local first_few = table.concat(seen, ", ", 1, math.min(#seen, 3))
    words[1] = ("function (%s%s)"):format(first_few, seen[4] and ", ..." or "")
  end
  local count, frozen = 0, 0
  for _, parameter in ipairs(layer.parameters) do
    count, frozen = count + parameter.count, frozen + (state.frozen[parameter.number] and 1 or 0)
  end
  words[#words + 1] = layer.kind == "dense" and not layer.parameters[2] and "no bias" or nil
  words[#words + 1] = count > layer.count and "shared" or nil
  words[#words + 1] = layer.penalties and "penalty"
  words[#words + 1] = frozen > 0 and (frozen < #layer.parameters and "partly frozen" or "frozen")
    or nil
  return table.concat(words, ", ")
end

---@param net nn.Network
---@return string
function show.network(net)
  local state = core.state(net)
  if state.graph then return describe_graph(net) end
  local function shape_at(index) return table.concat(state.program.operations[index].shape, "x") end
  local widths, rows = { shape_at(1) }, { { "", "layer", "shape", "activation", "parameters" } }
  for _, layer in ipairs(state.program.layers) do
    local kind = (layer.name and text.plain(layer.name) .. ": " or "") .. kind_of(state, layer)
    local row =
      { layer.number or "", kind, shape_at(layer.input) .. " -> " .. shape_at(layer.output) }
    if layer.number then
      local is_plain = layer.kind == "function" and layer.sums == layer.output
      row[4], row[5] = is_plain and "" or text.plain(layer.activation.name), text.count(layer.count)
      widths[#widths + 1] = shape_at(layer.output)
    end
    rows[#rows + 1] = row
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
