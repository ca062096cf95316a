-- What `freshet test` gives a file of tests: `test`, `expect`, and each test's `app`.
-- scripts/definitions/testing.lua describes them.
--
-- An error's level points at the line of the test. Where a result is in parentheses, they keep the call from being
-- a tail call, which would lose that line.

---@class freshet.TestHost
---@field call fun(claims: table|false, ...: any): { status: integer, body: any }
---@field clock fun(move?: string): number?
local host = freshet --[[@as any]]

-- Both values of a comparison must fit in one error.
local SHOWN_MAX = 220

---@type string[]
local names = {}
---@type fun(app: table)[]
local bodies = {}
local running = false
local posts = 0
---@type { status: integer, detail: string, message: string }?
local last_refusal

---@param value any
---@return string
local function show(value)
  local ok, text = pcall(freshet.json_encode, value)
  if value == nil or not ok then return tostring(value) end
  return #text <= SHOWN_MAX and text or text:sub(1, utf8.offset(text, 0, SHOWN_MAX) - 1) .. "..."
end

---Where two values first differ, as a path and the two parts there. With `partly`, `got` may have further keys.
---@param got any
---@param wanted any
---@param partly boolean
---@return string? path, any got, any wanted
local function difference(got, wanted, partly)
  if got == wanted then return nil end
  if type(got) ~= "table" or type(wanted) ~= "table" or #got ~= #wanted then return "", got, wanted end
  for _, keys in ipairs({ wanted, partly and {} or got }) do
    for key in pairs(keys) do
      local path, got_part, wanted_part = difference(got[key], wanted[key], partly)
      if path then return (type(key) == "string" and "." .. key or "[" .. key .. "]") .. path, got_part, wanted_part end
    end
  end
  return nil
end

---@param partly boolean
---@return fun(got: any, wanted: any)
local function comparison(partly)
  return function(got, wanted)
    local path, got_part, wanted_part = difference(got, wanted, partly)
    if not path then return end
    local where = path ~= "" and " at " .. path or ""
    error(("values differ%s\nexpected: %s\n     got: %s"):format(where, show(wanted_part), show(got_part)), 2)
  end
end

local expect = { equal = comparison(false), like = comparison(true) }

---@param why string|integer
---@param action fun()
function expect.refused(why, action)
  if type(action) ~= "function" or (type(why) ~= "string" and type(why) ~= "number") then
    error('write expect.refused("part of the reason", function() ... end)', 2)
  end
  local ok, problem = pcall(action)
  local refusal = last_refusal
  if ok then error(("expected a refusal with %s, but it was accepted"):format(show(why)), 2) end
  if not refusal or tostring(problem):sub(-#refusal.message) ~= refusal.message then error(problem, 0) end
  if why == refusal.status or (type(why) == "string" and refusal.detail:find(why, 1, true)) then return end
  error(("another refusal\nexpected: %s\n     got: %d %s"):format(show(why), refusal.status, refusal.detail), 2)
end

---@class freshet.TestApp
---@field claims table|false
local App = {}
App.__index = App

---Must be called straight from a method.
---@param app freshet.TestApp
---@param words any[]
---@param options? table<string, any>
---@return any
local function send(app, words, options)
  if getmetatable(app) ~= App then error("call it with a colon, as in app:post(...)", 3) end
  for name, value in pairs(options or {}) do
    words[#words + 1] = name == "reader" and "user_id" or name
    words[#words + 1] = type(value) == "table" and #value > 0 and table.concat(value, ",") or value
  end
  local reply = host.call(app.claims, table.unpack(words))
  if reply.status < 400 then return reply.body end
  local message = ("%s was refused with %d: %s"):format(words[1], reply.status, reply.body.detail)
  last_refusal = { status = reply.status, detail = reply.body.detail, message = message }
  error(message, 3)
end

---@param ... any
---@return any
function App:call(...) return (send(self, { ... })) end

---@param user string
---@param claims? table<string, any>
---@return freshet.TestApp
function App.as(_, user, claims)
  if type(user) ~= "string" then error('it takes a user\'s id, as in app:as("ann")', 2) end
  local all = { user_id = user }
  for name, value in pairs(claims or {}) do all[name] = value end
  return setmetatable({ claims = all }, App)
end

---@param feed string
---@param fields? table<string, any>
---@return table<string, any>
function App:post(feed, fields)
  posts = posts + 1
  local author = self.claims and self.claims.user_id or tostring(feed):match("[^:]*$")
  local activity = { actor = "SU:" .. author, verb = "post", object = "note:" .. posts }
  for name, value in pairs(fields or {}) do activity[name] = value end
  return (send(self, { "FEED.ADD", feed, activity }))
end

---@param feed string
---@param id string
function App:remove(feed, id) send(self, { "FEED.REMOVE", feed, id }) end

---@param source string
---@param target string
---@param options? table<string, any>
---@return table<string, any>
function App:follow(source, target, options) return (send(self, { "FEED.FOLLOW", source, target }, options)) end

---@param source string
---@param target string
---@param options? table<string, any>
function App:unfollow(source, target, options) send(self, { "FEED.UNFOLLOW", source, target }, options) end

---@param feed string
---@param options? table<string, any>
---@return table<string, any>[]
function App:read(feed, options) return send(self, { "FEED.GET", feed }, options).results end

---@param feed string
---@param options? table<string, any>
---@return string[]
function App:objects(feed, options)
  local objects = freshet.array()
  for index, activity in ipairs(send(self, { "FEED.GET", feed }, options).results) do
    objects[index] = activity.object
  end
  return objects
end

---@return number?
function App.now() return (host.clock()) end

---@param move string
function App.advance(_, move)
  if not host.clock(move or "") then
    error(('it takes a duration such as "10m", or a later time such as "2031-05-26T09:00:00"; got %s'):format(
      show(move)), 2)
  end
end

return {
  names = names,
  expect = expect,

  ---@param name string
  ---@param body fun(app: table)
  test = function(name, body)
    if running then error("a test cannot declare another", 2) end
    if type(name) ~= "string" or type(body) ~= "function" then error('write test("name", function(app) ... end)', 2) end
    names[#names + 1], bodies[#bodies + 1] = name, body
  end,

  ---@param index integer
  run = function(index)
    running, posts, last_refusal = true, 0, nil
    bodies[index](setmetatable({ claims = false }, App))
  end,
}
