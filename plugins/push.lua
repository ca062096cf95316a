-- Delivers by "push", through Firebase Cloud Messaging's HTTP v1 API: one request for each device.
---@type freshet.Script
local script = {
  options = {
    service_account = { type = "string", required = true, doc = "The text of a service account's JSON key file." },
    url = { type = "string", default = "https://fcm.googleapis.com", doc = "Where FCM is." },
    token_url = { type = "string", doc = "Where access tokens come from, if not the key file's token_uri." },
    timeout = { type = "string", format = "duration", default = "15s", doc = "The longest wait for an answer." },
    concurrency = { type = "integer", min = 1, max = 256, default = 16, doc = "Requests under way at once." },
  },
}

local SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
local GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
local FCM_ERROR = "type.googleapis.com/google.firebase.fcm.v1.FcmError"
local ASSERTION_SECONDS = 3600
local RENEW_SECONDS_EARLY = 300

-- FCM takes 4 KB in all.
local TITLE_BYTES, BODY_BYTES = 256, 2048

-- No retry will help these. They may be the sender's fault, so the token stays.
local REFUSALS = { INVALID_ARGUMENT = true, SENDER_ID_MISMATCH = true }

---@class freshet.PushOptions
---@field service_account string
---@field url string
---@field token_url? string
---@field timeout string
---@field concurrency integer

-- Only `settled`, `delivered` and `refusal` outlast an attempt.
---@class freshet.PushState
---@field settled table<string, boolean> The devices that need no further request.
---@field delivered? boolean
---@field refusal? string
---@field device? integer The one being asked; nil during a token exchange.
---@field next integer The first that this attempt has yet to try.
---@field renewed? boolean
---@field trouble? string Why another attempt is needed.
---@field retry_after? integer

---@type { token: string, renew_at: number }?
local access

-- Empty unless the text is a JSON object.
---@param text string
---@return table
local function decode(text)
  local value = freshet.json_decode(text)
  return type(value) == "table" and value or {}
end

---@param options freshet.PushOptions
---@return string?
local function check(options)
  local account = decode(options.service_account)
  for _, key in ipairs({ "project_id", "client_email", "private_key" }) do
    if type(account[key]) ~= "string" then return "service_account must be a key file's JSON text, with " .. key end
  end
  if not pcall(freshet.sign_rs256, account.private_key, "") then
    return "the private_key of service_account must be an RSA key in PEM"
  end
  if not options.url:find("^https?://%S+$") then return "url must be an https:// or http:// address" end
  if not tostring(options.token_url or account.token_uri):find("^https?://%S+$") then
    return "token_url, or else the token_uri of service_account, must be an https:// or http:// address"
  end
  return nil
end

-- RFC 7523: a JWT that the account signed buys an access token.
---@param now integer
---@param options freshet.PushOptions
---@return freshet.HttpRequest
local function token_request(now, options)
  local account = decode(options.service_account)
  local url = options.token_url or account.token_uri
  local header = { alg = "RS256", typ = "JWT", kid = account.private_key_id }
  local claims = { iss = account.client_email, scope = SCOPE, aud = url, iat = now, exp = now + ASSERTION_SECONDS }
  local signed = freshet.base64_encode(freshet.json_encode(header), "url")
    .. "."
    .. freshet.base64_encode(freshet.json_encode(claims), "url")
  local signature = freshet.base64_encode(freshet.sign_rs256(account.private_key, signed), "url")
  return {
    url = url,
    headers = { ["content-type"] = "application/x-www-form-urlencoded" },
    body = ("grant_type=%s&assertion=%s.%s"):format(freshet.escape_url(GRANT), signed, signature),
    timeout = options.timeout,
  }
end

