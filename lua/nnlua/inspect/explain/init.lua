-- net:explain: one pass, as a teacher would write it. Sums, values, deltas, gradients and the loss
-- are the engine's own numbers.

local catalog = require "nnlua.model.catalog"
local check = require "nnlua.support.check"
local core = require "nnlua.core"
local loss_text = require "nnlua.inspect.explain.losses"
local new_lesson = require "nnlua.inspect.explain.explanation"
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

---@param lesson nn.Lesson
local function write_inputs(lesson)
  local board, pieces = lesson.board, {}
  local kept, rest = lesson:largest(
    lesson.shape.levels[0].units,
    4,
    function(node) return lesson.numbers[node].value end
  )
  for i, node in ipairs(kept) do
    pieces[i] = ("%s = %s%s"):format(
      lesson:label(node),
      board:number(lesson.numbers[node].value),
      i < #kept and "," or ""
    )
  end
  pieces[#pieces + 1] = rest[1] and ("[and %s more]"):format(text.count(#rest))
  board:heading("Inputs")
  board:flow("  ", 2, pieces)
end

---The nodes that share a softmax with this one.
---@param lesson nn.Lesson
---@param node nn.StructureNode
---@return nn.StructureNode[]
local function rivals(lesson, node)
  return node.role == "outputs" and lesson.shape.outputs or lesson.shape.levels[node.level].units
end

---@param lesson nn.Lesson
---@param node nn.StructureNode
---@return string
local function activation_step(lesson, node)
  local board, sum = lesson.board, lesson.numbers[node].sum
  if node.activation ~= ACTIVATION.softmax then
    return ("%s(%s)"):format(lesson.function_name(node), board:number(sum))
  end
  local total = 0
  for _, rival in ipairs(rivals(lesson, node)) do
    total = total + math.exp(lesson.numbers[rival].sum)
  end
  if total == 0 or total == math.huge then return ("softmax(%s)"):format(board:number(sum)) end
  return ("exp(%s) / Σ exp(sum) = %s / %s"):format(
    board:number(sum),
    board:number(math.exp(sum)),
    board:number(total)
  )
end

---@param lesson nn.Lesson
---@param node nn.StructureNode
local function write_forward(lesson, node)
  local board, numbers, terms = lesson.board, lesson.numbers[node], {}
  for i, link in ipairs(lesson:links(node)) do
    local value = lesson.numbers[link.node].value
    terms[i] = { text = board:product(value, link.weight), value = value * link.weight }
  end
  board:equation(
    lesson:label(node),
    "sum",
    followed_by(lesson:sum(terms, "product"), "= " .. board:number(numbers.sum))
  )
  board:equation(
    "",
    "value",
    { activation_step(lesson, node), "= " .. board:number(numbers.value) }
  )
end

---How many terms the loss averages.
---@param lesson nn.Lesson
---@return integer
local function divisor(lesson)
  return lesson.state.loss == LOSS.categorical_cross_entropy and 1 or lesson.state.outputs
end

---@param lesson nn.Lesson
local function write_loss(lesson)
  local board, loss, terms = lesson.board, lesson.state.loss, {}
  for column, node in ipairs(lesson.shape.outputs) do
    local p, y = lesson.numbers[node].value, lesson.targets[column]
    if y ~= 0 or loss ~= LOSS.categorical_cross_entropy then
      terms[#terms + 1] =
        { text = loss_text(loss).term(board, p, y), value = (loss.call or loss[1])(p, y) }
    end
  end
  local pieces = lesson:sum(terms, "term")
  if divisor(lesson) > 1 then followed_by(bracketed(pieces), "/ " .. divisor(lesson)) end
  board:heading(("Loss (%s), of each output against its target"):format(text.plain(loss.name)))
  board:flow("  loss = ", 9, followed_by(pieces, "= " .. board:number(lesson.loss)))
end

---What a node's value does to the loss: directly if it is an output, and through the nodes it feeds.
---@param lesson nn.Lesson
---@param node nn.StructureNode
---@return string[] pieces
---@return number
local function pull(lesson, node)
  local board, terms = lesson.board, {}
  if node.role == "outputs" then
    local words, slope = loss_text(lesson.state.loss).slope(
      board,
      lesson.numbers[node].value,
      lesson.targets[node.column]
    )
    terms[1] = {
      text = words .. (divisor(lesson) > 1 and "/" .. divisor(lesson) or ""),
      value = slope / divisor(lesson),
    }
  end
  for _, link in ipairs(lesson:links(node, true)) do
    local delta = lesson.numbers[link.node].delta
    terms[#terms + 1] = { text = board:product(link.weight, delta), value = link.weight * delta }
  end
  return lesson:sum(terms, "product")
end

---@param lesson nn.Lesson
---@param node nn.StructureNode
---@return string[]
local function delta_steps(lesson, node)
  local board, numbers, activation, loss =
    lesson.board, lesson.numbers[node], node.activation, lesson.state.loss
  local cancels = activation == ACTIVATION.sigmoid and loss == LOSS.binary_cross_entropy
    or activation == ACTIVATION.softmax and loss == LOSS.categorical_cross_entropy
  if cancels and node.role == "outputs" and not lesson:links(node, true)[1] then
    local form = divisor(lesson) > 1 and "(%s - %s) / " .. divisor(lesson) or "%s - %s"
    return {
      form:format("value", "target"),
      "= " .. form:format(board:number(numbers.value), board:number(lesson.targets[node.column])),
    }
  end
  local pieces, total = pull(lesson, node)
  if activation == ACTIVATION.softmax then
    local mean = 0
    for _, rival in ipairs(rivals(lesson, node)) do
      mean = mean + lesson.numbers[rival].value * select(2, pull(lesson, rival))
    end
    pieces = bracketed(followed_by(pieces, "- Σ value×slope"))
    return followed_by(
      pieces,
      "× value",
      ("= (%s - %s) × %s"):format(
        board:number(total),
        board:factor(mean),
        board:number(numbers.value)
      )
    )
  end
  local slope = activation.id and core.slope(activation.id, numbers.sum)
    or activation[2](numbers.sum)
  return followed_by(
    bracketed(pieces),
    ("× %s'(%s)"):format(lesson.function_name(node), board:number(numbers.sum)),
    ("= %s × %s"):format(board:number(total), board:factor(slope))
  )
end

---@param lesson nn.Lesson
---@param node nn.StructureNode
local function write_backward(lesson, node)
  local board, delta = lesson.board, lesson.numbers[node].delta
  board:equation(
    lesson:label(node),
    "delta",
    followed_by(delta_steps(lesson, node), "= " .. board:number(delta))
  )
  local kept, rest = lesson:largest(
    lesson:links(node),
    1,
    function(link) return lesson.gradient:get(1, link.number) end
  )
  local width = 0
  for _, link in ipairs(kept) do
    width = math.max(width, text.width(lesson:label(link.node)))
  end
  for _, link in ipairs(kept) do
    local label = lesson:label(link.node)
    local pieces = {
      board:product(lesson.numbers[link.node].value, delta),
      "= " .. board:number(lesson.gradient:get(1, link.number)),
    }
    pieces[3] = rest[1] and ("[and %s more]"):format(text.count(#rest))
    board:equation("", "gradient from " .. label .. (" "):rep(width - text.width(label)), pieces)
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
  local lesson = new_lesson(net, x, y, check.options(given, "explain", RULES, { digits = 4 }))
  local board = lesson.board
  board:heading("FORWARD PASS")
  board:say("A node adds up value×weight over its connections, and then activates that sum.")
  if not lesson.is_whole then
    board:say("Only the largest numbers are shown; brackets say what is left out.")
  end
  if lesson.state.scaling then
    board:say("Inputs and targets are shown as the network sees them, after its scaling.")
  end
  write_inputs(lesson)
  lesson:each_node(false, function(node) write_forward(lesson, node) end)
  if lesson.loss then
    write_loss(lesson)
    board:heading("BACKWARD PASS")
    board:say(
      "A node's delta is the slope of the loss by its sum: weight×delta over the nodes that it feeds, "
        .. "times the slope of its activation. A weight's gradient is the value that it carries times the delta where it ends."
    )
    lesson:each_node(true, function(node) write_backward(lesson, node) end)
  end
  return table.concat(board.lines, "\n")
end

return explain
