-- How each loss is written out, for one output p with target y.

---@class nn.LossText
---@field term fun(page: nn.Page, p: number, y: number): string
---@field slope fun(page: nn.Page, p: number, y: number): string, number

---@param page nn.Page
---@param p number
---@param y number
---@return string
local function miss(page, p, y) return page:number(p) .. " - " .. page:factor(y) end

---@type table<string, nn.LossText>
local BUILT_IN = {
  mse = {
    term = function(page, p, y) return ("(%s)²"):format(miss(page, p, y)) end,
    slope = function(page, p, y) return ("2×(%s)"):format(miss(page, p, y)), 2 * (p - y) end,
  },
  mae = {
    term = function(page, p, y) return ("|%s|"):format(miss(page, p, y)) end,
    slope = function(page, p, y)
      return ("sign(%s)"):format(miss(page, p, y)), p > y and 1 or p < y and -1 or 0
    end,
  },
  huber = {
    term = function(page, p, y)
      return (math.abs(p - y) < 1 and "(%s)²/2" or "(|%s| - 0.5)"):format(miss(page, p, y))
    end,
    slope = function(page, p, y)
      return ("clamp(%s, -1, 1)"):format(miss(page, p, y)), math.max(math.min(p - y, 1), -1)
    end,
  },
  binary_cross_entropy = {
    term = function(page, p, y)
      local yes, no = ("ln(%s)"):format(page:number(p)), ("ln(1 - %s)"):format(page:number(p))
      if y == 0 or y == 1 then return "-" .. (y == 1 and yes or no) end
      return ("-(%s×%s + %s×%s)"):format(page:number(y), yes, page:number(1 - y), no)
    end,
    slope = function(page, p, y)
      return ("(%s)/(%s)"):format(miss(page, p, y), page:product(p, 1 - p)),
        (p - y) / math.max(p * (1 - p), 1e-12)
    end,
  },
  categorical_cross_entropy = {
    term = function(page, p, y)
      return ("-%sln(%s)"):format(y == 1 and "" or page:number(y) .. "×", page:number(p))
    end,
    slope = function(page, p, y)
      return ("-%s/%s"):format(page:number(y), page:number(p)), -y / math.max(p, 1e-12)
    end,
  },
}

---@param loss nn.CatalogRow
---@return nn.LossText
return function(loss)
  return loss.id and BUILT_IN[loss.name]
    or {
      term = function(page, p, y) return ("value(%s, %s)"):format(page:number(p), page:number(y)) end,
      slope = function(page, p, y)
        return ("derivative(%s, %s)"):format(page:number(p), page:number(y)), loss[2](p, y)
      end,
    }
end
