-- The files come from fixtures/make_pictures.py.
local core = require "nnlua.core"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestPictures = {}

local FILES = "tests/fixtures/pictures/"

local function pattern(change)
  return plain.list(96, function(place)
    local y, x = (place - 1) // 12, (place - 1) % 12
    return change(20 * x, 30 * y, 250 - 10 * x - 10 * y, x)
  end)
end

local function colour(red, green, blue) return { red, green, blue } end
local function luma(red, green, blue) return 0.299 * red + 0.587 * green + 0.114 * blue end

-- By path in the folder, a fixture's name or the bytes.
local function folder_of(files)
  local folder = shell.folder()
  for path, contents in pairs(files) do
    shell.output("mkdir -p " .. shell.quote(folder .. "/" .. (path:match("^(.*)/") or "")))
    shell.write(
      folder .. "/" .. path,
      contents:find("^[%w_]+%.%a+$") and shell.read(FILES .. contents) or contents
    )
  end
  return folder
end

local function read(name, options)
  return nn.data.images(folder_of { [name] = name }, options):tensors() * 255
end

local function expect_levels(actual, expected, levels, name)
  lu.assertTrue((actual - nn.tensor(expect.flatten(expected))):abs():max() <= levels + 0.01, name)
end

function TestPictures.test_every_form_gives_the_same_pixels()
  for _, name in ipairs {
    "colour.png",
    "misnamed.jpg",
    "palette.png",
    "turned3.png",
    "turned5.png",
    "turned7.png",
  } do
    expect_levels(read(name), pattern(colour), 0, name)
  end
  for _, name in ipairs {
    "colour.JPG",
    "progressive.jpeg",
    "inks.jpg",
    "turned2.jpg",
    "turned4.jpg",
    "turned6.jpg",
    "turned8.jpg",
  } do
    expect_levels(read(name), pattern(colour), 3, name)
  end
  for _, name in ipairs { "grey.png", "grey16.png", "grey.jpg" } do
    expect_levels(read(name), pattern(luma), 1.5, name)
  end
  expect_levels(read("colour.png", { channels = 1 }), pattern(luma), 0.5)
  expect.same(read("grey.png", { channels = 3 }):reshape(96, 3):columns(3), read("grey.png"))
  expect_levels(
    read("half_clear.png"),
    pattern(function(r, g, b, x) return x < 6 and { r, g, b } or { 255, 255, 255 } end),
    0
  )
end

function TestPictures.test_stretching_agrees_with_pillow()
  expect_levels(read("colour.png", { size = { 5, 7 } }), read("smaller.png"), 1)
  expect_levels(read("turned5.png", { size = { 9, 17 } }), read("larger.png"), 1)
  expect_levels(read("photo.jpg", { size = { 8, 12 } }), pattern(colour), 8)
end

local MIXED = {
  ["cat/a.JPG"] = "colour.JPG",
  ["cat/old/b.png"] = "grey16.png",
  ["cat/Thumbs.db"] = "?",
  ["cat/._a.JPG"] = "?",
  [".ipynb_checkpoints/c.png"] = "grey.png",
  ["dog/c.jpg"] = "photo.jpg",
  ["dog/d.png"] = "half_clear.png",
  ["empty/notes.txt"] = "?",
  ["cover.png"] = "grey.png",
}

function TestPictures.test_a_folder_as_people_have_it()
  local folder = folder_of(MIXED)
  expect.error(function() nn.data.images(folder) end, "differ in size", "c.jpg", "size =")
  local data = nn.data.images(folder .. "/", { size = { 6, 10 } })
  lu.assertEquals(data:column("label"), { "cat", "cat", "dog", "dog" })
  lu.assertEquals(data:column("file")[2], folder .. "/cat/old/b.png")
  lu.assertEquals(data.parts[1]:dtype(), "pixel")
  lu.assertStrMatches(
    tostring(data),
    ".*6 x 10 x 3.*folder empty.*1 picture in no class.*2 other files.*"
  )
  for _, hidden in ipairs { { nn.conv(4, 3), nn.batch_norm() }, { nn.dense(5, "tanh") }, {} } do
    local net = nn.network_for(data, hidden)
    net:fit(data, { epochs = 60, optimizer = nn.adam { lr = 0.01 } })
    net = nn.undump(net:dump())
    lu.assertEquals({ net:predict(data:column("file")) }, { net:predict(data) })
    lu.assertEquals(net:predict(folder .. "/dog/d.png"), "dog")
    expect.error(
      function() net:evaluate(nn.data.images(folder, { size = { 10, 6 } })) end,
      "size = {6, 10}"
    )
  end
  expect.error(
    function() nn.network({ 180, 1 }):predict(folder .. "/dog/c.jpg") end,
    "height x width"
  )
end

