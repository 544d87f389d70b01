-- Reads, evaluates and prints, until the input ends.

local core = require "nnlua.core"
local scope = require "nnlua.host.scope"
local text = require "nnlua.support.text"

local session = {}

---What repl.c and editor.c offer.
---@alias nn.Host table<string, function>

---Gives a line, or false to abandon the entry, or nil at the end.
---@alias nn.LineReader fun(is_continuing: boolean): string|false|nil

local MOST_FRAMES = 8

---The message, and the user's own functions that led to it.
---@param problem any
---@return string
local function shorten_error(problem)
  local is_words = type(problem) == "string"
  local lines = {
    is_words and problem:gsub("^%[nnlua%][^:]*:%d+: ", ""):gsub("^stdin:1: ", "")
      or require("nnlua.host.inspect")(problem, false),
  }
  for level = 2, 100 do
    local frame = debug.getinfo(level, "Sln")
    if not frame or #lines > MOST_FRAMES then break end
    local is_the_entry = frame.source == "=stdin" and (not frame.name or frame.name == "chunk")
    if frame.currentline > 0 and not is_the_entry and not frame.source:find("^@%[nnlua%]") then
      lines[#lines + 1] = ("  in %s, %s:%d"):format(
        frame.name or "a function",
        frame.short_src,
        frame.currentline
      )
    end
  end
  return table.concat(lines, "\n")
end

---@param problem string
local function complain(problem)
  io.stdout:flush()
  io.stderr:write(text.allows_color(2) and ("\27[31m%s\27[0m\n"):format(problem) or problem .. "\n")
end

---@param has_color boolean
---@param ... any
local function show(has_color, ...)
  local shown = {}
  for i = 1, select("#", ...) do
    shown[i] = require("nnlua.host.inspect")((select(i, ...)), has_color)
  end
  if not shown[1] then return end
  scope.set_last_result((...))
  io.stdout:write(table.concat(shown, table.concat(shown):find("\n") and "\n" or "\t"), "\n")
end

---`?topic` asks for help.
---@param line string
---@return string
local function expanded(line)
  local topic = line:match("^%s*%?%s*(.-)%s*$")
  return topic and ("require('nnlua').help(%s)"):format(topic ~= "" and ("%q"):format(topic) or "")
    or line
end

---Reads lines until they make an expression or a block.
---@param read nn.LineReader
---@return string[]? lines nil at the end of the input
---@return function? chunk
---@return string? problem
local function read_entry(read)
  local lines, problem = {}, nil
  while true do
    local line = read(lines[1] ~= nil)
    if line == false then return {} end
    if not line then return lines[1] and lines, nil, problem end
    lines[#lines + 1] = line
    local chunk, new_problem, is_unfinished = scope.compile(expanded(table.concat(lines, "\n")))
    problem = new_problem
    if not is_unfinished then return lines, chunk, problem end
  end
end

---@param host nn.Host
---@param chunk? function
---@param problem? string
---@param has_color boolean
---@return boolean whether it went well
local function run_entry(host, chunk, problem, has_color)
  if chunk then
    problem = select(2, host.call(function() show(has_color, chunk()) end, shorten_error))
  end
  if problem then complain(tostring(problem)) end
  return not problem
end

---Ctrl-C sets a hook, and a hook belongs to one coroutine, so the host must know which one runs.
---@param host nn.Host
local function follow_coroutines(host)
  local resume, wrap = coroutine.resume, coroutine.wrap
  local function back(...)
    host.note_coroutine((coroutine.running()))
    return ...
  end
  rawset(coroutine, "resume", function(thread, ...)
    host.note_coroutine(thread)
    return back(resume(thread, ...))
  end)
  local function pass_on(ran, ...)
    if not ran then error((...), 0) end
    return ...
  end
  rawset(coroutine, "wrap", function(body)
    local wrapped = wrap(body)
    local _, thread = debug.getupvalue(wrapped, 1)
    return function(...)
      host.note_coroutine(thread)
      return pass_on(back(pcall(wrapped, ...)))
    end
  end)
end

---@return string?
local function history_path()
  local state, home = os.getenv("XDG_STATE_HOME") or "", os.getenv("HOME")
  local folder = state:find("^/") and state or home and home .. "/.local/state"
  return folder and folder .. "/nnlua/history"
end

---An entry comes back as one line, unless joining its lines would change it.
---@param host nn.Host
---@param lines string[]
local function remember(host, lines)
  local joined = table.concat(lines, "\n"):gsub("%s*\n%s*", " ")
  for _, line in
    ipairs(
      (joined:find("%-%-") or joined:find("%[=*%[") or joined:find("\\ ")) and lines or { joined }
    )
  do
    if line:find("%S") then host.remember(line) end
  end
end

---@param host nn.Host
---@return boolean whether to exit with success
function session.interact(host)
  local is_terminal = core.terminal(0) ~= nil
  local edits = is_terminal
    and core.terminal(1)
    and host.open_editor(require "nnlua.host.complete", history_path())
  local function read(is_continuing)
    local prompt = is_continuing and "  > " or "nn> "
    if not edits then
      io.stdout:write(is_terminal and prompt or ""):flush()
      return io.stdin:read()
    end
    io.stdout:flush()
    local line = host.edit(prompt)
    if not line then io.stdout:write(line == false and "^C\n" or "\n") end
    return line
  end
  if is_terminal then
    host.outlast_interrupts()
    follow_coroutines(host)
    print("help() gives a tour. Tab completes, Ctrl-R searches, Ctrl-D leaves.")
  end

  local all_well, has_color = true, is_terminal and text.allows_color(1)
  for lines, chunk, problem in read_entry, read do
    if edits then remember(host, lines) end
    all_well = run_entry(host, chunk, problem, has_color) and all_well
  end
  return is_terminal or all_well
end

---Piped input is a script. If it is one only when read as typed lines, it runs that way.
---@param host nn.Host
---@return function|boolean the script to run, or whether all went well
function session.run_piped(host)
  local source = io.stdin:read("a"):gsub("^\u{feff}", ""):gsub("^#[^\n]*", "")
  local script, script_problem = load(source, "=stdin")
  if script then return script end
  local function entries() return read_entry, source:gsub("\n?$", "\n"):gmatch("(.-)\n") end
  for _, chunk in entries() do
    if not chunk then
      complain("nnlua: " .. script_problem)
      return false
    end
  end
  for _, chunk in entries() do
    if not run_entry(host, chunk, nil, false) then return false end
  end
  return true
end

return session
