-- Finds a search's best network. In a noisy game the highest score is mostly luck, so the most
-- promising networks, the *contenders*, come back for *trials* in later generations.

local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local judges = {}

---@class nn.Contender
---@field net nn.Network
---@field first number the score that made it one
---@field mean number of its generation
---@field variance number there
---@field repeats integer
---@field repeated number the mean of those

---@class nn.Judge
---@field contenders nn.Contender[] the champion is the first
---@field trials {net: nn.Network, contender: integer}[] of this generation
---@field noise number the variance of one network's scores, lately
---@field usual number the score of a trial, lately
---@field repeats integer of all contenders
---@field mean number of the last generation
---@field variance number
local Judge = {}
Judge.__index = Judge

-- A game is taken to have no noise after so many equal repeats, and then tried only now and then.
local ENOUGH_TO_TRUST, NOW_AND_THEN = 8, 10
judges.ENOUGH = 20 -- repeats, for a noisy score to stand by itself
local NOISE_MEMORY = 100 -- repeats
local OUTLIER = 6 -- deviations: a larger surprise counts in full only against its own network
local LARGEST = 1e100 -- so that infinite scores can be added up

---@param fields? table
---@return nn.Judge
function judges.new(fields)
  return setmetatable(
    fields
      or { contenders = {}, trials = {}, noise = 0, usual = 0, repeats = 0, mean = 0, variance = 0 },
    Judge
  )
end

---@param score number
---@return number
local function bounded(score) return math.min(math.max(score + 0.0, -LARGEST), LARGEST) end

