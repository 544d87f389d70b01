local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"

local TestTerminal, TestPiped, TestHelp = {}, {}, {}
local socket, state

local function tmux(command)
  return shell.output(("tmux -u -f /dev/null -S %s %s"):format(socket, command))
end

local function wait_for(pattern)
  local screen
  for _ = 1, 1500 do
    screen = tmux("capture-pane -p -J"):gsub(" +\n", "\n"):gsub("\n*$", "")
    if screen:find(pattern) then return screen end
    os.execute("sleep 0.01")
  end
  error(("the screen never showed %q:\n%s"):format(pattern, screen), 2)
end

-- Ctrl-C reaches the shell too, which must outlive it.
local function start(variables)
  socket = shell.path("tmux")
  local command = ("trap : INT; XDG_STATE_HOME=%s LC_ALL=C %s %s; echo exit $?; sleep 60"):format(
    state,
    variables or "",
    shell.program
  )
  tmux("new-session -d -x 80 -y 60 " .. shell.quote(command))
  wait_for("nn>$")
end

local function press(keys) tmux("send-keys " .. keys) end
local function type_text(text) press("-l " .. shell.quote(text)) end

local function enter(text, expected)
  type_text(text)
  press("Enter")
  return wait_for(expected)
end

function TestTerminal.setUp()
  state = shell.path("state") .. "/deep"
  start()
end

function TestTerminal.tearDown() tmux("kill-server") end

function TestTerminal.test_completion_runs_no_user_code()
  enter(
    "local net = nn.network{2, 1}; trap = setmetatable({}, {__index = os.exit, __pairs = os.exit}); return 1",
    "1\nnn>$"
  )
  enter("local model = nn.network{2, 1}", "1}\nnn>$")
  type_text("trap.x.\t")
  press("C-u")
  type_text("model:f\t")
  wait_for("fit +forecast +forward +freeze\nnn> model:f$")
  enter("orw\t{0, 0}", "model:forward{0, 0}\n{0.0}\nnn>$")
  enter("#nn.da\t.moo\t(12)", "nn.data.moons%(12%)\n12\n")
end

function TestTerminal.test_history_lasts_is_private_and_can_be_searched()
  enter("'héllo ✓' .. 1", '"héllo ✓1"\nnn>$')
  enter("for i = 1, 2 do", "\n  >$")
  enter("  print(i * 11)", "11%)\n  >$")
  enter("end", "11\n22\nnn>$")
  press("C-d")
  wait_for("exit 0")
  lu.assertEquals(
    shell.output(("stat -c %%a %s/nnlua %s/nnlua/history"):format(state, state)),
    "700\n600\n"
  )
  tmux("kill-server")
  start()
  press("Up Enter")
  wait_for("for i = 1, 2 do print%(i %* 11%) end\n11\n22\nnn>$")
  press("C-r l l o")
  wait_for("héllo")
  press("C-e BSpace 2 Enter")
  wait_for('"héllo ✓2"')
end

function TestTerminal.test_a_pasted_example_with_lasting_locals()
  tmux(
    "load-buffer " .. shell.file("paste", (shell.read("examples/ranking.lua"):gsub("\n  ", "\n\t")))
  )
  tmux("paste-buffer")
  wait_for("round 5000: 9%d[^\n]*\nnn>$")
  enter("right, _G.right", "0%s+nil\nnn>$")
end

function TestTerminal.test_ctrl_c_never_ends_it()
  type_text("half a line")
  wait_for("half a line")
  press("C-c")
  wait_for("line%^C\nnn>$")
  enter(
    "net = nn.network{1, 32, 1}; print('go' .. 'ing'); net:fit({1}, 3, {epochs = 1e12})",
    "epoch %d+/"
  )
  press("C-c")
  wait_for("interrupted!\nnn>$")
  enter("math.abs(net:forward{1}[1] - 3) < 0.1", "true\nnn>$")
  enter("coroutine.wrap(function() print('go' .. 'ne') while true do end end)()", "gone")
  press("C-c")
  wait_for("gone\n.*interrupted!\nnn>$")
  press("C-c")
  press("C-c")
  wait_for("%^C\nnn>$")
  enter("6 * 7", "42\nnn>$")
end

function TestTerminal.test_colour_unless_no_color()
  enter("{1}, nn.plot.line{1, 2}", "└.*nn>$")
  lu.assertStrContains(tmux("capture-pane -p -e"), "\27[")
  tmux("kill-server")
  start("NO_COLOR=1")
  enter("{1}, nn.plot.line{1, 2}", "└.*nn>$")
  lu.assertNotStrContains(tmux("capture-pane -p -e"), "\27[")
end

local function piped(input, options)
  return { shell.run(shell.program .. " " .. (options or ""), input) }
end

function TestPiped.test_values_print_with_no_prompts()
  lu.assertEquals(
    piped("local a <const> = 20\na + 1\n_ * 2, 'x', nil\n"),
    { '21\n42\t"x"\tnil\n', "", 0 }
  )
  lu.assertEquals(
    piped("t = {1, {2}, a = true, ['b c'] = print}\nt.me = t\nt\n")[1],
    '{1, {2}, a = true, ["b c"] = function, me = <cycle>}\n'
  )
  local long = piped("nn.zeros(1000, 1000):totable()\n", "-i")[1]
  lu.assertTrue(#long < 8000 and long:find("961 more") ~= nil, long)
end

function TestPiped.test_a_local_is_shared_as_in_a_file()
  local input =
    "local n = 0\nlocal function bump() n = n + 1 end\nbump()\nn = n + 10\nbump()\nn\nlocal n = 5\nbump()\nn\n"
  lu.assertEquals(piped(input, "-i"), { "12\n5\n", "", 0 })
end

function TestPiped.test_failures_are_short_and_set_the_exit_code()
  local output, errors, code =
    table.unpack(piped("function f() nn.network{2, 1}:fit({1}, 1) end\nf()\n1 + 1\n", "-i"))
  lu.assertEquals(
    { output, errors, code },
    { "2\n", "the network takes 2 inputs, but the row has 1\n  in f, stdin:1\n", 1 }
  )
  lu.assertEquals(piped("1\nerror('x')\n2\n"), { "1\n", "x\n", 1 })
  lu.assertEquals(
    piped("print(1)\nx = = 2\n"),
    { "", "nnlua: stdin:2: unexpected symbol near '='\n", 1 }
  )
  lu.assertEquals(piped("error('x')")[3], 1)
end

local help = require "nnlua.help"

function TestHelp.test_every_public_name_has_help_and_nothing_else_does()
  local public = help.public()
  for name, value in pairs(public) do
    lu.assertStrContains(help.text(value), "Example:", false, name)
    lu.assertStrContains(help.text(name), name:match("[%w_]+$"))
  end
  for _, page in ipairs(require("nnlua.help.pages").read()) do
    for _, entry in ipairs(page.entries) do
      lu.assertNotNil(public[entry.name], entry.name)
    end
  end
end

function TestHelp.test_ways_to_ask()
  local fit = help.text("fit")
  lu.assertStrMatches(fit, "net:fit%(x, y, options%)\n.*Options:.*patience.*Example:.*")
  lu.assertEquals(piped("?model.fit\n")[1], fit .. "\n")
  lu.assertStrContains(help.text(nn.network { 1, 1 }), "net:export")
  lu.assertTrue(select(2, piped("help()")[1]:gsub("\n", "")) <= 23)
  lu.assertErrorMsgContains('Did you mean "explain"', help.text, "explian")
end

return { TestTerminal = TestTerminal, TestPiped = TestPiped, TestHelp = TestHelp }
