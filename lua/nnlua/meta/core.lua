---@meta nnlua.core
-- Types for the C module. It is internal: src/binding/ says what each function does.

---@class nn.Core
---@field [string] any
local core = {}

---@param net nn.Network
---@return nn.State
function core.state(net) end

---@param message string
---@return any never
function core.fail(message) end

return core
