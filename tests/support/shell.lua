-- Scratch files, and other processes.
local shell = {
  program = assert(os.getenv("NNLUA_PROGRAM"), "run the tests with make test"),
  lua = os.getenv("NNLUA_LUA"), -- the stock interpreter
  build = os.getenv("NNLUA_BUILD"),
  sanitized = os.getenv("NNLUA_SANITIZED") ~= nil,
}

function shell.quote(word) return "'" .. word:gsub("'", "'\\''") .. "'" end

function shell.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

local scratch, files = nil, 0

-- A path that nothing has used yet.
function shell.path(name)
  if not scratch then
    local pipe <close> = assert(io.popen("mktemp -d"))
    scratch = pipe:read()
  end
  files = files + 1
  return ("%s/%d-%s"):format(scratch, files, name or "file")
end

function shell.write(path, contents)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(contents))
  return path
end

function shell.file(name, contents) return shell.write(shell.path(name), contents) end

function shell.folder(name)
  local path = shell.path(name)
  assert(os.execute("mkdir " .. shell.quote(path)))
  return path
end

function shell.remove_scratch()
  if scratch then os.execute("rm -rf " .. shell.quote(scratch)) end
end

-- Returns stdout, stderr and the exit code.
function shell.run(command, input)
  local errors = shell.path("stderr")
  local source = input and shell.file("stdin", input) or "/dev/null"
  local pipe = assert(io.popen(("(%s\nexit $?) <%s 2>%s"):format(command, source, errors)))
  local output = pipe:read("a")
  local _, _, code = pipe:close()
  return output, shell.read(errors), code
end

-- Returns the stdout of a command that must succeed.
function shell.output(command, input)
  local output, errors, code = shell.run(command, input)
  assert(code == 0, ("%s exited with %d:\n%s%s"):format(command, code, output, errors))
  return output
end

function shell.script(code, prefix)
  return shell.output(
    ("%s %s %s"):format(prefix or "", shell.program, shell.file("script.lua", code))
  )
end

local locales

-- The variable under which os.setlocale("comma") finds a locale with a decimal comma.
function shell.comma_locale()
  if not locales then
    locales = shell.folder("locales")
    shell.output(("localedef -i de_DE -f ISO-8859-1 %s/comma"):format(locales))
  end
  return "LOCPATH=" .. locales
end

-- The programs that can load the module under test.
function shell.interpreters() return { shell.program, not shell.sanitized and shell.lua or nil } end

return shell
