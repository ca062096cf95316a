-- Appends every post to the inboxes of its followers. Reads are cheapest; a popular feed's posts cost most.
---@type freshet.Script
local script = {}

---@return freshet.Fanout
function script.fanout()
  return "push"
end

return script
