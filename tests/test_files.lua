local dkjson = require "dkjson"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"
local zoo = require "support.zoo"

local TestFiles = {}

local function open(bytes)
  local header, after = string.unpack("<s8", bytes)
  return dkjson.decode(header), bytes:sub(after)
end

local function close(header, data) return string.pack("<s8", dkjson.encode(header)) .. data end

function TestFiles.test_load_weights_names_damaged_classes()
  local net = nn.network { 2, 3, output = "softmax" }
  net:fit({ { 0, 1 }, { 1, 0 }, { 1, 1 } }, { "aa", "bb", "cc" }, { epochs = 1 })
  for _, damage in ipairs { "null  ", "1e999 " } do
    local path = shell.file("damaged.safetensors", (net:dump():gsub('\\"bb\\"', damage)))
    expect.error(function() net:load_weights(path) end, "its weights need its own classes")
  end
end

function TestFiles.test_train_save_load_train_equals_one_run()
  for name, animal in pairs(zoo.all()) do
    local path = shell.path(name .. ".safetensors")
    animal.net:save(path)
    local loaded = nn.load(path)
    lu.assertTrue(loaded:dump() == shell.read(path), name)
    lu.assertEquals(
      { tostring(loaded), loaded:classes() },
      { tostring(animal.net), animal.net:classes() }
    )
    expect.same(
      zoo.train(animal, loaded):forward(animal.rows),
      zoo.train(animal, animal.net):forward(animal.rows),
      name
    )
    expect.same(loaded:reset(5):parameters(), animal.net:reset(5):parameters(), name)
  end
end

function TestFiles.test_any_instruction_set_and_locale_gives_the_same_bytes()
  local locale = shell.comma_locale()
  for name, animal in pairs(zoo.all()) do
    local path = shell.file(name, animal.net:dump())
    local script = ("assert(os.setlocale('comma')) io.write(nn.load(%q):dump())"):format(path)
    lu.assertTrue(shell.script(script, "NNLUA_ISA=baseline " .. locale) == shell.read(path), name)
  end
end

function TestFiles.test_released_models_still_open()
  local animals = zoo.all()
  for version = 1, require("nnlua.files.format").VERSION do
    local folder = ("tests/fixtures/format%d/"):format(version)
    for name, expected in pairs(dofile(folder .. "outputs.lua")) do
      local net, animal = nn.load(folder .. name .. ".safetensors"), animals[name]
      local offset = name == "regression" and 1e6 or 0
      for stage, tolerance in ipairs { 1e-5, 1e-4 } do
        local outputs = nn.tensor(net:forward(animal.rows[1]))
        expect.near(
          outputs - offset,
          nn.tensor(expected[stage]) - offset,
          tolerance,
          folder .. name
        )
        zoo.train(animal, net)
      end
    end
  end
end

function TestFiles.test_layers_are_stored_as_pytorch_would()
  local net = nn.network({ 2, 3, nn.dropout(0.5), nn.dense(1, "linear"), 1 })
    :set_parameters(plain.list(15, function(i) return i end))
  local header, data = open(net:dump { training = false })
  lu.assertItemsEquals(
    require("nnlua.support.tables").names(header),
    { "__metadata__", "0.weight", "0.bias", "3.weight", "3.bias", "4.weight", "4.bias" }
  )
  lu.assertEquals({ header["0.weight"].shape, header["0.bias"].shape }, { { 3, 2 }, { 3 } })
  lu.assertEquals(
    { string.unpack("<ffffff", data, header["0.weight"].data_offsets[1] + 1) },
    { 1, 4, 2, 5, 3, 6, 25 }
  )
end

