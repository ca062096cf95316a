#include "api/access.h"
#include "base/json.h"
#include "server/bayeux_session.h"

#define HOLD_MILLISECONDS 30000
#define BATCH_MESSAGES_MAX 200
#define MESSAGE_ID_MAX 128
#define CHANNEL_NAME_MAX 512
#define CHANNEL_PREFIX "/site-"
#define CHANNEL_INFIX "-feed-"

/* One batch, while it is being answered. */
struct exchange {
    struct bayeux *bayeux;
    struct carrier *carrier;
    bool is_alone; /* it has one message */
    GString *replies;
    bool held; /* a session has the poll */
};

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static bool is_socket(const struct carrier *carrier)
{
    return carrier->is_abandoned == NULL;
}

static void advise(json_t *reply, const char *reconnect)
{
    json_object_set_new(
        reply, "advice",
        json_pack("{ss si si}", "reconnect", reconnect, "interval", 0, "timeout", HOLD_MILLISECONDS));
}

static void shake_hands(struct exchange *exchange, json_t *reply)
{
    struct error err;
    struct session *session = session_new(exchange->bayeux, &err);

    json_object_set_new(reply, "version", json_string("1.0"));
    json_object_set_new(
        reply, "supportedConnectionTypes",
        json_pack("[ssss]", "websocket", "long-polling", "cross-origin-long-polling", "callback-polling"));
    if (session == NULL) {
        bayeux_refuse_for(reply, &err);
        return;
    }
    json_object_set_new(reply, "clientId", json_string(session->id));
    advise(reply, "retry");
}

/* Returns whether the reply is held back. */
static bool hold_connect(struct exchange *exchange, struct session *session, const json_t *message,
                         json_t *reply)
{
    const json_t *asked = json_object_get(json_object_get(message, "advice"), "timeout");
    double milliseconds = json_is_number(asked) ? json_number_value(asked) : HOLD_MILLISECONDS;
    bool by_socket = is_socket(exchange->carrier);

    /* The reply may be kept, for a client that has shown no token, so it keeps nothing of any size. */
    json_object_del(reply, "subscription");
    advise(reply, "retry");
    /* Holding a poll would hold the replies to the rest of its batch. */
    if (milliseconds < 1 || (!by_socket && !exchange->is_alone)) {
        session_collect(session, exchange->replies);
        return false;
    }
    exchange->held = !by_socket;
    session_hold(session, json_incref(reply), by_socket ? NULL : exchange->carrier,
                 (int64_t)MIN(milliseconds, HOLD_MILLISECONDS));
    return true;
}

static const char *feed_of_channel(struct request *request, const char *channel)
{
    const char *infix = g_str_has_prefix(channel, CHANNEL_PREFIX) && strlen(channel) <= CHANNEL_NAME_MAX
                            ? strstr(channel + strlen(CHANNEL_PREFIX), CHANNEL_INFIX)
                            : NULL;
    const char *feed =
        infix != NULL ? access_split_joined(request, slice_of(infix + strlen(CHANNEL_INFIX))) : NULL;

    if (feed == NULL)
        fail_field(&request->err, "subscription", "must be /site-APP-feed-GROUPID with a configured group");
    return feed;
}

static bool authenticate(struct request *request, const json_t *ext)
{
    const char *key = text_of(ext, "api_key");
    const char *signature = text_of(ext, "signature");

    if (key != NULL && strcmp(key, request->api->credentials.key) != 0)
        return fail(&request->err, ERROR_API_KEY, "ext.api_key is not the key of this server");
    if (signature == NULL)
        return fail(&request->err, ERROR_CREDENTIALS, "ext.signature must hold a token");
    request->token = token_verify(&request->api->tokens, signature, &request->err);
    return request->token != NULL;
}

static void subscribe(struct session *session, const json_t *message, json_t *reply)
{
    struct request *request = request_new(session->bayeux->api, NULL, NULL);
    const char *channel = text_of(message, "subscription") ?: "";
    const char *feed =
        authenticate(request, json_object_get(message, "ext")) ? feed_of_channel(request, channel) : NULL;
    struct live_wish wish = { .token = request->token, .feed = feed, .after = LIVE_FROM_NOW };

    if (feed == NULL || !session_subscribe(session, channel, &wish, &request->err))
        bayeux_refuse_for(reply, &request->err);
    request_discard(request);
}

