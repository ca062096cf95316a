/* A user's notification preferences and addresses, and the link that unsubscribes. */
#include "api/access.h"
#include "api/arguments.h"
#include "base/json.h"
#include "base/zone.h"
#include "notify/message.h"
#include "store/recipients.h"

#include <sodium.h>

#define DOCUMENT_MAX (32 * 1024)
#define EMAIL_MAX 254
#define PUSH_TOKENS_MAX 100
#define HTML "text/html;charset=utf-8"

static bool check_switches(struct request *request, const char *field, json_t *switches, bool may_nest)
{
    const char *name = NULL;
    json_t *value = NULL;

    if (switches != NULL && !check_object(request, field, switches))
        return false;
    json_object_foreach(switches, name, value) {
        if (may_nest && json_is_object(value) ? !check_switches(request, field, value, false)
                                              : !json_is_boolean(value))
            return fail_field(&request->err, field, "must hold true or false for each %s; \"%.64s\" does not",
                              may_nest ? "reason, or for each of its methods" : "method", name);
    }
    return true;
}

static bool check_preferences(struct request *request, const json_t *body)
{
    const json_t *zone = json_given(body, "timezone");
    const json_t *hours = json_given(body, "quiet_hours");
    int minute = 0;

    if (zone != NULL && (!json_is_string(zone) || zone_find(json_string_value(zone)) == NULL))
        return fail_field(&request->err, "timezone",
                          "must be the name of a time zone, such as \"Europe/Dublin\"");
    if (hours != NULL && (!minute_parse(json_string_value(json_object_get(hours, "from")), &minute) ||
                          !minute_parse(json_string_value(json_object_get(hours, "to")), &minute)))
        return fail_field(&request->err, "quiet_hours",
                          "must be such as {\"from\": \"22:00\", \"to\": \"07:00\"}");
    return check_switches(request, "methods", json_given(body, "methods"), false) &&
           check_switches(request, "reasons", json_given(body, "reasons"), true);
}

static bool check_addresses(struct request *request, const json_t *body)
{
    const json_t *email = json_given(body, "email");
    const json_t *push = json_given(body, "push");

    if (email != NULL && (!json_is_string(email) || json_string_length(email) > EMAIL_MAX ||
                          !g_regex_match_simple("^[^\\s\\p{C}<>@,;\"]+@[^\\s\\p{C}<>@,;\"]+\\z",
                                                json_string_value(email), 0, 0)))
        return fail_field(&request->err, "email", "must be one bare address, such as ann@example.com");
    if (push != NULL && !check_array(request, "push", push, PUSH_TOKENS_MAX))
        return false;
    for (size_t i = 0; i < json_array_size(push); i++)
        if (json_string_length(json_array_get(push, i)) == 0)
            return fail_field(&request->err, "push", "must hold device tokens, as strings");
    return true;
}

static void write_members(struct request *request, json_t *document)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach(document, name, value)
        json_write(request_member(request, name), value);
}

/* A misspelt key would otherwise leave on what the user meant to turn off. `duration` is an echo of a reply.
 */
static bool take_document(struct request *request, const char *const *keys, struct slice *text)
{
    json_t *body = request->args[1].json;
    json_auto_t *document = json_object();
    GString *json = request_own_text(request, g_string_new(NULL));
    const char *name = NULL;
    json_t *value = NULL;

    if (!access_is_user(request, request->args[0].text) || !check_object(request, "body", body))
        return false;
    json_object_foreach(body, name, value) {
        g_autofree char *known = g_strv_contains(keys, name) ? NULL : g_strjoinv(", ", (char **)keys);

        if (known != NULL && strcmp(name, "duration") != 0)
            return fail_field(&request->err, name, "is not one of %s", known);
        if (known == NULL && !json_is_null(value))
            json_object_set(document, name, value);
    }
    json_write(json, document);
    write_members(request, document);
    *text = (struct slice){ json->str, json->len };
    return json->len <= DOCUMENT_MAX ||
           fail_field(&request->err, "body", "has %zu bytes, and the limit is %d", json->len, DOCUMENT_MAX);
}

static bool set_preferences(struct request *request, struct change *change)
{
    struct slice text = { 0 };

    if (!take_document(request, (const char *[]){ "timezone", "quiet_hours", "methods", "reasons", NULL },
                       &text) ||
        !check_preferences(request, request->args[1].json))
        return false;
    change_set_preferences(change, request->args[0].text, text);
    return true;
}

static bool set_addresses(struct request *request, struct change *change)
{
    struct slice text = { 0 };

    if (!take_document(request, (const char *[]){ "email", "push", NULL }, &text) ||
        !check_addresses(request, request->args[1].json))
        return false;
    change_set_addresses(change, request->args[0].text, text);
    return true;
}

static void get_preferences(struct request *request, struct db *db)
{
    if (access_is_user(request, request->args[0].text))
        write_members(request, request_own_json(request, preferences_read(db, request->args[0].text)));
}

