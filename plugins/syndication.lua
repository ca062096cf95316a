-- Serves any flat feed as Atom (RFC 4287), JSON Feed 1.1 and Activity Streams 2.0, at
-- feed/{group}/{id}/as/atom/, .../as/json/ and .../as/as2/.
---@type freshet.Script
local script = {
  options = {
    public = { type = "boolean", default = false, doc = 'Needs no credentials on groups with read = "any".' },
    base_url = { type = "string", default = "", doc = "The server's outside address, which makes links absolute." },
    field = { type = "string", default = "text", doc = "The field with an activity's text." },
    url_field = { type = "string", default = "url", doc = "The field with the address of an activity's web page." },
  },
}

local TITLE_LENGTH = 80
local AS2_TYPES = { post = "Create", like = "Like", follow = "Follow", share = "Announce", repost = "Announce" }

---@alias freshet.SyndicationOptions { public: boolean, base_url: string, field: string, url_field: string }

---@class freshet.SyndicatedItem
---@field id string
---@field time string
---@field author string
---@field verb string
---@field object string
---@field text string Plain text, never markup.
---@field url? string

---@class freshet.SyndicatedPage
---@field id string
---@field title string
---@field url string
---@field next? string
---@field items freshet.SyndicatedItem[]

-- Users choose this value and feed readers link to it, so only web addresses pass.
---@param url any
---@return string?
local function web_address(url)
  if type(url) ~= "string" or not url:find("^https?://") or url:find('[%c "<>\\^`{|}]') then return nil end
  return url
end

-- What the three formats have in common.
---@param request freshet.Page
---@param options freshet.SyndicationOptions
---@return freshet.SyndicatedPage
local function read_page(request, options)
  local feed, items = request.feed, {}
  for i, activity in ipairs(request.activities) do
    local author, text = activity.actor:gsub("^SU:", ""), activity[options.field]
    items[i] = {
      id = "urn:uuid:" .. activity.id,
      time = activity.time .. "Z",
      author = author,
      verb = activity.verb,
      object = activity.object,
      text = type(text) == "string" and text or table.concat({ author, activity.verb, activity.object }, " "),
      url = web_address(activity[options.url_field]),
    }
  end
  local url = options.base_url:gsub("/$", "") .. request.path
  return {
    id = options.base_url ~= "" and url or ("urn:freshet:%s:%s"):format(feed.group, freshet.escape_url(feed.id)),
    title = feed.name,
    url = url,
    next = request.next ~= "" and url .. "?" .. request.next or nil,
    items = items,
  }
end

---@param text string
---@return string
local function title_of(text)
  local cut = utf8.offset(text, TITLE_LENGTH + 1)
  if cut and cut <= #text then text = text:sub(1, cut - 1) .. "…" end
  return table.concat(freshet.split(text), " ")
end

---@param name string
---@param text string
---@return string
local function element(name, text)
  return "<" .. name .. ">" .. freshet.escape_xml(text) .. "</" .. name .. ">"
end

---@param relation string
---@param url? string
---@return string
local function link(relation, url)
  return url and ('<link rel="%s" href="%s"/>'):format(relation, freshet.escape_xml(url)) or ""
end

---@param page freshet.SyndicatedPage
---@return string
local function atom(page)
  local lines = {
    '<?xml version="1.0" encoding="utf-8"?>',
    '<feed xmlns="http://www.w3.org/2005/Atom">',
    element("id", page.id),
    element("title", page.title),
    element("updated", page.items[1] and page.items[1].time or freshet.format_time(0)),
    "<author>" .. element("name", page.title) .. "</author>",
    link("self", page.url) .. link("next", page.next),
  }
  for _, item in ipairs(page.items) do
    lines[#lines + 1] = table.concat({
      "<entry>",
      element("id", item.id),
      element("title", title_of(item.text)),
      element("updated", item.time),
      "<author>" .. element("name", item.author) .. "</author>",
      link("alternate", item.url),
      element("content", item.text),
      "</entry>",
    })
  end
  return table.concat(lines, "\n") .. "\n</feed>\n"
end

---@param page freshet.SyndicatedPage
---@return string
local function json_feed(page)
  local items = freshet.array()
  for i, item in ipairs(page.items) do
    items[i] = {
      id = item.id,
      url = item.url,
      content_text = item.text,
      date_published = item.time,
      authors = { { name = item.author } },
    }
  end
  return freshet.json_encode({
    version = "https://jsonfeed.org/version/1.1",
    title = page.title,
    feed_url = web_address(page.url),
    next_url = page.next,
    items = items,
  })
end

-- Here `content` and `summary` are HTML, and `name` is plain text.
---@param page freshet.SyndicatedPage
---@return string
local function activity_streams(page)
  local items = {}
  for i, item in ipairs(page.items) do
    local html = freshet.escape_html(item.text)
    items[i] = {
      id = item.id,
      type = AS2_TYPES[item.verb] or "Activity",
      published = item.time,
      summary = html,
      url = item.url,
      actor = { type = "Person", name = item.author },
      object = item.verb == "post" and { type = "Note", content = html } or { type = "Object", name = item.object },
    }
  end
  return freshet.json_encode({
    ["@context"] = "https://www.w3.org/ns/activitystreams",
    type = "OrderedCollectionPage",
    name = page.title,
    partOf = page.id,
    next = page.next,
    orderedItems = items[1] and items, -- the format forbids empty arrays
  })
end

---@param content_type string
---@param write fun(page: freshet.SyndicatedPage): string
---@return freshet.Endpoint
local function endpoint(content_type, write)
  return {
    public = function(options) return options.public end,
    render = function(request, options)
      return { content_type = content_type, body = write(read_page(request, options)) }
    end,
  }
end

script.endpoints = {
  atom = endpoint("application/atom+xml; charset=utf-8", atom),
  json = endpoint("application/feed+json", json_feed),
  as2 = endpoint("application/activity+json", activity_streams),
}

return script
