-- Writes one C99 file that allocates nothing and needs only libm.

local labels = require "nnlua.model.labels"
local notation = require "nnlua.export.notation"
local source = require "nnlua.export.source"
local steps_of = require "nnlua.export.steps"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local OPENING = [[
/* A neural network, exported by nnlua. It is C99, needs only libm, and uses $stack bytes of stack. */
#include <math.h>
#include <stddef.h>

/* Takes $columns inputs and gives $count outputs.$missing */
void $name_forward(const $input *inputs, $output *outputs);
]]

local PREDICT_DECLARATIONS = [[
/* Gives a place in $name_classes, from 0, and its probability unless that pointer is NULL. */
int $name_predict(const $input *inputs, $output *probability);
extern const char *const $name_classes[$class_count];
]]

local PREDICT = [[

const char *const $name_classes[$class_count] = {$classes
};

int $name_predict(const $input *inputs, $output *probability) {
    real scores[$class_count];
    int best = 0;
$scoring$choosing    if (probability) *probability = scores[best];
    return best;
}
]]

local HIGHEST = [[
    for (int i = 1; i < %d; i++)
        if (scores[i] > scores[best]) best = i;
]]

---@param label nn.Label
---@return string
local function quoted(label) return source.quote(text.exact(label), "\\%03o") end

---@param array nn.ExportArray
---@return string
local function type_of(array)
  return array.places and "small_index" or array.is_wide and "double" or "real"
end

---Writes the constants, and gives each array's name and how many numbers of scratch they need.
---@param write function
---@param model nn.ExportSteps
---@return table<nn.ExportArray, string>
---@return integer
local function write_arrays(write, model)
  local names, size = { [model.arrays[1]] = "inputs" }, 0
  for _, array in ipairs(model.arrays) do
    if array.numbers or array.places then
      names[array] = "numbers" .. array.number
      local entries = array.places and source.list(array.places)
        or source.numbers(
          array.numbers,
          array.numbers:dtype() == "float32" and "f" or "",
          "INFINITY"
        )
      write(
        "\nstatic const $type $array[] = {$entries\n};\n",
        { type = type_of(array), array = names[array], entries = entries }
      )
    elseif array == model.output and array.is_wide then
      names[array] = "outputs"
    elseif array.number > 1 then
      names[array], size = "values + " .. size, size + array.size
    end
  end
  return names, size
end

---@param write function
---@param scaling nn.Scaling
local function write_columns(write, scaling)
  write("\n/* The inputs, in order:\n")
  for _, input in ipairs(scaling.inputs) do
    local meaning = input.categories
      and ", numbered from 1:" .. source.list(tables.map(input.categories, quoted))
    write("  $column$meaning\n", {
      column = quoted(input.name),
      meaning = meaning
        or input.kind == "number" and ""
        or input.kind == "time" and ", as a share of the day"
        or ", in days since 1970",
    })
  end
  write("*/\n")
end

---Writes a function for each step, and gives their calls.
---@param write function
---@param model nn.ExportSteps
---@param names table<nn.ExportArray, string>
---@param suffix string
---@return string
local function write_steps(write, model, names, suffix)
  local calls = {}
  for number, step in ipairs(model.steps) do
    local parameters, arguments = {}, {}
    for i, name in ipairs(tables.names(step.arrays)) do
      local array = step.arrays[name]
      local is_written = name == "y" or (#name > 1 and not (array.numbers or array.places))
      parameters[i], arguments[i] =
        (is_written and "" or "const ") .. type_of(array) .. " *" .. name, names[array]
    end
    local title = step.op .. "_" .. number
    write("\nstatic void $title($parameters) {\n$loop\n}\n", {
      title = title,
      parameters = table.concat(parameters, ", "),
      loop = notation.to_c(step.loop, suffix),
    })
    calls[number] = ("    %s(%s);\n"):format(title, table.concat(arguments, ", "))
  end
  return table.concat(calls)
end

---@param model nn.ExportSteps
---@return integer
local function highest_place(model)
  local highest = 0
  for _, array in ipairs(model.arrays) do
    for _, place in ipairs(array.places or {}) do
      highest = math.max(highest, place)
    end
  end
  return highest
end

---@param operations nn.Operation[]
---@param state nn.State
---@param file_name string
---@return string[]
return function(operations, state, file_name)
  local model, name = steps_of(operations), file_name:gsub("[^0-9A-Za-z]", "_")
  local is_single, scaling = state.dtype == "float32", state.scaling
  local real, classes =
    is_single and "float" or "double", state.steps == 1 and labels.predicted(state) or nil
  name = name:find("^[A-Za-z]") and name or "model" .. name
  local pieces, write = source.writer {
    name_forward = name .. "_forward",
    name_predict = name .. "_predict",
    name_classes = name .. "_classes",
    real = real,
    input = scaling and "double" or real,
    output = model.output.is_wide and "double" or real,
    columns = model.arrays[1].size,
    count = state.outputs,
    class_count = classes and #classes,
  }
  write(
    OPENING .. (classes and PREDICT_DECLARATIONS or ""),
    { missing = scaling and " NAN is a missing input." or "" }
  )
  if scaling then write_columns(write, scaling) end
  write(
    "\ntypedef $real real;\ntypedef unsigned $type small_index;\n",
    { type = highest_place(model) < 1 << 16 and "short" or "long" }
  )
  local names, size = write_arrays(write, model)
  pieces[1] = source.fill(pieces[1], { stack = "about " .. size * (is_single and 4 or 8) })
  local calls = write_steps(write, model, names, is_single and "f" or "")
  write("\nvoid $name_forward(const $input *inputs, $output *outputs) {\n")
  if size > 0 then write("    real values[$size];\n", { size = size }) end
  write(
    (calls .. names[model.output]):find("inputs") and "$calls" or "    (void)inputs;\n$calls",
    { calls = calls }
  )
  if names[model.output] ~= "outputs" then
    write(
      "    for (size_t i = 0; i < $count; i++) outputs[i] = ($from)[i];\n",
      { from = names[model.output] }
    )
  end
  write("}\n")
  if classes then
    local is_binary = state.outputs == 1
    write(PREDICT, {
      classes = source.list(tables.map(classes, quoted)),
      scoring = "    "
        .. name
        .. (
          is_binary and "_forward(inputs, scores + 1);\n    scores[0] = 1 - scores[1];\n"
          or "_forward(inputs, scores);\n"
        ),
      choosing = (is_binary or state.threshold)
          and ("    best = (double)scores[1] >= %s;\n"):format(text.exact(state.threshold or 0.5))
        or HIGHEST:format(#classes),
    })
  end
  return pieces
end
