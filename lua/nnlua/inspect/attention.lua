-- Attention's scores and weights. The engine never stores them, so they are worked out here from its
-- queries and keys.

local core = require "nnlua.core"
local softmax = assert(require("nnlua.model.catalog").rows.activation.softmax.call)

---@class nn.AttentionHead
---@field width integer
---@field queries nn.Tensor a row for each of those asked for
---@field keys nn.Tensor this and the next have a row for each step
---@field values nn.Tensor
---@field scores nn.Tensor a row for each query, and a column for each key; -1e300 where it is masked
---@field weights nn.Tensor likewise

---@param probe nn.Probe
---@param index integer of the operation
---@param number integer of the head
---@param asked integer[] the steps whose queries are wanted
---@return nn.AttentionHead
return function(probe, index, number, asked)
  local operation = probe.program.operations[index]
  local steps, channels = table.unpack(operation.shape)
  local all, width =
    core.tensor(core.slice(probe:value(operation[1]), 1, steps, 3 * channels), "float64"),
    channels // operation.heads
  local head = { width = width }
  for part, name in ipairs { "queries", "keys", "values" } do
    local first = (part - 1) * channels + (number - 1) * width + 1
    head[name] = all:columns(first, first + width - 1)
  end
  head.queries = head.queries:rows(asked)
  head.scores = head.queries:matmul(head.keys:transpose()) / math.sqrt(width)
  local present = probe:value(operation[2])
  for row, query in ipairs(asked) do
    for key = 1, steps do
      if present:get(1, key) == 0 or (operation.causal == 1 and key > query) then
        head.scores:set(row, key, -1e300)
      end
    end
  end
  head.weights = softmax(head.scores)
  return head
end
