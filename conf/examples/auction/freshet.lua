-- An auction site. Nothing is copied when someone writes: a user's feed is merged from their own activities and
-- the threads of their items when it is read.
--
--   freshet serve --config conf/examples/auction/freshet.lua
--
-- The emails about being outbid wait for the site to claim them. Add the plugin "email" to send them from here.

---@type freshet.Config
local config = {
  feeds = {
    user = { read = "any", write = "owner" },
    item = { read = "any" }, -- the listing and its comments
    bidders = {}, -- stays empty; its followers are those who bid on the item
    timeline = { read = "owner", write = "owner", own = "user" },
    notification = { kind = "notification", read = "owner" },
  },

  scripts = { "pull", { "./auction.lua", minimum = 1 }, { "rate_limit", verb = "bid", max = 30, per = "1m" } },

  -- To list an item, or to comment on it, is to join its thread.
  plugins = { { "threads", group = "item", field = "object", verbs = { "list", "comment" } } },
}

return config
