---@meta
-- What a file that `freshet test` runs can use, for editors that speak LuaLS.

---An empty server, called with the secret. A refusal throws, and so fails the test.
---@class freshet.App
local app = {} -- luacheck: ignore

---Runs any TCP command and returns its reply. A table is sent as JSON.
---@param command string Such as "FEED.FOLLOWERS".
---@param ... string|number|boolean|table
---@return any
function app:call(command, ...) end

---The same server, called with this user's token.
---@param user string
---@param claims? table<string, any> Further claims, which `authorize` sees.
---@return freshet.App
function app:as(user, claims) end

---Adds an activity and returns it. Unless given, `actor` is the token's user or else the feed's id, `verb` is "post",
---and `object` is "note:1" for the test's first post, "note:2" for its second.
---@param feed string
---@param activity? table<string, any>
---@return table<string, any>
function app:post(feed, activity) end

---@param feed string
---@param id string
function app:remove(feed, id) end

---@param source string
---@param target string
---@param options? { activity_copy_limit?: integer, data?: table }
---@return table<string, any>
function app:follow(source, target, options) end

---@param source string
---@param target string
---@param options? { keep_history?: boolean }
function app:unfollow(source, target, options) end

---Any other option of FEED.GET works too.
---@class freshet.ReadOptions
---@field reader? string
---@field limit? integer
---@field id_lt? string
---@field verb? string|string[]
---@field [string] any

---The items of one page, newest first.
---@param feed string
---@param options? freshet.ReadOptions
---@return table<string, any>[]
function app:read(feed, options) end

---The `object` of each of them.
---@param feed string
---@param options? freshet.ReadOptions
---@return string[]
function app:objects(feed, options) end

---The server's time, in seconds since 1970. It starts at 2030-01-01T00:00:00Z, and only `advance` moves it.
---@return number
function app:now() end

---@param move string A duration such as "10m", or a later time such as "2031-05-26T09:00:00".
function app:advance(move) end

---@param name string
---@param body fun(app: freshet.App)
function test(name, body) end

expect = {}

---Tables are compared by content.
---@param got any
---@param wanted any
function expect.equal(got, wanted) end

---As `equal`, but `got` may have fields that `wanted` leaves out, at any depth. Lists must be equally long.
---@param got any
---@param wanted any
function expect.like(got, wanted) end

---@param why string|integer Plain text that the reason contains, or the HTTP status.
---@param action fun()
function expect.refused(why, action) end