static void get_addresses(struct request *request, struct db *db)
{
    if (access_is_user(request, request->args[0].text))
        write_members(request, request_own_json(request, addresses_read(db, request->args[0].text)));
}

enum { USER, REASON, METHOD, SIGNATURE };

static bool check_link(struct request *request)
{
    const struct arg_value *args = request->args;
    char expected[SIGNATURE_SIZE];

    unsubscribe_signature(request->engine, args[USER].text, args[REASON].text, args[METHOD].text, expected);
    return (strlen(args[SIGNATURE].text) == strlen(expected) &&
            sodium_memcmp(args[SIGNATURE].text, expected, strlen(expected)) == 0) ||
           fail(&request->err, ERROR_NOT_ALLOWED, "this is not an unsubscribe link of this server");
}

static void reply_with_page(struct request *request, bool done)
{
    g_autofree char *what = g_markup_printf_escaped("\"%s\" notifications by %s", request->args[REASON].text,
                                                    request->args[METHOD].text);

    request->reply = g_string_new(
        "<!doctype html><meta name=viewport content=\"width=device-width\"><title>Unsubscribe</title>");
    if (done)
        g_string_append_printf(request->reply, "<p>You will get no more %s.</p>", what);
    else
        g_string_append_printf(request->reply,
                               "<form method=post><p>Stop %s?</p><button>Unsubscribe</button></form>", what);
    request_reply_as(request, HTML);
}

/* Mail scanners follow links, so a GET changes nothing. */
static void offer_unsubscribing(struct request *request)
{
    if (check_link(request))
        reply_with_page(request, false);
    else
        request_fail(request);
}

static void on_unsubscribed(struct change *change, void *request)
{
    if (change->refusal.kind == ERROR_NONE)
        reply_with_page(request, true);
    else
        request_end(request, &change->refusal);
}

static void unsubscribe(struct request *request)
{
    struct change *change = engine_change(request->engine);

    change_unsubscribe(change, request->args[USER].text, request->args[REASON].text,
                       request->args[METHOD].text);
    request_submit(request, change, check_link(request), on_unsubscribed, request);
}

#define ARG_USER                                                       \
    {                                                                  \
        "user", ARG_TEXT, IN_PATH, .doc = "The user's id.", .max = 255 \
    }
#define LINK_PATH "unsubscribe/{user}/{reason}/{method}/{signature}"
#define LINK_ARGS                                                                              \
    {                                                                                          \
        ARG_USER, { "reason", ARG_TEXT, IN_PATH, .doc = "The reason." },                       \
            { "method", ARG_TEXT, IN_PATH, .doc = "The delivery method." },                    \
        {                                                                                      \
            "signature", ARG_TEXT, IN_PATH, .doc = "As the message's unsubscribe_path has it." \
        }                                                                                      \
    }

const struct command recipient_commands[] = {
    { .name = "user.preferences",
      .summary = "Get a user's notification preferences.",
      .read = get_preferences,
      .method = METHOD_GET,
      .paths = { "user/{user}/preferences" },
      .resource = "users",
      .user_act = ACT_READ,
      .args = { ARG_USER } },
    { .name = "user.set_preferences",
      .summary = "Replace a user's notification preferences, and cancel what they turn off.",
      .write = set_preferences,
      .method = METHOD_PUT,
      .paths = { "user/{user}/preferences" },
      .resource = "users",
      .user_act = ACT_EDIT,
      .args = { ARG_USER, ARG_THE_BODY("{timezone, quiet_hours: {from, to}, methods, reasons}.") } },
    { .name = "user.addresses",
      .summary = "Get a user's private addresses.",
      .read = get_addresses,
      .method = METHOD_GET,
      .paths = { "user/{user}/addresses" },
      .resource = "users",
      .user_act = ACT_READ,
      .args = { ARG_USER } },
    { .name = "user.set_addresses",
      .summary = "Replace a user's private addresses.",
      .write = set_addresses,
      .method = METHOD_PUT,
      .paths = { "user/{user}/addresses" },
      .resource = "users",
      .user_act = ACT_EDIT,
      .args = { ARG_USER, ARG_THE_BODY("{email, push: [tokens]}.") } },
    { .name = "notification.unsubscribe_form",
      .summary = "Show the page behind an unsubscribe link. It changes nothing.",
      .run = offer_unsubscribing,
      .method = METHOD_GET,
      .paths = { LINK_PATH },
      .resource = "users",
      .may_be_public = true,
      .args = LINK_ARGS },
    { .name = "notification.unsubscribe",
      .summary = "Turn off one reason by one method, for the user whom a link was sent to.",
      .run = unsubscribe,
      .method = METHOD_POST,
      .paths = { LINK_PATH },
      .resource = "users",
      .may_be_public = true,
      .args = LINK_ARGS },
    { 0 },
};
