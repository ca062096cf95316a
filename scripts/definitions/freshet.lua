---@meta freshet
-- What scripts can use, for lua-language-server. Add this folder to `workspace.library` in your editor.

---@alias freshet.Duration string A number and one of ms, s, m, h, d, w, such as "10m".
---@alias freshet.Length number|freshet.Duration A duration counts as its seconds.
---@alias freshet.Size integer|string Bytes, or a size such as "512MB".
---@alias freshet.Audience "server"|"owner"|"any"
---@alias freshet.Kind "flat"|"aggregated"|"notification"
---@alias freshet.Fanout "push"|"pull"
---@alias freshet.ValueType "string"|"number"|"integer"|"boolean"|"array"|"object"|"any"

---@class freshet.Group
---@field kind? freshet.Kind
---@field read? freshet.Audience Which user tokens may read its feeds.
---@field write? freshet.Audience Which user tokens may add to its feeds.
---@field own? string A flat group whose feed of the same id is always included.
---@field inbox? integer Entries kept in memory for one feed.
---@field window? integer The newest visible entries that are grouped or ranked.
---@field format? string The key of a group of activities, in a subset of Jinja.
---@field depth? integer Pages that start past this many entries are refused.
---@field max_age? freshet.Duration Pages that start past this age are refused.
---@field followers_see_last? integer Only this many of a feed's newest entries reach its followers.

---@class freshet.Config
---@field memory? freshet.Size
---@field data? string
---@field http? string
---@field tcp? string
---@field watch? boolean
---@field author_prefixes? string[]
---@field feeds? table<string, freshet.Group>
---@field scripts? (string|table)[] Each is "name" or { "name", option = value }.
---@field plugins? (string|table)[]
---@field script_time? freshet.Duration
---@field script_memory? freshet.Size

---The process's environment. Only the configuration has it.
---@type table<string, string?>
env = {}

---Read-only, and valid until the hook returns. A field that is null reads as nil.
---@class freshet.Activity
---@field id string
---@field actor string
---@field author string The actor less its prefix.
---@field verb string
---@field object string
---@field target? string
---@field foreign_id? string
---@field time string
---@field to? string[]
---@field previous? freshet.Activity In on_activity, the activity that this edit or add replaces.
---@field queued_notification? boolean True on an entry that the queue put in a bell.
---@field [string] any

---@class freshet.Reader
---@field id? string Nil for an anonymous reader.

---@class freshet.Feed
---@field name string Such as "user:ann".
---@field group string
---@field id string
---@field adding? boolean In on_activity, true for an add and false for an edit.

---@class freshet.CountedFeed: freshet.Feed
---@field followers integer
---@field following integer

---@class freshet.Follow
---@field source string The name of the feed that follows.
---@field target string The name of the followed feed.
---@field data table<string, any> Empty if the follow has none.
---@field user? string The user whose token asks for it.
---@field imported boolean

---A copy. `set` in the hook's answer changes its `data`.
---@class freshet.Reaction
---@field id string
---@field kind string
---@field activity_id string
---@field user_id string
---@field parent? string
---@field data table<string, any>
---@field target_feeds string[]
---@field previous? freshet.Reaction The reaction before this edit.

---@class freshet.Request
---@field user string
---@field claims table<string, any>
---@field command string Its name on TCP, in lower case.
---@field action "read"|"add"|"remove"|"follow"|"follows"|"edit"
---@field feed? freshet.Feed

---@class freshet.FollowDecision
---@field reject? string
---@field cap? integer The most feeds that the source may follow.
---@field history? integer The most earlier entries that the follow brings along.
---@field pending? boolean The follow waits for approval.
---@field notify? freshet.Notify[] Only if the follow or request is new.

---@class freshet.FollowEffect
---@field source string
---@field target string
---@field history? integer

---@class freshet.Limit
---@field key string
---@field max integer
---@field per? freshet.Duration Without it, `max` caps the activities that exist at one time.
---@field message? string

