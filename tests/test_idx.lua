local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"

local TestIdx = {}

local IMAGES = string.pack(">I4I4I4I4", 0x803, 3, 1, 2) .. "\0\255\51\0\255\255"
local LABELS = string.pack(">I4I4", 0x801, 3) .. "\7\0\3"

local function gzip(bytes) return shell.output("gzip", bytes) end
local function read(images, labels)
  return nn.data.idx(shell.file("images", images), shell.file("labels", labels))
end

function TestIdx.test_plain_and_gzip()
  for _, data in ipairs { read(IMAGES, LABELS), read(gzip(IMAGES), gzip(LABELS)) } do
    lu.assertEquals(#data, 3)
    lu.assertEquals(data:classes(), { 0, 3, 7 })
    lu.assertEquals({ data:row(1) }, { { 0, 1 }, 7 })
    lu.assertEquals({ data:row(2) }, { { 0.2, 0 }, 0 })
  end
end

function TestIdx.test_other_number_types_keep_their_values()
  for code, format in pairs { [9] = "i1", [11] = "i2", [12] = "i4", [13] = "f", [14] = "d" } do
    local images = string.pack(">I4I4" .. format:rep(3), code << 8 | 1, 3, -5, 0, 100)
    lu.assertEquals(read(images, LABELS):row(1), { -5 })
  end
end

function TestIdx.test_a_network_adopts_the_labels()
  local data, net = read(IMAGES, LABELS), nn.network { 2, 16, 3, output = "softmax" }
  net:fit(data, { epochs = 200, optimizer = nn.adam { lr = 0.05 } })
  lu.assertEquals(net:classes(), { 0, 3, 7 })
  lu.assertEquals(net:evaluate(data).confusion[7], { [0] = 0, [3] = 0, [7] = 1 })
  lu.assertEquals(net:forward(nn.tensor { 0, 1 }):argmax(), 3)
  lu.assertEquals(net:evaluate({ { 0, 1 }, { 1, 1 } }, { 7, 3 }).accuracy, 1)
  expect.error(function() net:evaluate({ { 0, 1 } }, { 1 }) end, "row 1", "net:classes()")
  expect.error(
    function() nn.network({ 2, 4, output = "softmax" }):fit(data) end,
    "3 class",
    "4 output"
  )
end

function TestIdx.test_bad_files_name_the_cause()
  local packed = gzip(IMAGES)
  expect.error(
    function() nn.data.idx("no-such-file", "neither") end,
    "no-such-file",
    "No such file"
  )
  expect.error(function() read("a,b\n1,2\n", LABELS) end, "not an IDX file")
  expect.error(function() read(IMAGES:sub(1, -2), LABELS) end, "truncated")
  expect.error(function() read(packed:sub(1, -12), LABELS) end, "truncated")
  expect.error(
    function() read(packed:sub(1, -9) .. "XXXX" .. packed:sub(-4), LABELS) end,
    "damaged"
  )
  expect.error(function() read(IMAGES .. "x", LABELS) end, "more than its header")
  expect.error(
    function() read(string.pack(">I4I4I4", 0x802, 1 << 31, 1 << 31), LABELS) end,
    "limit"
  )
  expect.error(
    function() read(string.pack(">I4I4I4", 0x802, 1 << 15, 1 << 15), LABELS) end,
    "truncated"
  )
  expect.error(function() read(LABELS, IMAGES) end, "images go first")
  expect.error(
    function() read(IMAGES, string.pack(">I4I4", 0x801, 1) .. "\1") end,
    "3 images",
    "1 labels"
  )
end

return { TestIdx = TestIdx }
