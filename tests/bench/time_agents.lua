-- nnlua time_agents.lua WORK [FUNCTION] [PARAMETERS]      prints the figures of one row
local nn = require "nnlua"
local tasks = require "support.tasks"
local time = dofile((arg[0]:gsub("time_agents", "timing")))

-- The mean of the evaluations that solved it, and how many seeds did.
local function over(seeds, solve)
  local total, solved = 0, 0
  for seed = 1, seeds do
    local count = solve(seed)
    total, solved = total + (count or 0), solved + (count and 1 or 0)
  end
  print(total / solved, solved, seeds)
end

local work, size = arg[1], math.tointeger(arg[#arg])
if work == "xor" then
  over(100, tasks.xor)
elseif work == "neat" or work == "cma" then
  over(50, function(seed) return tasks.double_pole(seed, work) end)
elseif work == "minimise" then
  over(20, function(seed) return tasks.minimise(seed, arg[2], size) end)
else
  print(time(function()
    local search, scores = nn.evolve(nn.network { size - 1, 1 }, { method = "cma" }), {}
    return function(repeats)
      for _ = 1, repeats do
        for i, net in ipairs(search:ask()) do
          scores[i] = net:parameters():get(1, 1)
        end
        search:tell(scores)
      end
    end
  end))
end
