-- NEAT's genomes. A gene is a connection, known by its *innovation number*: the same two ends have
-- the same number in every genome, so genomes of any structure can be lined up.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local tables = require "nnlua.support.tables"

local genomes = {}

-- As in the paper: the chance that a child averages its parents' weights, and their part in a distance.
local BLENDING, WEIGHTS_IN_DISTANCE = 0.4, 0.4

---Its lists are in the order of the innovation numbers. Those of structure are replaced, never edited.
---@class nn.Genome
---@field genes integer[]
---@field is_off table<integer, true> by innovation number
---@field weights number[]

---All the connections that a search has come up with, by innovation number.
---@class nn.Innovations
---@field from integer[]
---@field to integer[]
---@field split integer[] the node that was put into each, or -1
---@field highest_node integer
---@field numbers? table<string, integer> by their ends

---@param innovations nn.Innovations
---@param from integer
---@param to integer
---@return integer
function genomes.innovation(innovations, from, to)
  local numbers = innovations.numbers or {}
  for number = 1, innovations.numbers and 0 or #innovations.from do
    numbers[innovations.from[number] .. " " .. innovations.to[number]] = number
  end
  local key, new = from .. " " .. to, #innovations.from + 1
  if not numbers[key] then
    numbers[key], innovations.from[new], innovations.to[new], innovations.split[new] =
      new, from, to, -1
  end
  innovations.numbers = numbers
  return numbers[key]
end

---@param count integer
---@return integer from 1
local function below(count) return 1 + math.floor(count * core.uniform()) end

---@param list any[]
---@return any
local function pick(list) return list[below(#list)] end

---@param genome nn.Genome
---@param gene integer
---@param weight number
local function insert(genome, gene, weight)
  local genes, place = tables.merged(genome.genes), #genome.genes + 1
  while place > 1 and genes[place - 1] > gene do
    place = place - 1
  end
  table.insert(genes, place, gene)
  table.insert(genome.weights, place, weight)
  genome.genes = genes
end

---The founder's hidden nodes, and then those that the genes have added.
---@param genome nn.Genome
---@param innovations nn.Innovations
---@param founder nn.Graph
---@return integer[]
function genomes.hidden(genome, innovations, founder)
  local hidden, is_known = tables.merged(founder.hidden), {}
  for _, list in ipairs { founder.hidden, founder.outputs } do
    for _, node in ipairs(list) do
      is_known[node] = true
    end
  end
  for _, gene in ipairs(genome.genes) do
    local node = innovations.to[gene]
    hidden[#hidden + 1], is_known[node] = not is_known[node] and node or nil, true
  end
  return hidden
end

---Puts a node into a connection, so that at first little changes.
---@param genome nn.Genome
---@param innovations nn.Innovations
---@param founder nn.Graph
function genomes.add_node(genome, innovations, founder)
  local place, bias = below(#genome.genes), founder.bias[1]
  local gene = genome.genes[place]
  local from, to = innovations.from[gene], innovations.to[gene]
  if genome.is_off[gene] or from == bias then return end
  if innovations.split[gene] < 0 then
    innovations.highest_node = innovations.highest_node + 1
    innovations.split[gene] = innovations.highest_node
  end
  local node = innovations.split[gene]
  insert(genome, genomes.innovation(innovations, node, to), genome.weights[place])
  insert(genome, genomes.innovation(innovations, from, node), 1)
  if bias then insert(genome, genomes.innovation(innovations, bias, node), 0) end
  genome.is_off = tables.merged(genome.is_off, { [gene] = true })
end

---@param genome nn.Genome
---@param innovations nn.Innovations
---@param to integer
---@return table<integer, true> the nodes that cannot feed it: those that do, and those that it leads to
local function barred_from(genome, innovations, to)
  local targets, barred, reached, queue = {}, {}, { [to] = true }, { to }
  for _, gene in ipairs(genome.genes) do
    local from = innovations.from[gene]
    targets[from] = targets[from] or {}
    table.insert(targets[from], innovations.to[gene])
    if innovations.to[gene] == to then barred[from] = true end
  end
  for _, node in ipairs(queue) do
    barred[node] = true
    for _, target in ipairs(targets[node] or {}) do
      queue[#queue + 1], reached[target] = not reached[target] and target or nil, true
    end
  end
  return barred
end

---@param genome nn.Genome
---@param innovations nn.Innovations
---@param founder nn.Graph
function genomes.add_connection(genome, innovations, founder)
  local hidden, sources = genomes.hidden(genome, innovations, founder), {}
  local place = below(#hidden + #founder.outputs)
  local to = hidden[place] or founder.outputs[place - #hidden]
  local barred = barred_from(genome, innovations, to)
  for _, list in ipairs { founder.inputs, founder.bias, hidden } do
    for _, node in ipairs(list) do
      sources[#sources + 1] = not barred[node] and node or nil
    end
  end
  if sources[1] then insert(genome, genomes.innovation(innovations, pick(sources), to), 0) end
end

---The child has the fitter parent's structure. Genes that both have come from either.
---@param fitter nn.Genome
---@param other nn.Genome
---@return nn.Genome
function genomes.cross(fitter, other)
  local weights, at, blends = tables.merged(fitter.weights), 1, core.uniform() < BLENDING
  for place, gene in ipairs(fitter ~= other and fitter.genes or {}) do
    while other.genes[at] and other.genes[at] < gene do
      at = at + 1
    end
    if other.genes[at] == gene then
      local share = blends and 0.5 or math.floor(2 * core.uniform())
      weights[place] = weights[place] + share * (other.weights[at] - weights[place])
    end
  end
  return { genes = fitter.genes, is_off = fitter.is_off, weights = weights }
end

---The genes that only one has, and the mean difference of the weights that both have.
---@param a nn.Genome
---@param b nn.Genome
---@return number
function genomes.distance(a, b)
  local at, shared, difference, genes = 1, 0, 0, b.genes
  for place, gene in ipairs(a.genes) do
    while genes[at] and genes[at] < gene do
      at = at + 1
    end
    if genes[at] == gene then
      shared, difference = shared + 1, difference + math.abs(a.weights[place] - b.weights[at])
    end
  end
  return #a.genes + #genes - 2 * shared + WEIGHTS_IN_DISTANCE * difference / math.max(shared, 1)
end

---One row for each gene: its genome's place, its number, its weight, and 1 if it is off.
---@param list nn.Genome[]
---@return nn.Tensor?
function genomes.pack(list)
  local rows = {}
  for number, genome in ipairs(list) do
    for place, gene in ipairs(genome.genes) do
      rows[#rows + 1] = { number, gene, genome.weights[place], genome.is_off[gene] and 1 or 0 }
    end
  end
  return rows[1] and core.tensor(rows)
end

---@param rows nn.Tensor
---@param innovations nn.Innovations
---@return nn.Genome[]
function genomes.unpack(rows, innovations)
  local list = {}
  for _, row in ipairs(rows:totable()) do
    local number = check.whole(math.max(#list, 1), #list + 1)(row[1], "a genome's place")
    local genome = list[number] or { genes = {}, weights = {}, is_off = {} }
    local count = #genome.genes
    local gene = check.whole((genome.genes[count] or 0) + 1, #innovations.from)(row[2], "a gene")
    genome.genes[count + 1], genome.weights[count + 1] = gene, check.finite(row[3], "a weight")
    list[number], genome.is_off[gene] = genome, row[4] == 1 or nil
  end
  return list
end

return genomes
