-- How tensors and networks print.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"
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
  lines[#lines + 1] = state.threshold and "threshold: " .. text.number(state.threshold)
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
  tables.set_of "parameter constant reshape broadcast linear one_hot presence resample mask"

-- By the operations that they have.
local LAYER_NAMES = {
  product = "dense",
  convolution = "conv",
  transposed_convolution = "transposed conv",
  depthwise_convolution = "depthwise conv",
  max_pool = "max pool",
  mean_pool = "mean pool",
  ["sum maximum divide"] = "mean over steps",
  batch_norm = "batch norm",
  ["standardise multiply add"] = "layer norm",
  embedding = "embedding",
  ["count_steps embedding add"] = "positions",
  last = "last",
  gather = "rearrange",
  ["product attention"] = "attention",
  ["standardise multiply add product attention gelu"] = "transformer",
}

for _, op in ipairs { "rnn", "gru", "lstm" } do
  LAYER_NAMES[op], LAYER_NAMES[op .. " concat"] = op, "bidirectional " .. op
end

---Whether it adds its input, or a projection of that, to what its weights make of it.
---@param operations table[]
---@param layer nn.PlacedLayer
---@return boolean
function show.is_residual(operations, layer)
  local sum = operations[layer.sums]
  if sum.op ~= "add" or not layer.parameters[1] then return false end
  local first, second = operations[sum[1]], operations[sum[2]]
  local is_projection = (second.op == "product" or second.op == "convolution")
    and second[1] == layer.input
  return (
    sum[1] == layer.input
    or sum[2] == layer.input
    or is_projection and first[1] ~= layer.input
  ) and not (first.is_shared or second.is_shared)
end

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
  if LAYER_NAMES[table.concat(seen, " ")] then
    words[1] = LAYER_NAMES[table.concat(seen, " ")]
  elseif seen[1] then
    local first_few = table.concat(seen, ", ", 1, math.min(#seen, 3))
    words[1] = ("%s (%s%s)"):format(
      show.is_residual(operations, layer) and "residual" or "function",
      first_few,
      seen[4] and ", ..." or ""
    )
  end
  if layer.kind == "function" and operations[layer.output].op == "reshape" and not seen[1] then
    words[1] = operations[layer.output].shape[2] and "reshape" or "flatten"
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

---@param state nn.State
---@param layer nn.PlacedLayer
---@return string
function show.layer(state, layer)
  return (layer.name and text.plain(layer.name) .. ": " or "") .. kind_of(state, layer)
end

---@param net nn.Network
---@return string
function show.network(net)
  local state = core.state(net)
  if state.graph then return describe_graph(net) end
  local function shape_at(index) return table.concat(state.program.operations[index].shape, "x") end
  local widths, rows = { shape_at(1) }, { { "", "layer", "shape", "activation", "parameters" } }
  for _, layer in ipairs(state.program.layers) do
    local kind = show.layer(state, layer)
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

return show
