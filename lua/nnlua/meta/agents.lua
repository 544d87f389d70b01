---@meta
-- # Agents
--
-- Evolution, and learning from rewards. [Agents for games](agents.md) says which to choose.

---@class nn.Network
local net = {}

---@class nn.MutateOptions
---@field sigma? number the standard deviation of the noise; 0.1 by default
---@field rate? number the chance that a weight changes; 1 by default

---Adds normal noise to its weights, from the global generator.
---```lua
---nn.network{2, 1}:mutate{sigma = 0.5, rate = 0.2}
---```
---@param options? nn.MutateOptions
---@return nn.Network self
function net:mutate(options) end

---A child that takes each weight from either parent. Of two graphs, it has this one's connections.
---```lua
---local child = nn.network{2, 1}:crossover(nn.network{2, 1})
---```
---@param other nn.Network
---@return nn.Network
function net:crossover(other) end

---@class nn.SearchHistory
---@field best number[] after each generation, the score that `best` gave
---@field highest number[] each generation's highest score, luck included
---@field mean number[] of its finite scores
---@field sigma? number[] CMA-ES's step size
---@field species? integer[] how many NEAT had
---@field evaluations integer all the scores so far

---@class nn.Search
---@field generation integer how many have been scored
---@field history nn.SearchHistory all its generations, as `run` gives them
local search = {}

---@class nn.EvolveOptions
---@field method? "genetic"|"cma"|"neat" `"genetic"` (the default) for a genetic algorithm, `"cma"` for CMA-ES, or `"neat"`, which also grows the graph
---@field population? integer 50 by default; for NEAT 150; for CMA-ES 4 + 3 ln n, with n parameters
---@field sigma? number the largest mutation of a weight, or the first step size of CMA-ES; 0.5 by default, and 2.5 for NEAT
---@field seed? integer drawn from the global generator by default
---@field crossover? number genetic and NEAT: the chance that a child has two parents; 0.5 by default
---@field elite? integer genetic: the best few, which live on unchanged; a tenth by default
---@field rate? number genetic: the share of a child's weights that mutate; 1 by default
---@field diagonal? boolean CMA-ES: learns no correlations, and costs far less; by default, past 500 parameters
---@field species? integer NEAT: how many to aim at; by default one for 15 networks, and at most 20
---@field add_node? number NEAT: the chance that a child gets a new node; 0.5 by default
---@field add_connection? number NEAT: likewise; 0.8 by default
---@field activation? string NEAT: the name of a built-in one for new nodes; by default that of the hidden nodes, or without any `"tanh"`

---Starts a search from a network. Call `run`, or keep your own loop: ask, score, tell.
---```lua
---local search = nn.evolve(nn.network{1, 1}, {method = "cma"})
---for generation = 1, 30 do
---  local scores = {}
---  for i, net in ipairs(search:ask()) do scores[i] = -math.abs(net:forward{1}[1] - 3) end
---  search:tell(scores)
---end
---print(search:best():forward{1}[1])
---```
---@param network nn.Network that the first generation varies
---@param options? nn.EvolveOptions
---@return nn.Search
function nn.evolve(network, options) end

---This generation's networks, some of which are earlier ones that come back to be scored again. With
---the genetic method your edits to them are inherited, and with NEAT your changes of weights. Leave the
---list itself as it is until `tell`.
---```lua
---print(#nn.evolve(nn.network{2, 1}):ask())
---```
---@return nn.Network[]
function search:ask() end

---Scores this generation, and breeds the next.
---```lua
---local search = nn.evolve(nn.network{2, 1}, {population = 2})
---search:ask()
---search:tell{0.3, 0.9}
---```
---@param scores number[]|nn.Tensor one for each network; higher wins
function search:tell(scores) end

---A copy of the best network so far, and its score. In a noisy game, both come from repeated scores.
---```lua
---local search = nn.evolve(nn.network{2, 1}, {population = 2})
---search:ask()
---search:tell{0.3, 0.9}
---print(search:best())
---```
---@return nn.Network
---@return number score
function search:best() end

---@class nn.RunOptions
---@field generations? integer how many more; 100 by default, or with a `target` no limit
---@field target? number stops once the best network keeps to this score when it is tried again
---@field workers? integer processes; as many as `nn.threads()` by default
---@field on_generation? fun(generation: integer, search: nn.Search): any called after each, with its number and the search; returning `true` or `"stop"` stops
---@field checkpoint? string a path where the search is saved every few seconds, and at the end
---@field progress? boolean shows a bar; by default, on a terminal

---Asks, scores and tells, on all cores, with the same result on any number of them. `score` gets a copy
---of each network, with `math.random` and the global generator seeded for it. It may run in another
---process, so it must not count on changing your variables. Gives the history of all generations so far.
---```lua
---local search = nn.evolve(nn.network{2, 1, output = "sigmoid"}, {method = "neat"})
---print(search:run(function(net) return -net:loss(nn.data.xor()) end, {target = -0.1}))
---print(search:best())
---```
---@param score fun(net: nn.Network): number higher wins
---@param options? nn.RunOptions
---@return nn.SearchHistory
function search:run(score, options) end

---Saves the whole search. After `nn.load` it goes on bit for bit.
---```lua
---nn.evolve(nn.network{2, 1}):save("search.safetensors")
---print(nn.load("search.safetensors"))
---```
---@param path string
function search:save(path) end

---@class nn.ReplayBuffer
---@operator len: integer
local buffer = {}

---Keeps an agent's latest experiences. `#buffer` counts them.
---```lua
---print(nn.replay_buffer(10000))
---```
---@param capacity integer past which the oldest is dropped
---@param dtype? nn.Dtype `"float32"` by default
---@return nn.ReplayBuffer
function nn.replay_buffer(capacity, dtype) end

---Copies an experience in. Its parts are as many and as long each time.
---```lua
---nn.replay_buffer(100):add({0.1, 0.2}, 1, -0.5, false)
---```
---@param ... number|boolean|number[]|nn.Tensor up to 32 parts: numbers, lists, grids (which are laid flat), or booleans for 1 and 0
function buffer:add(...) end

---Draws experiences, with repeats, from the global generator. Gives a tensor for each part.
---```lua
---local buffer = nn.replay_buffer(100)
---buffer:add({0.1, 0.2}, 5)
---local states, rewards = buffer:sample(32)
---```
---@param count integer
---@return nn.Tensor ...
function buffer:sample(count) end
