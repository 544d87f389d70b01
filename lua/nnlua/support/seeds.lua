-- Starts the global generator from a state, until the result is closed.

local core = require "nnlua.core"

---@param seed integer
---@return any
return function(seed)
  local before = core.generator()
  core.generator(seed)
  return setmetatable({}, { __close = function() core.generator(before) end })
end
