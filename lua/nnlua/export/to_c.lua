-- Writes one C99 file that allocates nothing and needs only libm.

local core = require "nnlua.core"
local formulas = require "nnlua.export.formulas"
local map = require("nnlua.files.format").map
local source = require "nnlua.export.source"
local text = require "nnlua.support.text"

local OPENING = [[
/* A neural network, exported by nnlua. It is C99, needs only libm, and uses $stack bytes of stack. */
#include <math.h>
#include <stddef.h>

/* Takes $columns inputs and gives $count outputs.$missing */
void $name_forward(const $input *inputs, $output *outputs);
]]

local FLOAT_FUNCTIONS = {
  exp = "expf",
  tanh = "tanhf",
  expm1 = "expm1f",
  log1p = "log1pf",
  fabs = "fabsf",
  erfc = "erfcf",
}

local DENSE = [[

/* Each unit's weights lie together. */
static void dense(const real *from, size_t inputs, real *to, size_t units, const real *weights,
                  const real *bias, real (*activate)(real)) {
    for (size_t unit = 0; unit < units; unit++) {
        real sum = bias[unit];
        for (size_t i = 0; i < inputs; i++) sum += from[i] * *weights++;
        to[unit] = activate(sum);
    }
}
]]

local SPARSE = [=[

/* Each weight has its source among the values, and each unit's weights end at ends[unit]. */
static void sparse(const real *values, const $index *sources, const $index *ends, real *to,
                   size_t units, const real *weights, const real *bias, real (*activate)(real)) {
    for (size_t unit = 0, c = 0; unit < units; unit++) {
        real sum = bias[unit];
        for (; c < ends[unit]; c++) sum += values[sources[c]] * weights[c];
        to[unit] = activate(sum);
    }
}
]=]

local SOFTMAX = [[

static void softmax(real *row, size_t count) {
    real highest = row[0], total = 0;
    for (size_t i = 1; i < count; i++) highest = row[i] > highest ? row[i] : highest;
    for (size_t i = 0; i < count; i++) total += row[i] = $exp(row[i] - highest);
    for (size_t i = 0; i < count; i++) row[i] /= total;
}
]]

local ENCODE = [[

/* Standardises the numbers, and gives each category an input of its own. */
static void encode(const double *inputs, real *values) {
    for (size_t column = 0, place = 0; column < $columns; column++) {
        double value = inputs[column];
        size_t count = category_counts[column];
        size_t hot = value >= 1 && value <= (double)count && floor(value) >= value ? (size_t)value : 0;
        if (count == 0) {
            values[place] = (real)(isnan(value) ? fills[place] : (value - offsets[place]) * factors[place]);
            place++;
        }
        for (size_t category = 1; category <= count; category++, place++)
            values[place] = (real)(hot ? category == hot : fills[place]);
    }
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
$scoring    for (int i = 1; i < $class_count; i++)
        if (scores[i] $beats scores[best]) best = i;
    if (probability) *probability = scores[best];
    return best;
}
]]

---@param label nn.Label
---@return string
local function quoted(label) return source.quote(text.exact(label), "\\%03o") end

---@param write function
---@param name string
---@param tensor nn.Tensor
---@param type? string
local function write_numbers(write, name, tensor, type)
  local literals = core.literals(tensor, tensor:dtype() == "float32" and "f" or "")
  write(
    "\nstatic const $type $array[] = {$literals\n};\n",
    { type = type or "real", array = name, literals = literals }
  )
end

---@param write function
---@param name string
---@param list integer[]
local function write_places(write, name, list)
  write("\nstatic const $index $array[] = {$list\n};\n", { array = name, list = source.list(list) })
end

