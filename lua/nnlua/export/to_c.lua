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

local FORWARD = [[

void $name_forward(const $input *inputs, $output *outputs) {
$room$body}
]]

local STATIC_FORWARD = [[

void $name_forward_in(real *values, const $input *inputs, $output *outputs) {
$body}

void $name_forward(const $input *inputs, $output *outputs) {
    static real values[$size];
    $name_forward_in(values, inputs, outputs);
}
]]

local STREAM_DECLARATIONS = [[
/* A stream takes $width inputs at a time, and gives $step_count outputs for each step. It starts as all
   zeros. A step gives 1$limit. */
typedef struct {
    size_t taken;
    $real kept[$kept], values[$step_size];
} $name_stream;
void $name_reset($name_stream *stream);
int $name_step($name_stream *stream, const $real *inputs, $real *outputs);
]]

local STREAM = [[

void $name_reset($name_stream *stream) {
    stream->taken = 0;
    for (size_t i = 0; i < $kept; i++) stream->kept[i] = 0;
}

int $name_step($name_stream *stream, const real *inputs, real *outputs) {
$check$body    stream->taken++;
    return 1;
}
]]

local CLASSES = "\nconst char *const $name_classes[$class_count] = {$classes\n};\n"

local PREDICT_DECLARATIONS = [[
/* Gives a place in $name_classes, from 0, and its probability unless that pointer is NULL. */
int $name_predict(const $input *inputs, $output *probability);
extern const char *const $name_classes[$class_count];
]]

