local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestTensor = {}

function TestTensor.test_makers_and_their_types()
  lu.assertEquals(nn.tensor({ 0.1, 2 }):totable(), { { 0.1, 2 } })
  lu.assertEquals({ nn.zeros(2, 3):shape() }, { 2, 3 })
  lu.assertEquals(nn.zeros(1, 2):totable(), { { 0, 0 } })
  lu.assertEquals(nn.tensor({ 1 }):dtype(), "float64")
  lu.assertEquals(nn.rand(1, 1):dtype(), "float32")
  lu.assertEquals(
    nn.tensor({ 0.1 }, "float32"):get(1, 1),
    string.unpack("f", string.pack("f", 0.1))
  )
end

function TestTensor.test_random_numbers_repeat_and_have_their_distribution()
  nn.seed(3)
  local uniform, normal = nn.rand(400, 500), nn.randn(400, 500, "float64")
  nn.seed(3)
  expect.same(nn.rand(1, 500), uniform:row(1))
  expect.near({ uniform:mean(), (uniform ^ 2):mean() }, { 1 / 2, 1 / 3 }, 0.003)
  expect.near({ normal:mean(), (normal ^ 2):mean(), (normal ^ 4):mean() }, { 0, 1, 3 }, 0.02)
end

function TestTensor.test_results_are_copies()
  local t = nn.tensor { { 1, 2 }, { 3, 4 } }
  local row, copy = t:row(2), nn.tensor(t)
  t:set(2, 1, 9)
  expect.same({ t, row, copy }, { 1, 2, 9, 4, 3, 4, 1, 2, 3, 4 })
end

local OPERATORS = {
  function(a, b) return a + b end,
  function(a, b) return a - b end,
  function(a, b) return a * b end,
  function(a, b) return a / b end,
  function(a, b) return a ^ b end,
}

function TestTensor.test_arithmetic_against_plain_lua()
  math.randomseed(1)
  for _, shape in ipairs { { 1, 1 }, { 5, 1 }, { 3, 7 }, { 900, 3 }, { 2, 2100 } } do
    local a, b = plain.rows(shape[1], shape[2], 0.5, 2), plain.rows(shape[1], shape[2], 0.5, 2)
    local ta, tb = nn.tensor(a), nn.tensor(b)
    local function cells(f)
      return plain.map(a, function(row, i)
        return plain.map(row, function(x, j) return f(x, b[i][j], b[1][j]) end)
      end)
    end
    for _, f in ipairs(OPERATORS) do
      expect.near(f(ta, tb), cells(f), 1e-15)
      expect.near(f(ta, 2), cells(function(x) return f(x, 2) end), 1e-15)
      expect.near(f(3, ta), cells(function(x) return f(3, x) end), 1e-15)
      expect.near(f(ta, tb:row(1)), cells(function(x, _, top) return f(x, top) end), 1e-15)
      expect.near(f(tb:row(1), ta), cells(function(x, _, top) return f(top, x) end), 1e-15)
    end
    expect.near((-ta):abs():log():exp(), a, 1e-15)
    expect.same(ta:map(math.sin), cells(math.sin))
    expect.near(ta:sum(), plain.sum(expect.flatten(a)), 1e-13)
  end
end

function TestTensor.test_matmul_and_transpose_on_random_shapes()
  math.randomseed(2)
  for trial = 1, 25 do
    local limit = trial % 5 == 0 and 150 or 20
    local rows, depth, columns = math.random(limit), math.random(limit), math.random(limit)
    local a, b = plain.rows(rows, depth), plain.rows(depth, columns)
    local expected = plain.matmul(a, b)
    expect.near(nn.tensor(a):matmul(nn.tensor(b)), expected, 1e-13)
    local flipped = nn.tensor(b, "float32"):transpose():matmul(nn.tensor(a, "float32"):transpose())
    expect.near(flipped:transpose(), expected, 1e-5)
  end
end

function TestTensor.test_mixed_arithmetic_promotes()
  local single, double = nn.zeros(1, 1), nn.tensor { 0.1 }
  lu.assertEquals((single + double):get(1, 1), 0.1)
  lu.assertEquals(single:matmul(double):dtype(), "float64")
  lu.assertEquals((single + 0.1):dtype(), "float32")
end

function TestTensor.test_reductions_and_clamps_agree_with_plain_loops()
  math.randomseed(1)
  for round = 1, 60 do
    local rows, columns = math.random(1 << round % 9), math.random(1 << round % 7)
    local t = nn.randn(rows, columns, round % 2 == 0 and "float32" or "float64")
    local turned, clamped, sums, maxima, places = t:transpose(), {}, {}, {}, {}
    for i, line in ipairs(turned:totable()) do
      sums[i], places[i], clamped[i] = 0, 1, {}
      for place, x in ipairs(line) do
        sums[i], places[i] = sums[i] + x, x > line[places[i]] and place or places[i]
        clamped[i][place] = math.min(math.max(x, -0.5), 0.25)
      end
      maxima[i] = line[places[i]]
    end
    expect.near({ t:sum(1), turned:sum(2) }, { sums, sums }, 1e-5)
    expect.same({ t:max(1), turned:max(2) }, { maxima, maxima })
    expect.same({ t:argmax(1), turned:argmax(2) }, { places, places })
    expect.same(turned:clamp(-0.5, 0.25), clamped)
    t:set(rows, columns, 0 / 0)
    lu.assertIsNaN(t:max(1):get(1, columns))
    lu.assertIsNaN(t:clamp(0, 1):get(rows, columns))
    lu.assertEquals(t:argmax(2):get(rows, 1), columns)
  end
