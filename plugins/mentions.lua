-- Tells the users that a post mentions: @ann reaches notification:ann.
---@type freshet.Script
local script = {
  options = {
    group = { type = "string", format = "group", default = "notification", doc = "The feed group that is told." },
    field = { type = "string", default = "text", doc = "The field to look in." },
    max = { type = "integer", min = 1, max = 1000, default = 10, doc = "Users after this many are not told." },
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
  -- The mentioned user gets the whole post, and may be a stranger to the feed that it was made in.
  if freshet.group(feed.group).read ~= "any" and not options.from_private then return nil end

  local to = {}
  for _, user in ipairs(freshet.mentions(text)) do
    if user ~= activity.author then to[#to + 1] = options.group .. ":" .. user end
    if #to == options.max then break end
  end
  return { to = to }
end

return script
