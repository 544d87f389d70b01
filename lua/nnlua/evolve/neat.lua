-- NEAT (Stanley and Miikkulainen, 2002), on feed-forward graphs. Genomes compete within *species*, so
-- that a new structure has time to prove itself.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local genomes = require "nnlua.evolve.genome"
local graphs = require "nnlua.model.graph"
local states = require "nnlua.model.state"
local structure = require "nnlua.inspect.structure"
local tables = require "nnlua.support.tables"

local neat = {}

local DEFAULTS = { sigma = 2.5, add_node = 0.5, add_connection = 0.8, crossover = 0.5 }
local PER_SPECIES, USUAL_MOST_SPECIES = 15, 20 -- each genome may be compared with every species
local FIRST_THRESHOLD, LEAST_THRESHOLD, THRESHOLD_STEP = 2, 0.05, 1.15
local PRESSURE = 8 -- the power of a rank that is its fitness
local PATIENCE = 15 -- generations that a species may go without a record
local BREEDERS = 0.2 -- the share of a species that has children
local LEAST_WITH_ELITE = 5 -- children of a species whose best lives on
local MUTATED = 0.6 -- the share of a child's weights that change
local MOST_AT_FIRST = 100000 -- connections
local FREE_GROWTH = 12 -- added genes, past which growth slows

local SETTINGS = {
  sigma = check.number("from 0 to 1e10", function(sigma) return sigma >= 0 and sigma <= 1e10 end),
  add_node = check.probability,
  add_connection = check.probability,
  crossover = check.probability,
  species = check.whole(1),
}

local check_activation = check.one_of(catalog.names.activation)
neat.RULES =
  tables.merged(SETTINGS, { population = check.whole(2, 100000), activation = check_activation })

---@class nn.Species
---@field model nn.Genome that others are compared with
---@field record number
---@field idle integer generations since it was set
---@field members? integer[] places in this generation, from the best

---@class nn.NeatBrood
---@field founder nn.Network a graph
---@field settings table
---@field innovations nn.Innovations
---@field genomes nn.Genome[]
---@field species nn.Species[]
---@field threshold number the distance within a species
---@field built? table<string, nn.Network> the last generation's graphs, by their genes

---@param brood nn.NeatBrood
---@param genome nn.Genome
---@param genes integer[] those that are on
---@return nn.Network
local function build(brood, genome, genes)
  local founder, innovations = assert(core.state(brood.founder).graph), brood.innovations
  local graph = tables.merged(
    founder,
    { from = {}, to = {}, hidden = genomes.hidden(genome, innovations, founder) }
  )
  for c, gene in ipairs(genes) do
    graph.from[c], graph.to[c] = innovations.from[gene], innovations.to[gene]
  end
  return states.twin(brood.founder, nil, graphs.record(graph))
end

