-- Finds out from the environment whether this process is one of several that a launcher started.

---@class nn.Launch
---@field rank integer from 0
---@field size? integer unless only MPI can tell
---@field offers_mpi boolean

local LAUNCHERS = {
  { rank = "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" }, -- Open MPI's mpirun
  { rank = "PMI_RANK", "PMI_SIZE" }, -- MPICH's mpiexec, and srun --mpi=pmi2
  { rank = "PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS" }, -- srun --mpi=pmix
  -- Any other srun. A batch script runs once, and has a SLURM_NTASKS but no step.
  { rank = "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
}

---@param name? string
---@return integer?
local function number_in(name) return name and math.tointeger(tonumber(os.getenv(name) or "")) end

---@return nn.Launch? nil for a process that is on its own
return function()
  if os.getenv("NNLUA_MPI") == "0" then return nil end
  for _, names in ipairs(LAUNCHERS) do
    local rank, size = number_in(names.rank), number_in(names[1]) or number_in(names[2])
    if rank and (size or names.rank == "PMIX_RANK") then
      local launch = { rank = rank, size = size, offers_mpi = names.rank ~= "SLURM_PROCID" }
      return size ~= 1 and launch or nil
    end
  end
end
