-- What can be done to an item. Each activity's `object` is the item, such as "item:42".
---@type freshet.Script
local script = {
  options = { minimum = { type = "number", default = 1, doc = "The lowest bid accepted." } },
  types = {
    list = { fields = { title = { type = "string", required = true, max_length = 200 } } },
    bid = { fields = { amount = { type = "number", required = true } } },
    comment = { fields = { text = { type = "string", required = true, max_length = 2000 } } },
  },
}

---@param activity freshet.Activity
---@param options { minimum: number }
---@return freshet.Effects?
function script.on_activity(activity, _, options)
  if activity.verb == "bid" and activity.amount < options.minimum then
    return { reject = ("The lowest bid is %s."):format(options.minimum) }
  end
end

return script
