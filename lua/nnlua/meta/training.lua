---@meta
-- # Training
--
-- Training refuses NaN or infinity in the data, a class out of range, and targets that the output
-- activation cannot reach, before any weight changes. If the loss overflows, or grows to 10¹⁰ times
-- what the data and the first batch make plausible, `fit` and `step` raise an error and put back the
-- last good weights and moments: those from before the loss left twice its lowest, judged by epochs
-- or by 64 steps. Ctrl-C keeps the finished steps.

---@class nn.Network
local net = {}

---@class nn.Optimizer: table
---@field lr number
---@field [string] any

---@alias nn.Schedule fun(epoch: integer): number

---@class nn.FitOptions
---@field epochs? integer 100 by default; but a network for a table trains [until it stops improving](data.md#training)
---@field steps? integer instead of epochs. The next such call goes on in the same epoch
---@field batch? integer rows in a step; 32 by default. A last, shorter batch is used too
---@field shuffle? boolean true by default
---@field loss? nn.Loss the network remembers it
---@field optimizer? nn.Optimizer|string the network remembers it, and keeps its moments until the kind changes
---@field schedule? nn.Schedule a function of the network's epoch, counted from 1 across calls, that gives a factor on the learning rate; or `nn.schedule.cosine{steps = …}`. One that earlier calls have used up is refused
---@field clip? number the largest norm of a step's whole gradient
---@field class_weight? table|"balanced" `"balanced"`, or weights by label (1 where absent); they are scaled to a mean of 1 over the training rows
---@field augment? {shift?: integer, flip?: boolean} moves each training image by up to `shift` places each way, and with `flip` mirrors half of them, anew at each step
---@field validation? number|nn.Dataset|table a data set, `{x, y}`, or a fraction: shuffled, stratified and the same in every call, or with `shuffle = false` the last rows. `false` holds out none
---@field patience? integer stops after this many epochs without a better validation loss (without validation, training loss); the best weights are restored however the call ends
---@field target_loss? number stops when the training loss is this or less
---@field on_epoch? fun(epoch: integer, history: nn.History): any called with the epoch of this call and the history so far; returning `true` or `"stop"` stops; it may yield
---@field checkpoint? string|table a path at which to save after each epoch and at the end, or `{path =, every =}`; see [checkpoints](files.md#checkpoints)
---@field progress? boolean by default a bar shows on stderr if that is a terminal and the call lasts over half a second

---@class nn.History
---@field loss number[] each epoch's mean over the rows, as the weights were at each step
---@field val_loss? number[] with `validation`: the loss after each epoch, with no class weights
---@field lr? number[] with `schedule`: each epoch's learning rate
---@field stopped? string `"epochs"`, `"steps"`, `"patience"`, `"target_loss"` or `"on_epoch"`
---@field best_epoch? integer with `patience`
---@field still_falling? boolean true if the epochs or steps ran out while the loss was falling

---Trains on mini-batches. Another call carries on exactly where this one ends. A data set may stand
---for `x, y`, and `y` may be a list of words, which become the network's labels.
---```lua
---local x, y = {{0, 0}, {0, 1}, {1, 0}, {1, 1}}, {0, 1, 1, 0}
---local net = nn.network{2, 8, 1, activation = "tanh", output = "sigmoid"}
---print(net:fit(x, y, {epochs = 500, optimizer = nn.adam{lr = 0.05}}))
---```
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@param options? nn.FitOptions
---@return nn.History
---@overload fun(self: nn.Network, data: nn.Dataset, options?: nn.FitOptions): nn.History
function net:fit(x, y, options) end

---@class nn.Report
---@field loss number the mean over the rows
---@field rows integer that were scored
---@field without_target? integer rows of a data set that were left out, if any
---@field baseline table what guessing the commonest class, or the mean, would score on these rows: `accuracy` and `loss`, or `rmse`; for windows, the `rmse` and `mae` of repeating the last value
---@field accuracy? number for classes, as are the next eight; in a multi-label task, the share of right answers
---@field auc? number the area under the ROC curve; for up to 100 classes or for several targets, the mean of each against the rest. Absent if the rows have only one class
---@field threshold? number if one has been set
---@field classes? nn.Label[] the labels, or the class numbers, or 0 and 1
---@field confusion? table<nn.Label, table<nn.Label, integer>> `confusion[actual][predicted]`
---@field precision? table<nn.Label, number> by label; 0 for a class that is never predicted
---@field recall? table<nn.Label, number> by label
---@field f1? table<nn.Label, number> by label
---@field support? table<nn.Label, integer> rows by label
---@field targets? string[] in a multi-label task, in place of `classes` and `confusion`. The four scores above are then of "yes", by target
---@field aucs? table<string, number> in a multi-label task, by target
---@field rmse? number for regression, as are the next two: the root of the mean squared error
---@field mae? number the mean absolute error
---@field r2? number the share of the variance that is explained; with several outputs, the mean of theirs

---Scores the network, as a classifier or else as a regression, and prints as a report. A target that
---is a probability counts as its likeliest class.
---```lua
---local net = nn.network{1, 2, output = "softmax"}
---print(net:evaluate({{-1}, {1}}, {1, 2}))
---```
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@return nn.Report
function net:evaluate(x, y) end

---@class nn.UpdateOptions
---@field clip? number the largest norm of the whole gradient

---@class nn.OneStepOptions
---@field weights? number[]|nn.Tensor a factor on each row's loss, of any sign
---@field clip? number the largest norm of the whole gradient

---One update from these rows, with the network's loss and optimizer. After the first call, a small
---batch allocates nothing.
---```lua
---local net = nn.network{1, 1, optimizer = nn.sgd{lr = 0.1}}
---for frame = 1, 100 do net:step({1}, 3) end
---print(net:forward{1}[1])
---```
---@param x nn.Rows
---@param y nn.Targets
---@param options? nn.OneStepOptions
---@return number loss before the update
function net:step(x, y, options) end

---Changes the optimizer or its settings, and keeps the moments if the kind is the same. A network
---copies its optimizer, so writing to one that a network has taken is an error.
---```lua
---local net = nn.network{1, 1, optimizer = nn.sgd{lr = 0.1}}
---net:set_optimizer(nn.sgd{lr = 0.01})
---```
---@param optimizer nn.Optimizer|string
---@return nn.Network self
function net:set_optimizer(optimizer) end

---@class nn.LayerGradient
---@field weights? nn.Tensor shaped like the layer's weights
---@field bias? nn.Tensor one row, if the layer has a bias

---The gradient of the mean loss, for each layer, with no update. For a function, it is a list in the
---order of `net:weights`.
---```lua
---print(nn.network{2, 1}:gradients({1, 0}, {1})[1].weights)
---```
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@param loss? nn.Loss
---@return nn.LayerGradient[]
function net:gradients(x, y, loss) end

---Backpropagates any objective, given its gradient by the activated outputs. Gradients add up over
---rows and calls until `update`; until then `fit` and `step` refuse to run.
---```lua
---local net = nn.network{2, 1, optimizer = nn.sgd{lr = 0.1}}
---net:backward({{1, 0}, {0, 1}}, {-1, 1}) -- raise the first row's score, lower the second's
---net:update()
---```
---@param x nn.Rows
---@param output_gradient nn.Rows
function net:backward(x, output_gradient) end

---One update from the gradients that `backward` has added up.
---```lua
---local net = nn.network{1, 1}
---net:backward({1}, {-1})
---net:update()
---```
---@param options? nn.UpdateOptions
function net:update(options) end

---The gradient by the inputs, given that by the outputs, in the kind of `x`. It changes nothing. It is 0
---for a category or a missing value.
---```lua
---print(nn.network{2, 8, 1}:input_gradient({0.5, 1}, {1})[2])
---```
---@param x nn.Rows
---@param output_gradient nn.Rows
---@return any
function net:input_gradient(x, output_gradient) end

---The largest relative error of backpropagation against finite differences: below 1e-5 when the
---derivatives are right. It works on a float64 copy, tries at most 1,000 numbers of each parameter, and
---passes over one that sits on a kink.
---```lua
---print(nn.network{2, 3, 1}:gradcheck({1, 0.5}, {1}))
---```
---@param x nn.Rows|nn.Dataset
---@param y? nn.Targets
---@param loss? nn.Loss
---@return number
function net:gradcheck(x, y, loss) end

---@class nn.SgdOptions
---@field lr? number the learning rate; 0.001 by default
---@field momentum? number the share of the last step that is kept; 0 by default
---@field dampening? number the share of a new gradient that the momentum leaves out; 0 by default
---@field nesterov? boolean Nesterov's form of momentum; false by default
---@field weight_decay? number pulls each weight towards 0; 0 by default

---Stochastic gradient descent. Every optimizer has PyTorch's formulas, option names and defaults.
---```lua
---print(nn.sgd{lr = 0.1, momentum = 0.9})
---```
---@param options? nn.SgdOptions
---@return nn.Optimizer
function nn.sgd(options) end

---@class nn.RmspropOptions
---@field lr? number the learning rate; 0.01 by default
---@field alpha? number the share of the mean squared gradient that is kept; 0.99 by default
---@field eps? number added to the divisor; 1e-8 by default
---@field momentum? number the share of the last step that is kept; 0 by default
---@field centered? boolean divides by the spread of the gradient, not by its size; false by default
---@field weight_decay? number pulls each weight towards 0; 0 by default

---RMSprop.
---```lua
---print(nn.rmsprop{lr = 0.003})
---```
---@param options? nn.RmspropOptions
---@return nn.Optimizer
function nn.rmsprop(options) end

---@class nn.AdamOptions
---@field lr? number the learning rate; 0.001 by default
---@field betas? number[] the shares of the mean gradient and of its square that are kept; {0.9, 0.999} by default
---@field eps? number added to the divisor; 1e-8 by default
---@field amsgrad? boolean divides by the highest mean square so far; false by default
---@field weight_decay? number pulls each weight towards 0; 0 for Adam, 0.01 for AdamW

---Adam.
---```lua
---print(nn.adam{lr = 0.01})
---```
---@param options? nn.AdamOptions
---@return nn.Optimizer
function nn.adam(options) end

---Adam with weight decay apart from the gradient.
---```lua
---print(nn.adamw{weight_decay = 0.1})
---```
---@param options? nn.AdamOptions
---@return nn.Optimizer
function nn.adamw(options) end

---Ready-made functions for the `schedule` option of `fit`.
---```lua
---nn.network{1, 1}:fit({1}, 2, {epochs = 50, schedule = nn.schedule.cosine{epochs = 50}})
---```
nn.schedule = {}

---@class nn.StepOptions
---@field step_size integer epochs between drops
---@field gamma? number the factor of each drop; 0.1 by default

---Drops the rate at regular steps.
---```lua
---print(nn.schedule.step{step_size = 10, gamma = 0.5}(21))
---```
---@param options nn.StepOptions
---@return nn.Schedule
function nn.schedule.step(options) end

---@class nn.CosineOptions
---@field epochs? integer its length, with the warm-up; after that it stays at `final`
---@field steps? integer instead: it then changes at every step of the optimizer
---@field warmup? integer epochs or steps that rise in equal steps towards the full rate; 0 by default
---@field final? number the factor at the end; 0 by default

---Warms up, and then lowers the rate along half a cosine.
---```lua
---print(nn.schedule.cosine{epochs = 100, warmup = 5}(50))
---```
---@param options nn.CosineOptions
---@return nn.Schedule
function nn.schedule.cosine(options) end
