-- Puts a post in the feed of each group that it addresses: !Cycling reaches group:cycling.
---@type freshet.Script
local script = {
  options = {
    group = { type = "string", format = "group", default = "group", doc = "The feed group of groups." },
    field = { type = "string", default = "text", doc = "The field to look in." },
    max = { type = "integer", min = 1, max = 1000, default = 10, doc = "Groups after this many are ignored." },
    members_only = { type = "boolean", default = false, doc = "Only a group's followers reach it." },
    timeline = { type = "string", default = "timeline", doc = "The feed group that members follow from." },
    from_private = { type = "boolean", default = false, doc = "Also route posts made to feeds that are not public." },
  },
}

-- A name is spelt as a hashtag is, so the two signs trade places and the hashtag scanner does the work.
---@param text string
---@return string[]
local function addressed(text)
  return freshet.hashtags((text:gsub("[!#]", { ["!"] = "#", ["#"] = "!" })))
end

---@class freshet.GroupsOptions
---@field group string
---@field field string
---@field max integer
---@field members_only boolean
---@field timeline string
---@field from_private boolean

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options freshet.GroupsOptions
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  local text = activity[options.field]
  if type(text) ~= "string" then return nil end
  if freshet.group(feed.group).read ~= "any" and not options.from_private then return nil end

  local names, to = addressed(text), {}
  for i = 1, math.min(#names, options.max) do
    local group = options.group .. ":" .. names[i]
    if not options.members_only or freshet.follows(options.timeline .. ":" .. activity.author, group) then
      to[#to + 1] = group
    end
  end
  return { to = to }
end

return script
