-- freshet's configuration. Copy it, edit it, and start with `freshet serve --config FILE`.
--
-- Every value here is the default. Paths are relative to this file, and `env.NAME` reads the environment.
-- docs/configuration.md lists every setting.

---@type freshet.Config
local config = {
  -- For inboxes and cached activities together. The data on disk may be many times larger.
  memory = "1GB",

  -- The options --data, --http and --tcp override these.
  -- data = "/var/lib/freshet",
  http = "127.0.0.1:7380",
  tcp = "127.0.0.1:7379",

  -- Reload whenever this file or a script is saved.
  watch = false,

  -- Feed groups. The feed `user:ann` is in the group `user`, and its owner is the user `ann`.
  -- `read` and `write` say which user tokens are let in: "any", the "owner", or none ("server").
  feeds = {
    -- What each user posts.
    user = { read = "any", write = "owner" },

    -- What each user follows. Add `own = "user"` to show them their own posts too.
    timeline = { read = "owner", write = "owner" },
    timeline_aggregated = { kind = "aggregated", read = "owner", write = "owner" },

    -- Anyone may add to it; only the owner reads and removes.
    notification = { kind = "notification", read = "owner", write = "any" },
  },

  -- Rules, run in this order. Each is a name from scripts/, or a path such as "./rules.lua".
  scripts = {
    -- Push posts to followers' inboxes, but merge those of very popular feeds at read time.
    -- "push" and "pull" do only one or the other. The choice changes cost, never a page.
    { "hybrid", threshold = 10000 },

    -- Declares the notification reasons mention, comment, like and follow. It sends none by itself.
    "reasons",

    -- { "follow_cap", max = 5000 },
  },

  -- Abilities from plugins/, run after the scripts.
  plugins = {},
}

return config
