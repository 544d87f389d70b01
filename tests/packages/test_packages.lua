-- Each way to install, from a copy of the tree that is gone by the time that the result runs.
local lu = require "luaunit"
local shell = require "support.shell"

local TestPackages = {}

local function check_route(commands)
  local copy, tree = shell.folder("source"), shell.folder("tree")
  shell.output(
    ("git ls-files -co --exclude-standard | tar -cT - --ignore-failed-read | tar -xC %s"):format(
      copy
    )
  )
  local clean = "unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS LUA_PATH LUA_CPATH; export MAKEFLAGS=-j2"
  shell.output(
    ("%s; cd %s && TREE=%s && %s && rm -rf %s"):format(clean, copy, tree, commands, copy)
  )

  local script =
    shell.file("xor.lua", shell.read("examples/xor.lua") .. "\nassert(nn.undump(net:dump()))")
  local stock =
    "LUA_PATH='share/lua/5.4/?.lua;share/lua/5.4/?/init.lua;;' LUA_CPATH='lib/lua/5.4/?.so' lua5.4"
  for _, program in ipairs { "env -i LUA_PATH=none bin/nnlua", stock } do
    lu.assertStrContains(
      shell.output(("cd %s && %s %s"):format(tree, program, script)),
      "1 xor 0 = 1.000"
    )
  end
end

function TestPackages.test_make_install_from_the_tarball()
  check_route(
    "make dist && tar -xf build/nnlua-*.tar.gz -C build && make -C build/nnlua-*/ install PREFIX=$TREE"
  )
end

function TestPackages.test_luarocks_make()
  check_route("luarocks --lua-version 5.4 make --tree $TREE")
end

function TestPackages.test_luarocks_build_from_a_git_url()
  check_route(
    [[git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test &&
    mkdir elsewhere && sed "s|git+file://[^\"]*|git+file://$PWD|" nnlua-dev-1.rockspec > elsewhere/nnlua-dev-1.rockspec &&
    cd elsewhere && luarocks --lua-version 5.4 build --tree $TREE nnlua-dev-1.rockspec]]
  )
end

return { TestPackages = TestPackages }