function TestFiles.test_lua_functions_are_passed_again()
  local sine, wave =
    { name = "sine", forward = math.sin, derivative = math.cos },
    { name = "wave", forward = math.cos, derivative = math.sin }
  local own_loss = { value = math.max, derivative = math.min }
  local net = nn.network { 1, 3, 3, 1, activation = sine, output = wave, loss = own_loss }
  local bytes = net:dump()
  expect.error(function() nn.undump(bytes) end, '"sine", "wave"', "Pass the functions again")
  expect.error(function() nn.undump(bytes, { activation = { sine, wave } }) end, "Lua loss")
  expect.same(
    nn.undump(bytes, { activation = { wave, sine }, loss = own_loss }):loss({ 1 }, -9),
    net:loss({ 1 }, -9)
  )
  expect.error(function() net:export(shell.path("m.c")) end, '"sine" cannot be exported')
end

function TestFiles.test_bad_files_say_what_is_wrong()
  local bytes = nn.network({ 2, 3, 1 }):dump()
  for length = 0, #bytes - 1, 7 do
    expect.error(function() nn.undump(bytes:sub(1, length)) end, "truncated")
  end
  local function edited(edit)
    local header, data = open(bytes)
    edit(header, header.__metadata__)
    return function() nn.load(shell.file("m", close(header, data))) end
  end
  expect.error(edited(function(_, facts) facts.nnlua_format = "3" end), "newer")
  expect.error(edited(function(header) header.__metadata__ = nil end), "load_weights")
  expect.error(
    edited(function(header) header["0.weight"].shape = { 2, 3 } end),
    "inconsistent",
    "0.weight"
  )
  expect.error(
    edited(function(header) header["0.bias"].shape = { 1 << 40 } end),
    "inconsistent",
    "0.bias"
  )
  expect.error(edited(function(header) header["2.bias"] = nil end), "inconsistent")
  expect.error(
    edited(
      function(_, facts)
        facts.nnlua_model = facts.nnlua_model:gsub('"shape":%[2', '"shape":[16000000')
      end
    ),
    "inconsistent"
  )
  expect.error(
    edited(function(_, facts) facts.nnlua_model = facts.nnlua_model:gsub("relu", "os.exit") end),
    "inconsistent"
  )
  expect.error(
    function() nn.undump(bytes:sub(1, -5) .. string.pack("<f", 0 / 0)) end,
    "inconsistent",
    "NaN"
  )
  expect.error(
    edited(function(_, facts) facts.nnlua_model = facts.nnlua_model:gsub("layers", "lasers") end),
    "lasers"
  )
  expect.error(function() nn.undump(bytes .. "x") end, "inconsistent")
  expect.error(function() nn.load("README.md") end, "not a safetensors file")
  expect.error(function() nn.load("nowhere") end, "No such file")
  expect.error(function() nn.load("tests") end, "directory")
end

function TestFiles.test_a_failed_save_leaves_the_old_file()
  local folder = shell.folder()
  local path = shell.write(folder .. "/m", "old")
  local script = ("print(pcall(nn.network{300, 300}.save, nn.network{300, 300}, %q))"):format(path)
  lu.assertStrMatches(
    shell.script(script, "trap '' XFSZ; ulimit -f 16;"),
    "false.*cannot write.*too large\n"
  )
  lu.assertEquals({ shell.output("ls -A " .. folder), shell.read(path) }, { "m\n", "old" })
  lu.assertFalse(pcall(shell.script, script, "ulimit -f 16;")) -- the signal kills it in mid-write
  lu.assertEquals({ shell.output("ls -A " .. folder), shell.read(path) }, { "m\n", "old" })
  expect.error(function() nn.network({ 1, 1 }):save("/dev/full") end, "No space left")
end

function TestFiles.test_a_save_clears_what_a_killed_one_left_but_spares_a_running_one()
  local folder = shell.folder()
  shell.write(folder .. "/.m.1.tmp", "left by a kill")
  local save = [[ -e 'nn.network{1, 1}:save "m"']]
  shell.output(("cd %s && flock .m.0.tmp %s"):format(folder, shell.program .. save))
  lu.assertEquals(shell.output("LC_ALL=C ls -A " .. folder), ".m.0.tmp\nm\n")
end

