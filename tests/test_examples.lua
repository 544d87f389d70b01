local lu = require "luaunit"
local nn = require "nnlua"
local shell = require "support.shell"

local TestExamples = {}

local function run(name, arguments)
  return shell.output(("%s examples/%s.lua %s"):format(shell.program, name, arguments or ""))
end

function TestExamples.test_xor()
  local right = 0
  for value, target in run("xor"):match("After training.*"):gmatch("= (%S+)  %(should be (%d)") do
    lu.assertAlmostEquals(tonumber(value), tonumber(target), 0.01)
    right = right + 1
  end
  lu.assertEquals(right, 4)
  lu.assertStrMatches(run("xor"), ".*Loss.*Decision boundary.*")
end

function TestExamples.test_the_xor_recipe_converges_for_nearly_every_seed()
  local x, y, solved = { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }, { 0, 1, 1, 0 }, 0
  for seed = 1, 100 do
    local net = nn.network { 2, 8, 1, activation = "tanh", output = "sigmoid", seed = seed }
    net:fit(x, y, { epochs = 500, optimizer = nn.adam { lr = 0.05 } })
    solved = solved + (net:loss(x, y) < 0.01 and 1 or 0)
  end
  lu.assertTrue(solved >= 99, solved .. " of 100")
end

function TestExamples.test_forward_pass()
  local output = run("forward_pass")
  lu.assertEquals(select(2, output:gsub("1%.2332120981251", "")), 2)
  lu.assertEquals(select(2, output:gsub("1%.520812078962", "")), 2)
  -- Lua 5.4 prints 14 digits, and 5.5 all 17, where the order of a sum shows.
  local function printed(label) return ("%.14g"):format(output:match(label .. "\t(%S+)")) end
  lu.assertEquals(printed "by hand", printed "as a network")
end

function TestExamples.test_fashion_mnist()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  lu.skipIf(
    not os.execute("test -d /usr/share/datasets/fashion-mnist"),
    "needs dataset-fashion-mnist"
  )
  local accuracy = tonumber(run("fashion_mnist"):match("accuracy ([%d.]+)%%"))
  lu.assertTrue(accuracy >= 87.5, accuracy)
end

function TestExamples.test_fashion_mnist_without_its_data()
  local _, errors, code =
    shell.run(shell.program .. " examples/fashion_mnist.lua " .. shell.folder())
  lu.assertEquals(code, 1)
  lu.assertStrContains(errors, "apt install dataset-fashion-mnist")
end

function TestExamples.test_convolution()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  lu.skipIf(
    not os.execute("test -d /usr/share/datasets/fashion-mnist"),
    "needs dataset-fashion-mnist"
  )
  local output = run("convolution", "1")
  lu.assertTrue(tonumber(output:match("accuracy ([%d.]+)%%")) >= 89)
  lu.assertStrMatches(output, ".*filters.*worst mistakes.*, not .*")
end

function TestExamples.test_fine_tune()
  lu.skipIf(
    not os.execute("test -d /usr/share/datasets/fashion-mnist"),
    "needs dataset-fashion-mnist"
  )
  lu.assertTrue(tonumber(run("fine_tune"):match("fine%-tuned: ([%d.]+)%%")) >= 83)
end

function TestExamples.test_classify_pictures()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  local folder = shell.folder()
  for _, class in ipairs { "flat", "upright" } do
    shell.output(("mkdir %s/%s"):format(folder, class))
    for width = 11, 20 do
      local pixels = ("."):rep(16 * width):gsub("().", function(place)
        local across = class == "flat" and (place - 1) // width or (place - 1) % width
        return across % 4 < 2 and "\0" or "\200"
      end)
      shell.write(
        ("%s/%s/%d.png"):format(folder, class, width),
        require("nnlua.core").encode_png(pixels, 16, width, 1)
      )
    end
  end
  lu.assertStrMatches(
    run("classify_pictures", ("%s %s/flat/11.png"):format(folder, folder)),
    ".*accuracy 100.*11.png: flat.*"
  )
end

function TestExamples.test_forecast()
  local own, repeated = run("forecast"):match("RMSE (%S+),.*last value: RMSE (%S+).*1950.*1960")
  lu.assertTrue(tonumber(own) < tonumber(repeated) / 2)
end

function TestExamples.test_language_model()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  local path = shell.file("text", ("the cat sat on the mat.\n"):rep(100))
  lu.assertStrMatches(
    run("language_model", path .. " 80"),
    ".*After 80 steps.* is 0%.%d+:.*the cat sat.*"
  )
