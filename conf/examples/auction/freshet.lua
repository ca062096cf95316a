-- An auction site. Nothing is copied when someone writes: a user's feed is merged from their own activities and
-- the threads of their items when it is read.
--
--   freshet serve --config conf/examples/auction/freshet.lua

---@type freshet.Config
local config = {
  feeds = {
    user = { read = "any", write = "owner" },
    item = { read = "any" }, -- the listing and its comments
    timeline = { read = "owner", write = "owner", own = "user" },
  },

  scripts = { "pull", { "./auction.lua", minimum = 1 }, { "rate_limit", verb = "bid", max = 30, per = "1m" } },

  -- To list an item, or to comment on it, is to join its thread.
  plugins = { { "threads", group = "item", field = "object", verbs = { "list", "comment" } } },
}

return config
