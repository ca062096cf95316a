-- Saved searches as feeds: whoever follows search:new_york gets the posts that say "New York".
--
-- The post's own words and phrases are looked up among the followed feeds, so a post costs the same however
-- many terms are followed, and a term that nobody follows stores nothing.
---@type freshet.Script
local script = {
  options = {
    group = { type = "string", format = "group", default = "search", doc = "The feed group of terms." },
    field = { type = "string", default = "text", doc = "The field to look in." },
    phrase_words = { type = "integer", min = 1, max = 5, default = 3, doc = "The most words in a term." },
    max_words = { type = "integer", min = 1, default = 1000, doc = "Words after this many are not matched." },
    max_length = { type = "integer", min = 1, default = 8000, doc = "Nor are words after this many characters." },
    max = { type = "integer", min = 1, max = 1000, default = 500, doc = "Matches after this many are ignored." },
    from_private = { type = "boolean", default = false, doc = "Also route posts made to feeds that are not public." },
  },
}

---@class freshet.SearchOptions
---@field group string
---@field field string
---@field phrase_words integer
---@field max_words integer
---@field max_length integer
---@field max integer
---@field from_private boolean

---@param text string
---@param max_length integer
---@return string[]
local function leading_words(text, max_length)
  local cut = utf8.offset(text, max_length + 1)
  if not cut or cut > #text then return freshet.words(text) end
  local words = freshet.words(text:sub(1, cut - 1))
  table.remove(words) -- it may be half of one
  return words
end

-- The feed of every run of up to `phrase_words` words, once each.
---@param words string[]
---@param options freshet.SearchOptions
---@return string[]
local function feeds_of(words, options)
  local feeds, seen = {}, {}
  local count = math.min(#words, options.max_words)
  for first = 1, count do
    for last = first, math.min(first + options.phrase_words - 1, count) do
      local name = options.group .. ":" .. table.concat(words, "_", first, last)
      if not seen[name] then feeds[#feeds + 1] = name end
      seen[name] = true
    end
  end
  return feeds
end

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options freshet.SearchOptions
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  local text = activity[options.field]
  if type(text) ~= "string" then return nil end
  if freshet.group(feed.group).read ~= "any" and not options.from_private then return nil end

  local matches = freshet.followed(feeds_of(leading_words(text, options.max_length), options))
  return { to = table.move(matches, 1, math.min(#matches, options.max), 1, {}) }
end

return script
