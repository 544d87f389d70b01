local check_exported = require "support.exported"
local expect = require "support.expect"
local lu = require "luaunit"
local nn = require "nnlua"
local plain = require "support.plain"
local shell = require "support.shell"
local zoo = require "support.zoo"

local TestExport = {}

local function animals()
  local all, x = zoo.all(), nn.rand(2, 784)
  all.large =
    { net = nn.network { 784, 256, 128, 10, output = "softmax" }, rows = x:totable(), tensor = x }
  return all
end

local function constant(value)
  if type(value) == "table" then
    return "{" .. table.concat(plain.map(value, constant), ",") .. "}"
  end
  if type(value) == "string" then
    return '"' .. value:gsub(".", function(c) return "\\" .. ("%03d"):format(c:byte()) end) .. '"'
  end
  return type(value) == "boolean" and tostring(value)
    or value ~= value and "0/0"
    or ("%.17g"):format(value)
end

function TestExport.test_lua_on_each_interpreter()
  for name, animal in pairs(animals()) do
    local path = shell.path(name .. ".lua")
    animal.net:export(path)
    local script = shell.file(
      "use.lua",
      ([[
      local model, out = dofile(%q), {}
      for _, row in ipairs(%s) do
        for _, value in ipairs(model.forward(row, out)) do print(("%%.17g"):format(value)) end
      end]]):format(path, constant(animal.rows))
    )
    for _, lua in ipairs { "lua5.1", "luajit", shell.lua } do
      check_exported(
        shell.output(lua .. " " .. script),
        animal.net,
        animal.rows,
        name .. " on " .. lua
      )
    end

    local model = assert(loadfile(path, "t", {
      math = math,
      ipairs = ipairs,
      pairs = pairs,
      tonumber = tonumber,
      tostring = tostring,
      type = type,
    }))()
    local out = {}
    lu.assertAlmostEquals(
      { model.predict(animal.rows[2]) },
      { animal.net:predict(animal.rows[2]) },
      1e-4
    )
    lu.assertEquals(model.classes, animal.net:classes() or model.classes)
    if name ~= "large" then
      expect.no_allocation(function() model.forward(animal.rows[1], out) end)
    end
  end
end

function TestExport.test_lua_takes_records()
  local net, path = zoo.all().regression.net, shell.path("m.lua")
  net:export(path)
  local record = { colour = "unheard of", wet = false, price = 0 }
  lu.assertAlmostEquals(dofile(path).predict { wet = true }, net:predict { wet = true }, 1e-5)
  lu.assertAlmostEquals(dofile(path).predict(record), net:predict(record), 1e-5)
  lu.assertErrorMsgContains("unknown input color", dofile(path).predict, { color = "red" })
end

local MAIN = [[
#include <stdio.h>
#include "%s"
int main(void) {
    const %s rows[][%d] = %s;
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        %s outputs[16] = {0};
        model_forward(rows[row], outputs);
        for (int i = 0; i < %d; i++) printf("%%.17g\n", (double)outputs[i]);
    }
    %s
}
]]

function TestExport.test_c_is_warning_free_and_right()
  local flags =
    "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wdouble-promotion -Wmissing-prototypes -Werror -O1"
  for name, animal in pairs(animals()) do
    local net, folder = animal.net, shell.folder()
    net:export(folder .. "/model.c")
    local input, output =
      shell.read(folder .. "/model.c"):match("model_forward%(const (%a+) %*inputs, (%a+)")
    local rows, label =
      animal.tensor:totable(), net:classes() and tostring((net:predict(animal.rows[2])))
    local predicting = label and "fputs(model_classes[model_predict(rows[1], NULL)], stderr);" or ""
    shell.write(
      folder .. "/main.c",
      MAIN:format(
        "model.c",
        input,
        #rows[1],
        constant(rows):gsub("0/0", "NAN"),
        output,
        #net:forward(animal.rows[1]),
        predicting
      )
    )
    local printed, errors =
      shell.run(("cd %s && cc %s -c model.c && cc main.c -lm && ./a.out"):format(folder, flags))
    lu.assertEquals(errors, label and label:match("^%Z*") or "", name)
    check_exported(printed, net, animal.tensor, name)
  end
end

function TestExport.test_other_extensions_are_refused()
  expect.error(function() nn.network({ 1, 1 }):export("model.onx") end, 'Did you mean ".onnx"')
end

return { TestExport = TestExport }
