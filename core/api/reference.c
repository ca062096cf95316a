#include "api/reference.h"

#include "api/api.h"

#define for_each_arg(arg, command)                  \
    for (const struct arg *(arg) = (command)->args; \
         (arg) < (command)->args + ARGS_MAX && (arg)->name != NULL; (arg)++)

static const char *const methods[] = { "GET", "POST", "PUT", "DELETE" };

static char *full_path(const char *path, bool enriched)
{
    GString *full = g_string_new(path[0] == '/' ? "" : enriched ? API_PREFIX "enrich/" : API_PREFIX);

    g_string_append_printf(full, "%s%s", path, path[0] == '/' ? "" : "/");
    g_string_replace(full, "*", "", 0);
    return g_string_free(full, FALSE);
}

static bool answers_enriched(const struct command *command)
{
    return command_arg_index(command, slice_of("enrich")) >= 0;
}

static const char *who_may_call(const struct command *command)
{
    if (command->may_be_public)
        return "may answer without a token";
    return command->user_act != ACT_NONE ? "open to user tokens, by the access rules" : "server tokens only";
}

static json_t *schema_of(const struct arg *arg)
{
    switch (arg->type) {
    case ARG_INTEGER:
        return json_pack("{ss si sI sI}", "type", "integer", "minimum", 0, "maximum", arg->max, "default",
                         arg->fallback);
    case ARG_FLAG:
        return json_pack("{ss}", "type", "boolean");
    case ARG_LIST:
        return json_pack("{ss s{ss} sI}", "type", "array", "items", "type", "string", "maxItems", arg->max);
    case ARG_JSON:
        return json_pack("{s[ss]}", "type", "object", "array");
    case ARG_FEED:
        return json_pack("{ss ss}", "type", "string", "pattern", "^[A-Za-z0-9_]+:.+$");
    default:
        return json_pack("{ss}", "type", "string");
    }
}

static json_t *path_parameter(const char *name, size_t length, const char *doc)
{
    return json_pack("{ss% ss sb ss s{ss}}", "name", name, length, "in", "path", "required", true,
                     "description", doc, "schema", "type", "string");
}

/* The path's names fill the command's path arguments in order. */
static void add_path_parameters(json_t *parameters, const struct command *command, const char *path)
{
    const struct arg *arg = command->args;

    for (const char *name = strchr(path, '{'); name != NULL; name = strchr(name, '{'), arg++) {
        while (arg->place != IN_PATH)
            arg++;
        if (g_str_has_prefix(name++, "{group}/{id}")) {
            json_array_append_new(parameters, path_parameter("group", strlen("group"), "The feed's group."));
            json_array_append_new(parameters,
                                  path_parameter("id", strlen("id"), "The feed's id in its group."));
            name += strlen("group}/{id}");
        } else {
            json_array_append_new(parameters, path_parameter(name, strcspn(name, "}"), arg->doc));
        }
    }
}

static json_t *query_parameter(const struct arg *arg)
{
    json_t *parameter = json_pack("{ss ss sb ss}", "name", arg->name, "in", "query", "required",
                                  arg->required, "description", arg->doc);

    if (arg->type == ARG_JSON)
        json_object_set_new(parameter, "content",
                            json_pack("{s{so}}", "application/json", "schema", schema_of(arg)));
    else
        json_object_set_new(parameter, "schema", schema_of(arg));
    if (arg->type == ARG_LIST)
        json_object_set_new(parameter, "explode", json_false());
    return parameter;
}

static json_t *described(json_t *schema, const char *doc)
{
    json_object_set_new(schema, "description", json_string(doc));
    return schema;
}

/* NULL if the command takes no body. */
static json_t *body_schema(const struct command *command)
{
    json_auto_t *fields = json_object();
    json_auto_t *required = json_array();

    for_each_arg(arg, command) {
        if (arg->place == IN_BODY)
            return described(schema_of(arg), arg->doc);
        if (arg->place == IN_FIELD)
            json_object_set_new(fields, arg->name, described(schema_of(arg), arg->doc));
        if (arg->place == IN_FIELD && arg->required)
            json_array_append_new(required, json_string(arg->name));
    }
    return json_object_size(fields) > 0
               ? json_pack("{ss sO sO}", "type", "object", "properties", fields, "required", required)
               : NULL;
}

static json_t *describe_operation(const struct command *command, const char *path, const char *id)
{
    json_t *parameters = json_array();
    json_t *body = body_schema(command);
    const char *success = command->method == METHOD_POST || command->method == METHOD_PUT ? "201" : "200";

    add_path_parameters(parameters, command, path);
    for_each_arg(arg, command)
        if (arg->place == IN_QUERY && strcmp(arg->name, "enrich") != 0)
            json_array_append_new(parameters, query_parameter(arg));
    json_t *operation = json_pack(
        "{ss ss so s[s%] so s{s{ss} s{ss}}}", "operationId", id, "summary", command->summary, "description",
        json_sprintf("Resource `%s`; %s.", command->resource, who_may_call(command)), "tags", command->name,
        strcspn(command->name, "."), "parameters", parameters, "responses", success, "$ref",
        "#/components/responses/Success", "default", "$ref", "#/components/responses/Error");
    if (body != NULL)
        json_object_set_new(
            operation, "requestBody",
            json_pack("{sb s{s{so}}}", "required", true, "content", "application/json", "schema", body));
    if (command->may_be_public)
        json_object_set_new(operation, "security", json_pack("[{} {s[]}]", "token"));
    return operation;
}

