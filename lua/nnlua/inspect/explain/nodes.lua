-- The explanation of a graph or a chain of dense layers, node by node.

local catalog = require "nnlua.model.catalog"
local core = require "nnlua.core"
local losses = require "nnlua.inspect.explain.losses"
local new_explanation = require "nnlua.inspect.explain.explanation"
local parts = require "nnlua.model.parts"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local ACTIVATION, LOSS = catalog.rows.activation, catalog.rows.loss

---@param explanation nn.Explanation
local function write_inputs(explanation)
  local page, pieces = explanation.page, {}
  local kept, rest = page:largest(
    explanation.topology.levels[0].units,
    4,
    function(node) return explanation.numbers[node].value end
  )
  for i, node in ipairs(kept) do
    pieces[i] = ("%s = %s%s"):format(
      explanation:label(node),
      page:number(explanation.numbers[node].value),
      i < #kept and "," or ""
    )
  end
  pieces[#pieces + 1] = rest[1] and ("[and %s more]"):format(text.count(#rest))
  page:heading("Inputs")
  page:flow("  ", 2, pieces)
end

---The nodes that share a softmax with this one.
---@param explanation nn.Explanation
---@param node nn.StructureNode
---@return nn.StructureNode[]
local function rivals(explanation, node)
  return node.role == "outputs" and explanation.topology.outputs
    or explanation.topology.levels[node.level].units
end

---@param explanation nn.Explanation
---@param node nn.StructureNode
---@return string
local function activation_step(explanation, node)
  local page, sum = explanation.page, explanation.numbers[node].sum
  if node.activation ~= ACTIVATION.softmax then
    return ("%s(%s)"):format(explanation.function_name(node), page:number(sum))
  end
  local total = 0
  for _, rival in ipairs(rivals(explanation, node)) do
    total = total + math.exp(explanation.numbers[rival].sum)
  end
  if total == 0 or total == math.huge then return ("softmax(%s)"):format(page:number(sum)) end
  return ("exp(%s) / Σ exp(sum) = %s / %s"):format(
    page:number(sum),
    page:number(math.exp(sum)),
    page:number(total)
  )
end

---@param explanation nn.Explanation
---@param node nn.StructureNode
local function write_forward(explanation, node)
  local page, numbers, terms = explanation.page, explanation.numbers[node], {}
  for i, link in ipairs(explanation:links(node)) do
    local value = explanation.numbers[link.node].value
    terms[i] = { text = page:product(value, link.weight), value = value * link.weight }
  end
  page:equation(
    explanation:label(node),
    "sum",
    page.followed_by(page:sum(terms, "product"), "= " .. page:number(numbers.sum))
  )
  page:equation(
    "",
    "value",
    { activation_step(explanation, node), "= " .. page:number(numbers.value) }
  )
end

---What a node's value does to the loss: directly if it is an output, and through the nodes it feeds.
---@param explanation nn.Explanation
---@param node nn.StructureNode
---@return string[] pieces
---@return number
local function pull(explanation, node)
  local page, terms = explanation.page, {}
  if node.role == "outputs" then
    local words, slope = losses
      .text(explanation.state.loss)
      .slope(page, explanation.numbers[node].value, explanation.targets[node.column])
    terms[1] = {
      text = words .. (losses.divisor(explanation.state) > 1 and "/" .. losses.divisor(
        explanation.state
      ) or ""),
      value = slope / losses.divisor(explanation.state),
    }
  end
  for _, link in ipairs(explanation:links(node, true)) do
    local delta = explanation.numbers[link.node].delta
    terms[#terms + 1] = { text = page:product(link.weight, delta), value = link.weight * delta }
  end
  return page:sum(terms, "product")
end

---@param explanation nn.Explanation
---@param node nn.StructureNode
---@return string[]
local function delta_steps(explanation, node)
  local page, numbers, activation, loss =
    explanation.page, explanation.numbers[node], node.activation, explanation.state.loss
  local cancels = activation == ACTIVATION.sigmoid and loss == LOSS.binary_cross_entropy
    or activation == ACTIVATION.softmax and loss == LOSS.categorical_cross_entropy
  if cancels and node.role == "outputs" and not explanation:links(node, true)[1] then
    local form = losses.divisor(explanation.state) > 1
        and "(%s - %s) / " .. losses.divisor(explanation.state)
      or "%s - %s"
    return {
      form:format("value", "target"),
      "= "
        .. form:format(page:number(numbers.value), page:number(explanation.targets[node.column])),
    }
  end
  local pieces, total = pull(explanation, node)
  if activation == ACTIVATION.softmax then
    local mean = 0
    for _, rival in ipairs(rivals(explanation, node)) do
      mean = mean + explanation.numbers[rival].value * select(2, pull(explanation, rival))
    end
    pieces = page.bracketed(page.followed_by(pieces, "- Σ value×slope"))
    return page.followed_by(
      pieces,
      "× value",
      ("= (%s - %s) × %s"):format(
        page:number(total),
        page:factor(mean),
        page:number(numbers.value)
      )
    )
  end
  local slope = activation.id and core.slope(activation.id, numbers.sum)
    or activation[2](numbers.sum)
  return page.followed_by(
    page.bracketed(pieces),
    ("× %s'(%s)"):format(explanation.function_name(node), page:number(numbers.sum)),
    ("= %s × %s"):format(page:number(total), page:factor(slope))
  )
end

---@param explanation nn.Explanation
---@param node nn.StructureNode
---@param shown nn.Link[] gains those whose gradients are written
local function write_backward(explanation, node, shown)
  local page, delta = explanation.page, explanation.numbers[node].delta
  page:equation(
    explanation:label(node),
    "delta",
    page.followed_by(delta_steps(explanation, node), "= " .. page:number(delta))
  )
  local learned, state = {}, explanation.state
  for _, link in ipairs(explanation:links(node)) do
    learned[#learned + 1] = not parts.is_frozen(state, link.number) and link or nil
  end
  if #learned < #explanation:links(node) then
    page:say("Its frozen weights get no gradient.", page.margin + 4)
  end
  local kept, rest = page:largest(
    learned,
    1,
    function(link) return explanation.gradient:get(1, link.number) end
  )
  local width = 0
  for _, link in ipairs(kept) do
    width = math.max(width, text.width(explanation:label(link.node)))
  end
  for _, link in ipairs(kept) do
    local label = explanation:label(link.node)
    shown[#shown + 1], link.to = link, node
    local pieces = {
      page:product(explanation.numbers[link.node].value, delta),
      "= " .. page:number(explanation.gradient:get(1, link.number)),
    }
    pieces[3] = rest[1] and ("[and %s more]"):format(text.count(#rest))
    page:equation("", "gradient from " .. label .. (" "):rep(width - text.width(label)), pieces)
  end
end

---@param explanation nn.Explanation
---@param rate? number
local function write_learning(explanation, rate)
  local page, shown = explanation.page, {}
  local outputs = tables.map(
    explanation.topology.outputs,
    function(node) return explanation.numbers[node].value end
  )
  losses.write(page, explanation.state, outputs, explanation.targets, explanation.loss)
  page:heading("BACKWARD PASS")
  page:say(
    "A node's delta is the slope of the loss by its sum: weight×delta over the nodes that it feeds, "
      .. "times the slope of its activation. A weight's gradient is the value that it carries times the delta where it ends."
  )
  explanation:each_node(true, function(node) write_backward(explanation, node, shown) end)
  losses.write_update(page, explanation.net, explanation --[[@as table]], rate, function(step)
    local kept = page:largest(
      shown,
      2,
      function(link) return explanation.gradient:get(1, link.number) end
    )
    for place, link in ipairs(kept) do
      local label = explanation:label(link.node)
      page:equation(
        place > 1 and kept[place - 1].to == link.to and "" or explanation:label(link.to),
        "weight from " .. label .. (" "):rep(page.margin - text.width(label)),
        step(link.number)
      )
    end
  end)
end

---@param net nn.Network
---@param x nn.Rows
---@param y? nn.Targets
---@param options table
---@return nn.Page
return function(net, x, y, options)
  local explanation = new_explanation(net, x, y, options)
  local page = explanation.page
  page:heading("FORWARD PASS")
  page:say("A node adds up value×weight over its connections, and then activates that sum.")
  if not page.is_whole then
    page:say("Only the largest numbers are shown; brackets say what is left out.")
  end
  if explanation.state.scaling then
    page:say("Inputs and targets are shown as the network sees them, after its scaling.")
  end
  write_inputs(explanation)
  explanation:each_node(false, function(node) write_forward(explanation, node) end)
  if explanation.loss then write_learning(explanation, options.lr) end
  return page
end
