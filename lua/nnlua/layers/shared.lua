-- nn.shared: in one network, all uses of the layer have the parameters of the first.

local check = require "nnlua.support.check"
local layers = require "nnlua.layers"
local values = require "nnlua.model.value"

---@param layer nn.Layer
---@param x nn.Value
---@param activation? nn.CatalogRow
---@return nn.Value
local function record(layer, x, activation)
  local recording = values.recording("a layer")
  local outer, earlier = recording.scope, recording.memo[layer.identity]
  local scope, count = { parameters = earlier or {}, used = 0 }, earlier and #earlier
  recording.scope, recording.memo[layer.identity] = scope, scope.parameters
  local result = layer.inner:record(x, activation)
  recording.scope = outer
  if count and scope.used ~= count then
    check.fail("a shared layer made %d parameters at its first use, but %d now", count, scope.used)
  end
  return result
end

---@param entry any
---@param options? table
---@return nn.Layer
local function shared(entry, options)
  local inner = layers.of(entry, "what nn.shared takes")
  return layers.new(check.options(options, "nn.shared", layers.RULES, {
    record = record,
    inner = inner,
    identity = {},
    name = inner.name,
    activation = inner.activation,
    takes_activation = inner.takes_activation,
    title = ("nn.shared(%s)"):format(inner.title),
  }))
end

return { shared = shared }
