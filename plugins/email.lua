-- Delivers by "email", through one SMTP server.
---@type freshet.Script
local script = {
  options = {
    url = { type = "string", required = true, doc = "smtp://HOST:PORT for STARTTLS, or smtps://HOST:PORT." },
    from = { type = "string", required = true, doc = "The sender's bare address." },
    from_name = { type = "string", doc = "The sender's name." },
    user = { type = "string", doc = "The login." },
    password = { type = "string", doc = "Its password." },
    tls = { type = "boolean", doc = "false allows plain text. Otherwise only loopback with no login goes without." },
    ca_file = { type = "string", doc = "A PEM file of authorities to trust in place of the system's." },
    base_url = { type = "string", max_length = 200, doc = "This server's outside address, for unsubscribing." },
    timeout = { type = "string", format = "duration", default = "60s", doc = "The longest time for one message." },
    concurrency = { type = "integer", min = 1, max = 256, default = 4, doc = "Connections to the server." },
  },
}

local LOGIN_REQUIRED = 530

---@class freshet.EmailOptions
---@field url string
---@field from string
---@field from_name? string
---@field user? string
---@field password? string
---@field tls? boolean
---@field ca_file? string
---@field base_url? string
---@field timeout string
---@field concurrency integer

---@param url string
---@return string?
local function host_of(url)
  local host = url:gsub(":%d+$", "")
  return host:match("^smtps?://([%w._-]+)$") or host:match("^smtps?://(%[[%x:]+%])$")
end

---@param options freshet.EmailOptions
---@return boolean
local function needs_tls(options)
  if options.tls ~= nil then return options.tls end
  local host = assert(host_of(options.url))
  local loopback = host == "localhost" or host == "[::1]" or host:find("^127%.%d+%.%d+%.%d+$")
  return options.user ~= nil or not loopback
end

---@param options freshet.EmailOptions
---@return string?
local function check(options)
  if not host_of(options.url) then
    return "url must be smtp://HOST:PORT or smtps://HOST:PORT, with any login in user and password"
  end
  if not freshet.is_email(options.from) or options.from:find("@.*[\128-\255]") then
    return "from must be a bare address with its domain in ASCII, such as news@example.com; a name goes in from_name"
  end
  if (options.user == nil) ~= (options.password == nil) then return "user and password must be given together" end
  if options.base_url and not options.base_url:find("^https?://[!-;=?-~]+$") then
    return "base_url must be an https:// or http:// address in ASCII"
  end
  return nil
end

---@param message freshet.Message
---@param options freshet.EmailOptions
---@return freshet.SmtpRequest
local function request_for(message, options)
  local headers = {
    ["Message-ID"] = ("<%s@%s>"):format(message.id, options.from:match("@(.*)")),
    ["Auto-Submitted"] = "auto-generated",
  }
  if options.base_url and message.unsubscribe_path then
    headers["List-Unsubscribe"] = ("<%s%s>"):format(options.base_url:gsub("/$", ""), message.unsubscribe_path)
    headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
  end
  return {
    url = options.url,
    tls = needs_tls(options),
    ca_file = options.ca_file,
    user = options.user,
    password = options.password,
    timeout = options.timeout,
    from = options.from,
    from_name = options.from_name,
    to = message.addresses.email,
    subject = message.subject,
    text = message.text,
    html = message.html,
    headers = headers,
  }
end

---@param attempt freshet.Attempt
---@param options freshet.EmailOptions
---@return freshet.Step
local function step(attempt, options)
  local response, address = attempt.response, attempt.message.addresses.email
  if not address then return { status = "skipped", detail = "the user has no email address" } end
  if not freshet.is_email(address) then return { status = "failed", detail = "the email address is malformed" } end
  if not response then return { smtp = request_for(attempt.message, options) } end
  if response.error then return { status = "retry", detail = "the mail was not handed over: " .. response.error } end
  if response.status < 300 then return { status = "sent" } end
  return {
    status = response.status >= 500 and response.status ~= LOGIN_REQUIRED and "failed" or "retry",
    detail = "the mail server answered " .. freshet.trim(response.body),
  }
end

script.methods = {
  email = { step = step, check = check, concurrency = function(options) return options.concurrency end },
}

return script
