/* A compiled format. Text in it is escaped as in JSON, so that it compares with stored values as it is. */
#pragma once

#include "script/format.h"

enum format_kind {
    FORMAT_TEXT,     /* `text`, the only one that is not escaped */
    FORMAT_IF,       /* `test`, and then the list at `left` or the one at `right` */
    FORMAT_STRING,   /* `text` */
    FORMAT_CONSTANT, /* `text` is a number, true or false, or is empty for none */
    FORMAT_FIELD,    /* the activity's field called `text` */
    FORMAT_MEMBER,   /* the member of `left` called `text` */
    FORMAT_TIME,     /* `text` is strftime's pattern */
    FORMAT_FEED,     /* group:id */
    FORMAT_FEED_GROUP,
    FORMAT_FEED_ID,
    FORMAT_NOT,   /* `left` */
    FORMAT_EQUAL, /* `left` and `right`, like the next two */
    FORMAT_AND,
    FORMAT_OR,
};

/* One piece of a list, or one node of an expression. An expression in a list is printed. */
struct format {
    enum format_kind kind;
    struct slice text;
    int64_t period; /* of a FORMAT_TIME: the microseconds for which its text stays the same */
    const struct format *test;
    const struct format *left;
    const struct format *right;
    const struct format *next;
};
