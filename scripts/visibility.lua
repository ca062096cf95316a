-- Lets each activity say who may see it, wherever it turns up. Its author always may.
--
--   public                everyone who may read the feed
--   followers             the author's followers, and those it addresses
--   mentioned, or direct  those it addresses: by @name in its text, or by a feed of theirs in `to`
--   only_me               nobody else
local LEVELS = { "public", "followers", "mentioned", "direct", "only_me" }

---@type freshet.Script
local script = {
  options = {
    field = { type = "string", default = "visibility", doc = "The field with the level." },
    default = { type = "string", one_of = LEVELS, default = "public", doc = "The level where there is none." },
    text_field = { type = "string", default = "text", doc = "The field with the mentions." },
    user = { type = "string", format = "group", default = "user", doc = "The feed group that is followed." },
    timeline = { type = "string", format = "group", default = "timeline", doc = "The feed group that follows." },
  },
}

---@class freshet.VisibilityOptions
---@field field string
---@field default string
---@field text_field string
---@field user string
---@field timeline string

---@param activity freshet.Activity
---@param user string
---@param options freshet.VisibilityOptions
---@return boolean
local function addresses(activity, user, options)
  local text = activity[options.text_field]
  for _, mentioned in ipairs(type(text) == "string" and freshet.mentions(text) or {}) do
    if mentioned == user then return true end
  end
  for _, name in ipairs(activity.to or {}) do
    local group, id = name:match("^([^:]*):(.*)")
    -- notification:bob is Bob's, but tag:bob is not.
    if id == user and (freshet.group(group) or {}).read == "owner" then return true end
  end
  return false
end

---@param activity freshet.Activity
---@param options freshet.VisibilityOptions
---@return freshet.Effects?
function script.on_activity(activity, _, options)
  local level = activity[options.field]
  if level == nil then return nil end
  for _, known in ipairs(LEVELS) do
    if level == known then return nil end
  end
  return { reject = ("%s must be one of %s."):format(options.field, table.concat(LEVELS, ", ")) }
end

-- A level that was stored before this script ran may be anything, and then counts as only_me.
---@param activity freshet.Activity
---@param reader freshet.Reader
---@param options freshet.VisibilityOptions
---@return boolean
function script.visible(activity, reader, options)
  if activity.queued_notification then return true end -- its subject was judged when it was sent
  local level = activity[options.field]
  if level == nil then level = options.default end
  if level == "public" then return true end

  local user = reader.id
  if user == nil then return false end
  if user == activity.author then return true end
  if level == "followers" then
    return freshet.follows(options.timeline .. ":" .. user, options.user .. ":" .. activity.author)
      or addresses(activity, user, options)
  end
  return (level == "mentioned" or level == "direct") and addresses(activity, user, options)
end

return script