---@param write function
---@param scaling nn.Scaling
local function write_scaling(write, scaling)
  write("\n/* The inputs, in order:\n")
  for _, input in ipairs(scaling.inputs) do
    local meaning = input.categories
      and ", numbered from 1:" .. source.list(assert(map(input.categories, quoted)))
    write("  $column$meaning\n", {
      column = quoted(input.name),
      meaning = meaning or input.kind == "number" and "" or ", in days since 1970",
    })
  end
  write("*/")
  write_places(
    write,
    "category_counts",
    assert(map(scaling.inputs, function(input) return #(input.categories or {}) end))
  )
  for _, name in ipairs(require("nnlua.files.format").SCALING_TENSORS) do
    if scaling[name] then write_numbers(write, name, scaling[name], "double") end
  end
  write(ENCODE)
end

---@param write function
---@param model nn.ExportModel
local function write_forward(write, model)
  local scaling = model.state.scaling
  write("\nvoid $name_forward(const $input *inputs, $output *outputs) {\n    real values[$size];\n")
  write(
    scaling and "    encode(inputs, values);\n"
      or "    for (size_t i = 0; i < $columns; i++) values[i] = inputs[i];\n"
  )
  for number, step in ipairs(model.steps) do
    local call = step.sources and "sparse(values, sources$number, ends$number"
      or "dense(values + $from, $inputs"
    local fields = setmetatable(
      { number = number, activation = step.activation == "softmax" and "linear" or nil },
      { __index = step }
    )
    write(
      "    "
        .. call
        .. ", values + $first, $units, weights$number, bias$number, activate_$activation);\n",
      fields
    )
    if step.activation == "softmax" then write("    softmax(values + $first, $units);\n", step) end
  end
  local value = scaling
      and scaling.centers
      and "(double)values[output_places[i]] * spreads[i] + centers[i]"
    or "values[output_places[i]]"
  write("    for (size_t i = 0; i < $count; i++) outputs[i] = $value;\n", { value = value })
  write(model.has_softmax and "    softmax(outputs, $count);\n}\n" or "}\n")
end

---@param model nn.ExportModel
---@param file_name string
---@return string[]
return function(model, file_name)
  local state, name = model.state, file_name:gsub("[^0-9A-Za-z]", "_")
  local is_single, scaling = state.dtype == "float32", state.scaling
  local real = is_single and "float" or "double"
  name = name:find("^[A-Za-z]") and name or "model" .. name
  local pieces, write = source.writer {
    name_forward = name .. "_forward",
    name_predict = name .. "_predict",
    name_classes = name .. "_classes",
    real = real,
    input = scaling and "double" or real,
    output = scaling and scaling.centers and "double" or real,
    index = math.max(model.size, state.graph and state.count or 0) < 1 << 16 and "unsigned short"
      or "unsigned long",
    columns = model.columns,
    count = state.outputs,
    size = model.size,
    class_count = model.classes and #model.classes,
    exp = is_single and "expf" or "exp",
  }
  write(OPENING .. (model.classes and PREDICT_DECLARATIONS or "") .. "\ntypedef $real real;\n", {
    stack = "about " .. model.size * (is_single and 4 or 8),
    missing = scaling and " NAN is a missing input." or "",
  })
  for number, step in ipairs(model.steps) do
    write_numbers(write, "weights" .. number, step.weights)
    write_numbers(write, "bias" .. number, step.bias)
    for _, part in ipairs(step.sources and { "sources", "ends" } or {}) do
      write_places(write, part .. number, step[part])
    end
  end
  write_places(write, "output_places", model.outputs)

  local activations, has_softmax = source.activations(model)
  for _, activation in ipairs(activations) do
    local formula = formulas[activation].c:gsub("%w+", is_single and FLOAT_FUNCTIONS or {})
    write(
      "\nstatic real activate_$activation(real z) {\n    return $formula;\n}\n",
      { activation = activation, formula = formula }
    )
  end
  write((state.graph and SPARSE or DENSE) .. (has_softmax and SOFTMAX or ""))
  if scaling then write_scaling(write, scaling) end
  write_forward(write, model)
  if model.classes then
    local is_binary = state.outputs == 1
    write(PREDICT, {
      classes = source.list(assert(map(model.classes, quoted))),
      scoring = "    "
        .. name
        .. (
          is_binary and "_forward(inputs, scores + 1);\n    scores[0] = 1 - scores[1];\n"
          or "_forward(inputs, scores);\n"
        ),
      beats = is_binary and ">=" or ">",
    })
  end
  return pieces
end
