-- The values of each sport. A value that is sent before it is declared here is kept, and shows once it is.
--
-- A `compute` function runs only where the device sent no value, when the activity is first read. Its answer
-- is stored, so changing the function leaves earlier activities as they were.

-- A descent of at least this many metres is a ski run.
local RUN_METRES = 50

-- Watts, one sample a second. A body spends about one kilocalorie for each kilojoule of work.
---@param workout freshet.Activity
---@return integer?
local function calories(workout)
  if not workout.power_samples then return nil end
  local joules = 0
  for _, watts in ipairs(workout.power_samples) do
    joules = joules + watts
  end
  return math.floor(joules / 1000 + 0.5)
end

-- A run is counted when the skier is far enough below the last summit, and ends after as long a climb.
---@param day freshet.Activity
---@return integer?
local function ski_runs(day)
  if not day.altitude_samples then return nil end
  local runs, descending, extreme = 0, false, -math.huge
  for _, altitude in ipairs(day.altitude_samples) do
    extreme = descending and math.min(extreme, altitude) or math.max(extreme, altitude)
    if math.abs(altitude - extreme) >= RUN_METRES then
      descending, extreme = not descending, altitude
      if descending then runs = runs + 1 end
    end
  end
  return runs
end

---@type freshet.Type
local powered = {
  fields = {
    distance = { type = "number", min = 0, doc = "In metres." },
    power_samples = { type = "array", private = true },
    calories = { type = "integer", min = 0, compute = calories },
  },
}

---@type freshet.Script
local script = {
  types = {
    ["*"] = {
      fields = {
        app = { type = "string", max_length = 100, doc = "What uploaded it." },
        perceived_exertion = { type = "integer", min = 1, max = 10 },
        visibility = { type = "string" },
      },
    },
    run = powered,
    ride = powered,
    ski = {
      fields = {
        altitude_samples = { type = "array", private = true },
        runs = { type = "integer", min = 0, compute = ski_runs },
      },
    },
  },
}

return script