end

function TestTensor.test_concat_reads_every_key()
  local a = nn.zeros(2, 3)
  lu.assertEquals({ nn.concat({ axis = 1, [1] = a, [2] = a }):shape() }, { 4, 3 })
  expect.error(function() nn.concat { a, a, axes = 1 } end, "axes")
  expect.error(function() nn.concat { a, [5] = a } end, "option of nn.concat")
end

function TestTensor.test_joined_columns_and_tables_keep_every_number()
  for _, size in ipairs { { 1, 1 }, { 32, 3 }, { 97, 5 }, { 2, 1024 }, { 2, 1025 } } do
    local rows, columns = table.unpack(size)
    local a, b = nn.randn(rows, columns), nn.randn(rows, 2)
    local joined, lists = nn.concat({ a, b, a }):totable(), a:totable()
    lu.assertEquals({ #joined, #joined[rows], #lists[rows] }, { rows, 2 * columns + 2, columns })
    for row = 1, rows do
      lu.assertEquals(joined[row][columns + 2], b:get(row, 2))
      for column = 1, columns do
        local number = a:get(row, column)
        lu.assertTrue(lists[row][column] == number and joined[row][columns + 2 + column] == number)
      end
    end
  end
end

function TestTensor.test_argmax()
  lu.assertEquals(nn.tensor({ -3, -1, -1 }):argmax(), 2)
  local long = nn.zeros(3, 3000)
  long:set(2, 2500, 1)
  lu.assertEquals(long:argmax(), 5500)
  long:set(3, 1, 0 / 0)
  lu.assertEquals(long:argmax(), 6001)
  math.randomseed(4)
  for round = 1, 200 do
    local count = math.random(2000, 9000)
    local numbers = nn.rand(1, count, round % 2 == 0 and "float32" or "float64") - 2
    local places = { math.random(count), round % 3 == 0 and count or math.random(count) }
    numbers:set(1, math.random(count), -math.huge)
    for _, place in ipairs(places) do
      numbers:set(1, place, ({ -0.5, 0, math.huge, 0 / 0, 7 })[round % 5 + 1])
    end
    lu.assertEquals(numbers:argmax(), math.min(places[1], places[2]))
  end
end

function TestTensor.test_huge_results_keep_every_number()
  local a = nn.rand(3, 700001)
  lu.assertEquals(((a + a) - a * 2):abs():max(), 0)
  lu.assertEquals((a * 3):get(3, 700001), (a:row(3):columns(700001, 700001) * 3):get(1, 1))
  expect.near((a * a:row(2)):row(2):sum(), (a:row(2) ^ 2):sum(), 0)
  lu.assertEquals((a:clamp(0.25, 2) - nn.max(a, 0.25)):abs():max(), 0)
  expect.near((a + 1):sum(), a:sum() + 2100003, 1e-7)
end

function TestTensor.test_printing_aligns_and_abridges()
  lu.assertEquals(
    tostring(nn.tensor { { 1, -20 }, { 300, 4 } }),
    "tensor 2 x 2, float64\n    1  -20\n  300    4"
  )
  local lines = select(2, tostring(nn.rand(1000, 1000)):gsub("\n", ""))
  lu.assertEquals(lines, 13)
end

function TestTensor.test_mistakes()
  local t = nn.zeros(2, 3)
  expect.error(function() nn.tensor { { 1, 2 }, { 3 } } end, "row 2", "length 1", "length 2")
  expect.error(function() nn.tensor { { 1, "2" } } end, 'row 1, column 2 of the values is "2"')
  expect.error(function() nn.tensor {} end, "no numbers")
  expect.error(function() nn.zeros(-1, 2) end, "rows", "-1")
  expect.error(function() nn.zeros(1 << 30, 1 << 30) end, "limit")
  expect.error(function() nn.zeros(1, 1, "double") end, '"float64"')
  expect.error(function() t:get(3, 1) end, "from 1 to 2")
  expect.error(function() t:matmul(t) end, "2 x 3 by 2 x 3")
  expect.error(function() return t + nn.zeros(3, 1) end, "2 x 3 and 3 x 1")
  expect.error(function() t.shape() end, "colon")
  expect.error(function() t:tranpose() end, 'Did you mean "transpose"')
end

function TestTensor.test_float32_powers_are_those_of_pow_rounded()
  local function rounded(value) return (string.unpack("f", string.pack("f", value))) end
  local bases = { 0, -0.0, 1, -1, 3, -3, 9, 1e-30, 1e30, math.huge, 0 / 0 }
  for i = #bases + 1, 600 do
    bases[i] = rounded((i - 300) / 7)
  end
  local x = nn.tensor(bases, "float32")
  for _, y in ipairs { 0, 1, 1.5, 3, 4, -1, -2.25, 17 } do
    for i, power in ipairs((x ^ y):totable()[1]) do
      local exact = x:get(1, i) ^ y
      local expected = math.abs(exact) > 3.5e38 and exact * math.huge or rounded(exact)
      local is_close = math.abs(power - expected) <= math.abs(expected) * 2 ^ -23
        and expected % 1 ~= 0
      lu.assertTrue(
        power == expected or is_close or (power ~= power and exact ~= exact),
        bases[i] .. " ^ " .. y
      )
    end
  end
end

return { TestTensor = TestTensor }
