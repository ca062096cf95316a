-- Delivers by "webhook": a POST of JSON to one address, signed as Standard Webhooks describes.
---@type freshet.Script
local script = {
  options = {
    url = { type = "string", required = true, doc = "Where to post." },
    secret = { required = true, doc = '"whsec_" and a key in base64, or a list of these while keys rotate.' },
    ca_file = { type = "string", doc = "A PEM file of authorities to trust in place of the system's." },
    timeout = { type = "string", format = "duration", default = "15s", doc = "The longest wait for an answer." },
    concurrency = { type = "integer", min = 1, max = 256, default = 16, doc = "Requests under way at once." },
  },
}

local KEY_BYTES_MIN = 16
local GONE = 410

---@class freshet.WebhookOptions
---@field url string
---@field secret string|string[]
---@field ca_file? string
---@field timeout string
---@field concurrency integer

-- Empty if any secret is malformed.
---@param options freshet.WebhookOptions
---@return string[]
local function keys_of(options)
  local secrets, keys = options.secret, {}
  for i, secret in ipairs(type(secrets) == "table" and secrets or { secrets }) do
    keys[i] = freshet.base64_decode(tostring(secret):match("^whsec_(.*)") or "")
    if not keys[i] or #keys[i] < KEY_BYTES_MIN then return {} end
  end
  return keys
end

---@param options freshet.WebhookOptions
---@return string?
local function check(options)
  if not options.url:find("^https?://[^%s/]%S*$") then return "url must be an http:// or https:// address" end
  if #keys_of(options) == 0 then
    return ('secret must be "whsec_" and then %d or more bytes in base64, or a list of these'):format(KEY_BYTES_MIN)
  end
  return nil
end

---@param message freshet.Message
---@return string
local function body_of(message)
  local rows = message.notifications_json
  local head = freshet.json_encode({
    type = "notification." .. message.reason,
    timestamp = freshet.format_time(assert(freshet.parse_time(message.notifications[1].created_at))),
    subject = message.subject,
    text = message.text,
  })
  local batch = #rows > 1 and (',"batch":[%s]'):format(table.concat(rows, ",")) or ""
  return ('%s,"data":%s%s}'):format(head:sub(1, -2), rows[1], batch)
end

---@param attempt freshet.Attempt
---@param options freshet.WebhookOptions
---@return freshet.HttpRequest
local function request_for(attempt, options)
  local id, body, signatures = attempt.message.id, body_of(attempt.message), {}
  local signed = ("%s.%d.%s"):format(id, attempt.now, body)
  for i, key in ipairs(keys_of(options)) do
    signatures[i] = "v1," .. freshet.base64_encode(freshet.hmac_sha256(key, signed))
  end
  return {
    url = options.url,
    headers = {
      ["content-type"] = "application/json",
      ["webhook-id"] = id,
      ["webhook-timestamp"] = tostring(attempt.now),
      ["webhook-signature"] = table.concat(signatures, " "),
    },
    body = body,
    ca_file = options.ca_file,
    timeout = options.timeout,
  }
end

---@param attempt freshet.Attempt
---@param options freshet.WebhookOptions
---@return freshet.Step
local function step(attempt, options)
  local response = attempt.response
  if not response then return { http = request_for(attempt, options) } end
  if response.error then return { status = "retry", detail = "no answer from the webhook: " .. response.error } end
  if response.status < 300 then return { status = "sent" } end
  return {
    status = response.status == GONE and "failed" or "retry",
    detail = "the webhook answered " .. response.status,
    retry_after = response.retry_after,
  }
end

script.methods = {
  webhook = { step = step, check = check, concurrency = function(options) return options.concurrency end },
}

return script