---Most genomes have a structure that is known, and its graph need only be copied.
---@param brood nn.NeatBrood
---@return nn.Network[]
local function networks_of(brood)
  local before, built, keys = brood.built or {}, {}, {}
  brood.built = built
  return tables.map(brood.genomes, function(genome)
    local genes, weights = {}, {}
    for place, gene in ipairs(genome.genes) do
      if not genome.is_off[gene] then
        genes[#genes + 1], weights[#genes + 1] = gene, genome.weights[place]
      end
    end
    local key = keys[genome.genes] or table.concat(genes, " ")
    keys[genome.genes], built[key] = key, built[key] or before[key] or build(brood, genome, genes)
    return built[key]:clone():set_parameters(weights)
  end)
end

---Takes over any weights that the user has changed.
---@param genome nn.Genome
---@param net nn.Network
---@param innovations nn.Innovations
local function read_weights(genome, net, innovations)
  local graph, weights, c = assert(core.state(net).graph), net:parameters():totable()[1], 1
  for place, gene in ipairs(genome.genes) do
    if graph.from[c] == innovations.from[gene] and graph.to[c] == innovations.to[gene] then
      genome.weights[place], c = weights[c], c + 1
    end
  end
end

---@param genome nn.Genome
---@param sigma number
---@param rate number
local function perturb(genome, sigma, rate)
  genome.weights = core.perturb(core.tensor(genome.weights), sigma, rate):totable()[1]
end

---A network without hidden nodes does not say what those should be.
---@param net nn.Network
---@param name? string
---@return nn.Network
local function founder_of(net, name)
  local has_hidden, count = false, core.state(net).count
  if count > MOST_AT_FIRST then
    check.fail(
      "NEAT starts from a small network: this has %d weights, and the limit is %d",
      count,
      MOST_AT_FIRST
    )
  end
  for _, node in ipairs(structure.of(net, "NEAT"):list()) do
    has_hidden = has_hidden or node.role == "hidden"
  end
  if next(core.state(net).frozen) then
    check.fail("NEAT changes all weights: call unfreeze first")
  end
  if name == "softmax" then check.fail("a hidden node cannot have a softmax") end
  local old = net:tograph()
  local graph = tables.merged(assert(core.state(old).graph))
  graph.activations = tables.merged(graph.activations)
  for _, node in ipairs(structure.of(old):list()) do
    if node.role == "hidden" then graph.activations[node.index] = node.activation end
  end
  if name or (not has_hidden and graph.activation == graph.output) then
    graph.activation = catalog.activation(name or "tanh")
  end
  return states.twin(old, nil, graphs.record(graph)):set_parameters(old:parameters())
end

---@param net nn.Network
---@param options table
---@return nn.NeatBrood
---@return nn.Network[]
function neat.start(net, options)
  local founder, population = founder_of(net, options.activation), options.population or 150
  local settings = tables.merged(
    tables.merged(
      DEFAULTS,
      { species = math.min(math.ceil(population / PER_SPECIES), USUAL_MOST_SPECIES) }
    ),
    options
  )
  settings.population, settings.activation = nil, nil
  local graph, genes = assert(core.state(founder).graph), {}
  local innovations =
    { from = {}, to = {}, split = {}, highest_node = structure.of(founder).highest_index }
  for c, from in ipairs(graph.from) do
    genes[c] = genomes.innovation(innovations, from, graph.to[c])
  end
  local brood = {
    founder = founder,
    settings = settings,
    innovations = innovations,
    genomes = {},
    species = {},
    threshold = FIRST_THRESHOLD,
  }
  for i = 1, population do
    brood.genomes[i] = { genes = genes, is_off = {}, weights = founder:parameters():totable()[1] }
    if i > 1 then perturb(brood.genomes[i], settings.sigma * 0.6, 1) end
  end
  return brood, networks_of(brood)
end

---Puts each genome into the first species that it is near. The threshold moves towards one that gives
---the number of species asked for.
---@param brood nn.NeatBrood
---@param order integer[]
---@param scores number[]
local function speciate(brood, order, scores)
  local all, alive = brood.species, {}
  for _, place in ipairs(order) do
    local genome, home = brood.genomes[place], 1
    while all[home] and genomes.distance(genome, all[home].model) > brood.threshold do
      home = home + 1
    end
    local species = all[home] or { model = genome, record = scores[place], idle = -1 }
    if not species.members then
      species.members, alive[#alive + 1] = {}, species
    end
    all[home] = species
    table.insert(species.members, place)
  end
  for _, species in ipairs(alive) do
    local best = species.members[1]
    species.idle = scores[best] > species.record and 0 or species.idle + 1
    species.model, species.record = brood.genomes[best], math.max(species.record, scores[best])
  end
  local excess = #alive - brood.settings.species
  brood.threshold = math.min(
    math.max(brood.threshold * THRESHOLD_STEP ^ math.min(math.max(excess, -1), 1), LEAST_THRESHOLD),
    1e6
  )
  brood.species = alive
end

---A genome's fitness comes from its rank, so scores may have any scale, and it is shared with its
---species. One that has stopped improving dies out, unless it leads.
---@param brood nn.NeatBrood
---@param order integer[]
---@param count integer
---@return integer[] children of each species
local function share_out(brood, order, count)
  local fitness, shares, total = {}, {}, 0
  for rank, place in ipairs(order) do
    fitness[place] = (1 - (rank - 1) / #order) ^ PRESSURE
  end
  for number, species in ipairs(brood.species) do
    shares[number] = 0
    for _, place in ipairs((number == 1 or species.idle < PATIENCE) and species.members or {}) do
      shares[number] = shares[number] + fitness[place] / #species.members
    end
    total = total + shares[number]
  end
  local children, left = {}, count
  for number = #shares, 1, -1 do
    children[number] = number == 1 and left
      or math.min(math.floor(count * shares[number] / total + 0.5), left - 1)
    left = left - children[number]
  end
  return children
end

---@param brood nn.NeatBrood
---@param members integer[] of a species, from the best
---@return nn.Genome
local function child_of(brood, members)
  local settings, founder = brood.settings, assert(core.state(brood.founder).graph)
  local function rank() return 1 + math.floor(core.uniform() * math.max(#members * BREEDERS, 1)) end
  local first = rank()
  local second = core.uniform() < settings.crossover and rank() or first
  local child = genomes.cross(
    brood.genomes[members[math.min(first, second)]],
    brood.genomes[members[math.max(first, second)]]
  )
  local growth = FREE_GROWTH / math.max(#child.genes - #founder.from, FREE_GROWTH)
  if core.uniform() < settings.add_node * growth then
    genomes.add_node(child, brood.innovations, founder)
  end
  if core.uniform() < settings.add_connection * growth then
    genomes.add_connection(child, brood.innovations, founder)
  end
  -- Some children leap and some edge forward, so that one sigma serves early and late.
  perturb(child, settings.sigma * 10 ^ -core.uniform(), MUTATED)
  return child
end

---@param brood nn.NeatBrood
---@param parents nn.Network[]
---@param order integer[]
---@param scores number[]
---@param count integer
---@return nn.Network[]
function neat.breed(brood, parents, order, scores, count)
  for place, net in ipairs(parents) do
    read_weights(brood.genomes[place], net, brood.innovations)
  end
  speciate(brood, order, scores)
  local children, next_genomes = share_out(brood, order, count), {}
  for number, species in ipairs(brood.species) do
    for place = 1, children[number] do
      local keeps_best = place == 1 and (number == 1 or children[number] >= LEAST_WITH_ELITE)
      local best = species.model
      table.insert(
        next_genomes,
        keeps_best and genomes.cross(best, best) or child_of(brood, species.members)
      )
    end
    species.members = nil
  end
  brood.genomes = next_genomes
  return networks_of(brood)
end

---@param brood nn.NeatBrood
---@return table
function neat.facts(brood) return { species = math.max(#brood.species, 1) } end

---@param brood nn.NeatBrood
---@return table
function neat.pack(brood)
  local innovations, species = brood.innovations, brood.species
  return {
    founder = brood.founder,
    settings = brood.settings,
    threshold = brood.threshold,
    innovations = core.tensor({ innovations.from, innovations.to, innovations.split }):transpose(),
    highest_node = innovations.highest_node,
    genomes = genomes.pack(brood.genomes),
    models = genomes.pack(tables.map(species, function(each) return each.model end)),
    records = species[1]
      and core.tensor(tables.map(species, function(each) return { each.record, each.idle } end)),
  }
end

---@param rows nn.Tensor
---@param highest_node integer
---@return nn.Innovations
local function innovations_of(rows, highest_node)
  local lists, node = rows:transpose():totable(), check.list_of(check.whole(-1, highest_node))
  return {
    from = node(lists[1], "its nodes"),
    to = node(lists[2], "its nodes"),
    split = node(lists[3], "its nodes"),
    highest_node = highest_node,
  }
end

---@param stored table
---@param rules nn.SearchRules
---@param members nn.Network[]
---@return nn.NeatBrood
function neat.restore(stored, rules, members)
  local parts = check.record({
    founder = rules.network,
    settings = check.record(SETTINGS),
    threshold = check.positive,
    innovations = rules.tensor(false, 3),
    highest_node = check.whole(0, 1 << 53),
    genomes = rules.tensor(false, 4),
  }, { models = rules.tensor(false, 4), records = rules.tensor(false, 2) })(
    stored,
    "its population"
  )
  local innovations = innovations_of(parts.innovations, parts.highest_node)
  local brood = {
    founder = parts.founder,
    settings = parts.settings,
    threshold = parts.threshold,
    innovations = innovations,
    genomes = genomes.unpack(parts.genomes, innovations),
    species = {},
  }
  local models = parts.models and genomes.unpack(parts.models, innovations) or {}
  for number, row in
    ipairs(check.list(parts.records and parts.records:totable() or {}, "its species", #models))
  do
    brood.species[number] = { model = models[number], record = row[1], idle = row[2] }
  end
  for _, net in
    ipairs(
      tables.merged(
        check.list(members, "its networks", #brood.genomes),
        { [#members + 1] = parts.founder }
      )
    )
  do
    if not core.state(net).graph then check.fail("one of its networks is not a graph") end
  end
  networks_of(brood) -- refuses genes that make no graph
  return brood
end

return neat
