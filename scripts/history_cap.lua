-- Caps what a new follow brings along, whatever activity_copy_limit it asks for.
---@type freshet.Script
local script = {
  options = {
    max = { type = "integer", min = 0, default = 20, doc = "The most earlier posts. With 0, only new ones show." },
  },
}

---@param options { max: integer }
---@return freshet.FollowDecision
function script.on_follow(_, options)
  return { history = options.max }
end

return script
