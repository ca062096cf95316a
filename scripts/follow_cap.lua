-- Caps the number of feeds that a feed may follow. It puts no cap on followers.
---@type freshet.Script
local script = {
  options = {
    max = { type = "integer", min = 1, default = 5000, doc = "The most follows that a feed may have." },
  },
}

-- Counting here would race with other requests, so the cap is handed to the store, which counts as it commits.
---@param options { max: integer }
---@return freshet.FollowDecision
function script.on_follow(_, options)
  return { cap = options.max }
end

return script
