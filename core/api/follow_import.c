/* Importing follows in bulk. Unlike follow_many, it takes what it can and reports the rest. */
#include "api/arguments.h"
#include "api/following.h"
#include "base/json.h"

#define PAIRS_MAX 50000

struct pair {
    const enum follow_outcome *outcome; /* NULL if it never reached the store */
    const char *cause;
    const char *detail;
};

struct import {
    struct request *request;
    struct pair *pairs;
    size_t count;
};

static void on_imported(struct change *change, void *context)
{
    const struct import *import = context;
    GString *out = request_member(import->request, "skipped");
    int64_t imported = 0;

    append_text(out, "[");
    for (size_t i = 0; i < import->count; i++) {
        struct pair pair = import->pairs[i];

        if (pair.outcome != NULL && *pair.outcome == FOLLOW_EXISTED)
            pair = (struct pair){ NULL, "duplicate", "already following" };
        else if (pair.outcome != NULL && *pair.outcome == FOLLOW_OVER_CAP)
            pair = (struct pair){ NULL, "refused", "the source follows as many feeds as its cap allows" };
        else if (pair.outcome != NULL &&
                 (*pair.outcome == FOLLOW_REQUESTED || *pair.outcome == FOLLOW_REQUESTED_AGAIN))
            pair = (struct pair){ NULL, "refused", "a script holds it as a request, for approval" };
        imported += pair.outcome != NULL;
        if (pair.outcome != NULL)
            continue;
        reply_next_item(out);
        g_string_append_printf(out, "{\"index\":%zu,\"cause\":\"%s\",\"detail\":", i, pair.cause);
        json_write_string(out, slice_of(pair.detail));
        append_text(out, "}");
    }
    append_text(out, "]");
    append_integer(request_member(import->request, "imported"), imported);
    request_end(import->request, &change->refusal);
}

static bool add_pair(struct request *request, struct change *change, struct follow *follow, struct pair *pair)
{
    struct error *err = &request->err;

    if (follow->source == NULL || follow->target == NULL)
        return fail_field(err, "body", "must hold only strings");
    pair->outcome = following_add(request, change, follow, true);
    if (pair->outcome != NULL)
        return true;
    pair->cause = strcmp(follow->source, follow->target) == 0 ? "self"
                  : err->field[0] != '\0'                     ? "invalid"
                                                              : "refused";
    pair->detail = arena_text(&request->arena, err->detail);
    return err->kind != ERROR_UNAVAILABLE;
}

static bool add_pairs(struct import *import, struct change *change)
{
    struct request *request = import->request;
    const json_t *names = request->args[0].json;

    if (!check_array(request, "body", names, 2 * (size_t)PAIRS_MAX))
        return false;
    if (json_array_size(names) % 2 != 0)
        return fail_field(&request->err, "body", "must hold a target after each source");
    import->count = json_array_size(names) / 2;
    import->pairs = arena_new(&request->arena, struct pair, import->count);
    for (size_t i = 0; i < import->count; i++) {
        struct follow follow = { .source = json_string_value(json_array_get(names, 2 * i)),
                                 .target = json_string_value(json_array_get(names, 2 * i + 1)),
                                 .history = WHOLE_HISTORY,
                                 .optional = true };

        if (!add_pair(request, change, &follow, &import->pairs[i]))
            return false;
    }
    return true;
}

static void run_import(struct request *request)
{
    struct import *import = request_state(request, struct import);
    struct change *change = engine_change(request->engine);

    import->request = request;
    request_submit(request, change, add_pairs(import, change), on_imported, import);
}

const struct command follow_import_commands[] = {
    { .name = "feed.import_follows",
      .summary = "Open follows on their targets' whole history, and report those that were skipped.",
      .run = run_import,
      .submits_at_once = true,
      .method = METHOD_POST,
      .paths = { "import_follows" },
      .resource = "follower",
      .args = { ARG_THE_BODY("A flat array: source, target, source, target...") } },
    { 0 },
};
