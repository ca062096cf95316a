#include "base/clock.h"

#include "script_fixture.h"

/* Two scripts whose `hook` returns these expressions. */
static void load_answers(struct fixture *f, const char *hook, const char *first, const char *second)
{
    g_autofree char *a = g_strdup_printf("return { %s = function(x, y, z) return %s end }", hook, first);
    g_autofree char *b = g_strdup_printf("return { %s = function(x, y, z) return %s end }", hook, second);

    assert_succeeds(f, load_scripts(f, "script_time = '1m'", a, b));
}

static bool post(struct fixture *f, struct effects *effects)
{
    struct record activity = record_of("{\"verb\":\"post\"}");

    return policy_on_activity(f->policy, &activity, NULL, "user:ann", &f->arena, effects, &f->err);
}

POLICY_TEST(an_activity_shows_each_part_and_cannot_be_spoofed)
{
    struct record activity = {
        .author = "ann",
        .body = slice_of("{\"author\":\"eve\",\"previous\":1,\"text\":\"a\\\"\\n\",\"n\":-9007199254740993,"
                         "\"r\":2.0,\"no\":false,\"gone\":null,\"a\\\"b\":[null,{\"c\":null}]}"),
        .private_values = slice_of("{\"secret\":true}"),
        .computed = slice_of("{\"n\":0,\"gone\":1e+30}"),
    };

    load_visible(f, "",
                 "local a = activity assert(a.author == 'ann' and a.previous == nil and a.text == 'a\"\\n') "
                 "assert(a.n == -9007199254740993 and math.type(a.r) == 'float' and a.no == false) "
                 "assert(a.secret and a.gone == 1e30 and a.missing == nil and a[1] == nil) "
                 "assert(a['a\"b'] == a['a\"b'] and a['a\"b'][1] == freshet.null and a['a\"b'][2].c == nil) "
                 "local count = 0 for k, v in pairs(a) do "
                 "  count = count + 1 assert(type(v) == 'table' or a[k] == v, k) end "
                 "return count == 8 and freshet.json_decode(freshet.json_encode(a)).author == 'ann'");
    assert_succeeds(f, policy_visible(f->policy, &activity, NULL, &f->err) == VERDICT_YES);
}

POLICY_TEST(what_a_script_keeps_expires_or_stays_true)
{
    load_visible(f, "", "kept = kept or activity return kept.verb == 'post'");
    assert_int_equal(ask_visible(f, NULL), VERDICT_YES);
    assert_fails(f, ask_visible(f, NULL) != VERDICT_NO, "was kept from an earlier call");

    load_visible(f, "", "kept = kept or reader return kept.id == 'ann' and reader.id ~= 'bob'");
    assert_int_equal(ask_visible(f, "ann"), VERDICT_YES);
    assert_int_equal(ask_visible(f, "bob"), VERDICT_NO);
    assert_int_equal(ask_visible(f, NULL), VERDICT_YES);
}

POLICY_TEST(any_no_hides_but_the_first_answer_authorizes)
{
    json_auto_t *claims = json_pack("{ss}", "role", "admin");
    struct access_facts access = { "ann", claims, "feed.get", "read", "user:bob" };

    load_answers(f, "visible", "true", "false");
    assert_int_equal(ask_visible(f, NULL), VERDICT_NO);
    assert_int_equal(f->err.kind, ERROR_NONE);
    load_answers(f, "visible", "nil", "nil");
    assert_int_equal(ask_visible(f, NULL), VERDICT_NONE);
    load_answers(f, "authorize",
                 "x.user == 'ann' and x.claims.role == 'admin' and x.command == 'feed.get' and "
                 "x.action == 'read' and x.feed.group == 'user' and x.feed.id == 'bob'",
                 "false");
    assert_int_equal(policy_authorize(f->policy, &access, &f->err), VERDICT_YES);
}

POLICY_TEST(include_sees_the_route)
{
    struct record activity = record_of("{}");
    struct follow_facts follow = { "timeline:bob", "user:ann", slice_of("{\"replies\":false}"), NULL, false };

    load_answers(f, "include", "y.name == 'timeline:bob'", "z == nil or z.data.replies ~= false");
    assert_int_equal(policy_include(f->policy, &activity, follow.source, NULL, &f->err), VERDICT_YES);
    assert_int_equal(policy_include(f->policy, &activity, follow.source, &follow, &f->err), VERDICT_NO);
    follow.data = slice_of(NULL);
    assert_int_equal(policy_include(f->policy, &activity, follow.source, &follow, &f->err), VERDICT_YES);
}

