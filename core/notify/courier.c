#include "notify/courier.h"

#include "base/json.h"
#include "io/lane.h"
#include "script/methods.h"

#define STEPS_MAX 1000
#define DETAIL_CHARACTERS_MAX 300

/* For the states kept until a retry. Losing one costs a duplicate at worst. */
#define MEMO_BYTES_MAX ((size_t)8 << 20)

struct courier {
    struct engine *engine;
    GHashTable *lanes; /* by method */
    GQueue attempts;
    GTree *memos;      /* by key */
    GQueue memo_order; /* oldest first */
    size_t memo_bytes;
};

struct memo {
    GList link;
    char *key;
    char *state; /* JSON */
};

struct attempt {
    GList link;
    struct courier *courier;
    char *method;
    char *key;     /* the same for each attempt at one message */
    json_t *facts; /* what the method's step is shown */
    json_t *retired;
    int steps;
    struct event *timer;       /* starts the attempt, and then bounds it */
    struct transfer *transfer; /* the lane's */
    void (*done)(void *context, const struct delivery *delivery);
    void *context;
};

static size_t memo_size(const struct memo *memo)
{
    return 2 * sizeof *memo + strlen(memo->key) + strlen(memo->state);
}

static void forget(struct courier *courier, struct memo *memo)
{
    courier->memo_bytes -= memo_size(memo);
    g_tree_remove(courier->memos, memo->key);
    g_queue_unlink(&courier->memo_order, &memo->link);
    g_free(memo->key);
    g_free(memo->state);
    g_free(memo);
}

/* Takes the state that an earlier attempt left, if any. */
static json_t *recall(struct courier *courier, const char *key)
{
    struct memo *memo = g_tree_lookup(courier->memos, key);

    if (memo == NULL)
        return NULL;

    json_t *state = json_read_own(slice_of(memo->state));
    forget(courier, memo);
    return state;
}

static void remember(struct courier *courier, const char *key, const json_t *state)
{
    struct memo *memo = g_new0(struct memo, 1);
    g_autoptr(GString) text = g_string_new(NULL);

    json_decref(recall(courier, key));
    json_write(text, state);
    *memo = (struct memo){ .link.data = memo, .key = g_strdup(key), .state = g_strdup(text->str) };
    g_tree_insert(courier->memos, memo->key, memo);
    g_queue_push_tail_link(&courier->memo_order, &memo->link);
    courier->memo_bytes += memo_size(memo);
    while (courier->memo_bytes > MEMO_BYTES_MAX)
        forget(courier, g_queue_peek_head(&courier->memo_order));
}

static void free_attempt(struct attempt *attempt)
{
    if (attempt->transfer != NULL)
        attempt->transfer->abandoned = true;
    event_free(attempt->timer);
    json_decref(attempt->facts);
    json_decref(attempt->retired);
    g_free(attempt->method);
    g_free(attempt->key);
    g_free(attempt);
}

static void finish(struct attempt *attempt, struct delivery delivery)
{
    const json_t *state = json_given(attempt->facts, "state");
    g_autofree char *detail =
        g_utf8_substring(delivery.detail, 0, MIN(g_utf8_strlen(delivery.detail, -1), DETAIL_CHARACTERS_MAX));

    if (delivery.status == DELIVERY_RETRY && state != NULL)
        remember(attempt->courier, attempt->key, state);
    delivery.detail = detail;
    delivery.retired_push_tokens = json_array_size(attempt->retired) > 0 ? attempt->retired : NULL;
    g_queue_unlink(&attempt->courier->attempts, &attempt->link);
    attempt->done(attempt->context, &delivery);
    free_attempt(attempt);
}

static void give_up_for_now(struct attempt *attempt, const char *detail)
{
    finish(attempt, (struct delivery){ .status = DELIVERY_RETRY, .detail = detail });
}

static void take_step(struct attempt *attempt);

static void take_response(const struct transfer *transfer)
{
    struct attempt *attempt = transfer->context;
    g_autofree char *body = g_utf8_make_valid(transfer->reply->str, (gssize)transfer->reply->len);
    json_t *response = transfer->status != 0 ? json_pack("{si ss}", "status", transfer->status, "body", body)
                                             : json_pack("{ss}", "error", transfer->failure);

    if (transfer->retry_after > 0)
        json_object_set_new(response, "retry_after", json_integer(transfer->retry_after));
    json_object_set_new(attempt->facts, "response", response);
    attempt->transfer = NULL;
    take_step(attempt);
}