function TestFiles.test_saving_to_an_open_descriptor_keeps_the_order_and_the_rest()
  local save = [[ -e 'print "before" nn.data.rows{{1.5, 2.5}}:save "%s" print "after"' ]]
  local expected = "earlier\nbefore\ncolumn1,column2\n1.5,2.5\nafter\n"
  for _, path in ipairs { "/dev/stdout", "/dev/fd/1", "/proc/self/fd/3" } do
    local log, command = shell.file("log", "earlier\n"), shell.program .. save:format(path)
    shell.output(("%s >>%s 3>&1"):format(command, log))
    lu.assertEquals(shell.read(log), expected)
    shell.output(("(echo earlier; %s 3>&1) >%s"):format(command, log))
    lu.assertEquals(shell.read(log), expected)
    lu.assertEquals(shell.output(("echo earlier; %s 3>&1"):format(command)), expected)
  end
end

function TestFiles.test_saving_follows_links()
  local folder, net = shell.folder(), nn.network { 1, 1 }
  shell.output(("cd %s; mkdir d; ln -s d/b a; ln -s ../real d/b; ln -s loop loop"):format(folder))
  for _ = 1, 2 do -- before the target exists, and after
    net:reset():save(folder .. "/a")
    lu.assertTrue(shell.read(folder .. "/real") == net:dump())
  end
  lu.assertEquals(shell.output(("cd %s; readlink a d/b"):format(folder)), "d/b\n../real\n")
  expect.error(function() net:save(folder .. "/loop") end, "symbolic links")
end

function TestFiles.test_saving_keeps_the_owner_and_the_mode()
  lu.skipIf(shell.output("id -u") ~= "0\n", "only root can give files away")
  local path = shell.file("m", ("old"):rep(1000))
  shell.output(("chown 1234:567 %s; chmod 640 %s"):format(path, path))
  local net = nn.network { 1, 1, seed = 1 }
  -- Without the right to give files away, root is like a user who may write to a colleague's file.
  for _, prefix in ipairs { "setpriv --bounding-set=-chown", "" } do
    shell.script(("nn.network{1, 1, seed = 1}:save(%q)"):format(path), prefix)
    lu.assertEquals(shell.output("stat -c '%u:%g %a' " .. path), "1234:567 640\n")
    lu.assertTrue(shell.read(path) == net:dump())
  end
end

function TestFiles.test_checkpoints()
  local net, path, seen = nn.network { 1, 1 }, shell.path("checkpoint"), {}
  local function on_epoch(epoch) seen[epoch] = epoch > 1 and nn.load(path):dump() == net:dump() end
  net:fit({ 1 }, 5, { epochs = 5, checkpoint = { path = path, every = 2 }, on_epoch = on_epoch })
  lu.assertEquals(seen, { false, true, false, true, false })
  lu.assertTrue(shell.read(path) == net:dump())
  net:fit({ 1 }, 5, { checkpoint = path, patience = 2, validation = { { 1 }, -5 } })
  lu.assertTrue(shell.read(path) == net:dump())
end

