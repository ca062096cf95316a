#include "api/call.h"

void api_call(struct api *api, const char *token, const char *const *words,
              void (*respond)(void *context, const struct response *response), void *context)
{
    struct request *request = request_new(api, respond, context);
    size_t count = g_strv_length((char **)words);
    struct slice *slices = arena_new(&request->arena, struct slice, count);

    for (size_t i = 0; i < count; i++)
        slices[i] = slice_of(words[i]);
    request->token = token_verify(&api->tokens, token, &request->err);
    if (request->token != NULL && request_bind_words(request, command_named(slices[0]), slices, count))
        request_run(request);
    else
        request_fail(request);
}

static void keep_response(void *kept, const struct response *response)
{
    *(struct response *)kept = *response;
    ((struct response *)kept)->content_type = NULL; /* it may go with the request */
}

void api_wait(struct api *api)
{
    while (!api_is_idle(api))
        event_base_loop(api->engine->base, EVLOOP_ONCE);
}

struct response api_call_and_wait(struct api *api, const char *token, const char *const *words)
{
    struct response response = { 0 };

    api_call(api, token, words, keep_response, &response);
    api_wait(api);
    return response;
}