POLICY_TEST(failures_fail_closed_and_are_counted)
{
    struct feed_facts feed = { .name = "user:ann" };

    load_answers(f, "fanout", "'psuh'", "'push'");
    assert_false(policy_pushes(f->policy, &feed));
    load_answers(f, "visible", "y.id and error('boom') or 'yes'", "true");
    assert_fails(f, ask_visible(f, NULL) != VERDICT_NO, "must be true, false or nil");
    assert_fails(f, ask_visible(f, "ann") != VERDICT_NO, "a.lua:1: boom");

    json_auto_t *report = policy_report(f->policy);
    json_t *hook = json_object_get(json_object_get(json_array_get(report, 0), "hooks"), "visible");
    assert_json(json_object_get(hook, "calls"), "2");
    assert_json(json_object_get(hook, "failures"), "2");
    assert_json(json_object_get(hook, "last_error"), "\"a.lua:1: boom (in visible)\"");
}

POLICY_TEST(follow_decisions_add_up)
{
    struct follow_facts follow = { "timeline:bob", "user:ann", { 0 }, "bob", true };
    struct follow_decision decision;

    load_answers(f, "on_follow", "{ cap = 5, history = 0, pending = x.imported }",
                 "{ cap = 6 / 2, history = 9 }");
    assert_succeeds(f, policy_on_follow(f->policy, &follow, &decision, &f->err));
    assert_int_equal(decision.cap, 3);
    assert_int_equal(decision.history, 0);
    assert_true(decision.pending);
    load_answers(f, "on_follow", "{}", "{ reject = x.user .. ' may not follow ' .. x.target }");
    assert_fails(f, policy_on_follow(f->policy, &follow, &decision, &f->err), "bob may not follow user:ann");
    assert_int_equal(f->err.kind, ERROR_INPUT);
}

POLICY_TEST(effects_add_up)
{
    struct effects effects;

    load_answers(
        f, "on_activity",
        "{ set = { a = 1, b = freshet.null }, to = { 'user:x', 'user:x' }, limit = { key = 'k', max = 2 } }",
        "{ set = { a = 2, c = freshet.array() }, to = { 'user:é', 'user:x' },"
        "  follow = { { source = 'timeline:' .. x.author, target = y.name } },"
        "  limit = { { key = 'r', max = 3, per = '1m', message = 'Slow down.' } } }");
    assert_succeeds(f, post(f, &effects));

    json_auto_t *set = effects.set;
    assert_json(set, "{\"a\":1,\"b\":null,\"c\":[]}");
    assert_int_equal(effects.to_count, 2);
    assert_string_equal(effects.to[1], "user:é");
    assert_int_equal(effects.follow_count, 1);
    assert_string_equal(effects.follows[0].source, "timeline:ann");
    assert_string_equal(effects.follows[0].target, "user:ann");
    assert_int_equal(effects.follows[0].history, UNDECIDED);
    assert_int_equal(effects.limit_count, 2);
    assert_int_equal(effects.limits[0].per, 0);
    assert_null(effects.limits[0].message);
    assert_int_equal(effects.limits[1].per, 60 * SECOND);
    assert_string_equal(effects.limits[1].message, "Slow down.");
}

POLICY_TEST(an_edit_shows_what_it_replaces)
{
    struct record before = record_of("{\"n\":1}");
    struct record after = record_of("{\"n\":2}");
    struct effects effects;

    load_answers(f, "on_activity", "{ reject = x.previous.n .. ' to ' .. x.n }", "nil");
    assert_fails(f, policy_on_activity(f->policy, &after, &before, "user:ann", &f->arena, &effects, &f->err),
                 "1 to 2");
}

POLICY_TEST(a_malformed_answer_refuses_the_write)
{
    static const char *const answers[][2] = {
        { "{ rejcet = 'no' }", "b.lua:1: on_activity gave a bad answer: rejcet is an unknown key; did you" },
        { "false", "must be a table" },
        { "{ set = { actor = 'eve' } }", "set.actor is a built-in field" },
        { "{ set = { n = 0 / 0 } }", "answer.set.n is not a finite number" },
        { "{ to = { 'user:a b' } }", "to[1] is \"user:a b\", which is not group:id" },
        { "{ to = { 'usr:a' } }", "did you mean \"user\"" },
        { "(function() local t = {} for i = 1, 1001 do t[i] = 'user:' .. i end return { to = t } end)()",
          "at most 1000 feeds" },
        { "{ follow = { { source = 'user:a' } } }", "follow[1].target is required" },
        { "{ limit = { key = 'k', max = 1, per = 'soon' } }", "limit[1].per must be a duration" },
    };
    struct effects effects;

    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        load_answers(f, "on_activity", "{ set = { a = 1 } }", answers[i][0]);
        assert_fails(f, post(f, &effects), answers[i][1]);
        assert_int_equal(f->err.kind, ERROR_INTERNAL);
        assert_null(effects.set);
    }
}

