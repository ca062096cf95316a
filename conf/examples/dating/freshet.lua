-- A dating site. The application only records that someone should be told; one queue decides how and when, and
-- remembers what came of it.
--
--   freshet serve --config conf/examples/dating/freshet.lua
--
-- Until a plugin delivers a method, its messages wait for the application to claim them.

local plugins = {}
if env.SMTP_URL then
  plugins[#plugins + 1] = {
    "email",
    url = env.SMTP_URL,
    user = env.SMTP_USER,
    password = env.SMTP_PASSWORD,
    from = env.MAIL_FROM,
    base_url = env.BASE_URL,
  }
end
if env.FCM_SERVICE_ACCOUNT then plugins[#plugins + 1] = { "push", service_account = env.FCM_SERVICE_ACCOUNT } end

---@type freshet.Config
local config = {
  feeds = {
    inbox = { read = "owner", write = "any" }, -- the messages that a user was sent
    notification = { kind = "notification", read = "owner" },
  },
  scripts = { "./dating.lua" },
  plugins = plugins,
}

return config
