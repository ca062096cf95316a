#include "server/bayeux_session.h"

#include "base/json.h"

#include <sodium.h>

#define SESSIONS_MAX 100000

/* A session needs no connection, so one client can have thousands and collect from none. Past the total,
 * those with more than a little waiting are dropped. */
#define ALL_UNREAD_MAX ((size_t)256 * 1024 * 1024)
#define LITTLE_UNREAD 4096

/* How long a session lasts with no connect held. */
#define SESSION_SECONDS 60

void bayeux_refuse(json_t *reply, int code, const char *text)
{
    /* Clients find the code only if the text keeps to the protocol's alphabet. */
    g_autofree char *plain =
        g_strcanon(g_strdup(text), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_!~()$@ /*.", ' ');

    json_object_set_new(reply, "successful", json_false());
    json_object_set_new(reply, "error", json_sprintf("%d::%s", code, plain));
}

/* A bad token is not a 401, which here means an unknown client. */
void bayeux_refuse_for(json_t *reply, const struct error *err)
{
    struct response response = error_response(err, g_get_monotonic_time());

    g_string_free(response.body, TRUE);
    bayeux_refuse(reply, response.status == 401 ? 403 : response.status, err->detail);
}

static void wait_for_connect(struct session *session)
{
    evtimer_add(session->timer, &(struct timeval){ .tv_sec = SESSION_SECONDS });
}

static GString *take_outbox(struct session *session)
{
    GString *taken = session->outbox;

    session->outbox = g_string_new("[");
    session->bayeux->unread -= session->unread;
    session->unread = 0;
    return taken;
}

static void send_outbox(struct session *session, struct carrier *carrier)
{
    g_autoptr(GString) batch = take_outbox(session);

    append_text(batch, "]");
    carrier->carry(carrier, (struct slice){ batch->str, batch->len });
}

static void release_connect(struct session *session)
{
    json_auto_t *reply = g_steal_pointer(&session->connect_reply);
    struct carrier *poll = g_steal_pointer(&session->poll);

    if (reply == NULL)
        return;
    wait_for_connect(session);
    if (poll != NULL && poll->is_abandoned(poll)) {
        poll->carry(poll, slice_of("[]"));
    } else if (poll != NULL || session->socket != NULL) {
        reply_next_item(session->outbox);
        json_write(session->outbox, reply);
        send_outbox(session, poll ?: session->socket);
    }
}

static bool has_mail(const struct session *session)
{
    return session->outbox->len > 1;
}

/* A poll is answered in a later turn, so that it takes all that this one brings. */
static void dispatch(struct session *session)
{
    if (!has_mail(session))
        return;
    if (session->socket != NULL)
        send_outbox(session, session->socket);
    else if (session->poll != NULL)
        event_active(session->timer, EV_TIMEOUT, 0);
}

static void on_timer(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct session *session = context;

    if (session->connect_reply != NULL)
        release_connect(session);
    else
        session_end(session);
}

static bool has_id(const void *session, const void *id)
{
    return strcmp(((const struct session *)session)->id, id) == 0;
}

struct session *session_find(const struct bayeux *bayeux, const char *id)
{
    return id != NULL ? table_find(&bayeux->sessions, hash_text(id), has_id, id) : NULL;
}

struct session *session_new(struct bayeux *bayeux, struct error *err)
{
    unsigned char random[CLIENT_ID_BYTES];

    if (bayeux->sessions.count >= SESSIONS_MAX && bayeux->unproven.length > 0)
        session_end(g_queue_peek_head(&bayeux->unproven));
    if (bayeux->sessions.count >= SESSIONS_MAX) {
        fail(err, ERROR_UNAVAILABLE, "the server has its limit of %d clients", SESSIONS_MAX);
        return NULL;
    }
    struct session *session = g_new(struct session, 1);
    *session = (struct session){ .bayeux = bayeux,
                                 .outbox = g_string_new("["),
                                 .timer = evtimer_new(bayeux->api->engine->base, on_timer, session),
                                 .unproven.data = session };
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(session->id, sizeof session->id, random, sizeof random);
    table_add(&bayeux->sessions, hash_text(session->id), session);
    g_queue_push_tail_link(&bayeux->unproven, &session->unproven);
    wait_for_connect(session);
    return session;
}

static void leave_unproven(struct session *session)
{
    if (g_steal_pointer(&session->unproven.data) != NULL)
        g_queue_unlink(&session->bayeux->unproven, &session->unproven);
}

static void detach(struct carrier *carrier)
{
    if (carrier != NULL && carrier->session != NULL)
        g_steal_pointer(&carrier->session)->socket = NULL;
}

void session_end(struct session *session)
{
    release_connect(session);
    detach(session->socket);
    channels_clear(&session->channels);
    leave_unproven(session);
    table_remove(&session->bayeux->sessions, hash_text(session->id), session);
    event_free(session->timer);
    session->bayeux->unread -= session->unread;
    g_string_free(session->outbox, TRUE);
    g_free(session);
}

void bayeux_lose(struct carrier *socket)
{
    struct session *session = socket->session;

    detach(socket);
    if (session != NULL)
        session_end(session);
}

void session_attach(struct session *session, struct carrier *socket)
{
    detach(session->socket);
    detach(socket);
    session->socket = socket;
    socket->session = session;
    dispatch(session);
}

void session_hold(struct session *session, json_t *reply, struct carrier *poll, int64_t milliseconds)
{
    release_connect(session);
    session->connect_reply = reply;
    session->poll = poll;
    event_add(session->timer, &(struct timeval){ milliseconds / 1000, milliseconds % 1000 * 1000 });
    dispatch(session);
}

void session_collect(struct session *session, GString *batch)
{
    release_connect(session);
    wait_for_connect(session);
    if (has_mail(session)) {
        g_autoptr(GString) mail = take_outbox(session);

        reply_next_item(batch);
        append_bytes(batch, mail->str + 1, mail->len - 1);
    }
}

static bool has_room(const struct session *session, size_t more)
{
    return session->outbox->len <= LIVE_UNREAD_MAX &&
           (session->socket != NULL || session->poll != NULL || session->bayeux->unread <= ALL_UNREAD_MAX ||
            session->outbox->len + more <= LITTLE_UNREAD);
}

static void send_message(struct live_sink *sink, struct slice message)
{
    const struct channel *channel = (struct channel *)sink;
    struct session *session = channel->owner;

    if (!has_room(session, message.length)) {
        session_end(session);
        return;
    }
    session->unread += message.length;
    session->bayeux->unread += message.length;
    reply_next_item(session->outbox);
    append_text(session->outbox, "{\"channel\":");
    json_write_string(session->outbox, slice_of(channel->name));
    append_text(session->outbox, ",\"data\":");
    append_bytes(session->outbox, message.bytes, message.length);
    append_text(session->outbox, "}");
    dispatch(session);
}

/* After a passing fault the client should subscribe again, and a new handshake makes it do so. */
static void end_channel(struct live_sink *sink, const struct error *reason)
{
    const struct channel *channel = (struct channel *)sink;
    struct session *session = channel->owner;

    if (reason->kind == ERROR_UNAVAILABLE || reason->kind == ERROR_INTERNAL) {
        session_end(session);
        return;
    }
    json_auto_t *notice = json_pack("{ss ss ss}", "channel", "/meta/unsubscribe", "clientId", session->id,
                                    "subscription", channel->name);
    bayeux_refuse_for(notice, reason);
    channels_remove(&session->channels, channel->name);
    reply_next_item(session->outbox);
    json_write(session->outbox, notice);
    dispatch(session);
}

bool session_subscribe(struct session *session, const char *channel, const struct live_wish *wish,
                       struct error *err)
{
    static const struct live_framing framing = { .send = send_message, .end = end_channel };

    if (!channels_have_room(&session->channels, !channels_have(&session->channels, channel), err))
        return false;
    struct channel *opened = channel_open(session->bayeux->api->live, &framing, session, channel, wish, err);
    if (opened == NULL)
        return false;
    channels_add(&session->channels, opened);
    leave_unproven(session);
    return true;
}
