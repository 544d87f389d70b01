-- nn.embedding, nn.positions and nn.last

local check = require "nnlua.support.check"
local initialisers = require "nnlua.model.initialisers"
local layers = require "nnlua.layers"
local tables = require "nnlua.support.tables"
local values = require "nnlua.model.value"

local RULES = tables.merged(layers.RULES, { init = initialisers.check })

---@param layer nn.Layer
---@param kinds integer
---@param width integer
---@return nn.Value
local function table_for(layer, kinds, width)
  local recording = values.recording("a layer")
  local init = layer.init or recording.options.init or { "normal", 0, 0.3 }
  return values.at(recording:parameter { shape = { kinds, width }, init = init })
end

---Other layers see tokens as rows with a single 1. This one looks behind those.
---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record_embedding(layer, x)
  local rows = values.operation(x)
  if rows.op ~= "one_hot" then
    layers.refuse(
      layer,
      x,
      "it takes tokens, so it must come straight after nn.tokens(count, kinds)"
    )
  end
  return values.emit {
    op = "embedding",
    values.at(rows[1]),
    table_for(layer, rows.kinds, layer.width),
  }
end

---@param width integer
---@param options? table
---@return nn.Layer
local function embedding(width, options)
  local layer = check.options(options, "nn.embedding", RULES, { record = record_embedding })
  layer.width = check.whole(1, 1 << 24)(width, "an embedding's width")
  layer.title = layers.title(layer, "nn.embedding", layer.width)
  return layers.new(layer)
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record_positions(layer, x)
  local length, width = layers.sequence(layer, x)
  local places = values.emit { op = "count_steps", values.steps_present(x) }
  return x + values.emit { op = "embedding", places, table_for(layer, length, width) }
end

---@param options? table
---@return nn.Layer
local function positions(options)
  return layers.new(
    check.options(
      options,
      "nn.positions",
      RULES,
      { record = record_positions, title = "nn.positions()" }
    )
  )
end

---@param layer nn.Layer
---@param x nn.Value
---@return nn.Value
local function record_last(layer, x)
  layers.sequence(layer, x)
  return values.emit { op = "last", x, values.steps_present(x) }
end

---@param options? table
---@return nn.Layer
local function last(options)
  return layers.new(
    check.options(options, "nn.last", layers.RULES, { record = record_last, title = "nn.last()" })
  )
end

return { embedding = embedding, positions = positions, last = last }
