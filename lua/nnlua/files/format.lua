-- What saving and loading agree on. docs/files.md describes the format.

local format = {}

format.VERSION = 1

format.SCALING_TENSORS = { "offsets", "factors", "fills", "centers", "spreads" }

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

---Each weighted layer's place in the matching nn.Sequential, where an activation other than linear
---and a dropout layer each take a place too.
---@param state nn.State
---@return table<nn.PlacedLayer, string>
function format.prefixes(state)
  local prefixes, place = {}, 0
  for _, layer in ipairs(state.layers) do
    prefixes[layer] = tostring(place)
    place = place + ((layer.activation.id and layer.activation.name == "linear") and 1 or 2)
  end
  return prefixes
end

---@param list? any[]
---@param f function
---@return any[]?
function format.map(list, f)
  local mapped = {}
  for i, value in ipairs(list or mapped) do
    mapped[i] = f(value)
  end
  return list and mapped
end

return format