---@param text string?
---@param bytes integer
---@return string?
local function shorten(text, bytes)
  if not text or #text <= bytes then return text end
  return text:sub(1, utf8.offset(text, 0, bytes - #"…" + 1) - 1) .. "…"
end

---@param message freshet.Message
---@param device string
---@param options freshet.PushOptions
---@return freshet.HttpRequest
local function send_request(message, device, options)
  local project = freshet.escape_url(decode(options.service_account).project_id)
  local push = {
    token = device,
    notification = { title = shorten(message.subject, TITLE_BYTES), body = shorten(message.text, BODY_BYTES) },
    data = { id = message.id, reason = message.reason, activity_id = message.notifications[1].activity_id },
    -- A device that gets the message twice shows it once.
    android = { notification = { tag = message.id } },
    apns = { headers = { ["apns-collapse-id"] = message.id } },
  }
  return {
    url = ("%s/v1/projects/%s/messages:send"):format(options.url:gsub("/$", ""), project),
    headers = { authorization = "Bearer " .. assert(access).token, ["content-type"] = "application/json" },
    body = freshet.json_encode({ message = push }),
    timeout = options.timeout,
  }
end

-- FCM's own code for an error, or else the general one. Nothing else of a reply is repeated in a detail.
---@param body string
---@return string?
local function error_code(body)
  local problem = decode(body).error
  local code = problem
  if type(problem) == "table" then
    code = problem.status
    for _, detail in ipairs(type(problem.details) == "table" and problem.details or {}) do
      if type(detail) == "table" and detail["@type"] == FCM_ERROR then code = detail.errorCode end
    end
  end
  return type(code) == "string" and code:match("^[%a_]+$") or nil
end

---@param who string
---@param response freshet.Outcome
---@return string
local function describe(who, response)
  if response.error then return ("no answer from %s: %s"):format(who, response.error) end
  return freshet.trim(("%s answered %d %s"):format(who, response.status, error_code(response.body) or ""))
end

---@param response freshet.Outcome
---@param now integer
---@return boolean
local function take_token(response, now)
  local grant = response.status == 200 and decode(response.body) or {}
  if type(grant.access_token) ~= "string" then return false end
  access = { token = grant.access_token, renew_at = now + (tonumber(grant.expires_in) or 0) - RENEW_SECONDS_EARLY }
  return true
end

-- Returns true if the device's token is dead.
---@param response freshet.Outcome
---@param device string
---@param state freshet.PushState
---@return boolean
local function take_receipt(response, device, state)
  local code = error_code(response.body)
  if response.status == 401 and code ~= "THIRD_PARTY_AUTH_ERROR" and not state.renewed then
    access = nil
    return false
  end
  state.next = state.device + 1
  if response.status < 300 then
    state.settled[device], state.delivered = true, true
  elseif code == "UNREGISTERED" then
    state.settled[device] = true
    return true
  elseif REFUSALS[code] then
    state.settled[device], state.refusal = true, describe("FCM", response)
  else
    state.trouble = describe("FCM", response)
    state.retry_after = math.max(state.retry_after or 0, response.retry_after or 0)
  end
  return false
end

---@param attempt freshet.Attempt
---@param state freshet.PushState
---@param options freshet.PushOptions
---@return freshet.Step
local function go_on(attempt, state, options)
  local devices = attempt.message.addresses.push or {}
  while state.settled[devices[state.next]] do
    state.next = state.next + 1
  end
  if not devices[state.next] then
    if state.trouble then return { status = "retry", detail = state.trouble, retry_after = state.retry_after } end
    if state.delivered then return { status = "sent" } end
    if state.refusal then return { status = "failed", detail = state.refusal } end
    return { status = "skipped", detail = "the user has no registered device" }
  end
  if not access or (attempt.now >= access.renew_at and not state.renewed) then
    state.device, state.renewed = nil, true
    return { http = token_request(attempt.now, options) }
  end
  state.device = state.next
  return { http = send_request(attempt.message, devices[state.device], options) }
end

---@param attempt freshet.Attempt
---@param options freshet.PushOptions
---@return freshet.Step
local function step(attempt, options)
  local response, state, retire = attempt.response, attempt.state or {}, nil
  if not response then
    state = { settled = state.settled or {}, delivered = state.delivered, refusal = state.refusal, next = 1 }
  elseif not state.device then
    if not take_token(response, attempt.now) then
      return { status = "retry", detail = describe("the token service", response), retry_after = response.retry_after }
    end
  elseif response.error then
    return { status = "retry", detail = describe("FCM", response) }
  else
    local device = attempt.message.addresses.push[state.device]
    retire = take_receipt(response, device, state) and { device } or nil
  end
  local answer = go_on(attempt, state, options)
  answer.state, answer.retire = state, retire
  return answer
end

script.methods = {
  push = { step = step, check = check, concurrency = function(options) return options.concurrency end },
}

return script
