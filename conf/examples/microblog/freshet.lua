-- A microblog. Each reader has an inbox that is filled as posts are made, and follows hashtags, groups and
-- search terms as they follow people.
--
--   freshet serve --config conf/examples/microblog/freshet.lua

---@type freshet.Config
local config = {
  feeds = {
    user = { read = "any", write = "owner" },
    timeline = {
      read = "owner",
      write = "owner",
      own = "user", -- a reader's own posts are always there
      inbox = 250, -- ten pages of 25

      -- Older pages are merged again from the store. To refuse them instead, set either of these.
      depth = tonumber(env.TIMELINE_DEPTH), -- such as 250
      max_age = env.TIMELINE_MAX_AGE, -- such as "30d"
    },
    tag = { read = "any" },
    group = { read = "any" },
    search = { read = "any" },
    notification = { kind = "notification", read = "owner" },
  },

  scripts = {
    "hybrid",
    { "history_cap", max = 0 }, -- a new follow shows only what is posted afterwards
    "replies",
  },

  plugins = { "hashtags", { "groups", members_only = true }, "search_terms", "mentions" },
}

return config
