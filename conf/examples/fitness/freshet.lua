-- A fitness tracker. Each sport has its own typed values, which teams add to sports.lua as they go.
--
--   freshet serve --config conf/examples/fitness/freshet.lua

---@type freshet.Config
local config = {
  feeds = {
    user = { read = "any", write = "owner" },
    timeline = { read = "owner", write = "owner", own = "user" },
  },

  scripts = { "hybrid", "./sports.lua", "visibility" },
}

return config
