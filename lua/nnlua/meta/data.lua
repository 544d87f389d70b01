---@meta
-- # Data

---Reading data sets.
nn.data = {}

---Reads images and labels in MNIST's format, plain or gzip. Each image becomes a row. Unsigned
---bytes are scaled to 0..1, and the labels' own values are the classes.
---@param images string
---@param labels string
---@return nn.Dataset
function nn.data.idx(images, labels) end
