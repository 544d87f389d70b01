-- Writes one C99 file that allocates nothing and needs only libm.

local core = require "nnlua.core"
local labels = require "nnlua.model.labels"
local notation = require "nnlua.export.notation"
local source = require "nnlua.export.source"
local steps_of = require "nnlua.export.steps"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local OPENING = [[
/* A neural network, exported by nnlua. It is C99, needs only libm, and allocates nothing.
   It has $constants bytes of constants, and works in $working bytes of $memory. */
#include <math.h>
#include <stddef.h>

/* Takes $columns inputs and gives $count outputs.$missing */
void $name_forward(const $input *inputs, $output *outputs);
]]

local MOST_STACK = 64 * 1024 -- bytes

local OWN_MEMORY_DECLARATION = [[
/* The same in your own memory, of $size numbers, so that several threads can run it at once. */
void $name_forward_in($real *values, const $input *inputs, $output *outputs);
]]

local STATIC_FORWARD = [[

void $name_forward(const $input *inputs, $output *outputs) {
    static real values[$size];
    $name_forward_in(values, inputs, outputs);
}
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

---Arrays take turns in the working memory: each gets the first gap that is free for its life.
---@param model nn.ExportSteps
---@return table<nn.ExportArray, integer> offsets
---@return integer size in numbers
local function place_arrays(model)
  local offsets, live, size = {}, {}, 0
  for _, array in ipairs(model.arrays) do
    if array.first_use and not (array == model.output and array.is_wide) then
      local kept, offset = {}, 0
      for _, other in ipairs(live) do
        kept[#kept + 1] = other.last_use >= array.first_use and other or nil
      end
      local place = 1
      while kept[place] and offset + array.size > offsets[kept[place]] do
        offset, place = offsets[kept[place]] + kept[place].size, place + 1
      end
      table.insert(kept, place, array)
      offsets[array], live, size = offset, kept, math.max(size, offset + array.size)
    end
  end
  return offsets, size
end

---Writes the constants, and gives each array's name and the constants' bytes.
---@param write function
---@param model nn.ExportSteps
---@param offsets table<nn.ExportArray, integer>
---@return table<nn.ExportArray, string>
---@return integer
local function write_arrays(write, model, offsets)
  local names, bytes, index_bytes =
    { [model.arrays[1]] = "inputs" }, 0, highest_place(model) < 1 << 16 and 2 or 8
  write(
    "\ntypedef $real real;\ntypedef unsigned $type small_index;\n",
    { type = index_bytes == 2 and "short" or "long" }
  )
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
      bytes = bytes
        + (array.places and #array.places * index_bytes or #core.to_bytes(array.numbers))
    elseif array.number > 1 then
      names[array] = offsets[array] and "values + " .. offsets[array] or "outputs"
    end
  end
  return names, bytes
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
  local offsets, size = place_arrays(model)
  local working = size * (is_single and 4 or 8)
  local is_static = working > MOST_STACK
  local pieces, write = source.writer {
    name_forward_in = name .. "_forward_in",
    size = size,
    working = working,
    memory = is_static and "static memory" or "stack",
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
    OPENING
      .. (is_static and OWN_MEMORY_DECLARATION or "")
      .. (classes and PREDICT_DECLARATIONS or ""),
    { missing = scaling and " NAN is a missing input." or "" }
  )
  if scaling then write_columns(write, scaling) end
  local names, bytes = write_arrays(write, model, offsets)
  pieces[1] = source.fill(pieces[1], { constants = bytes })
  local calls = write_steps(write, model, names, is_single and "f" or "")
  if is_static then
    write("\nvoid $name_forward_in(real *values, const $input *inputs, $output *outputs) {\n")
  else
    write("\nvoid $name_forward(const $input *inputs, $output *outputs) {\n")
    write(size > 0 and "    real values[$size];\n" or "")
  end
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
  write("}\n" .. (is_static and STATIC_FORWARD or ""))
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
