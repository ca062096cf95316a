-- Merges followed feeds when a page is read. A post costs the same for any number of followers.
---@type freshet.Script
local script = {}

---@return freshet.Fanout
function script.fanout()
  return "pull"
end

return script
