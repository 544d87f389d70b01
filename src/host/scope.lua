-- Compiles what is typed so that its top-level locals last. Each one stays a true local: later
-- entries share it as an upvalue, so closures and assignments behave as they would in a file.

local scope = { KEYWORDS = {} }

for word in
  ("and break do else elseif end false for function goto if in local nil not or repeat return then true until while"):gmatch(
    "%a+"
  )
do
  scope.KEYWORDS[word] = true
end

local MOST_NAMES = 190 -- Lua allows 200 locals in a function

---@type table<string, {holder: function, index: integer}>
local locals = {}

---@param holder function
local function keep(holder)
  for index = 1, 255 do
    local name = debug.getupvalue(holder, index)
    if name and name ~= "_ENV" then locals[name] = { holder = holder, index = index } end
  end
end

---@param code string
---@return string[]
local function names_in(code)
  local names, seen = {}, { _ENV = true }
  for name in code:gmatch("%f[%w_][%a_][%w_]*") do
    names[#names + 1] = not (seen[name] or scope.KEYWORDS[name]) and name or nil
    seen[name] = true
  end
  return names
end

---@param code string a block that compiles
---@return function?
local function with_locals(code)
  local names, known, uses = names_in(code), { "__keep", "__all" }, {}
  for i, name in ipairs(names) do
    known[#known + 1] = locals[name] and #known < MOST_NAMES and name or nil
    uses[i] = name .. " = nil"
  end
  local opening = ("local %s = ...; return function(...) "):format(table.concat(known, ", "))
  -- The closure at the end is never called. Whatever it captures is a local.
  local maker = load(
    ("%s%s\n;__keep(function() %s end) end"):format(opening, code, table.concat(uses, " ")),
    "=stdin"
  ) or load(opening .. code .. "\nend", "=stdin")
  local chunk = maker and maker(keep, function(...) return ... end)
  if not chunk then return nil end
  for index = 1, debug.getinfo(chunk, "u").nups do
    local kept = locals[debug.getupvalue(chunk, index)]
    if kept then debug.upvaluejoin(chunk, index, kept.holder, kept.index) end
  end
  return chunk
end

---An expression or a block; or else the error, and whether more lines could mend it.
---@param code string
---@return function?
---@return string? problem
---@return boolean? is_unfinished
function scope.compile(code)
  local _, expression_problem = load("return " .. code, "=stdin")
  if not expression_problem then -- a tail call would lose its function's name in an error
    return with_locals("return __all(" .. code .. "\n)") or with_locals("return " .. code)
  end
  local chunk, problem = load(code, "=stdin")
  if problem then
    local is_open = tostring(expression_problem):find("<eof>$") ~= nil
    local looks_like_expression = problem:find("unexpected symbol")
      or problem:find("syntax error near")
    return nil,
      looks_like_expression and not is_open and code:find("^%s*[%d({\"'#-]") and expression_problem
        or problem,
      is_open or problem:find("<eof>$") ~= nil
  end
  -- A local must outlive its line, so it can be neither folded away nor closed there.
  local lasting = code:gsub(
    "^%s*local%s[^=]*",
    function(names) return (names:gsub("<%s*%a+%s*>", "")) end
  )
  return with_locals(lasting) or chunk
end

---@return table<string, any> the lasting locals and their values
function scope.locals()
  local values = {}
  for name, kept in pairs(locals) do
    values[name] = select(2, debug.getupvalue(kept.holder, kept.index))
  end
  return values
end

---@param value any
function scope.set_last_result(value)
  locals._ = nil
  rawset(_G, "_", value)
end

return scope
