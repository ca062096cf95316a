-- Puts a post in the feed of each of its hashtags: #Café reaches tag:café.
---@type freshet.Script
local script = {
  options = {
    group = { type = "string", format = "group", default = "tag", doc = "The feed group of tags." },
    field = { type = "string", default = "text", doc = "The field to look in." },
    max = { type = "integer", min = 1, max = 1000, default = 30, doc = "Tags after this many are ignored." },
    from_private = { type = "boolean", default = false, doc = "Also route posts made to feeds that are not public." },
  },
}

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options { group: string, field: string, max: integer, from_private: boolean }
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  local text = activity[options.field]
  if type(text) ~= "string" then return nil end
  if freshet.group(feed.group).read ~= "any" and not options.from_private then return nil end

  local tags, to = freshet.hashtags(text), {}
  for i = 1, math.min(#tags, options.max) do
    to[i] = options.group .. ":" .. tags[i]
  end
  return { to = to }
end

return script
