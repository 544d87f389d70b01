-- What the writers of Lua and of C share.

local source = {}

---Collects pieces of text, filling in each `$name` from a table.
---@param values table
---@return string[] pieces
---@return fun(template: string, more?: table)
function source.writer(values)
  local pieces = {}
  return pieces,
    function(template, more)
      pieces[#pieces + 1] = template:gsub(
        "%$([%a_]+)",
        function(name) return more and more[name] or values[name] end
      )
    end
end

---A string constant in which nothing but letters, digits and harmless marks stands for itself.
---@param words string
---@param escape string the format of one byte's code
---@return string
function source.quote(words, escape)
  return '"'
    .. words:gsub("[^0-9A-Za-z _.,:;=()+<>-]", function(byte) return escape:format(byte:byte()) end)
    .. '"'
end

---@param list (string|integer)[]
---@return string the entries, each followed by a comma, in lines of about 80 columns
function source.list(list)
  local pieces, width = {}, 80
  for i, entry in ipairs(list) do
    local word = tostring(entry)
    local breaks = width + #word > 76
    pieces[i], width =
      (breaks and "\n    " or " ") .. word .. ",", (breaks and 0 or width) + #word + 2
  end
  return table.concat(pieces)
end

---The activations that a model's steps use, each once.
---@param model nn.ExportModel
---@return string[]
---@return boolean whether there is a softmax anywhere
function source.activations(model)
  local used = {}
  for _, step in ipairs(model.steps) do
    used[step.activation == "softmax" and "linear" or step.activation] = true
    used.softmax = used.softmax or step.activation == "softmax" or nil
  end
  local has_softmax = model.has_softmax or used.softmax == true
  used.softmax = nil
  return require("nnlua.model.labels").sorted(used), has_softmax
end

return source