function TestPictures.test_bad_files_are_named()
  local png, jpeg = shell.read(FILES .. "larger.png"), shell.read(FILES .. "photo.jpg")
  for phrase, bytes in pairs {
    ["is empty"] = "",
    ["neither a PNG nor"] = "<html>",
    ["damaged PNG"] = png:sub(1, #png // 2),
    ["Premature end"] = jpeg:sub(1, #jpeg // 2),
    ["65000 x 65000 pixels: the limit"] = jpeg:gsub("(\xff\xc0...)....", "%1\xfd\xe8\xfd\xe8", 1),
  } do
    local folder = folder_of { ["a/good.png"] = "grey.png", ["a/bad.png"] = bytes }
    expect.error(
      function() nn.data.images(folder, { size = 4, channels = 1 }) end,
      "a/bad.png",
      phrase
    )
  end
  local folder = folder_of { ["a/x.webp"] = "?" }
  expect.error(function() nn.data.images(folder) end, "x.webp", "convert")
  shell.output(("cd %s/a && rm x.webp && ln -s .. up"):format(folder))
  expect.error(function() nn.data.images(folder) end, "circle")
  expect.error(function() nn.data.images(shell.folder()) end, "no PNG or JPEG")
end

function TestPictures.test_a_sweep_notices_a_new_picture()
  local folder, journal =
    folder_of { ["a/1.png"] = "grey.png", ["b/1.png"] = "grey.png" }, shell.path()
  local function count(p) return p.extra + #nn.data.images(folder) end
  local function sweep() return nn.sweep({ extra = { 0 } }, count, { journal = journal })[1].result end
  lu.assertEquals(sweep(), 2)
  shell.write(folder .. "/b/2.png", shell.read(FILES .. "grey.png"))
  local ran, result = pcall(sweep)
  lu.assertTrue(
    ran and result == 3 or tostring(result):find(folder .. "/b", 1, true) ~= nil,
    result
  )
end

local function npy(kind, shape, bytes)
  local header = ("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }"):format(kind, shape)
  return shell.file("a.npy", "\x93NUMPY\1\0" .. ("<s2"):pack(header) .. bytes)
end

function TestPictures.test_arrays_keep_their_shape_and_their_units()
  local grey = core.to_bytes(core.read_images({ FILES .. "grey.png" }, 8, 12, 1))
  local x, y =
    npy("|u1", "2, 8, 12", grey .. grey:reverse()), npy("<f8", "2,", ("<dd"):pack(1000.5, 3000.5))
  local data = nn.data.npy(x, y, { task = "regress" })
  lu.assertEquals(nn.network_for(data, { 4 }):shape(), { 96 })
  local net = nn.network_for(data, { nn.conv(4, 3) })
  lu.assertEquals(net:shape(), { 8, 12, 1 })
  lu.assertEquals(nn.undump(net:dump()):fit(data).stopped, "patience")
  net:fit(data, { epochs = 300 })
  expect.near(net:predict(data), { 1000.5, 3000.5 }, 1e-3)
  expect.near(nn.undump(net:dump()):predict(FILES .. "grey.png"), 1000.5, 1e-3)

  local signals = npy("<f8", "2, 6, 2", core.to_bytes(nn.randn(2, 12, "float64") * 500 + 9000))
  net = nn.network_for(nn.data.npy(signals, y), { nn.conv(4, 3) })
  lu.assertEquals(net:shape(), { 6, 2 })
  lu.assertTrue(net:trace((nn.data.npy(signals):tensors()))[1].sums:abs():max() < 10)
  local planes = nn.data.npy(npy("|u1", "2, 1, 8, 12", grey .. grey), y)
  expect.error(function() nn.network_for(planes, { nn.conv(4, 3) }) end, "channels first")
end

local function pictures_in(svg)
  local pictures = {}
  for code in svg:gmatch('image/png,(.-)"') do
    local png = code:gsub("%%(..)", function(hex) return string.char(tonumber(hex, 16)) end)
    pictures[#pictures + 1] = nn.data.images(folder_of { ["p.png"] = png }):tensors()
  end
  return pictures
end

function TestPictures.test_a_plot_holds_the_pixels()
  local data =
    nn.data.images(folder_of { ["<a> & b/1.png"] = "colour.png", ["c/1.png"] = "grey.png" })
  local path = shell.path("p.svg")
  nn.plot.images(data):save(path)
  lu.assertStrContains(shell.output("xmllint --xpath 'string(/)' " .. path), "<a> & b")
  expect_levels(pictures_in(shell.read(path))[1] * 255, pattern(colour), 0)
  local signed = nn.plot.images({ -2, 0, 2 }, { shape = { 1, 3 } })
  lu.assertEquals(signed:text { color = false }, "  ▒▒██")
  lu.assertStrContains(
    nn.plot.images(nn.rand(2, 4 * 40), { shape = { 2, 2, 40 } }):svg(),
    "the first 64 of 80"
  )
  expect.error(function() nn.plot.images(nn.rand(1, 5)) end, "shape")
end

function TestPictures.test_a_plot_holds_each_channel_of_large_pictures()
  local levels = plain.list(40 * 50 * 2, function(i) return i * i % 256 end)
  local svg = nn.plot.images(nn.tensor(levels) / 255, { shape = { 40, 50, 2 } }):svg()
  local pictures = pictures_in(svg)
  lu.assertEquals(#pictures, 2)
  for channel, picture in ipairs(pictures) do
    expect_levels(
      picture * 255,
      plain.list(40 * 50, function(i) return levels[2 * i - 2 + channel] end),
      0
    )
  end
  local large = nn.plot.images(nn.zeros(3, 2400 * 2400))
  lu.assertStrContains(large:text { color = false, width = 200 }, "the first 2 of 3")
end

return { TestPictures = TestPictures }