---Has exactly one of `user_id` and `followers`.
---@class freshet.Notify
---@field user_id? string
---@field followers? string The name of a feed.
---@field reason string
---@field from_user_id? string By default the author, the reacting user or the follower.
---@field key? string
---@field attributes? table<string, any>
---@field delivery_method? string Only this one of the reason's methods.
---@field delay? freshet.Duration

---Has `key`, or `user_id` with any of the others.
---@class freshet.Cancel
---@field key? string
---@field user_id? string
---@field reason? string
---@field from_user_id? string

---@class freshet.Effects
---@field reject? string
---@field set? table<string, any> Custom fields to store; freshet.null removes one.
---@field to? string[] More feeds to put the activity in.
---@field follow? freshet.FollowEffect|freshet.FollowEffect[]
---@field limit? freshet.Limit|freshet.Limit[]
---@field notify? freshet.Notify[]
---@field cancel? freshet.Cancel[] Applied before `notify`.

---@class freshet.Rule
---@field type? freshet.ValueType
---@field required? boolean
---@field min? number
---@field max? number
---@field max_length? integer Characters of a string, or items of an array.
---@field one_of? any[]
---@field doc? string

---@class freshet.Option: freshet.Rule
---@field default? any
---@field format? "group"|"duration" The load is refused unless it names a feed group, or is a duration.

---@class freshet.Field: freshet.Rule
---@field public private? boolean Stored, but never on a page.
---@field compute? fun(activity: freshet.Activity, options: table): any

---@class freshet.Type
---@field fields? table<string, freshet.Field>
---@field open? boolean Undeclared fields are shown too.

---@class freshet.Page
---@field feed freshet.Feed
---@field reader? freshet.Reader
---@field activities table<string, any>[]
---@field next string The query string of the next page, or "".
---@field path string

---@class freshet.Response
---@field content_type string
---@field body string

---@alias freshet.Render fun(request: freshet.Page, options: table): freshet.Response

---@class freshet.Endpoint
---@field render freshet.Render
---@field public public? boolean|fun(options: table): boolean? Needs no credentials where read = "any".

---@class freshet.RankingContext
---@field vars table<string, any> The request's ranking variables.
---@field now number Seconds since 1970, the same for the whole request.
---@field age number Seconds since the activity's time.
---@field reader freshet.Reader
---@field feed freshet.Feed
---@field reactions table<string, integer> Counts by kind, only for a ranking that declares `reactions`.

---@alias freshet.Score fun(activity: freshet.Activity, context: freshet.RankingContext, options: table): number, table?

---@class freshet.Ranking
---@field score freshet.Score
---@field reactions? boolean

---A row of the queue, as the API shows it.
---@class freshet.Notification
---@field id string
---@field user_id string
---@field from_user_id? string
---@field reason string
---@field delivery_method string
---@field scheduled_for string
---@field key? string
---@field activity_id? string
---@field additional_attributes table<string, any>
---@field status "scheduled"|"sending"|"sent"|"cancelled"|"failed"
---@field status_detail string
---@field sent_at? string
---@field cancelled boolean
---@field attempts integer
---@field created_at string
---@field updated_at string

---@class freshet.Wording
---@field subject? string
---@field text? string
---@field html? string
---@field check? fun(row: freshet.Notification, options: table): boolean|string|nil false or a string cancels the row.

---@class freshet.Route: freshet.Wording
---@field delay? freshet.Duration
---@field unless? "seen"|"read"
---@field batch? boolean|freshet.Duration A duration is a delay too.
---@field batch_by? string "key", "activity_id", "from_user_id" or an attribute.
---@field digest? string A time of day in the user's zone, such as "09:00".
---@field throttle? freshet.Duration|{ max: integer, per: freshet.Duration }
---@field attempts? integer

---@class freshet.Reason: freshet.Wording
---@field critical? boolean Goes past preferences and quiet hours.
---@field attributes? table<string, freshet.Rule>
---@field methods? table<string, freshet.Route>

