-- Limits how fast each author may add activities. One too many gets a 429 with Retry-After.
---@type freshet.Script
local script = {
  options = {
    max = { type = "integer", min = 1, default = 60, doc = "The most activities in any one period." },
    per = { type = "string", format = "duration", default = "1m", doc = "The period." },
    verb = { type = "string", doc = "Count only this verb." },
    edits = { type = "boolean", default = false, doc = "Count edits too." },
  },
}

---@param activity freshet.Activity
---@param feed freshet.Feed
---@param options { max: integer, per: freshet.Duration, verb?: string, edits: boolean }
---@return freshet.Effects?
function script.on_activity(activity, feed, options)
  if options.verb and activity.verb ~= options.verb then return nil end
  if not feed.adding and not options.edits then return nil end
  return {
    limit = {
      key = "rate_limit:" .. (options.verb or "*") .. ":" .. activity.author,
      max = options.max,
      per = options.per,
      message = ("An author may add at most %d in %s."):format(options.max, options.per),
    },
  }
end

return script
