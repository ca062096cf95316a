/* cmocka, after the headers that it expects to be included first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's macro would hide the function of base/error.h. Its fail_msg is built on it, so assert instead. */
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)
