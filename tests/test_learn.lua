local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"

local TestLearn = {}

local QUIET = { progress = false, seed = 1 }

function TestLearn.setUp()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  math.randomseed(1)
end

function TestLearn.test_a_second_data_set_is_not_taken_for_options()
  expect.error(function() nn.learn(nn.data.moons(50):split(0.8)) end, "options", "not a data set")
end

local function houses(rows, target)
  return nn.data.rows(
    plain.list(rows, function(i)
      local area, town = 200 * math.random(), i % 3 + 1
      local price = area * town + (area > 120 and 150 or 0) + math.random()
      local row = { area = area, town = "t" .. town, age = i % 7 > 0 and math.random() or nil }
      for name, value in pairs { price = price, dear = price > 300, large = area > 100 } do
        row[name] = value
      end
      return row
    end),
    { target = target, columns = { "area", "town", "age" } }
  )
end

function TestLearn.test_each_task_is_learned_from_few_rows()
  local iris, test = nn.data.csv("examples/data/iris.csv", { target = "species" }):split(0.2)
  lu.assertTrue(nn.learn(iris, QUIET):evaluate(test).accuracy > 0.9)
  lu.assertTrue(nn.learn(houses(300, "price"), QUIET):evaluate(houses(300, "price")).r2 > 0.99)
  local both = { "dear", "large" }
  lu.assertTrue(nn.learn(houses(200, both), QUIET):evaluate(houses(300, both)).accuracy > 0.97)
end

function TestLearn.test_noise_gets_no_more_confidence_than_guessing()
  local function noise()
    return nn.data
      .rows(plain.rows(300, 8))
      :derive("column8", function() return math.random() < 0.3 end)
  end
  local report = nn.learn(noise(), QUIET):evaluate(noise())
  lu.assertTrue(report.loss < 1.08 * report.baseline.loss)
end

function TestLearn.test_the_result_is_an_ordinary_network_that_repeats()
  local data, threads, dumps = houses(60, "dear"), nn.threads(), {}
  for count = 1, 2 do
    nn.threads(count)
    dumps[count] = nn.learn(data, QUIET):dump()
  end
  nn.threads(threads)
  lu.assertTrue(dumps[1] == dumps[2])
  local net, path, row = nn.undump(dumps[1]), shell.path("m.lua"), { area = 130, town = "T2" }
  net:export(path)
  expect.near(dofile(path).forward(row), net:forward(row), 1e-5)
  local before = net:loss(data)
  net:fit(data, { epochs = 5 })
  lu.assertTrue(net:loss(data) < before)
end

function TestLearn.test_it_says_what_it_chose_and_shortens_its_run()
  local function said(options)
    local code = ("nn.learn(nn.data.moons(100), %s)"):format(options)
    return (select(2, shell.run(("%s -e '%s'"):format(shell.program, code))))
  end
  lu.assertStrMatches(
    said("{}"),
    "nn.learn: the mean of 6 networks %d+%-128%-128%-128%-1, .* loss .*\n"
  )
  lu.assertStrContains(
    said("{seconds = 1e-9}"),
    "from 3 steps of 32 rows (fewer than it would like)"
  )
  lu.assertEquals(said("{progress = false}"), "")
end

return { TestLearn = TestLearn }