---@param scores number[] two or more
---@return number their mean, less two standard errors
function judges.lower_bound(scores)
  local first = bounded(scores[1]) -- so that equal scores give just that
  local excess = core.tensor(tables.map(scores, bounded)) - first
  local variance = ((excess - excess:mean()) ^ 2):sum() / (#scores - 1)
  return first + excess:mean() - 2 * math.sqrt(variance / #scores)
end

---A contender's first score was chosen for being high, so it counts only until there are others.
---@param contender nn.Contender
---@return number
local function mean_of(contender)
  return contender.repeats > 0 and contender.repeated or contender.first
end

---@return number the champion's own mean
function Judge:claim() return mean_of(self.contenders[1]) end

---The champion's score. It too was chosen for being high, so until it has been tried enough, the usual
---score of a trial stands in for those that are missing.
---@return number
function Judge:record()
  local champion = self.contenders[1]
  if self.noise == 0 or champion.repeats >= judges.ENOUGH then return mean_of(champion) end
  return self.usual + (bounded(mean_of(champion)) - self.usual) * champion.repeats / judges.ENOUGH
end

---What a contender is probably worth, with some standard errors added. The fewer its scores, the more
---it is taken to be like its generation.
---@param contender nn.Contender
---@param errors number
---@param planned? integer trials that are still to come
---@return number
function Judge:worth(contender, errors, planned)
  if self.noise == 0 then return contender.first end
  local count, variance =
    contender.repeats + 1, math.max(contender.variance - self.noise, self.noise / 10)
  local own = (bounded(contender.first) + contender.repeats * bounded(contender.repeated)) / count
  local trust = variance / (variance + self.noise / count)
  local error = (1 / variance + (count + (planned or 0)) / self.noise) ^ -0.5
  return contender.mean + trust * (own - contender.mean) + errors * error
end

---@param contender nn.Contender
---@param score number
function Judge:note_repeat(contender, score)
  local before = mean_of(contender)
  local surprise = bounded(score) - bounded(before)
  self.repeats, contender.repeats = self.repeats + 1, contender.repeats + 1
  local spread = math.sqrt(math.max(self.noise, self.variance, contender.variance))
  local most = OUTLIER * (spread > 0 and spread or 1)
  local tamed = math.min(math.max(surprise, -most), most)
  local variance = tamed ^ 2 / (1 + 1 / math.max(contender.repeats - 1, 1))
  local usual = tamed == surprise and bounded(score) or bounded(contender.first) + tamed
  self.usual = self.usual + (usual - self.usual) / math.min(self.repeats, judges.ENOUGH)
  self.noise = self.noise + (variance - self.noise) / math.min(self.repeats, NOISE_MEMORY)
  if contender.repeats >= judges.ENOUGH and surprise == 0 then
    self.noise = self.noise / 2 -- so many equal scores show that the noise was an accident
  end
  contender.repeated = (surprise == 0 or contender.repeats == 1) and score
    or bounded(before) + surprise / contender.repeats
end

---@param net nn.Network
---@param score number
function Judge:admit(net, score)
  table.insert(self.contenders, {
    net = net,
    first = score,
    mean = self.mean,
    variance = self.variance,
    repeats = 0,
    repeated = 0,
  })
end

---Admits a network that has no score yet, as if it had been among the best.
---@param net nn.Network
---@param highest number of the generation
function Judge:nominate(net, highest)
  self:admit(net, math.min(self.mean + 2 * math.sqrt(self.variance), highest))
end

---Puts the champion first. Of equals, the latest wins.
function Judge:crown()
  local contenders, best, highest = self.contenders, 1, -math.huge
  for place, contender in ipairs(contenders) do
    local worth = (contender.repeats > 0 or self.noise == 0) and self:worth(contender, -2)
    if worth and worth >= highest then
      best, highest = place, worth
    end
  end
  contenders[1], contenders[best] = contenders[best], contenders[1]
  for _, trial in ipairs(self.trials) do
    trial.contender = trial.contender == best and 1
      or trial.contender == 1 and best
      or trial.contender
  end
end

---@param net nn.Network
---@return integer
local function fingerprint(net)
  return core.state(net).count > 0 and core.hash(net:parameters()) or 0
end

---Takes a generation's scores: first the members', and then the trials'.
---@param members nn.Network[]
---@param order integer[] of those, from the best
---@param scores number[]
---@return number mean
function Judge:hear(members, order, scores)
  local total, squares, count = 0, 0, 0
  for place = 1, #members do
    if math.abs(scores[place]) < LARGEST then
      total, count = total + (scores[place] + 0.0), count + 1
    end
  end
  self.mean = total / math.max(count, 1)
  for place = 1, #members do
    squares = squares + (math.abs(scores[place]) < LARGEST and (scores[place] - self.mean) ^ 2 or 0)
  end
  self.variance = squares / math.max(count - 1, 1)
  for place, trial in ipairs(self.trials) do
    local contender, score = self.contenders[trial.contender], scores[#members + place]
    if fingerprint(trial.net) == fingerprint(contender.net) then
      self:note_repeat(contender, score)
    else
      self:admit(trial.net:clone(), score) -- the user has changed it
    end
  end
  for place = 1, math.max(#self.trials // 2, 1) do
    self:admit(members[order[place]]:clone(), scores[order[place]])
  end
  self.trials = {}
  self:crown()
  return count > 0 and self.mean or scores[order[(#order + 1) // 2]]
end

---@param most integer how many stay, besides the champion
function Judge:dismiss(most)
  local rest = tables.ranked(
    { table.unpack(self.contenders, 2) },
    function(contender) return self:worth(contender, 2) end
  )
  self.contenders = table.move(rest, 1, math.min(most, #rest), 2, { self.contenders[1] })
end

local MOST_TRIALS = 50

---Each trial goes to whoever could then be worth the most, but the first is the champion's.
---@param population integer
---@param generation integer
function Judge:plan_trials(population, generation)
  local is_doubtful = self.repeats < ENOUGH_TO_TRUST or generation % NOW_AND_THEN == 0
  local count = self.noise > 0 and math.max(population // 4, 2) or is_doubtful and 1 or 0
  count = math.min(count, (population - 1) // 3, MOST_TRIALS)
  self:dismiss(self.noise > 0 and 2 * count or 0)
  local planned = tables.map(self.contenders, function() return 0 end)
  for number = 1, count do
    local best, highest = 1, -math.huge
    for place, contender in ipairs(number > 1 and self.contenders or {}) do
      local hope = self:worth(contender, 2, planned[place])
      if hope > highest then
        best, highest = place, hope
      end
    end
    planned[best], self.trials[number] =
      planned[best] + 1, { net = self.contenders[best].net:clone(), contender = best }
  end
end

return judges