---@class freshet.Message
---@field id string The same at every attempt.
---@field user_id string
---@field reason string
---@field method string
---@field attempt integer
---@field notifications freshet.Notification[] Several for a batch or a digest.
---@field notifications_json string[] Each row as JSON text, with its null members.
---@field subject? string
---@field text? string
---@field html? string
---@field addresses { email?: string, push?: string[] }
---@field unsubscribe_path? string

---What came of a request: either `status` and `body`, or `error`.
---@class freshet.Outcome
---@field status integer
---@field body string HTTP's first 64 KiB, or the line with which SMTP refused the message.
---@field retry_after? integer Seconds.
---@field error? string

---@class freshet.Attempt
---@field message freshet.Message
---@field now integer The system's time, in seconds since 1970.
---@field state? any What the method last gave as `state`.
---@field response? freshet.Outcome Absent at an attempt's first step.

---@class freshet.OutboundRequest
---@field url string
---@field headers? table<string, string>
---@field ca_file? string
---@field timeout? string "15s" if left out.

---@class freshet.HttpRequest: freshet.OutboundRequest
---@field method? "POST"|"GET"|"PUT"|"PATCH"|"DELETE"
---@field body? string

---@class freshet.SmtpRequest: freshet.OutboundRequest
---@field from string
---@field to string
---@field from_name? string
---@field subject? string
---@field text? string
---@field html? string
---@field user? string
---@field password? string
---@field tls? boolean false goes without STARTTLS.

---Has exactly one of `http`, `smtp` and `status`.
---@class freshet.Step
---@field http? freshet.HttpRequest
---@field smtp? freshet.SmtpRequest
---@field status? "sent"|"retry"|"failed"|"skipped"
---@field detail? string
---@field retry_after? number Seconds.
---@field retire? string[] Push tokens to remove from the user's addresses.
---@field state? any Plain data for the next step.

---@class freshet.Method
---@field step fun(attempt: freshet.Attempt, options: table): freshet.Step
---@field check? fun(options: table): string? What is wrong with the options, which refuses the load.
---@field concurrency? integer|fun(options: table): integer

---@class freshet.Script
---@field options? table<string, freshet.Option>
---@field types? table<string, freshet.Type> By verb, or "*" for every verb.
---@field reasons? table<string, freshet.Reason>
---@field methods? table<string, freshet.Method>
---@field endpoints? table<string, freshet.Render|freshet.Endpoint>
---@field rankings? table<string, freshet.Score|freshet.Ranking>
---@field authorize? fun(request: freshet.Request, options: table): boolean?
---@field on_activity? fun(activity: freshet.Activity, feed: freshet.Feed, options: table): freshet.Effects?
---@field on_reaction? fun(reaction: freshet.Reaction, activity?: freshet.Activity, options: table): freshet.Effects?
---@field on_follow? fun(follow: freshet.Follow, options: table): freshet.FollowDecision?
---@field fanout? fun(feed: freshet.CountedFeed, options: table): freshet.Fanout?
---@field visible? fun(activity: freshet.Activity, reader: freshet.Reader, options: table): boolean?
---@field include? fun(activity: freshet.Activity, feed: freshet.Feed, follow?: freshet.Follow, options: table): boolean?
---@field group? fun(activity: freshet.Activity, feed: freshet.Feed, options: table): string?

---@class freshet
---@field null lightuserdata Stands for JSON's null.
freshet = {}

---The server's time, in seconds since 1970.
---@return number
function freshet.now() end

---@param source string
---@param target string
---@return boolean
function freshet.follows(source, target) end

---@param source string
---@param target string
---@return { data: table<string, any>?, pending: boolean, created_at: number }?
function freshet.follow(source, target) end

---@param feed string
---@return { followers: integer, following: integer }
function freshet.counts(feed) end

---Those of the feeds that have followers.
---@param feeds string[]
---@return string[]
function freshet.followed(feeds) end

