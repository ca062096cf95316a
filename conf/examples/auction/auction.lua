-- What can be done to an item. Each activity's `object` is the item, such as "item:42".
---@type freshet.Script
local script = {
  options = { minimum = { type = "number", default = 1, doc = "The lowest bid accepted." } },
  types = {
    list = { fields = { title = { type = "string", required = true, max_length = 200 } } },
    bid = { fields = { amount = { type = "number", required = true } } },
    comment = { fields = { text = { type = "string", required = true, max_length = 2000 } } },
  },
  reasons = {
    outbid = {
      subject = "You were outbid on {{item}}",
      methods = { in_app = {}, email = { delay = "10m", unless = "seen", batch = true } },
    },
  },
}

-- The site decides which bids are high enough, so each one that arrives here beats those before it.
---@param activity freshet.Activity
---@param options { minimum: number }
---@return freshet.Effects?
function script.on_activity(activity, _, options)
  if activity.verb ~= "bid" then return nil end
  if activity.amount < options.minimum then return { reject = ("The lowest bid is %s."):format(options.minimum) } end
  local item = activity.object
  local bidders = "bidders:" .. (item:match("^item:(.*)") or "")
  if not freshet.is_feed(bidders) then return { reject = 'A bid\'s object must be an item, such as "item:42".' } end
  if activity.previous then return nil end

  return {
    follow = { source = "timeline:" .. activity.author, target = bidders },
    cancel = { { key = item, user_id = activity.author } }, -- they have answered their own reminder
    notify = { { followers = bidders, reason = "outbid", key = item, attributes = { item = item } } },
  }
end

return script
