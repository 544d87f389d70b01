-- net:explain: one pass, as a teacher would write it. Sums, values, deltas, gradients and the loss
-- are the engine's own numbers.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local loss_text = require "nnlua.inspect.explain.losses"
local new_explanation = require "nnlua.inspect.explain.explanation"
local text = require "nnlua.support.text"

local explain = {}

local ACTIVATION, LOSS = catalog.rows.activation, catalog.rows.loss

---@param pieces string[]
---@param ... string
---@return string[]
local function followed_by(pieces, ...)
  return table.move({ ... }, 1, select("#", ...), #pieces + 1, pieces)
end

---@param pieces string[]
---@return string[]
local function bracketed(pieces)
  if #pieces == 1 then return pieces end
  pieces[1], pieces[#pieces] = "(" .. pieces[1], pieces[#pieces] .. ")"
  return pieces
end

---@param explanation nn.Explanation
local function write_inputs(explanation)
  local page, pieces = explanation.page, {}
  local kept, rest = explanation:largest(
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
    followed_by(explanation:sum(terms, "product"), "= " .. page:number(numbers.sum))
  )
  page:equation(
    "",
    "value",
    { activation_step(explanation, node), "= " .. page:number(numbers.value) }
  )
end

---How many terms the loss averages.
---@param explanation nn.Explanation
---@return integer
local function divisor(explanation)
  return explanation.state.loss == LOSS.categorical_cross_entropy and 1 or explanation.state.outputs
end

---@param explanation nn.Explanation
local function write_loss(explanation)
  local page, loss, terms = explanation.page, explanation.state.loss, {}
  for column, node in ipairs(explanation.topology.outputs) do
    local p, y = explanation.numbers[node].value, explanation.targets[column]
    if y ~= 0 or loss ~= LOSS.categorical_cross_entropy then
      terms[#terms + 1] =
        { text = loss_text(loss).term(page, p, y), value = (loss.call or loss[1])(p, y) }
    end
  end
  local pieces = explanation:sum(terms, "term")
  if divisor(explanation) > 1 then followed_by(bracketed(pieces), "/ " .. divisor(explanation)) end
  page:heading(("Loss (%s), of each output against its target"):format(text.plain(loss.name)))
  page:flow("  loss = ", 9, followed_by(pieces, "= " .. page:number(explanation.loss)))
end

---What a node's value does to the loss: directly if it is an output, and through the nodes it feeds.
---@param explanation nn.Explanation
---@param node nn.StructureNode
---@return string[] pieces
---@return number
local function pull(explanation, node)
  local page, terms = explanation.page, {}
  if node.role == "outputs" then
    local words, slope = loss_text(explanation.state.loss).slope(
      page,
      explanation.numbers[node].value,
      explanation.targets[node.column]
    )
    terms[1] = {
      text = words .. (divisor(explanation) > 1 and "/" .. divisor(explanation) or ""),
      value = slope / divisor(explanation),
    }
  end
  for _, link in ipairs(explanation:links(node, true)) do
    local delta = explanation.numbers[link.node].delta
    terms[#terms + 1] = { text = page:product(link.weight, delta), value = link.weight * delta }
  end
  return explanation:sum(terms, "product")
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
    local form = divisor(explanation) > 1 and "(%s - %s) / " .. divisor(explanation) or "%s - %s"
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
    pieces = bracketed(followed_by(pieces, "- Σ value×slope"))
    return followed_by(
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
  return followed_by(
    bracketed(pieces),
    ("× %s'(%s)"):format(explanation.function_name(node), page:number(numbers.sum)),
    ("= %s × %s"):format(page:number(total), page:factor(slope))
  )
end

---@param explanation nn.Explanation
---@param node nn.StructureNode
local function write_backward(explanation, node)
  local page, delta = explanation.page, explanation.numbers[node].delta
  page:equation(
    explanation:label(node),
    "delta",
    followed_by(delta_steps(explanation, node), "= " .. page:number(delta))
  )
  local kept, rest = explanation:largest(
    explanation:links(node),
    1,
    function(link) return explanation.gradient:get(1, link.number) end
  )
  local width = 0
  for _, link in ipairs(kept) do
    width = math.max(width, text.width(explanation:label(link.node)))
  end
  for _, link in ipairs(kept) do
    local label = explanation:label(link.node)
    local pieces = {
      page:product(explanation.numbers[link.node].value, delta),
      "= " .. page:number(explanation.gradient:get(1, link.number)),
    }
    pieces[3] = rest[1] and ("[and %s more]"):format(text.count(#rest))
    page:equation("", "gradient from " .. label .. (" "):rep(width - text.width(label)), pieces)
  end
end

local RULES = { digits = check.whole(1, 15), full = check.boolean }

---@param net nn.Network
---@param x nn.Rows
---@param y? any
---@param given? table
---@return string
function explain.explain(net, x, y, given)
  if given == nil and type(y) == "table" and rawlen(y) == 0 then
    y, given = nil, y
  end
  local explanation =
    new_explanation(net, x, y, check.options(given, "explain", RULES, { digits = 4 }))
  local page = explanation.page
  page:heading("FORWARD PASS")
  page:say("A node adds up value×weight over its connections, and then activates that sum.")
  if not explanation.is_whole then
    page:say("Only the largest numbers are shown; brackets say what is left out.")
  end
  if explanation.state.scaling then
    page:say("Inputs and targets are shown as the network sees them, after its scaling.")
  end
  write_inputs(explanation)
  explanation:each_node(false, function(node) write_forward(explanation, node) end)
  if explanation.loss then
    write_loss(explanation)
    page:heading("BACKWARD PASS")
    page:say(
      "A node's delta is the slope of the loss by its sum: weight×delta over the nodes that it feeds, "
        .. "times the slope of its activation. A weight's gradient is the value that it carries times the delta where it ends."
    )
    explanation:each_node(true, function(node) write_backward(explanation, node) end)
  end
  return table.concat(page.lines, "\n")
end

return explain
