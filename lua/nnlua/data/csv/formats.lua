-- Files that are given as delimited text but are something else.

local check = require "nnlua.support.check"

local WORKBOOK = "Save the sheet as CSV from your spreadsheet program"
local UNPACK = "Unpack it first: only gzip is read as it is"

---A pattern for the first bytes, the format, and the way from there.
local FORMATS = {
  { "^PK\3\4.*%.npy", "a NumPy npz archive", "Unzip it, and use nn.data.npy" },
  { "^PK\3\4", "an xlsx or ods workbook, or another zip file", WORKBOOK .. ", or unzip it" },
  { "^\208\207\17\224", "an xls workbook", WORKBOOK },
  {
    "^PAR1\21",
    "a Parquet file",
    "Convert it to CSV, as with pandas: read_parquet(path).to_csv()",
  },
  {
    "^ARROW1\0",
    "a Feather file",
    "Convert it to CSV, as with pandas: read_feather(path).to_csv()",
  },
  { "^SQLite format 3\0", "an SQLite database", "Export a table with sqlite3 -header -csv" },
  { "^\147NUMPY", "a NumPy array", "Use nn.data.npy" },
  { "^\0\0[\8\9\11-\14][\1-\4]", "an IDX file", "Use nn.data.idx" },
  { "^BZh%d1AY&SY", "compressed with bzip2", UNPACK },
  { "^\2537zXZ\0", "compressed with xz", UNPACK },
  { "^\40\181\47\253", "compressed with zstd", UNPACK },
  { "^%s*%[%s*[%[{]", "JSON", "Use nn.data.json" },
  { '^%s*{%s*"[^"]*"%s*:', "JSON", "Use nn.data.json" },
  { "^%s*<[!?][DdXx][OoMm][CcLl]", "HTML or XML", "If it is a download's page, get the raw file" },
}

---@param start string
---@return boolean
local function is_arff(start)
  for line in start:gmatch("[^\r\n]+") do
    if line:find("^%s*[^%%%s]") then return line:lower():find("^%s*@relation%s") ~= nil end
  end
  return false
end

---A label, and then pairs of an index and a value, which are not all times of day.
---@param start string
---@return boolean
local function is_libsvm(start)
  local line = ("\n" .. start):match("\n%s*([^#%s][^#\r\n]*)") or ""
  local entries = (line:match("^[-+%d.,e]+(%s.*)") or ""):gsub("%sqid:%d+", "")
  local rest, count = entries:gsub("%s+%d+:[-+%d.eE]+", "")
  local _, times = entries:gsub("%s[012]?%d:[0-5]%d%f[^%d.]", "")
  return count > times and not rest:find("%S")
end

---@param path string
---@param start string the file's first bytes
return function(path, start)
  local function refuse(format, way)
    check.fail("%s is %s, not delimited text. %s", path, format, way)
  end
  start = start:gsub("^\239\187\191", "")
  for _, format in ipairs(FORMATS) do
    if start:find(format[1]) then refuse(format[2], format[3]) end
  end
  if is_arff(start) then
    refuse("an ARFF file", "The lines after @data are CSV: save those under a line of names")
  elseif is_libsvm(start) then
    refuse("a LIBSVM file", "Convert it to CSV, as with scikit-learn's load_svmlight_file")
  end
end