static void dispatch(struct attempt *attempt, struct transfer *transfer)
{
    struct courier *courier = attempt->courier;
    struct lane *lane = g_hash_table_lookup(courier->lanes, attempt->method);

    if (lane == NULL && (lane = lane_new(courier->engine->base, take_response)) != NULL)
        g_hash_table_insert(courier->lanes, g_strdup(attempt->method), lane);
    if (lane == NULL) {
        transfer_free(transfer);
        give_up_for_now(attempt, "the server has too many open files");
        return;
    }
    attempt->transfer = transfer;
    transfer->context = attempt;
    lane_send(lane, transfer, courier_concurrency(courier, attempt->method));
}

static void take_step(struct attempt *attempt)
{
    static const int statuses[] = {
        [STEP_SENT] = DELIVERY_SENT,
        [STEP_RETRY] = DELIVERY_RETRY,
        [STEP_FAILED] = DELIVERY_FAILED,
        [STEP_SKIPPED] = DELIVERY_SKIPPED,
    };
    struct step step;
    struct error err;

    if (++attempt->steps > STEPS_MAX) {
        give_up_for_now(attempt, "the method made too many requests in one attempt");
        return;
    }
    /* Not the engine's clock, which tests may set: receivers compare this time with their own. */
    json_object_set_new(attempt->facts, "now", json_integer(g_get_real_time() / SECOND));
    if (!policy_method_step(attempt->courier->engine->policy, attempt->method, attempt->facts, &step, &err)) {
        /* What a script throws is for the operator alone. */
        give_up_for_now(attempt, err.kind == ERROR_NOT_FOUND
                                     ? err.detail
                                     : "the method's plugin failed; see the server's log");
        return;
    }
    if (step.state != NULL)
        json_object_set(attempt->facts, "state", step.state);
    if (step.retire != NULL)
        json_array_extend(attempt->retired, step.retire);
    if (step.transfer != NULL)
        dispatch(attempt, step.transfer);
    else
        finish(attempt, (struct delivery){ .status = statuses[step.status],
                                           .retry_after = step.retry_after,
                                           .detail = step.detail });
    json_decref(step.answer);
}

static void start_or_expire(G_GNUC_UNUSED evutil_socket_t descriptor, G_GNUC_UNUSED short what, void *context)
{
    struct attempt *attempt = context;

    if (attempt->steps > 0) {
        give_up_for_now(attempt, "the attempt ran out of time");
        return;
    }
    evtimer_add(attempt->timer, &(struct timeval){ .tv_sec = COURIER_TIME_MAX / SECOND - 1 });
    take_step(attempt);
}

/* Lua's tables drop the members that are null, so the rows come as text too. */
static json_t *show_message(json_t *message)
{
    json_t *shown = json_copy(message);
    json_t *texts = json_array();
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach(json_object_get(message, "notifications"), index, row) {
        json_write(g_string_truncate(text, 0), row);
        json_array_append_new(texts, json_stringn_nocheck(text->str, text->len));
    }
    json_object_set_new(shown, "notifications_json", texts);
    return shown;
}

void courier_send(struct courier *courier, const char *method, json_t *message,
                  void (*done)(void *context, const struct delivery *delivery), void *context)
{
    struct attempt *attempt = g_new(struct attempt, 1);
    char *key = g_strconcat(method, " ", json_string_value(json_object_get(message, "id")), NULL);

    *attempt = (struct attempt){
        .link.data = attempt,
        .courier = courier,
        .method = g_strdup(method),
        .key = key,
        .facts = json_pack("{so so*}", "message", show_message(message), "state", recall(courier, key)),
        .retired = json_array(),
        .timer = evtimer_new(courier->engine->base, start_or_expire, attempt),
        .done = done,
        .context = context,
    };
    g_queue_push_tail_link(&courier->attempts, &attempt->link);
    evtimer_add(attempt->timer, &(struct timeval){ 0 });
}

struct courier *courier_new(struct engine *engine)
{
    struct courier *courier = g_new0(struct courier, 1);

    courier->engine = engine;
    courier->lanes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)lane_free);
    courier->memos = g_tree_new((GCompareFunc)strcmp);
    return courier;
}

void courier_free(struct courier *courier)
{
    if (courier == NULL)
        return;
    for (GList *link = NULL; (link = g_queue_pop_head_link(&courier->attempts)) != NULL;)
        free_attempt(link->data);
    while (courier->memo_order.length > 0)
        forget(courier, g_queue_peek_head(&courier->memo_order));
    g_hash_table_unref(courier->lanes);
    g_tree_unref(courier->memos);
    g_free(courier);
}

bool courier_is_idle(const struct courier *courier)
{
    return courier->attempts.length == 0;
}

int courier_concurrency(const struct courier *courier, const char *method)
{
    return policy_method_concurrency(courier->engine->policy, method);
}
