local catalog = require "nnlua.model.catalog"
local expect = require "support.expect"
local fixture = require "fixtures.pytorch"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"

local TestParity = {}

local function check_all(dtype, tolerance)
  for number, case in ipairs(fixture) do
    local context = "case " .. number
    local net = nn.network {
      3,
      2,
      2,
      activation = case.activation,
      output = case.output,
      loss = case.loss,
      optimizer = nn[case.optimizer[1]](case.optimizer[2]),
      dtype = dtype,
    }
    net:set_parameters(fixture.parameters)
    expect.near(net:forward { fixture.x[1], fixture.x[2] }, case.outputs, tolerance, context)
    if not case.class_weight then
      local gradients = plain.map(
        net:gradients(fixture.x, case.y),
        function(g) return { g.weights, g.bias } end
      )
      expect.near(gradients, case.gradient, tolerance, context)
    end

    local stepping = net:clone()
    local history = net:fit(fixture.x, case.y, {
      epochs = fixture.steps,
      clip = case.clip,
      class_weight = case.class_weight,
      schedule = case.schedule and nn.schedule[case.schedule[1]](case.schedule[2]),
    })
    expect.near(history.loss[1], case.first_loss, tolerance, context)
    expect.near(net:parameters(), case.trained, tolerance, context)
    if not (case.clip or case.class_weight or case.schedule) then
      for _ = 1, fixture.steps do
        stepping:step(fixture.x, case.y)
      end
      expect.near(stepping:parameters(), case.trained, tolerance, context)
    end
  end
end

function TestParity.test_float64() check_all("float64", 1e-10) end

function TestParity.test_float32() check_all("float32", 5e-6) end

function TestParity.test_the_fixture_covers_the_catalog()
  local covered = {}
  for _, case in ipairs(fixture) do
    covered[case.activation], covered[case.loss], covered[case.optimizer[1]] = true, true, true
  end
  for _, names in pairs(catalog.names) do
    for _, name in ipairs(names) do
      lu.assertTrue(covered[name], name)
    end
  end
end

return { TestParity = TestParity }
