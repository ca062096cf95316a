#include "unit.h"

#include "base/clock.h"

#include <glib.h>

TEST(times_are_read_in_every_accepted_form_and_printed_in_one)
{
    static const char *const cases[][2] = {
        { "2021-05-26T14:23:33", "2021-05-26T14:23:33.000000" },
        { "2021-05-26T14:23:59.999999", "2021-05-26T14:23:59.999999" },
        { "2021-05-26T14:23:33.5Z", "2021-05-26T14:23:33.500000" },
        { "2021-05-26t14:23:33.123456789z", "2021-05-26T14:23:33.123456" },
        { "2021-01-01T02:00:00.000001+05:00", "2020-12-31T21:00:00.000001" },
        { "1969-12-31T23:59:59.25", "1969-12-31T23:59:59.250000" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t time = 0;
        char text[TIME_TEXT_SIZE];

        assert_true(time_parse(cases[i][0], &time));
        time_format(time, text);
        assert_string_equal(text, cases[i][1]);
    }
}

TEST(impossible_times_are_refused)
{
    static const char *const cases[] = { "", "today", "2021-02-30T00:00:00", "1500-01-01T00:00:00",
                                         "9999-01-01T00:00:00" };
    int64_t time = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_false(time_parse(cases[i], &time));
}

TEST(stamps_rise_when_the_time_steps_back)
{
    struct clock clock = { .frozen = 100 };

    assert_int_equal(clock_stamp(&clock), 100);
    clock.frozen = 50;
    assert_int_equal(clock_stamp(&clock), 101);
    clock.frozen = 200;
    assert_int_equal(clock_stamp(&clock), 200);
}

TEST(a_duration_needs_a_number_and_a_unit)
{
    static const char *const malformed[] = { "", "10", "m", "-1s", "1y", "1e99s" };
    int64_t duration = 0;

    assert_true(duration_parse("1.5m", &duration));
    assert_int_equal(duration, 90 * SECOND);
    assert_true(duration_parse("20ms", &duration));
    assert_int_equal(duration, SECOND / 50);
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++)
        assert_false(duration_parse(malformed[i], &duration));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_every_accepted_form_and_printed_in_one),
        cmocka_unit_test(impossible_times_are_refused),
        cmocka_unit_test(stamps_rise_when_the_time_steps_back),
        cmocka_unit_test(a_duration_needs_a_number_and_a_unit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
