-- Taking part in a thread follows it: a post with thread = "42" reaches thread:42, and its author's timeline
-- follows that feed. The post is stored once, however many take part.
---@type freshet.Script
local script = {
  options = {
    group = { type = "string", format = "group", default = "thread", doc = "The feed group of threads." },
    field = { type = "string", default = "thread", doc = "The field with the thread's id, or its feed's name." },
    timeline = { type = "string", format = "group", default = "timeline", doc = "The feed group that follows." },
    verbs = { type = "array", doc = "The verbs that take part. All do if this is left out." },
    history = { type = "integer", min = 0, default = 100, doc = "Earlier posts that a newcomer gets." },
    from_private = { type = "boolean", default = false, doc = "Also route posts made to feeds that are not public." },
  },
}

---@class freshet.ThreadsOptions
---@field group string
---@field field string
---@field timeline string
---@field verbs? string[]
---@field history integer
---@field from_private boolean

---@param verb string
---@param verbs? string[]
---@return boolean
local function takes_part(verb, verbs)
  for _, each in ipairs(verbs or {}) do
    if each == verb then return true end
  end
  return verbs == nil
end

-- The feed that "42", 42 or "thread:42" names in the group, or nil if there can be no such feed.
---@param group string
---@param id any
---@return string?
local function feed_in(group, id)
  if type(id) ~= "string" and math.type(id) ~= "integer" then return nil end
  local name = tostring(id)
  if name:sub(1, #group + 1) ~= group .. ":" then name = group .. ":" .. name end
  return freshet.is_feed(name) and name or nil
end

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options freshet.ThreadsOptions
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  local id = feed.group == options.group and feed.name or activity[options.field]
  if id == nil or id == "" or not takes_part(activity.verb, options.verbs) then return nil end
  local thread, timeline = feed_in(options.group, id), options.timeline .. ":" .. activity.author
  if not thread then
    return { reject = ('%s must name a thread, as "42" or "%s:42" do.'):format(options.field, options.group) }
  end

  -- Naming a private thread must not be a way into it.
  if freshet.group(options.group).read ~= "any" then
    if thread == feed.name or freshet.follows(timeline, thread) then return { to = { thread } } end
    return { reject = thread .. " is not public, so only its followers may post to it." }
  end
  if freshet.group(feed.group).read ~= "any" and not options.from_private then return nil end

  -- An edit does not bring back an author who has left the thread.
  if activity.previous or not freshet.is_feed(timeline) then return { to = { thread } } end
  return { to = { thread }, follow = { source = timeline, target = thread, history = options.history } }
end

return script
