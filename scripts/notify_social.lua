-- Tells users of mentions, comments, likes and new followers, by the reasons that reasons.lua declares.
---@type freshet.Script
local script = {
  options = {
    field = { type = "string", default = "text", doc = "The field with the mentions." },
    max = { type = "integer", min = 1, max = 1000, default = 10, doc = "Users after this many are not told." },
    from_private = { type = "boolean", default = false, doc = "Also tell of mentions in feeds that are not public." },
    user = { type = "string", format = "group", default = "user", doc = "The feed group that is followed." },
    timeline = { type = "string", format = "group", default = "timeline", doc = "The feed group that follows." },
  },
}

---@alias freshet.SocialOptions { field: string, max: integer, from_private: boolean, user: string, timeline: string }

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options freshet.SocialOptions
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  local text = activity[options.field]
  if type(text) ~= "string" then return nil end
  -- The mentioned user may be a stranger to the feed that the post was made in.
  if freshet.group(feed.group).read ~= "any" and not options.from_private then return nil end

  local notify = {}
  for _, user in ipairs(freshet.mentions(text)) do
    if user ~= activity.author then notify[#notify + 1] = { user_id = user, reason = "mention" } end
    if #notify == options.max then break end
  end
  return { notify = notify }
end

---@param reaction freshet.Reaction
---@param activity? freshet.Activity
---@param options freshet.SocialOptions
---@return freshet.Effects?
function script.on_reaction(reaction, activity, options)
  if reaction.kind ~= "comment" and reaction.kind ~= "like" then return nil end
  -- A reaction to a comment is not about the post, and an actor may be any text rather than a user.
  if reaction.parent or not activity or not freshet.is_feed(options.user .. ":" .. activity.author) then return nil end
  local attributes = { reaction_id = reaction.id }
  return { notify = { { user_id = activity.author, reason = reaction.kind, attributes = attributes } } }
end

---@param follow freshet.Follow
---@param options freshet.SocialOptions
---@return freshet.FollowDecision?
function script.on_follow(follow, options)
  local group, followed = follow.target:match("^([^:]*):(.*)")
  if group ~= options.user or follow.source:match("^[^:]*") ~= options.timeline then return nil end
  return { notify = { { user_id = followed, reason = "follow" } } }
end

return script