static bool check_run(struct fixture *f, const char *text)
{
    json_auto_t *activity = json_read_own(slice_of(text));

    return type_check(policy_type(f->policy, "run"), activity, &f->err);
}

POLICY_TEST(types_merge_and_check)
{
    assert_succeeds(
        f, load_scripts(
               f, "",
               "return { types = { run = { fields = { km = { type = 'number', required = true, min = 0 },"
               "  laps = { type = 'array', private = true, max_length = 2 } } } } }",
               "return { types = { ['*'] = { fields = { text = { type = 'string', max_length = 2 } } },"
               "  run = { fields = { effort = { type = 'integer', one_of = { 1, 2 } } } } } }"));
    assert_int_equal(policy_type(f->policy, "run")->field_count, 4);
    assert_false(policy_type(f->policy, "run")->open);
    assert_true(type_field(policy_type(f->policy, "run"), slice_of("laps"))->is_private);
    assert_int_equal(policy_type(f->policy, "swim")->field_count, 1);
    assert_true(policy_type(f->policy, "swim")->open);

    assert_succeeds(f, check_run(f, "{\"km\":0,\"text\":\"éé\",\"effort\":2.0,\"laps\":null,\"other\":1}"));
    assert_fails(f, check_run(f, "{\"km\":null}"), "km is required");
    assert_fails(f, check_run(f, "{\"km\":-0.5}"), "km must be at least 0");
    assert_fails(f, check_run(f, "{\"km\":1,\"laps\":{}}"), "laps must be an array");
    assert_fails(f, check_run(f, "{\"km\":1,\"laps\":[1,2,3]}"), "at most 2 items");
    assert_fails(f, check_run(f, "{\"km\":1,\"effort\":3}"), "effort must be one of [1,2]");
    assert_fails(f, check_run(f, "{\"km\":1,\"text\":\"abc\"}"), "at most 2 characters");
    assert_string_equal(f->err.field, "text");
}

POLICY_TEST(a_computed_value_is_checked_against_its_field)
{
    assert_succeeds(f, load_scripts(f, "",
                                    "return { types = { run = { fields = { half = { type = 'integer',"
                                    "  compute = function(run) return run.n and run.n / 2 end } } } } }",
                                    NULL));

    const struct field *half = type_field(policy_type(f->policy, "run"), slice_of("half"));
    struct record runs[] = { record_of("{\"n\":4}"), record_of("{}"), record_of("{\"n\":3}") };
    json_auto_t *two = policy_compute(f->policy, half, &runs[0], &f->err);
    assert_json(two, "2");
    assert_json(policy_compute(f->policy, half, &runs[1], &f->err), "null");
    assert_fails(f, policy_compute(f->policy, half, &runs[2], &f->err) != NULL, "half must be an integer");
}

POLICY_TEST(an_endpoint_renders_with_a_safe_content_type)
{
    json_auto_t *good = json_pack("{ss}", "path", "text/plain; charset=utf-8");
    json_auto_t *bad = json_pack("{ss}", "path", "text/plain\r\nSet-Cookie: a=b");
    g_autoptr(GString) body = g_string_new(NULL);
    char type[CONTENT_TYPE_SIZE];

    assert_succeeds(f,
                    load_scripts(f, "",
                                 "local function render(r) return { content_type = r.path, body = 'hi' } end "
                                 "return { options = { open = { default = true } }, endpoints = { a = render,"
                                 "  b = { render = render, public = function(o) return o.open end } } }",
                                 NULL));
    assert_false(policy_has_endpoint(f->policy, "c"));
    assert_false(policy_endpoint_is_public(f->policy, "a"));
    assert_true(policy_endpoint_is_public(f->policy, "b"));
    assert_fails(f, policy_endpoint(f->policy, "a", bad, body, type, &f->err), "must be a media type");
    assert_succeeds(f, policy_endpoint(f->policy, "b", good, body, type, &f->err));
    assert_string_equal(type, "text/plain; charset=utf-8");
    assert_string_equal(body->str, "hi");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        policy_test(an_activity_shows_each_part_and_cannot_be_spoofed),
        policy_test(what_a_script_keeps_expires_or_stays_true),
        policy_test(any_no_hides_but_the_first_answer_authorizes),
        policy_test(include_sees_the_route),
        policy_test(failures_fail_closed_and_are_counted),
        policy_test(follow_decisions_add_up),
        policy_test(effects_add_up),
        policy_test(an_edit_shows_what_it_replaces),
        policy_test(a_malformed_answer_refuses_the_write),
        policy_test(types_merge_and_check),
        policy_test(a_computed_value_is_checked_against_its_field),
        policy_test(an_endpoint_renders_with_a_safe_content_type),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
