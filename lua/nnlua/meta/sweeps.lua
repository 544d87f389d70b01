---@meta
-- # Sweeps
--
-- [Sweeps](sweeps.md) explains seeds, journals and clusters.

---@class nn.Results
---@field [integer] nn.Trial
local results = {}

---@class nn.Trial
---@field params table its parameters
---@field result? any what it returned
---@field error? string instead, why it failed
---@field spread? table after `over`: the standard deviation of each number in `result`
---@field count? integer after `over`: how many trials the means cover
---@field counts? table after `over`: how many of those gave each number
---@field failed? integer after `over`: how many trials failed
---@field failure? string after `over`: why the first of them did

---@class nn.SweepOptions
---@field trials? integer this many random draws, instead of the whole grid
---@field workers? integer trials at a time; `nn.threads()` by default, and one on each rank under mpirun
---@field seed? integer by default the last one given to `nn.seed`
---@field timeout? number seconds after which a trial has failed
---@field journal? string a file that keeps finished trials, so that running the script again does only the rest
---@field progress? boolean as for `fit`

---Runs a function for each combination of parameters, in processes of its own. Gives a list of
---trials in a fixed order, which prints as a table, sorted if `best` knows how.
---```lua
---local train, test = nn.data.moons(200):split(0.75)
---local results = nn.sweep({width = {2, 16}, seed = {1, 2, 3}}, function(p)
---  local net = nn.network_for(train, {p.width})
---  net:fit(train)
---  return {accuracy = net:evaluate(test).accuracy}
---end)
---print(results:over("seed"))
---```
---@param parameters table by name, a list of values or a range
---@param trial fun(params: table): any returns plain data
---@param options? nn.SweepOptions
---@return nn.Results
function nn.sweep(parameters, trial, options) end

---The trials in a journal, with nothing run. The sweep may still be writing to it.
---```lua
---nn.sweep({x = {1, 2}}, function(p) return {loss = p.x} end, {journal = "tiny.jsonl"})
---print(nn.journal("tiny.jsonl"))
---```
---@param path string
---@return nn.Results
function nn.journal(path) end

---A range to draw a parameter from, evenly.
---```lua
---print(nn.sweep({x = nn.uniform(-1, 1)}, function(p) return {loss = p.x ^ 2} end, {trials = 5}))
---```
---@param low number
---@param high number
---@return table
function nn.uniform(low, high) end

---A range in which each factor of ten is equally likely, as suits a learning rate.
---```lua
---print(nn.log_uniform(1e-4, 1e-1))
---```
---@param low number
---@param high number
---@return table
function nn.log_uniform(low, high) end

---The best trial. It knows the direction of the usual names, such as `valLoss`, `RMSE`, `seconds`,
---`f1` or `mean_reward`, in any case, and asks for that of any other. A bare number is named `result`.
---After `over`, a setting with failed trials comes below the complete ones.
---```lua
---print(nn.sweep({x = {1, 2}}, function(p) return {score = p.x} end):best().params.x)
---```
---@param metric? string by default accuracy, score, r2, val_loss, loss, or else the first by name whose direction is known
---@param direction? "max"|"min" `"max"` or `"min"`
---@return nn.Trial
function results:best(metric, direction) end

---The mean and the spread over one parameter, for each setting of the others.
---```lua
---print(nn.sweep({x = {1, 2}, seed = {1, 2}}, function(p) return p.x + math.random() end):over("seed"))
---```
---@param parameter string
---@return nn.Results
function results:over(parameter) end

---The trials as CSV text, in their order and with exact numbers.
---```lua
---io.write(nn.sweep({x = {1, 2}}, function(p) return {half = p.x / 2} end):csv())
---```
---@return string
function results:csv() end

---Writes that text to a file.
---```lua
---nn.sweep({x = {1, 2}}, function(p) return p.x end):save("trials.csv")
---```
---@param path string
function results:save(path) end
