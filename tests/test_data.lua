local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestData, TestNetworkFor = {}, {}

local function npy(description, shape, format, numbers, fortran)
  local header = ("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n"):format(
    description,
    fortran and "True" or "False",
    shape
  )
  return shell.file(
    "x.npy",
    "\x93NUMPY\1\0" .. string.pack("<s2" .. format:rep(#numbers), header, table.unpack(numbers))
  )
end

function TestData.test_npy_types_and_orders()
  local formats = {
    f4 = "f",
    f8 = "d",
    i1 = "i1",
    i2 = "i2",
    i4 = "i4",
    i8 = "i8",
    u1 = "I1",
    u2 = "I2",
    u4 = "I4",
    u8 = "I8",
  }
  for kind, format in pairs(formats) do
    for order in ("<>"):gmatch(".") do
      local numbers = { 1, kind:find("u") and 200 or -2, 3, 4, 5, 6 }
      expect.same(
        nn.data.npy(npy(order .. kind, "2, 3", order .. format, numbers)):tensors(),
        numbers,
        kind
      )
    end
  end
  expect.same(
    nn.data.npy(npy("<f2", "3,", "<I2", { 0x3e00, 0xc000, 1 })):tensors(),
    { 1.5, -2, 2 ^ -24 }
  )
  expect.same(
    nn.data.npy(npy("<f8", "2, 2, 2", "<d", { 1, 5, 3, 7, 2, 6, 4, 8 }, true)):tensors(),
    { 1, 2, 3, 4, 5, 6, 7, 8 }
  )
  local x = npy("<f4", "2,", "<f", { 0.5, 1.5 })
  lu.assertEquals(nn.data.npy(x, npy("|b1", "2,", "B", { 1, 0 })):classes(), { 0, 1 })
  expect.error(function() nn.data.npy(x, npy("<f4", "1,", "<f", { 1 })) end, "2 rows", "has 1")
  expect.error(function() nn.data.npy(npy("|O", "1,", "B", { 1 })) end, "plain numbers")
  expect.error(function() nn.data.npy(npy("<f8", "9, 9", "<d", { 1 })) end, "truncated")
end

function TestData.test_rows_and_records()
  local lists = nn.data.rows { { 0.5, "b", true }, { 0 / 0, "a", false } }
  lu.assertEquals({ lists:row(1) }, { { 0.5, "b" }, true })
  lu.assertEquals(select(2, lists:row(2)), false)
  lu.assertEquals(lists:tensors():row(1):totable(), { { 0.5, 2 } })
  local records = nn.data.rows(
    { { b = 1.5, a = 7, y = "no" }, { a = 9, y = "yes" } },
    { target = "y" }
  )
  lu.assertEquals(records:row(1), { 7, 1.5 })
  lu.assertEquals(
    records:describe(),
    [[
column  kind      use     missing  range
a       number    input         0  7 to 9, median 8, mean 8
b       number    input         1  1.5 to 1.5, median 1.5, mean 1.5
y       category  target        0  2: no, yes]]
  )
  expect.error(function() nn.data.rows { { 1, 2 }, { 3 } } end, "row 2", "length 1")
  expect.error(function() nn.data.rows { { 1, {} } } end, "row 1", "a table")
  expect.error(function() nn.data.rows { { 1, 1 }, { "x", 0 }, { 3, 0 } } end, "row 2", '"x"')
  expect.error(function() nn.network({ 2, 1, output = "sigmoid" }):fit(lists) end, "network_for")
end

function TestData.test_the_toy_sets_can_be_learned()
  nn.seed(1)
  for _, name in ipairs { "xor", "circles", "moons", "spirals", "blobs" } do
    local data = nn.data[name](name ~= "xor" and 300 or nil)
    local net = nn.network_for(data, { 32, 32 }, { optimizer = nn.adam { lr = 0.01 } })
    net:fit(data, { epochs = 150 })
    lu.assertTrue(net:evaluate(data).accuracy > 0.97, name)
  end
end

local function sorted_rows()
  return nn.data.rows(
    plain.list(100, function(i) return { i + 0.5, i > 90 and "rare" or "usual" } end)
  )
end

local function rare_rows(data) return select(2, table.concat(data:column(2)):gsub("rare", "")) end

function TestData.test_split_and_folds()
  local data, tested = sorted_rows(), {}
  local train, test = data:split(0.8)
  lu.assertEquals({ #train, #test, rare_rows(train), rare_rows(test) }, { 80, 20, 8, 2 })
  lu.assertItemsEquals(expect.flatten { train:column(1), test:column(1) }, data:column(1))
  lu.assertEquals(data:split(0.8):column(1), train:column(1))
  lu.assertNotEquals(data:split(0.8, { seed = 77 }):column(1), train:column(1))
  for fold_train, fold_test in data:folds(5) do
    lu.assertEquals({ #fold_train, rare_rows(fold_test) }, { 80, 2 })
    lu.assertItemsEquals(
      expect.flatten { fold_train:column(1), fold_test:column(1) },
      data:column(1)
    )
    expect.flatten(fold_test:column(1), tested)
  end
  lu.assertItemsEquals(tested, data:column(1))
end

function TestData.test_ordered_forms_never_train_on_the_future()
  local data, folds = sorted_rows(), {}
  lu.assertEquals(select(2, data:split(0.98, { shuffle = false })):column(1), { 99.5, 100.5 })
  for train, test in data:folds(3, { shuffle = false }) do
    folds[#folds + 1] = { #train, test:row(1)[1], #test }
  end
  lu.assertEquals(folds, { { 25, 26.5, 25 }, { 50, 51.5, 25 }, { 75, 76.5, 25 } })
end

local function csv(text, options) return nn.data.csv(shell.file("t.csv", text), options) end

local function shop()
  math.randomseed(1)
  local lines, codes = { "size,code,day,price" }, { "01", "02", "A7" }
  for i = 1, 300 do
    local size, code = math.random() * 100, math.random(3)
    lines[i + 1] = ("%.2f,%s,%d/03/2024,%.2f"):format(
      size,
      codes[code],
      i % 28 + 1,
      1e9 + size + 50 * code
    )
  end
  local data = csv(table.concat(lines, "\n"), { target = "price" })
  local net = nn.network_for(data, { 16 }, { seed = 1, optimizer = nn.adam { lr = 0.01 } })
  net:fit(data, { epochs = 60 })
  return net, data
end

function TestNetworkFor.test_it_speaks_the_users_units()
  local net, data = shop()
  local report, price =
    net:evaluate(data), net:predict { Size = 40, code = "02", day = "2024-03-05" }
  lu.assertAlmostEquals(price, 1e9 + 140, 2)
  lu.assertTrue(report.rmse < 1.5 and report.loss < 1e-3, tostring(report))
  expect.same(
    { net:forward { 40, "02", 19787 }, net:forward(nn.tensor { 40, 2, 19787 }) },
    { price, price }
  )
  expect.same(net:forward((data:tensors())), net:predict(data))
  expect.same(
    { net:clone():predict(data), net:loss(data:tensors()) },
    { net:predict(data), report.loss }
  )
  lu.assertAlmostEquals(net:tograph():predict { 40, "02", 19787 }, price, 1e-3)
  lu.assertEquals(net:nodes()[4].label, "code=02")
  lu.assertTrue(net:gradcheck(data:split(0.02), nil) < 1e-5)
end

function TestNetworkFor.test_other_files_give_the_same_answers()
  local net = shop()
  local expected = net:predict {
    { size = 1, code = "02", day = "2024-03-01" },
    { size = 2, code = "01", day = "2024-03-02" },
    { size = 3, day = "2024-03-03" },
  }
  for _, text in ipairs {
    "size,code,day\n1,02,1/3/2024\n2,01,2/3/2024\n3,,3/3/2024\n",
    "Day,extra,CODE,size\n2024-03-01,x,2,1\n2024-03-02,y,1,2\n2024-03-03,z,9,3\n",
    "size;code;day\n1,0;02;1.3.2024\n2,0;01;2.3.2024\n3,0;Z9;3.3.2024\n",
  } do
    expect.same(net:predict(csv(text)), expected, text)
  end
  expect.error(function() net:predict(csv("size,day\n1,2024-03-01\n")) end, '"code"')
  expect.error(function() net:predict { szie = 1, code = "01" } end, 'Did you mean "size"')
  expect.error(function() net:predict { size = "big" } end, '"size"', '"big"')
end

function TestNetworkFor.test_classes_are_matched_by_name()
  nn.seed(0)
  local train, test = nn.data.csv("examples/data/iris.csv", { target = "species" }):split(0.8)
  local net = nn.network_for(train, { 32, 16 }, { seed = 1 })
  net:fit(train, { epochs = 200, validation = 0.15, patience = 20 })
  lu.assertTrue(net:evaluate(test).accuracy >= 0.9)
  local label, probability =
    net:predict { sepal_length = 5, sepal_width = 3.4, petal_length = 1.4, petal_width = 0.2 }
  lu.assertTrue(label == "setosa" and probability > 0.5)
  local header = "species,petal_width,petal_length,sepal_width,sepal_length\n"
  lu.assertEquals(
    net:evaluate(csv(header .. "virginica,2.3,6.5,3,7.5\n")).confusion.virginica.virginica,
    1
  )
  expect.error(
    function() net:evaluate(csv(header .. "rose,2.3,6.5,3,7.5\n")) end,
    "line 2",
    '"rose"'
  )
end

local function seen_by(net, row)
  return plain.map(
    { table.unpack(net:nodes(row), 2, #row + 1) },
    function(node) return node.value end
  )
end

function TestNetworkFor.test_awkward_scales()
  local data =
    nn.data.rows { { 5, 1e-200, 1e12 + 1, -1e300, 0 }, { 5, 3e-200, 1e12 + 3, 1e300, 1 } }
  local net = nn.network_for(data, {}, { dtype = "float64" })
  expect.near(seen_by(net, { 6, 3e-200, 1e12 + 1, 1e300 }), { 0, 1.349, -1.349, 1.349 }, 1e-12)
  expect.same(seen_by(net, { 0 / 0, 0 / 0, 0 / 0, 0 / 0 }), { 0, 0, 0, 0 })
end

function TestNetworkFor.test_pixels_keep_their_zeros()
  math.randomseed(2)
  local rows = plain.list(20, function(i)
    return plain.list(
      65,
      function(j) return j == 65 and i % 2 or math.max(math.random(-200, 255), 0) end
    )
  end)
  rows[1][1] = 255
  local image = { table.unpack(rows[1], 1, 64) }
  expect.near(seen_by(nn.network_for(nn.data.rows(rows)), image), nn.tensor(image) / 255, 1e-7)
end

function TestNetworkFor.test_backward_takes_the_gradient_in_the_users_units()
  local data = nn.data.rows { { 1, 100.5 }, { 3, 300.5 } }
  local net = nn.network_for(data, {}, { optimizer = nn.sgd { lr = 1e-6 }, dtype = "float64" })
  local before = net:predict { 2 }
  net:backward({ 2 }, 1)
  net:update()
  expect.near(before - net:predict { 2 }, 1e-6 * 100 ^ 2, 1e-9)
end

return { TestData = TestData, TestNetworkFor = TestNetworkFor }
