/* What the server is doing. */
#include "api/request.h"
#include "base/json.h"

static void run_status(struct request *request)
{
    const struct engine *engine = request->engine;
    const struct store_facts *store = store_facts(engine->store);
    json_auto_t *scripts = policy_report(engine->policy);
    g_autofree char *config_path = g_utf8_make_valid(request->api->config_path, -1);

    json_write_string(request_member(request, "version"), slice_of(FRESHET_VERSION));
    json_write_string(request_member(request, "config"), slice_of(config_path));
    append_integer(request_member(request, "generation"), engine->generation);
    append_integer(request_member(request, "change"), store->last_change);
    g_string_append_printf(request_member(request, "memory"),
                           "{\"budget\":%zu,\"used\":%zu,\"feeds\":%zu,\"views\":%ld,\"inbox_entries\":%ld,"
                           "\"activities\":%zu,\"evictions\":%ld}",
                           engine->config->memory, engine_memory(engine), engine->feeds.count,
                           engine->counts.views, engine->counts.inbox_entries, engine->activities.count,
                           engine->cache.evictions);
    g_string_append_printf(request_member(request, "reads"), "{\"warm\":%ld,\"cold\":%ld}",
                           engine->counts.warm_reads, engine->counts.cold_reads);
    append_integer(request_member(request, "pushes"), engine->counts.pushes);
    append_integer(request_member(request, "store_queries"), store->queries);
    append_integer(request_member(request, "rows_written"), store->rows_written);
    append_integer(request_member(request, "undeclared_values"), request->api->undeclared_values);
    json_write(request_member(request, "scripts"), scripts);
    request_reply(request);
}

static void run_health(struct request *request)
{
    append_text(request_member(request, "status"), "\"ok\"");
    request_reply(request);
}

const struct command status_commands[] = {
    { .name = "server.status",
      .summary = "Report the caches, the counters and each script's calls.",
      .run = run_status,
      .method = METHOD_GET,
      .paths = { "/admin/status" },
      .resource = "admin" },
    { .name = "server.health",
      .summary = "Answer, to anyone, that the server is up.",
      .run = run_health,
      .method = METHOD_GET,
      .paths = { "/healthz" },
      .resource = "admin",
      .may_be_public = true },
    { 0 },
};
