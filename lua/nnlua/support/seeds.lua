-- Seeds, and the global generator.

local core = require "nnlua.core"

local seeds = {}

---@return integer from the global generator
function seeds.draw() return math.floor(core.uniform() * 2 ^ 53) end

---Starts the global generator from a state, until the result is closed.
---@param seed integer
---@return any
function seeds.use(seed)
  local before = core.generator()
  core.generator(seed)
  return setmetatable({}, { __close = function() core.generator(before) end })
end

return seeds
