-- The usual reasons to notify someone, each shown in the app's bell. This only declares them.
-- To change one, such as to add email, declare it again in a later script.

-- Liking and unliking over and over rings once.
local once = { in_app = { throttle = "1d" } }

---@type freshet.Script
return {
  reasons = {
    mention = { subject = "{{from_user_id}} mentioned you" },
    comment = { subject = "{{from_user_id}} commented on your post" },
    like = { subject = "{{from_user_id}} liked your post", methods = once },
    follow = { subject = "{{from_user_id}} followed you", methods = once },
  },
}