/* Returns whether the reply is to be sent now. */
static bool answer(struct exchange *exchange, const json_t *message, json_t *reply)
{
    const char *channel = text_of(message, "channel") ?: "";
    struct session *session = session_find(exchange->bayeux, text_of(message, "clientId"));

    if (strcmp(channel, "/meta/handshake") == 0) {
        shake_hands(exchange, reply);
        return true;
    }
    if (session == NULL) {
        bayeux_refuse(reply, 401, "unknown client");
        advise(reply, "handshake");
        return true;
    }
    json_object_set_new(reply, "clientId", json_string(session->id));
    if (is_socket(exchange->carrier))
        session_attach(session, exchange->carrier);
    if (strcmp(channel, "/meta/connect") == 0)
        return !hold_connect(exchange, session, message, reply);
    if (strcmp(channel, "/meta/subscribe") == 0)
        subscribe(session, message, reply);
    else if (strcmp(channel, "/meta/unsubscribe") == 0)
        channels_remove(&session->channels, text_of(message, "subscription") ?: "");
    else if (strcmp(channel, "/meta/disconnect") == 0)
        session_end(session);
    else
        bayeux_refuse(reply, 403, "clients cannot publish");
    return true;
}

static void receive_message(struct exchange *exchange, const json_t *message)
{
    static const char *const echoed[] = { "id", "channel", "subscription" };
    json_auto_t *reply = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(echoed); i++)
        if (json_object_get(message, echoed[i]) != NULL)
            json_object_set(reply, echoed[i], json_object_get(message, echoed[i]));
    json_object_set_new(reply, "successful", json_true());
    if (answer(exchange, message, reply)) {
        reply_next_item(exchange->replies);
        json_write(exchange->replies, reply);
    }
}

static bool is_message(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");

    return text_of(message, "channel") != NULL && !json_is_array(id) && !json_is_object(id) &&
           json_string_length(id) <= MESSAGE_ID_MAX;
}

static json_t *read_batch(struct slice text, struct error *err)
{
    if (text.length > BAYEUX_BATCH_BYTES_MAX) {
        fail(err, ERROR_TOO_LARGE, "a batch of messages may have at most %zu bytes", BAYEUX_BATCH_BYTES_MAX);
        return NULL;
    }
    json_auto_t *parsed = json_read(text, "message", err);
    if (parsed == NULL)
        return NULL;
    json_auto_t *batch = json_is_array(parsed) ? json_incref(parsed) : json_pack("[O]", parsed);
    bool valid = json_array_size(batch) <= BATCH_MESSAGES_MAX;
    for (size_t i = 0; i < json_array_size(batch); i++)
        valid = valid && is_message(json_array_get(batch, i));
    if (!valid)
        fail_field(err, "message",
                   "must be at most %d objects, each with a channel, and with any id a number or at most %d "
                   "bytes of text",
                   BATCH_MESSAGES_MAX, MESSAGE_ID_MAX);
    return valid ? json_incref(batch) : NULL;
}

bool bayeux_receive(struct bayeux *bayeux, struct carrier *carrier, struct slice text, struct error *err)
{
    json_auto_t *batch = read_batch(text, err);

    if (batch == NULL)
        return false;
    g_autoptr(GString) replies = g_string_new("[");
    struct exchange exchange = { bayeux, carrier, json_array_size(batch) == 1, replies, false };
    for (size_t i = 0; i < json_array_size(batch); i++)
        receive_message(&exchange, json_array_get(batch, i));
    /* An empty batch on a socket is a ping, and gets one back. */
    if (is_socket(carrier) ? replies->len > 1 || json_array_size(batch) == 0 : !exchange.held)
        carrier->carry(carrier, slice_of(g_string_append_c(replies, ']')->str));
    return true;
}

struct bayeux *bayeux_new(struct api *api)
{
    return g_memdup2(&(struct bayeux){ .api = api }, sizeof(struct bayeux));
}

void bayeux_free(struct bayeux *bayeux)
{
    g_autoptr(GPtrArray) sessions = g_ptr_array_new_with_free_func((GDestroyNotify)session_end);

    for (size_t i = 0; i < bayeux->sessions.capacity; i++)
        if (bayeux->sessions.slots[i].item != NULL)
            g_ptr_array_add(sessions, bayeux->sessions.slots[i].item);
    g_ptr_array_set_size(sessions, 0);
    table_clear(&bayeux->sessions);
    g_free(bayeux);
}