---The stored activity, whoever may see it.
---@param id string
---@return freshet.Activity?
function freshet.activity(id) end

---@param id string
---@return { data: table<string, any>, created_at: number }?
function freshet.user(id) end

---Whether either user has blocked the other.
---@param user string
---@param other string
---@return boolean
function freshet.blocked(user, other) end

---@param name string
---@return { kind: freshet.Kind, read: freshet.Audience, write: freshet.Audience }?
function freshet.group(name) end

---Whether it is a valid feed name in a configured group, as `to` and `follow` require.
---@param name string
---@return boolean
function freshet.is_feed(name) end

---Without white space at either end.
---@param text string?
---@return string
function freshet.trim(text) end

---The pieces between occurrences of `separator`, which is plain text. Without one, splits at white space.
---@param text string?
---@param separator? string
---@return string[]
function freshet.split(text, separator) end

---The form for comparing: normalized and case-folded, with accents kept.
---@param text string?
---@return string
function freshet.fold(text) end

---In characters.
---@param text string?
---@return integer
function freshet.length(text) end

---Folded, in order, with repeats.
---@param text string?
---@return string[]
function freshet.words(text) end

---Folded, unique, without the #. Each is a valid feed id.
---@param text string?
---@return string[]
function freshet.hashtags(text) end

---As typed, unique, without the @. Each is a valid feed id.
---@param text string?
---@return string[]
function freshet.mentions(text) end

---The text's words joined by "-", or nil if it has none or is too long.
---@param text string?
---@return string?
function freshet.feed_id(text) end

---@param text string?
---@return string
function freshet.escape_html(text) end

---@param text string?
---@return string
function freshet.escape_xml(text) end

---Percent-encoded, for one segment of a path or one value of a query.
---@param text string?
---@return string
function freshet.escape_url(text) end

---Whether it is a bare address, safe in a header and in an SMTP command.
---@param text string?
---@return boolean
function freshet.is_email(text) end

---@param bytes string
---@param alphabet? "standard"|"url" "url" has no padding.
---@return string
function freshet.base64_encode(bytes, alphabet) end

---@param text string
---@param alphabet? "standard"|"url"
---@return string? bytes nil if the text is malformed.
function freshet.base64_decode(text, alphabet) end

---@param key string
---@param bytes string
---@return string digest 32 bytes.
function freshet.hmac_sha256(key, bytes) end

---@param private_key string An RSA key in PEM.
---@param bytes string
---@return string signature
function freshet.sign_rs256(private_key, bytes) end

---Compact, with sorted keys.
---@param value any
---@return string
function freshet.json_encode(value) end

---@param text string
---@return any value
---@return string? problem Set if the text is not JSON.
function freshet.json_decode(text) end

---Marks a table as a JSON array, which matters when it is empty.
---@generic T: table
---@param list? T
---@return T
function freshet.array(list) end

---ISO 8601 to seconds since 1970. No zone means UTC.
---@param text string
---@return number?
function freshet.parse_time(text) end

---Seconds since 1970 to RFC 3339, such as "2024-05-01T09:30:00.000000Z".
---@param seconds number
---@return string
function freshet.format_time(seconds) end

---1 within `offset` (0) of zero, and multiplied by `decay` (0.5) for each further `scale`.
---@param distance number
---@param scale freshet.Length
---@param offset? freshet.Length
---@param decay? number
---@return number
function freshet.decay_exp(distance, scale, offset, decay) end

---As decay_exp up to the offset and one scale past it, but a straight line, which ends at 0.
---@param distance number
---@param scale freshet.Length
---@param offset? freshet.Length
---@param decay? number
---@return number
function freshet.decay_linear(distance, scale, offset, decay) end

---As decay_exp up to the offset and one scale past it, but a bell curve.
---@param distance number
---@param scale freshet.Length
---@param offset? freshet.Length
---@param decay? number
---@return number
function freshet.decay_gauss(distance, scale, offset, decay) end

return freshet
