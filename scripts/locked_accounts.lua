-- A user whose data has locked = true approves each follower, and only followers see their activities: in their
-- own feed, under a tag, by id, anywhere. Locking covers earlier posts too, and keeps the followers so far.
---@type freshet.Script
local script = {
  options = {
    field = { type = "string", default = "locked", doc = "The field of a user's data that locks the account." },
    user = { type = "string", format = "group", default = "user", doc = "The feed group that is followed." },
    timeline = { type = "string", format = "group", default = "timeline", doc = "The feed group that follows." },
  },
}

---@alias freshet.LockedOptions { field: string, user: string, timeline: string }

---@param id string
---@param options freshet.LockedOptions
---@return boolean
local function is_locked(id, options)
  local user = freshet.user(id)
  return user ~= nil and user.data[options.field] == true
end

---@param follow freshet.Follow
---@param options freshet.LockedOptions
---@return freshet.FollowDecision?
function script.on_follow(follow, options)
  local group, owner = follow.target:match("^([^:]*):(.*)")
  -- An import brings follows that were approved elsewhere.
  if group ~= options.user or follow.imported or follow.source == options.timeline .. ":" .. owner then return nil end
  return { pending = is_locked(owner, options) }
end

---@param activity freshet.Activity
---@param reader freshet.Reader
---@param options freshet.LockedOptions
---@return boolean
function script.visible(activity, reader, options)
  if activity.queued_notification then return true end -- its subject was judged when it was sent
  local author, user = activity.author, reader.id
  if user == author or not is_locked(author, options) then return true end
  return user ~= nil and freshet.follows(options.timeline .. ":" .. user, options.user .. ":" .. author)
end

return script