static void add_operation(json_t *paths, const struct command *command, size_t which, bool enriched)
{
    g_autofree char *path = full_path(command->paths[which], enriched);
    g_autofree char *method = g_ascii_strdown(methods[command->method], -1);
    g_autofree char *id =
        g_strconcat(command->name, which > 0 ? ".alias" : "", enriched ? ".enriched" : "", NULL);

    if (json_object_get(paths, path) == NULL)
        json_object_set_new(paths, path, json_object());
    json_object_set_new(json_object_get(paths, path), method, describe_operation(command, path, id));
}

static json_t *describe_response(const char *description, json_t *properties)
{
    json_object_set_new(properties, "duration", json_pack("{ss}", "type", "string"));
    return json_pack("{ss s{s{s{ss so}}}}", "description", description, "content", "application/json",
                     "schema", "type", "object", "properties", properties);
}

json_t *reference_openapi(void)
{
    json_t *paths = json_object();
    json_t *error = json_pack("{s{ss} s{ss} s{ss} s{ss} s{ss}}", "detail", "type", "string", "status_code",
                              "type", "integer", "code", "type", "integer", "exception", "type", "string",
                              "exception_fields", "type", "object");

    for_each_command(command)
        for (size_t i = 0; i < PATHS_MAX && command->paths[i] != NULL; i++)
            for (int enriched = 0; enriched <= answers_enriched(command); enriched++)
                add_operation(paths, command, i, enriched);
    return json_pack("{ss s{ss ss} s[{s[]}] so s{s{s{ss ss ss}} s{so so}}}", "openapi", "3.1.0", "info",
                     "title", "freshet", "version", FRESHET_VERSION, "security", "token", "paths", paths,
                     "components", "securitySchemes", "token", "type", "http", "scheme", "bearer",
                     "description", "A JWT, or the secret.", "responses", "Success",
                     describe_response("The result, in the shapes that the manual gives.", json_object()),
                     "Error", describe_response("A refusal or a failure.", error));
}

static void write_type(GString *out, const struct arg *arg)
{
    static const char *const types[] = {
        [ARG_TEXT] = "text",          [ARG_FEED] = "feed", [ARG_INTEGER] = "integer",
        [ARG_FLAG] = "true or false", [ARG_LIST] = "list", [ARG_JSON] = "JSON"
    };

    append_text(out, types[arg->type]);
    if (arg->type == ARG_INTEGER)
        g_string_append_printf(out, " to %ld, default %ld", arg->max, arg->fallback);
    else if (arg->type == ARG_LIST)
        g_string_append_printf(out, " of up to %ld", arg->max);
}

static void write_command(GString *out, const struct command *command)
{
    static const char *const places[] = {
        [IN_QUERY] = "query", [IN_PATH] = "path", [IN_FIELD] = "body field", [IN_BODY] = "body"
    };
    g_autofree char *name = g_ascii_strup(command->name, -1);
    bool has_options = false;

    g_string_append_printf(out, "\n## %s\n\n%s\n\n```\n%s", name, command->summary, name);
    for_each_arg(arg, command) {
        if (arg_is_required(arg))
            g_string_append_printf(out, " %s", arg->name);
        has_options |= !arg_is_required(arg);
    }
    append_text(out, has_options ? " [NAME value ...]\n" : "\n");
    for (size_t i = 0; i < PATHS_MAX && command->paths[i] != NULL; i++) {
        g_autofree char *path = full_path(command->paths[i], false);

        g_string_append_printf(out, "%s %s\n", methods[command->method], path);
    }
    g_string_append_printf(out, "```\n\nResource `%s`; %s.\n", command->resource, who_may_call(command));
    if (command->args[0].name != NULL)
        append_text(out, "\n| Argument | Type | Over HTTP | Meaning |\n|---|---|---|---|\n");
    for_each_arg(arg, command) {
        g_string_append_printf(out, "| `%s`", arg->name);
        if (arg->alias != NULL)
            g_string_append_printf(out, ", `%s`", arg->alias);
        append_text(out, " | ");
        write_type(out, arg);
        g_string_append_printf(out, " | %s | %s |\n", places[arg->place], arg->doc);
    }
}

void reference_write_commands(GString *out)
{
    append_text(out,
                "# Commands\n\n`make docs` writes this page from the command table. Each command is shown as "
                "TCP takes it and then as "
                "HTTP does.\n[api.md](api.md) covers what they share: tokens, replies, errors and limits.\n");
    for_each_command(command)
        write_command(out, command);
}
