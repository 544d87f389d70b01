---@meta
-- # Files
--
-- [Model files and export](files.md) describes each format. Every file is written whole or not at all.

---@class nn.Network
local net = {}

---@class nn.SaveOptions
---@field training? boolean false leaves out the optimizer, the seed and the count of epochs

---Saves a network of any kind as safetensors. Training it after `nn.load` carries on exactly.
---```lua
---nn.network{2, 4, 1}:save("model.safetensors")
---print(nn.load("model.safetensors"))
---```
---@param path string
---@param options? nn.SaveOptions
function net:save(path, options) end

---@class nn.LoadOptions
---@field activation? table your own activation, if the network has one; a list of them, matched by `name` or in order of first use, if it has several
---@field loss? nn.Loss needed if the network has a loss of your own

---Loads a saved network or search. A file is data only: loading never runs code.
---```lua
---nn.network{2, 1}:save("tiny.safetensors")
---local net = nn.load("tiny.safetensors")
---```
---@param path string
---@param options? nn.LoadOptions
---@return nn.Network|nn.Search
function nn.load(path, options) end

---What `save` would write, as a string.
---```lua
---print(#nn.network{2, 1}:dump{training = false})
---```
---@param options? table as for `save`
---@return string
function net:dump(options) end

---Loads a network from such a string.
---```lua
---print(nn.undump(nn.network{2, 1}:dump()))
---```
---@param bytes string
---@param options? table as for `nn.load`
---@return nn.Network
function nn.undump(bytes, options) end

---Takes the weights of a PyTorch model with the same layers, from its state dict in safetensors (F32,
---F64, F16 or BF16). A file that holds anything else is refused, as is a model of ours whose scaling
---or classes differ from the network's.
---```lua
---nn.network{2, 4, 1}:save("state.safetensors")
---nn.network{2, 4, 1}:load_weights("state.safetensors")
---```
---@param path string
---@param options? {layers?: string[]} `layers` lists the modules' names, where neither their numbers nor their shapes give the order
---@return nn.Network self
function net:load_weights(path, options) end

---Reads an [ONNX model](onnx.md) as an ordinary network. Its row is the file's inputs end to end,
---and `forward` also takes and gives flat lists by the file's names.
---```lua
---nn.network{2, 4, 1}:export("brain.onnx")
---print(nn.import("brain.onnx"):forward{input = {1, 0}}.output[1])
---```
---@param path string
---@param options? {shapes?: table<string, integer[]>} `shapes` gives the sizes of inputs by name; a free axis is otherwise 1
---@return nn.Network
function nn.import(path, options) end

---Writes the network, with its scaling, for use without nnlua. The extension chooses the form:
---`.lua`, `.c` or `.onnx`.
---```lua
---nn.network{2, 4, 1}:export("brain.lua")
---print(dofile("brain.lua").forward{1, 0}[1])
---```
---@param path string
function net:export(path) end
