-- nn.data.images: a folder of pictures, with a subfolder for each class.

local check = require "nnlua.support.check"
local core = require "nnlua.core"
local grids = require "nnlua.data.grids"
local tables = require "nnlua.support.tables"
local text = require "nnlua.support.text"

local images = {}

local MOST_DEPTH = 16

local PICTURES = tables.set_of "png jpg jpeg jpe jfif"
local OTHER_FORMATS = tables.set_of "gif bmp webp tif tiff heic heif avif jxl ppm pgm"

---What systems and tools leave in a folder, such as ".DS_Store" and "._photo.jpg".
---@param name string
---@return boolean
local function is_hidden(name)
  return name:find("^%.") ~= nil or name == "__MACOSX" or name == "@eaDir"
end

---@param name string
---@return string?
local function extension_of(name) return name:lower():match("%.(%w+)$") end

---@param folder string
---@return string[] folders
---@return string[] files
local function entries_of(folder)
  local entries, folders, files = core.list_folder(folder), {}, {}
  for _, name in ipairs(tables.names(entries)) do
    if not is_hidden(name) then table.insert(entries[name] and folders or files, name) end
  end
  return folders, files
end

---@alias nn.Found {paths: string[], strays: string[]}

---@param found nn.Found
---@param folder string
---@param files string[]
local function add_files(found, folder, files)
  for _, name in ipairs(files) do
    local path, extension = folder .. "/" .. name, extension_of(name)
    if OTHER_FORMATS[extension] then
      check.fail(
        "cannot read %s: only PNG and JPEG pictures can be read, so convert it or move it away",
        path
      )
    end
    table.insert(PICTURES[extension] and found.paths or found.strays, path)
  end
end

---@param found nn.Found
---@param folder string
---@param depth integer
local function add_folder(found, folder, depth)
  if depth > MOST_DEPTH then
    check.fail(
      "%s lies more than %d folders deep: does a link lead in a circle?",
      folder,
      MOST_DEPTH
    )
  end
  local folders, files = entries_of(folder)
  add_files(found, folder, files)
  for _, name in ipairs(folders) do
    add_folder(found, folder .. "/" .. name, depth + 1)
  end
end

---@param root string
---@return string[] paths
---@return string[] classes
---@return integer[] each picture's class
---@return string[] left_out
local function find_pictures(root)
  local found, classes, numbers, left_out = { paths = {}, strays = {} }, {}, {}, {}
  local folders, files = entries_of(root)
  for _, name in ipairs(folders) do
    add_folder(found, root .. "/" .. name, 1)
    if #found.paths > #numbers then
      table.insert(classes, core.normalize(name))
    else
      table.insert(left_out, ("the folder %s, which has no pictures"):format(text.plain(name)))
    end
    for place = #numbers + 1, #found.paths do
      numbers[place] = #classes
    end
  end
  local loose = classes[1] and { paths = {}, strays = found.strays } or found
  add_files(loose, root, files)
  if loose ~= found and loose.paths[1] then
    table.insert(
      left_out,
      ("%s in no class's folder: %s"):format(
        text.count(#loose.paths, "picture"),
        text.list(loose.paths)
      )
    )
  end
  if found.strays[1] then
    table.insert(
      left_out,
      ("%s: %s"):format(text.count(#found.strays, "other file"), text.list(found.strays))
    )
  end
  if not found.paths[1] then check.fail("%s has no PNG or JPEG files", root) end
  return found.paths, classes, numbers, left_out
end

---What the options leave open comes from the files' headers.
---@param paths string[]
---@param options table
---@return nn.Shape
local function shape_for(paths, options)
  local size, channels = options.size, options.channels
  for _, path in ipairs(paths) do
    if options.size and channels then break end
    local height, width, own_channels = core.measure_image(path)
    size, channels = size or { height, width }, channels or own_channels == 3 and 3 or nil
    if not options.size and (height ~= size[1] or width ~= size[2]) then
      check.fail(
        "the pictures differ in size (%s is %d x %d, and %s is %d x %d): give one for all, as in {size = {64, 64}}",
        paths[1],
        size[1],
        size[2],
        path,
        height,
        width
      )
    end
  end
  return { size[1], size[2], channels or 1 }
end

local check_length = check.whole(1, 1 << 14)
local RULES = {
  size = function(given, name)
    return check.list_of(check_length)(
      check.list(math.type(given) and { given, given } or given, name, 2),
      name
    )
  end,
  channels = check.rule("1 or 3", function(given) return given == 1 or given == 3 end),
}

---@param name string
---@param place integer
---@param words string[]
---@return nn.Column
local function column_of(name, place, words)
  return { name = name, kind = "category", part = 2, place = place, words = words, values = words }
end

---@param folder string
---@param given? table
---@return nn.Dataset
function images.images(folder, given)
  local options = check.options(given, "nn.data.images", RULES)
  local paths, classes, numbers, left_out =
    find_pictures((check.string(folder, "the folder"):gsub("(.)/+$", "%1")))
  local shape, cells = shape_for(paths, options), {}
  for place in ipairs(paths) do
    cells[place] = { place, numbers[place] }
  end
  local targets = { classes[1] and column_of("label", 2, classes) }
  return grids.new({
    parts = { core.read_images(paths, table.unpack(shape)), core.tensor(cells) },
    targets = targets,
    shape = tables.map(shape, math.tointeger),
    has_pictures = true,
    path = folder,
    left_out = left_out,
  }, { column_of("file", 1, paths), targets[1] }, targets[1] and "classify")
end

---Pixels, which run from 0 to 1, in the units that a network has learned.
---@param pixels nn.Tensor
---@param state nn.State
---@return nn.Tensor
function images.in_units(pixels, state)
  local white = state.program.operations[1].white or 1
  if white == 0 then
    check.fail(
      "this network learned from numbers other than pixels, so it cannot take pictures: give it such numbers"
    )
  end
  return white == 1 and pixels or core.tensor(pixels, "float32") * white
end

---@param paths string[]
---@param state nn.State
---@return nn.Tensor
function images.for_network(paths, state)
  local shape = state.input_shape
  if #shape ~= 3 or (shape[3] ~= 1 and shape[3] ~= 3) then
    check.fail(
      "only a network whose inputs are height x width x 1 or 3 channels can take the picture %s, but this one takes %s",
      core.describe(paths[1]),
      table.concat(shape, " x ")
    )
  end
  return images.in_units(core.read_images(paths, table.unpack(shape)), state)
end

return images
