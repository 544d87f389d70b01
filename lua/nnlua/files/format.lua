-- What saving and loading agree on. docs/files.md describes the format.

local format = {}

format.VERSION = 2

format.SCALING_TENSORS = { "rules", "centers", "spreads", "floors" }

-- The entries of the tensor "optimizer.numbers". Those that an optimizer lacks are zero.
format.OPTIMIZER_NUMBERS = {
  "lr",
  "weight_decay",
  "momentum",
  "dampening",
  "alpha",
  "eps",
  "beta1",
  "beta2",
  "beta1_power",
  "beta2_power",
}

-- The lists of a history, which an unfinished run has as the tensors "run.loss" and so on.
format.HISTORY_LISTS = { "loss", "val_loss", "lr" }

---@class nn.StoredParameter
---@field key string the name of its tensor
---@field is_transposed? boolean

---A dense layer has the names and the layout of the matching nn.Sequential, in which an activation
---other than linear takes a place too. Other parameters are numbered within their layer.
---@param program nn.Program
---@return nn.StoredParameter[] by the parameter's number
function format.stored(program)
  local stored, place = {}, 0
  for _, layer in ipairs(program.layers) do
    for i, parameter in ipairs(layer.parameters) do
      local is_weights = layer.kind == "dense" and parameter.shape[2] ~= nil
      local key = place .. "." .. (is_weights and "weight" or layer.kind == "dense" and "bias" or i)
      stored[parameter.number] = stored[parameter.number]
        or {
          key = layer.kind == "graph" and place == 0 and "graph.weight" or key,
          is_transposed = is_weights,
        }
    end
    place = place + (layer.kind == "dense" and layer.sums ~= layer.output and 2 or 1)
  end
  return stored
end

---The prefix of the tensors of a file's first, second, ... graph.
---@param number integer
---@return string
function format.graph_prefix(number) return number == 1 and "graph." or ("graph%d."):format(number) end

return format
