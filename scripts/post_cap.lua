-- Caps the posts that exist at one time, for each author or in all. Removing a post gives its place back.
-- Posts made before the script was turned on are not counted.
---@type freshet.Script
local script = {
  options = {
    max = { type = "integer", min = 0, default = 10000, doc = "The most posts." },
    scope = { type = "string", one_of = { "author", "all" }, default = "author", doc = "Whose posts count together." },
    group = { type = "string", format = "group", default = "user", doc = "Only posts in this feed group count." },
  },
}

-- `to` counts too, or a post could go round the cap by way of another feed.
---@param activity freshet.Activity
---@param feed freshet.Feed
---@param group string
---@return boolean
local function goes_to(activity, feed, group)
  for _, name in ipairs(activity.to or {}) do
    if name:match("^[^:]*") == group then return true end
  end
  return feed.group == group
end

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options { max: integer, scope: "author"|"all", group: string }
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  if not feed.adding or not goes_to(activity, feed, options.group) then return nil end
  local by_author = options.scope == "author"
  return {
    limit = {
      key = "post_cap:" .. options.group .. (by_author and ":" .. activity.author or ""),
      max = options.max,
      message = ("There may be at most %d posts %s. Remove one to make room."):format(
        options.max, by_author and "by one author" or "in all"),
    },
  }
end

return script
