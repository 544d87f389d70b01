-- What a trial reads as it runs: files, modules and variables. Each read has a name such as
-- "file data.csv", and a stamp that changes when the thing does.

local core = require "nnlua.core"
local fingerprint = require "nnlua.sweep.fingerprint"
local read_bytecode = require "nnlua.sweep.bytecode"

local reads = {}

---`true` stands for a stamp that the parent must make, since the trial may have changed the thing.
---@alias nn.Reads table<string, string|true>

---The read of a trial that depends on something which no stamp covers, such as another program.
reads.UNKNOWN = "unknown"

---@param name string
---@return string? path of the file from which `require` would load a module
local function module_path(name)
  for _, search in ipairs(package.searchers) do
    local ran, loader, path = pcall(search, name)
    if ran and type(loader) == "function" then return type(path) == "string" and path or nil end
  end
end

---Each gives a stamp, and whether the thing could change without it.
---@type table<string, fun(name: string): string, boolean?>
local STAMPS = {
  file = function(path)
    local stamp = core.file_stamp(path)
    return stamp or "", not stamp
  end,
  folder = function(path)
    local is_readable, entries = pcall(core.list_folder, path)
    return fingerprint.deep(is_readable and entries)
  end,
  script = function(path) -- by its code, so that comments may change
    local chunk = core.file_stamp(path) and loadfile(path)
    return fingerprint.deep(chunk and (read_bytecode(chunk)) or core.file_stamp(path))
  end,
  variable = function(name) return fingerprint.deep(os.getenv(name)) end,
  global = function(name) return fingerprint.deep { rawget(_G, name), debug.getmetatable(_G) } end,
  module = function(name)
    return fingerprint.deep(package.loaded[name] or package.preload[name] or module_path(name))
  end,
}

---@param read string
---@return string stamp
---@return boolean? is_opaque
function reads.stamp(read)
  local kind, name = read:match("^(%a+) (.*)$")
  if not STAMPS[kind] then return "" end
  return STAMPS[kind](name)
end

---@class nn.Recorder
---@field found nn.Reads
---@field written table<string, boolean> paths whose contents are the trial's own
---@field mentioned table<string, string> the stamps of the files named in commands
local Recorder = {}
Recorder.__index = Recorder

---@param kind "file"|"folder"|"script"
---@param path any
function Recorder:open(kind, path)
  if type(path) ~= "string" or self.written[path] or self.found[kind .. " " .. path] then return end
  if self.mentioned[path] and self.mentioned[path] ~= core.file_stamp(path) then return end
  local stamp, is_opaque = STAMPS[kind](path)
  self.found[kind .. " " .. path] = stamp
  if is_opaque then self.found[reads.UNKNOWN] = true end
end

---@param path any
function Recorder:write(path)
  if type(path) == "string" then self.written[path] = true end
end

---Code that is loaded late reads globals which no walk from the trial could find.
---@param chunk? function nil if it cannot be known
function Recorder:load(chunk)
  local _, globals, reads_any = nil, {}, true
  if chunk then
    _, globals, reads_any = read_bytecode(chunk, 0)
  end
  for name in pairs(reads_any and { _G = true } or globals) do
    self.found["global " .. name] = true
  end
end

---@param path any
function Recorder:run_file(path)
  path = path or "/dev/stdin"
  self:open("script", path)
  self:load(type(path) == "string" and core.file_stamp(path) and loadfile(path) or nil)
end

---@param name any
function Recorder:require(name)
  if type(name) ~= "string" or name:find("^nnlua%.") then return end
  self.found["module " .. name] = true
  local path = not (package.loaded[name] or package.preload[name]) and module_path(name)
  if not path then return end
  self:run_file(path)
  if path:find("%.so$") then self.found[reads.UNKNOWN] = true end
end

---Any word of a command may be a file or a variable that the program reads.
---@param command any
function Recorder:execute(command)
  if type(command) ~= "string" then return end
  self.found[reads.UNKNOWN] = true
  for name in command:gmatch("%${?([%a_][%w_]*)") do
    self.found["variable " .. name] = true
  end
  for before, word in command:gmatch("(>?)[%s'\"]*([^%s'\"<>|;&()=]+)") do
    if before == ">" then self:write(word) end
    self.mentioned[word] = self.mentioned[word] or core.file_stamp(word)
  end
end

---What to note on a call of each function that reaches outside.
---@return table<function, function>
function Recorder:handlers()
  local file_methods = getmetatable(io.stdin).__index
  local function open(path) self:open("file", path) end
  local function read_from(file) open(file == io.stdin and "/dev/stdin") end
  local handlers = {
    [io.open] = function(path, mode)
      if mode == nil or tostring(mode):find("^r") or tostring(mode):find("^a%+") then open(path) end
      if tostring(mode):find("^w") then self:write(path) end
    end,
    [io.lines] = function(path) return path and open(path) or read_from(not path and io.input()) end,
    [io.read] = function() read_from(io.input()) end,
    [os.rename] = function(from, to) return self.written[from] and self:write(to) end,
    [os.getenv] = function(name) self.found["variable " .. tostring(name)] = true end,
    [load] = function(code) self:load(type(code) == "string" and load(code) or nil) end,
    [require] = function(name) self:require(name) end,
    [core.list_folder] = function(path) self:open("folder", path) end,
    [core.read_images] = function(paths)
      for _, path in ipairs(paths) do
        open(path)
      end
    end,
    [package.loadlib] = function() self.found[reads.UNKNOWN] = true end,
  }
  local function open_data(path) open(path == "-" and "/dev/stdin" or path) end
  for handler, functions in pairs {
    [open] = { io.input },
    [open_data] = {
      core.read_idx,
      core.read_npy,
      core.open_csv,
      core.read_json,
      core.read_text,
      core.read_onnx,
    },
    [read_from] = { file_methods.read, file_methods.lines },
    [function(path) self:write(path) end] = { io.output, core.write_file },
    [function(path) self:run_file(path) end] = { dofile, loadfile },
    [function(command) self:execute(command) end] = { os.execute, io.popen },
  } do
    for _, f in ipairs(functions) do
      handlers[f] = handler
    end
  end
  return handlers
end

---Starts noting what this process reads, and gives a function that stops and hands that over.
---@return fun(): nn.Reads
function reads.record()
  local recorder = setmetatable({ found = {}, written = {}, mentioned = {} }, Recorder)
  core.watch_calls(recorder:handlers())
  return function()
    local found = recorder.found
    if not core.watch_calls(nil) then found[reads.UNKNOWN] = true end -- the trial set its own hook
    for path, stamp in pairs(recorder.mentioned) do
      if stamp:find("^%x+$") and stamp == core.file_stamp(path) then recorder:open("file", path) end
    end
    return found
  end
end

return reads
