-- net:mutate and net:crossover

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local parts = require "nnlua.model.parts"
local seeds = require "nnlua.support.seeds"
local states = require "nnlua.model.state"

local variation = {}

local MUTATION_RULES = { sigma = check.not_negative, rate = check.probability }
local MUTATION_DEFAULTS = { sigma = 0.1, rate = 1 }

---@param net nn.Network
---@param given? table
---@return nn.Network
function variation.mutate(net, given)
  local options = check.options(given, "mutate", MUTATION_RULES, MUTATION_DEFAULTS)
  core.state(net)
  return parts.set_learned(net, core.perturb(net:parameters(), options.sigma, options.rate))
end

---@param state nn.State
---@return string
local function outline(state)
  if state.graph then return "a graph" end
  local words = { tostring(state.inputs) }
  for i, layer in ipairs(state.chain or {}) do
    words[i + 1] = layer.units .. (layer.bias and "" or " (no bias)")
  end
  if state.chain then return table.concat(words, "-") end
  for i, parameter in ipairs(state.program.parameters) do
    words[i] = table.concat(parameter.shape, "x")
  end
  return "parameters of " .. table.concat(words, ", ")
end

---The other's weight for each of a network's connections. Where a graph lacks one, it is its own.
---@param net nn.Network
---@param other nn.Network
---@return nn.Tensor
local function matching_weights(net, other)
  local mine, theirs = core.state(net), core.state(other)
  if mine.program ~= theirs.program and outline(mine) ~= outline(theirs) then
    check.fail(
      "crossover needs parents of one shape, not %s and %s",
      outline(mine),
      outline(theirs)
    )
  end
  if mine.graph == theirs.graph then return other:parameters() end
  local weights, their_weights, shape =
    net:parameters(), other:parameters(), assert(theirs.structure)
  for c, from in ipairs(mine.graph.from) do
    local source, target = shape.nodes[from], shape.nodes[mine.graph.to[c]]
    local match = source and target and shape:find(source, target)
    if match then weights:set(1, c, their_weights:get(1, match)) end
  end
  return weights
end

---@param net nn.Network
---@param other nn.Network
---@return nn.Network
function variation.crossover(net, other)
  local theirs = matching_weights(net, other)
  local child, own = states.twin(net), net:parameters()
  core.set_counters(child, { seed = seeds.draw() })
  return parts.set_learned(child:set_parameters(own), core.mix(own, theirs))
end

return variation
