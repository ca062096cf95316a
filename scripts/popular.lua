-- The ranking "popular": what drew the most reactions comes first, and sinks as it ages.
--
--   feed.get({ ranking: "popular", rankingVars: { half_life: "1h" } })
---@type freshet.Script
local script = {
  options = {
    half_life = { type = "string", format = "duration", default = "1d", doc = "The age at which a score has halved." },
    weights = { type = "object", default = { comment = 2 }, doc = "Points for a reaction, by kind; otherwise 1." },
    field = { type = "string", default = "popularity", doc = "A custom field whose number adds to the points." },
  },
}

---@param activity freshet.Activity
---@param context freshet.RankingContext
---@param options { half_life: string, weights: table<string, number>, field: string }
---@return number score
---@return table vars
local function score(activity, context, options)
  local given = activity[options.field]
  local points = type(given) == "number" and given or 0

  for kind, count in pairs(context.reactions) do
    points = points + count * (options.weights[kind] or 1)
  end

  local freshness = freshet.decay_exp(context.age, context.vars.half_life or options.half_life)
  -- The 1 lets a new post that nobody has seen yet compete with an old favourite.
  return (1 + math.max(points, 0)) * freshness, { points = points, freshness = freshness }
end

script.rankings = { popular = { score = score, reactions = true } }

return script
