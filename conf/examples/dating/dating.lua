-- Why members are told things, and by which methods.
---@type freshet.Script
local script = {}

---@param row freshet.Notification
---@return string?
local function unless_profile_is_finished(row)
  local user = freshet.user(row.user_id)
  return user and user.data.finished == true and "the profile is finished" or nil
end

script.types = { message = { fields = { text = { type = "string", required = true, max_length = 2000 } } } }

script.reasons = {
  -- The email is a reminder: it waits, and holds all that one sender wrote meanwhile.
  message = {
    subject = "{{from_user_id}} wrote to you",
    text = "{{activity.text}}",
    methods = { in_app = {}, push = {}, email = { batch = "15m", batch_by = "from_user_id" } },
  },
  match = {
    attributes = { city = { type = "string", required = true }, score = { type = "integer", min = 0, max = 100 } },
    subject = "You matched with {{from_user_id}} in {{city}}",
    methods = { in_app = {}, push = {}, email = { delay = "1h", unless = "seen" } },
  },
  visit = {
    subject = "Visits to your profile: {{count}}",
    text = "{{#each}}{{from_user_id}} looked at your profile.\n{{/each}}",
    methods = { email = { digest = "09:00", throttle = "1d" } },
  },
  finish_profile = {
    subject = "Finish your profile",
    check = unless_profile_is_finished,
    methods = { email = { delay = "1d" } },
  },
  new_login = {
    critical = true,
    attributes = { device = { type = "string", required = true } },
    subject = "A new login from {{device}}",
    methods = { email = {} },
  },
}

---@param activity freshet.Activity
---@param feed freshet.Feed
---@return freshet.Effects?
function script.on_activity(activity, feed)
  if feed.group ~= "inbox" or activity.verb ~= "message" then return nil end
  return { notify = { { user_id = feed.id, reason = "message", key = "message:" .. activity.id } } }
end

-- The application marks a message as read with a reaction.
---@param reaction freshet.Reaction
---@return freshet.Effects?
function script.on_reaction(reaction)
  if reaction.kind ~= "read" then return nil end
  return { cancel = { { user_id = reaction.user_id, key = "message:" .. reaction.activity_id } } }
end

return script