local function state_dict(tensors)
  local header, data = {}, ""
  for _, tensor in ipairs(tensors) do
    header[tensor[1]] =
      { dtype = tensor[2], shape = tensor[3], data_offsets = { #data, #data + #tensor[4] } }
    data = data .. tensor[4]
  end
  return shell.file("dict", close(header, data))
end

function TestFiles.test_load_weights()
  local path = state_dict {
    { "net.10.weight", "F16", { 1, 1 }, "\0\x3e" },
    { "net.2.weight", "BF16", { 1, 1 }, "\x20\xc0" },
    { "net.0.weight", "F64", { 1, 2 }, string.pack("<dd", 3, 4) },
  }
  expect.same(
    nn.network({ 2, 1, 1, 1, bias = false }):load_weights(path):parameters(),
    { 3, 4, -2.5, 1.5 }
  )
  local net = nn.network { 2, 1, 2, 1, bias = false }
  local before = net:parameters()
  expect.error(function() net:load_weights(path) end, "net.2.weight", "[2, 1]")
  expect.same(net:parameters(), before)
  expect.error(function() nn.network({ 2, 1, 1, 1 }):load_weights(path) end, "net.0.bias")
  expect.error(function() nn.network({ 2, 1 }):load_weights(path) end, "3 linear layers")

  path = state_dict {
    { "out.weight", "F16", { 1, 1 }, "\0\x3e" },
    { "start.weight", "F16", { 1, 1 }, "\0\x40" },
  }
  net = nn.network { 1, 1, 1, bias = false }
  expect.error(function() net:load_weights(path) end, "order")
  expect.same(net:load_weights(path, { layers = { "start", "out" } }):parameters(), { 2, 1.5 })
end

-- Each layer is {name, inputs, outputs}, and all its weights are its place in the list.
local function numbered_layers(layers)
  local widths, weights = { layers[1][2], bias = false }, {}
  local tensors = plain.list(#layers, function(place)
    local name, inputs, outputs = table.unpack(layers[place])
    widths[place + 1], weights[place] = outputs, plain.rows(inputs, outputs, place, place)
    return {
      name .. ".weight",
      "F32",
      { outputs, inputs },
      string.pack("<f", place):rep(inputs * outputs),
    }
  end)
  return nn.network(widths), tensors, weights
end

function TestFiles.test_load_weights_takes_an_order_only_where_it_is_settled()
  for _, layers in ipairs {
    { { "enc1", 4, 3 }, { "enc2", 3, 2 }, { "dec2", 2, 3 }, { "dec1", 3, 4 } },
    { { "fc1", 3, 2 }, { "fc2", 2, 2 }, { "fc3", 2, 2 }, { "fc", 2, 1 } },
    { { "b.0", 3, 3 }, { "b.1", 3, 2 }, { "a.0", 2, 3 }, { "a.1", 3, 3 } },
    { { "fc1", 2, 2 }, { "fc2", 2, 2 }, { "fc", 2, 2 }, ambiguous = true },
    { { "enc1", 3, 2 }, { "enc2", 2, 2 }, { "dec2", 2, 2 }, { "dec1", 2, 3 }, ambiguous = true },
    { { "up3", 3, 2 }, { "up2", 2, 2 }, { "up1", 2, 2 }, ambiguous = true },
  } do
    local net, tensors, weights = numbered_layers(layers)
    local path, names = state_dict(tensors), plain.map(layers, function(layer) return layer[1] end)
    if layers.ambiguous then expect.error(function() net:load_weights(path) end, "layers =") end
    expect.same(
      net:load_weights(path, { layers = layers.ambiguous and names }):parameters(),
      weights
    )
  end
end

function TestFiles.test_load_weights_drops_nothing()
  local net, tensors = numbered_layers { { "a", 2, 2 }, { "b", 2, 2 } }
  local function load_with(extra, layers)
    return function()
      net:load_weights(state_dict { tensors[1], tensors[2], extra }, { layers = layers })
    end
  end
  expect.error(load_with({ "bn.weight", "F16", { 2 }, "abcd" }, { "a", "b" }), "bn.weight")
  expect.error(load_with({ "c.weight", "F16", { 1, 2 }, "abcd" }, { "a", "b" }), "3 linear layers")
  expect.error(load_with(nil, { "a", "a" }), "twice")

  local data, path = nn.data.moons(20), shell.path()
  local saved = nn.network_for(data, { 2 })
  saved:save(path)
  expect.same(
    nn.network_for(data, { 2 }):load_weights(path):forward { 1, 2 },
    saved:forward { 1, 2 }
  )
  expect.error(function() nn.network({ 2, 2, 1 }):load_weights(path) end, "scaling", "nn.load")
  expect.error(
    function() nn.network_for(nn.data.moons(20), { 2 }):load_weights(path) end,
    "scaling"
  )
  local cats, dogs =
    nn.network { 1, 1, output = "sigmoid" }, nn.network { 1, 1, output = "sigmoid" }
  cats:fit({ { 0 }, { 1 } }, { "cat", "cow" }, { epochs = 1, checkpoint = path })
  dogs:fit({ { 0 }, { 1 } }, { "cow", "dog" }, { epochs = 1 })
  expect.error(function() dogs:load_weights(path) end, "classes")
end

return { TestFiles = TestFiles }