local PREDICT = [[

int $name_predict(const $input *inputs, $output *probability) {
    real scores[$class_count];
    int best = 0;
    $name_forward(inputs, $scores);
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
---@param pass nn.ExportPass
---@param names table<nn.ExportArray, string> to which it adds theirs
---@param memory string its name
---@return integer size in numbers
local function place_arrays(model, pass, names, memory)
  local offsets, live, size = {}, {}, 0
  names[pass.input] = "inputs"
  for _, array in ipairs(model.arrays) do
    if array == pass.output and array.is_wide then
      names[array] = "outputs"
    elseif array.first_use and array.pass == pass then
      local kept, offset = {}, 0
      for _, other in ipairs(live) do
        kept[#kept + 1] = other.last_use >= array.first_use and other or nil
      end
      local place = 1
      while kept[place] and offset + array.size > offsets[kept[place]] do
        offset, place = offsets[kept[place]] + kept[place].size, place + 1
      end
      table.insert(kept, place, array)
      names[array] = memory .. " + " .. offset
      offsets[array], live, size = offset, kept, math.max(size, offset + array.size)
    end
  end
  return size
end

---@param model nn.ExportSteps
---@param names table<nn.ExportArray, string>
---@return integer size in numbers
local function place_states(model, names)
  local size = 0
  for _, array in ipairs(model.arrays) do
    if array.is_state then
      names[array], size = "stream->kept + " .. size, size + array.size
    end
  end
  return size
end

---Writes and names the constants, and gives their bytes.
---@param write function
---@param model nn.ExportSteps
---@param names table<nn.ExportArray, string>
---@return integer
local function write_arrays(write, model, names)
  local bytes, index_bytes = 0, highest_place(model) < 1 << 16 and 2 or 8
  write(
    "\ntypedef $real real;\ntypedef unsigned $type small_index;\n",
    { type = index_bytes == 2 and "short" or "long" }
  )
  for _, array in ipairs(model.arrays) do
    if array.numbers or array.places then
      names[array] = "numbers" .. array.number
      local entries = array.places and source.list(array.places)
        or core.literals(array.numbers, array.numbers:dtype() == "float32" and "f" or "")
      write(
        "\nstatic const $type $array[] = {$entries\n};\n",
        { type = type_of(array), array = names[array], entries = entries }
      )
      bytes = bytes
        + (array.places and #array.places * index_bytes or #core.to_bytes(array.numbers))
    end
  end
  return bytes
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

---Writes a function for each step, and gives the lines that call them and fill the outputs.
---@param write function
---@param pass nn.ExportPass
---@param names table<nn.ExportArray, string>
---@param suffix string
---@return string
local function write_steps(write, pass, names, suffix)
  local calls = {}
  for number, step in ipairs(pass.steps) do
    local parameters, arguments = {}, {}
    for i, name in ipairs(tables.names(step.arrays)) do
      local array = step.arrays[name]
      local is_written = name == "y" or (#name > 1 and not (array.numbers or array.places))
      parameters[i], arguments[i] =
        (is_written and "" or "const ") .. type_of(array) .. " *" .. name, names[array]
    end
    local title = step.op .. "_" .. number .. (pass.input.number > 1 and "_of_a_step" or "")
    write("\nstatic void $title($parameters) {\n$loop\n}\n", {
      title = title,
      parameters = table.concat(parameters, ", "),
      loop = notation.to_c(step.loop, suffix),
    })
    calls[number] = ("    %s(%s);\n"):format(title, table.concat(arguments, ", "))
  end
  if names[pass.output] ~= "outputs" then
    table.insert(
      calls,
      ("    for (size_t i = 0; i < %d; i++) outputs[i] = (%s)[i];\n"):format(
        pass.output.size,
        names[pass.output]
      )
    )
  end
  local body = table.concat(calls)
  return body:find("inputs") and body or "    (void)inputs;\n" .. body
end

---@param write function
---@param state nn.State
---@param count integer of classes
local function write_predict(write, state, count)
  local is_binary = state.outputs == 1
  write(PREDICT, {
    scores = is_binary and "scores + 1" or "scores",
    scoring = is_binary and "    scores[0] = 1 - scores[1];\n" or "",
    choosing = (is_binary or state.threshold) and ("    best = (double)scores[1] >= %s;\n"):format(
      text.exact(state.threshold or 0.5)
    ) or HIGHEST:format(count),
  })
end

---@param state nn.State
---@return string
local function note_on_inputs(state)
  local input = state.program.operations[1]
  if state.scaling then return " NAN is a missing input." end
  if input.tokens then return " Tokens count from 1, and 0 is padding." end
  return #input.shape == 2 and " Steps of NAN at the end are padding." or ""
end

---@param operations nn.Operation[]
---@param state nn.State
---@param file_name string
---@param stepping? nn.ExportStepping
---@return string[]
return function(operations, state, file_name, stepping)
  local model, name, names = steps_of(operations, stepping), file_name:gsub("[^0-9A-Za-z]", "_"), {}
  local is_single, stream = state.dtype == "float32", model.stream
  local real, suffix, size =
    is_single and "float" or "double",
    is_single and "f" or "",
    place_arrays(model, model, names, "values")
  local working, classes =
    size * (is_single and 4 or 8),
    (state.steps == 1 or state.vocabulary) and labels.predicted(state)
  local is_static, predicts = working > MOST_STACK, classes and state.steps == 1
  local fields = {
    size = size,
    working = working,
    memory = is_static and "static memory" or "stack",
    real = real,
    input = state.scaling and "double" or real,
    output = model.output.is_wide and "double" or real,
    columns = model.input.size,
    count = state.outputs,
    missing = note_on_inputs(state),
    class_count = classes and #classes or nil,
    width = stream and stream.input.size,
    step_count = stream and stream.output.size,
    step_size = stream and math.max(place_arrays(model, stream, names, "stream->values"), 1),
    kept = math.max(place_states(model, names), 1),
    limit = stepping and stepping.most and (", or 0 and no outputs after %d steps"):format(
      stepping.most
    ) or "",
  }
  for word in ("forward forward_in predict classes stream reset step"):gmatch("%S+") do
    fields["name_" .. word] = (name:find("^[A-Za-z]") and name or "model" .. name) .. "_" .. word
  end
  local pieces, write = source.writer(fields)
  write(OPENING)
  write(is_static and OWN_MEMORY_DECLARATION or "")
  write(predicts and PREDICT_DECLARATIONS or "")
  write(
    state.vocabulary
        and "/* The character of each token, from 0. */\nextern const char *const $name_classes[$class_count];\n"
      or ""
  )
  write(stream and STREAM_DECLARATIONS or "")
  if state.scaling then write_columns(write, state.scaling) end
  pieces[1] = source.fill(pieces[1], { constants = write_arrays(write, model, names) })
  local body = write_steps(write, model, names, suffix)
  write(
    is_static and STATIC_FORWARD or FORWARD,
    { body = body, room = size > 0 and ("    real values[%d];\n"):format(size) or "" }
  )
  if classes then write(CLASSES, { classes = source.list(tables.map(classes, quoted)) }) end
  if predicts then write_predict(write, state, #classes) end
  if stream and stepping then
    local check = stepping.most
        and ("    if (stream->taken == %d) return 0;\n"):format(stepping.most)
      or ""
    write(STREAM, { check = check, body = write_steps(write, stream, names, suffix) })
  end
  return pieces
end
