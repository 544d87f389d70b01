local lu = require "luaunit"
local shell = require "support.shell"

local TestHost = {}

local function without_name(text, program)
  return (text:gsub(program:gsub("%p", "%%%0") .. ":", "PROGRAM:"):gsub("nnlua:", "PROGRAM:"))
end

-- Each command line runs with both programs in place of LUA.
function TestHost.test_behaves_as_lua_does()
  local folder = shell.folder()
  shell.write(
    folder .. "/args.lua",
    "#!/usr/bin/env nnlua\nprint(arg[0], #arg, arg[-2] and arg[-1], ...)"
  )
  shell.write(folder .. "/fails.lua", "local function inner() error('boom') end\ninner()")
  shell.write(folder .. "/mod.lua", "return {value = 42}")
  shell.write(folder .. "/-", "print('a file named dash')")
  for _, command in ipairs {
    "LUA args.lua a 'b c' -v",
    "LUA -W -- args.lua --",
    "LUA -- -",
    "echo 'print(...)' | LUA - 1 2",
    "echo 'print(7)' | LUA",
    "LUA -e 'x = 1' -ex=x+1 -e 'print(x, #arg, arg[1])'",
    "LUA -l mod -lm=mod -e 'print(mod.value, m == mod)'",
    "LUA -e 'warn(\"a\")' -W -e 'warn(\"b\")'",
    "LUA_INIT='x = 5' LUA -e 'print(x)'",
    "LUA_INIT='x = 5' LUA_INIT_5_4=@args.lua LUA_INIT_5_5=@args.lua LUA -e 'print(x)' | tail -n 1",
    "LUA_INIT='x = 5' LUA_PATH=odd LUA -E -e 'print(x, package.path == \"odd\")'",
    "LUA_INIT='error(1)' LUA -e 'print(1)'",
    "LUA fails.lua",
    "LUA missing.lua",
    "LUA -e 'x = = 1'",
    "LUA -e 'error(setmetatable({}, {__tostring = function() return \"mine\" end}))'",
    "LUA -e 'os.exit(7)'",
    "LUA -e 'kept = setmetatable({}, {__gc = function() print(\"closed\") end})'",
  } do
    local results = {}
    for i, program in ipairs { shell.lua, shell.program } do
      local output, errors, code =
        shell.run(("cd %s; %s"):format(folder, command:gsub("LUA%f[ %z]", program)))
      results[i] = { output, without_name(errors, program), code }
    end
    lu.assertEquals(results[2], results[1], command)
  end
end

function TestHost.test_help_version_and_bad_options()
  lu.assertStrContains(shell.output(shell.program .. " --help"), "usage: nnlua [options]")
  lu.assertStrMatches(shell.output(shell.program .. " -v"), "nnlua %d+%.%d+%.%d+ %(Lua 5%.[45].*")
  for _, option in ipairs { "-x", "-e", "--nonsense" } do
    local _, errors, code = shell.run(shell.program .. " " .. option)
    lu.assertEquals(code, 1)
    lu.assertStrContains(errors, "usage:")
  end
end

function TestHost.test_a_copy_runs_alone_and_finds_files_beside_the_script()
  local folder = shell.folder("odd?;name")
  shell.write(folder .. "/helper.lua", "return 'beside'")
  shell.write(
    folder .. "/main.lua",
    "print((require 'helper'), nn == require 'nnlua', #nn.network{1, 1}:fit({{1}}, {1}).loss)"
  )
  local copy = shell.path("nnlua")
  local command = ("cp %s %s && cd / && env -i %s %s"):format(
    shell.program,
    copy,
    copy,
    shell.quote(folder .. "/main.lua")
  )
  lu.assertEquals(shell.output(command), "beside\ttrue\t100\n")
end

function TestHost.test_interactive_after_a_script()
  local output = shell.run(
    shell.program .. " -i " .. shell.file("s.lua", "x = 20"),
    "for i = 1, 1 do\nx = x + i end\nx * 2\n"
  )
  lu.assertStrContains(output, "42\n")
end

return { TestHost = TestHost }
