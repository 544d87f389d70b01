-- nn.flatten

local check = require "nnlua.support.check"
local layers = require "nnlua.layers"

local function record(_, x) return x:reshape(-1) end

---@param options? table
---@return nn.Layer
local function flatten(options)
  local fields = { record = record, title = "nn.flatten()" }
  return layers.new(check.options(options, "nn.flatten", layers.RULES, fields))
end

return { flatten = flatten }
