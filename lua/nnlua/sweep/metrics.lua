-- What a result's name says about it: whether more is better, and whether it is a timing.

local metrics = {}

local MEANINGS = {
  min = [[loss error err mse rmse nrmse msle rmsle mae medae mape smape wape mase sse rss nll logloss
    crossentropy xent ce bce cce cost perplexity ppl bpc deviance brier regret wer cer ece aic bic kl
    kld divergence residual penalty mistake misclassification fpr fnr fid huber hinge]],
  max = [[accuracy acc r2 rsquared auc auroc auprc aucpr rocauc f1 fscore fbeta precision recall
    sensitivity specificity tpr reward return fitness mcc kappa iou miou dice jaccard bleu rouge psnr
    ssim ndcg mrr ap likelihood loglik elbo correlation corr pearson spearman win winrate success
    profit throughput speed fps survival]],
  time = "time second sec ms millisecond minute hour duration elapsed latency runtime took wall cpu",
  -- With one of these a name is about something else, as in "loss_drop" or "accuracy_std".
  other = "drop decrease reduction improvement gain gap change delta diff std sd spread free left",
  weak = "score", -- it yields to any other word, as in "brier_score"
  sign = "neg negative minus",
  per = "per",
}

local WORDS = {}
for meaning, words in pairs(MEANINGS) do
  for word in words:gmatch("%S+") do
    WORDS[word], WORDS[word .. (word:find("s$") and "es" or "s")] = meaning, meaning
  end
end

local PREFIXES = [[validation valid val dev testing test training train eval cv oob mean average avg
  median best final last total min max macro micro wall cpu fit log]]

---Also knows words that are run together, such as "valacc", and numbered ones such as "loss2".
---@param word string
---@return string?
local function meaning_of(word)
  local found = WORDS[word] or WORDS[word:match("^%a*")]
  for prefix in PREFIXES:gmatch("%S+") do
    found = found or word:sub(1, #prefix) == prefix and meaning_of(word:sub(#prefix + 1))
  end
  return found or (word:find("loss$") or word:find("error")) and "min" or nil
end

---@param name string
---@return table<string, boolean> the meanings of its words
local function meanings_in(name)
  local found = {}
  local spaced = name:gsub("²", "2"):gsub("%^", ""):gsub("(%l)(%u)", "%1 %2")
  spaced = spaced:gsub("(%u)(%u%l%l)", "%1 %2"):lower()
  spaced = spaced:gsub("%f[%a]cross%W+entropy", "xent"):gsub("%f[%a]r%W+squared", "r2")
  for word in spaced:gmatch("%w+") do
    found[meaning_of(word) or ""] = true
  end
  found[meaning_of(name:lower():match("^%w*$") or "") or ""] = true -- as in "mIoU", one word
  return found
end

---@param name string
---@return boolean
function metrics.is_timing(name) return meanings_in(name).time == true end

---@param name string
---@return "max"|"min"|nil nil unless the name leaves no doubt
function metrics.direction(name)
  local has = meanings_in(name)
  local is_rate = has.per and has.time and name:lower():find("per%W*[smh]") ~= nil
  local lower = has.min or has.time and not is_rate
  local higher = has.max or is_rate or has.weak and not lower
  if has.other or not lower == not higher then return nil end
  return not higher == not has.sign and "min" or "max"
end

return metrics
