-- A follower feed with the limits of your choice. Each is off until its variable is set, and freshet needs none
-- of them: a post is stored once, and a follow copies nothing.
--
--   FOLLOWERS_SEE_LAST=10 MAX_FOLLOWS=500 freshet serve --config conf/examples/follower_feed/freshet.lua

local scripts = { "hybrid" }

---@param variable string
---@return number?
local function limit(variable)
  local value = env[variable]
  return value and (tonumber(value) or error(variable .. " must be a number"))
end

for _, cap in ipairs({
  { "post_cap", scope = "author", max = limit("MAX_POSTS_PER_AUTHOR") },
  { "post_cap", scope = "all", max = limit("MAX_POSTS") },
  { "follow_cap", max = limit("MAX_FOLLOWS") }, -- followers stay unlimited
  { "history_cap", max = limit("MAX_HISTORY") }, -- what a follow brings along
}) do
  if cap.max then table.insert(scripts, cap) end
end

---@type freshet.Config
local config = {
  feeds = {
    -- Only each author's newest posts reach followers. Their own feed keeps all of them.
    user = { read = "any", write = "owner", followers_see_last = limit("FOLLOWERS_SEE_LAST") },
    timeline = { read = "owner", write = "owner" },
  },
  scripts = scripts,
}

return config
