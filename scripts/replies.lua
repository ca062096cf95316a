-- Keeps other people's conversations out of timelines. A reply is an activity with reply_to = a user's id.
--
--   following  a reply shows if the reader also follows the user that it answers
--   all        every reply shows
--   none       no reply shows
--
-- One follow can choose for itself, with data = { replies = "all" }. Replies by the reader, to the reader, and
-- to their own author always show, as do those that arrive through a tag or a thread.
local MODES = { "following", "all", "none" }

---@type freshet.Script
local script = {
  options = {
    show = { type = "string", one_of = MODES, default = "following", doc = "For follows that do not choose." },
    field = { type = "string", default = "reply_to", doc = "The field with the id of the user who is answered." },
    user = { type = "string", format = "group", default = "user", doc = "The feed group that is followed." },
  },
}

---@alias freshet.RepliesOptions { show: string, field: string, user: string }

---@param follow freshet.Follow
---@param options freshet.RepliesOptions
---@return string
local function mode_of(follow, options)
  for _, mode in ipairs(MODES) do
    if follow.data.replies == mode then return mode end
  end
  return options.show
end

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param follow? freshet.Follow
---@param options freshet.RepliesOptions
---@return boolean?
function script.include(activity, feed, follow, options)
  local answered = activity[options.field]
  if math.type(answered) == "integer" then answered = tostring(answered) end
  if type(answered) ~= "string" or answered == "" then return nil end
  if not follow or follow.target:match("^[^:]*") ~= options.user then return nil end
  if activity.author == feed.id or answered == feed.id or answered == activity.author then return nil end

  local mode = mode_of(follow, options)
  return mode == "all" or (mode == "following" and freshet.follows(feed.name, options.user .. ":" .. answered))
end

return script
