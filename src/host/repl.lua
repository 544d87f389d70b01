-- Reads, evaluates and prints, until the input ends.

---@param prompt string
---@return string?
local function read_line(prompt)
  io.stdout:write(prompt):flush()
  return io.stdin:read()
end

---Reads lines until they make an expression or a statement.
---@param text string
---@return function?, string?
local function compile(text)
  while true do
    local chunk, problem = load("return " .. text, "=stdin")
    if not chunk then
      chunk, problem = load(text, "=stdin")
    end
    local more = problem and problem:find("<eof>$") and read_line(">> ")
    if not more then return chunk, problem end
    text = text .. "\n" .. more
  end
end

---@param ... any
local function show(...)
  if select("#", ...) > 0 then print(...) end
end

---@param call fun(f: function): boolean, any
return function(call)
  for line in read_line, "> " do
    local chunk, problem = compile(line)
    local ran = false
    if chunk then
      ran, problem = call(function() show(chunk()) end)
    end
    if not ran then io.stderr:write(tostring(problem), "\n") end
  end
  io.stdout:write("\n")
end
