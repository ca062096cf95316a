-- Pushes the posts of most feeds, and pulls those of feeds with very many followers.
---@type freshet.Script
local script = {
  options = {
    threshold = { type = "integer", min = 0, default = 10000, doc = "A feed with more followers is pulled." },
  },
}

---@param feed freshet.CountedFeed
---@param options { threshold: integer }
---@return freshet.Fanout
function script.fanout(feed, options)
  return feed.followers > options.threshold and "pull" or "push"
end

return script
