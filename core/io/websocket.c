#include "io/websocket.h"

#include "io/stream.h"

#include <wslay/wslay.h>

/* RFC 6455, section 4.2.2. */
#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define KEY_LENGTH 24
#define SHA1_SIZE 20

#define FRAME_HEAD_MAX 14

struct websocket {
    struct stream *stream;
    wslay_event_context_ptr frames;
    const struct websocket_handlers *handlers;
    void *context;
    struct evbuffer *input;

    /* A frame's head waits for its payload, so that both leave in one packet. */
    char head[FRAME_HEAD_MAX];
    size_t head_length;
};

static ssize_t take_input(wslay_event_context_ptr frames, uint8_t *bytes, size_t length,
                          G_GNUC_UNUSED int flags, void *context)
{
    int taken = evbuffer_remove(((struct websocket *)context)->input, bytes, length);

    if (taken > 0)
        return taken;
    wslay_event_set_error(frames, WSLAY_ERR_WOULDBLOCK);
    return -1;
}

static ssize_t give_output(G_GNUC_UNUSED wslay_event_context_ptr frames, const uint8_t *bytes, size_t length,
                           int flags, void *context)
{
    struct websocket *websocket = context;

    if ((flags & WSLAY_MSG_MORE) != 0 && websocket->head_length == 0 && length <= FRAME_HEAD_MAX) {
        memcpy(websocket->head, bytes, length);
        websocket->head_length = length;
    } else {
        stream_write_all(websocket->stream, { websocket->head, websocket->head_length },
                         { (const char *)bytes, length });
        websocket->head_length = 0;
    }
    return (ssize_t)length;
}

static void on_message(wslay_event_context_ptr frames, const struct wslay_event_on_msg_recv_arg *message,
                       void *context)
{
    const struct websocket *websocket = context;

    if (!wslay_is_ctrl_frame(message->opcode) && !wslay_event_get_close_sent(frames))
        websocket->handlers->message(websocket->context,
                                     (struct slice){ (const char *)message->msg ?: "", message->msg_length });
}

static void flush(struct websocket *websocket)
{
    if (wslay_event_send(websocket->frames) != 0 || wslay_event_get_close_sent(websocket->frames))
        stream_close(websocket->stream);
}

static void on_read(void *context, struct evbuffer *input)
{
    struct websocket *websocket = context;

    websocket->input = input;
    bool broken = wslay_event_recv(websocket->frames) != 0;
    flush(websocket);
    if (broken)
        stream_close(websocket->stream);
}

static void on_closed(void *context)
{
    g_autofree struct websocket *websocket = context;

    websocket->handlers->closed(websocket->context);
    wslay_event_context_free(websocket->frames);
}

bool websocket_is_requested(struct evhttp_request *request)
{
    return evhttp_request_get_command(request) == EVHTTP_REQ_GET &&
           strcasecmp(http_header(request, "Upgrade") ?: "", "websocket") == 0;
}

static char *accept_value(const char *key)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    guint8 digest[SHA1_SIZE];
    gsize size = sizeof digest;

    g_checksum_update(checksum, (const guchar *)key, -1);
    g_checksum_update(checksum, (const guchar *)ACCEPT_SUFFIX, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

static bool check_handshake(struct evhttp_request *request, const char *key, struct error *err)
{
    if (g_strcmp0(http_header(request, "Sec-WebSocket-Version"), "13") != 0) {
        http_add_header(request, "Sec-WebSocket-Version", "13");
        return fail_field(err, "Sec-WebSocket-Version", "must be 13");
    }
    return strlen(key) == KEY_LENGTH || fail_field(err, "Sec-WebSocket-Key", "must be 16 bytes in base64");
}

struct websocket *websocket_accept(struct http_server *server, struct evhttp_request *request,
                                   const struct websocket_handlers *handlers, void *context,
                                   struct error *err)
{
    static const struct stream_handlers stream_handlers = { on_read, on_closed };
    static const struct wslay_event_callbacks callbacks = { .recv_callback = take_input,
                                                            .send_callback = give_output,
                                                            .on_msg_recv_callback = on_message };
    const char *key = http_header(request, "Sec-WebSocket-Key") ?: "";

    if (!check_handshake(request, key, err))
        return NULL;
    g_autofree char *accept = accept_value(key);
    struct websocket *websocket = g_new(struct websocket, 1);
    *websocket = (struct websocket){ .handlers = handlers, .context = context };
    if (wslay_event_context_server_init(&websocket->frames, &callbacks, websocket) != 0)
        g_error("out of memory");
    wslay_event_config_set_max_recv_msg_length(websocket->frames, handlers->message_max);
    websocket->stream = stream_take_over(server, request, handlers->unsent_max, &stream_handlers, websocket);
    stream_write_all(websocket->stream,
                     slice_of("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                              "Connection: Upgrade\r\nSec-WebSocket-Accept: "),
                     slice_of(accept), slice_of("\r\n\r\n"));
    return websocket;
}

void websocket_send(struct websocket *websocket, struct slice text)
{
    wslay_event_queue_msg(
        websocket->frames,
        &(struct wslay_event_msg){ WSLAY_TEXT_FRAME, (const uint8_t *)text.bytes, text.length });
    flush(websocket);
}

void websocket_close(struct websocket *websocket, enum websocket_reason reason)
{
    wslay_event_queue_close(websocket->frames, reason, NULL, 0);
    flush(websocket);
}