end

function TestExamples.test_nodes_and_weights()
  local before, after = run("nodes_and_weights"):match("(.*)After training(.*)")
  lu.assertEquals(select(2, before:match("weight\n(.-)With"):gsub("%d%.%d+\n", "")), 58)
  lu.assertStrContains(before, "0, 1, 1: 0.443840684720489")
  local right = 0
  for target, value in after:gmatch("(%d): (%S+)") do
    right = right + (math.abs(value - target) < 0.01 and 1 or 0)
  end
  lu.assertEquals(right, 4)
end

function TestExamples.test_cart_pole()
  lu.assertStrContains(run("cart_pole"), "it lasts 1000 frames")
end

function TestExamples.test_flappy()
  lu.assertTrue(tonumber(run("flappy"):match("it lasts (%d+) frames")) >= 1800)
end

function TestExamples.test_q_learning()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  lu.assertTrue(tonumber(run("q_learning"):match("round 10: caught (%d+)")) >= 180)
end

function TestExamples.test_classify_csv_and_regression()
  lu.assertTrue(tonumber(run("classify_csv"):match("accuracy ([%d.]+)")) >= 90)
  lu.assertTrue(tonumber(run("regression"):match("R² ([%d.]+)")) > 0.98)
  lu.assertTrue(
    tonumber(run("regression", "examples/data/iris.csv 'Petal Width'"):match("R² ([%d.]+)")) > 0.85
  )
  lu.assertStrContains(
    run("classify_csv", "examples/data/iris.csv species"),
    "task: classify species"
  )
end

function TestExamples.test_predict_csv()
  local model = shell.path("model")
  run("classify_csv", "examples/data/iris.csv species " .. model)
  local scored = shell.output(
    ("%s examples/predict_csv.lua %s"):format(shell.program, model),
    "petal_width,petal_length,sepal_width,sepal_length\n0.2,1.4,3.5,5.1\n"
  )
  lu.assertStrMatches(
    scored,
    ".*,predicted,probability,probability_setosa,.*\n0.2,1.4,3.5,5.1,setosa,0.9.*"
  )
  lu.assertStrContains(run("predict_csv"), "probability_virginica")
end

function TestExamples.test_save_and_export()
  local output = run("save_and_export", shell.folder())
  lu.assertStrContains(output, "equals an unbroken run: true")
  lu.assertEquals(output:match("nnlua says\t(%S+)"), assert(output:match("export says\t(%S+)")))
end

function TestExamples.test_spirals()
  local folder = shell.folder()
  lu.assertTrue(tonumber(run("spirals", folder):match("([%d.]+)%% of the test")) > 95)
  lu.assertEquals(
    shell.output("xmllint --noout " .. folder .. "/*.svg && ls " .. folder),
    "boundary.svg\nconfusion.svg\nloss.svg\nnetwork.svg\n"
  )
end

function TestExamples.test_sweep()
  lu.assertTrue(tonumber(run("sweep"):match("reach an accuracy of (%d%.%d+)")) > 0.95)
end

function TestExamples.test_optimizers()
  local rows = 0
  for first, last in run("optimizers"):gmatch("(%d%.%d+) +%S+ +(%d%.%d+)\n") do
    lu.assertTrue(tonumber(last) < tonumber(first) / 2)
    rows = rows + 1
  end
  lu.assertEquals(rows, 6)
end

function TestExamples.test_own_functions()
  local error, below = run("own_functions"):match("gradient: (%S+)\n(%d+)%%")
  lu.assertTrue(tonumber(error) < 1e-5)
  lu.assertAlmostEquals(tonumber(below), 90, 3)
end

function TestExamples.test_ranking()
  lu.assertTrue(tonumber(run("ranking"):match("round 5000: ([%d.]+)")) > 93)
end

function TestExamples.test_autoencoder()
  lu.skipIf(shell.sanitized, "too slow under the sanitizers")
  local output = run("autoencoder")
  lu.assertTrue(tonumber(output:match("mean miss of (%d%.%d+)")) < 0.05)
  lu.assertStrContains(output, "Points made of noise")
end

function TestExamples.test_own_layer()
  local slip, plain, own = run("own_layer"):match("right to (%S+)%.\n.*RMSE: (%S+) plain, (%S+)")
  lu.assertTrue(tonumber(slip) < 1e-5)
  lu.assertTrue(tonumber(own) < tonumber(plain) / 10)
end

return { TestExamples = TestExamples }
