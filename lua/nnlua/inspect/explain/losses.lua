-- How each loss is written out, for one output p with target y.

---@class nn.LossText
---@field term fun(board: nn.Board, p: number, y: number): string
---@field slope fun(board: nn.Board, p: number, y: number): string, number

---@param board nn.Board
---@param p number
---@param y number
---@return string
local function miss(board, p, y) return board:number(p) .. " - " .. board:factor(y) end

---@type table<string, nn.LossText>
local BUILT_IN = {
  mse = {
    term = function(board, p, y) return ("(%s)²"):format(miss(board, p, y)) end,
    slope = function(board, p, y) return ("2×(%s)"):format(miss(board, p, y)), 2 * (p - y) end,
  },
  mae = {
    term = function(board, p, y) return ("|%s|"):format(miss(board, p, y)) end,
    slope = function(board, p, y)
      return ("sign(%s)"):format(miss(board, p, y)), p > y and 1 or p < y and -1 or 0
    end,
  },
  huber = {
    term = function(board, p, y)
      return (math.abs(p - y) < 1 and "(%s)²/2" or "(|%s| - 0.5)"):format(miss(board, p, y))
    end,
    slope = function(board, p, y)
      return ("clamp(%s, -1, 1)"):format(miss(board, p, y)), math.max(math.min(p - y, 1), -1)
    end,
  },
  binary_cross_entropy = {
    term = function(board, p, y)
      local yes, no = ("ln(%s)"):format(board:number(p)), ("ln(1 - %s)"):format(board:number(p))
      if y == 0 or y == 1 then return "-" .. (y == 1 and yes or no) end
      return ("-(%s×%s + %s×%s)"):format(board:number(y), yes, board:number(1 - y), no)
    end,
    slope = function(board, p, y)
      return ("(%s)/(%s)"):format(miss(board, p, y), board:product(p, 1 - p)),
        (p - y) / math.max(p * (1 - p), 1e-12)
    end,
  },
  categorical_cross_entropy = {
    term = function(board, p, y)
      return ("-%sln(%s)"):format(y == 1 and "" or board:number(y) .. "×", board:number(p))
    end,
    slope = function(board, p, y)
      return ("-%s/%s"):format(board:number(y), board:number(p)), -y / math.max(p, 1e-12)
    end,
  },
}

---@param loss nn.CatalogRow
---@return nn.LossText
return function(loss)
  return loss.id and BUILT_IN[loss.name]
    or {
      term = function(board, p, y)
        return ("value(%s, %s)"):format(board:number(p), board:number(y))
      end,
      slope = function(board, p, y)
        return ("derivative(%s, %s)"):format(board:number(p), board:number(y)), loss[2](p, y)
      end,
    }
end
