/* Edits of stored activities: read them, change them on the loop, where the scripts are, and write them back
 * if nobody else has meanwhile. If somebody has, start again. */
#pragma once

#include "api/draft.h"

#define EDITS_MAX 100

/* One stored activity. Several edits of a request may share it. */
struct edited {
    struct key key;
    const struct record *stored; /* NULL if there is none */
    struct home *homes;
    size_t home_count;
    struct names targets; /* the `to` routes from the editing's `home` */
    struct draft draft;
    bool retargeted;
};

struct edit {
    json_t *body;
    struct edited *activity;
    void *state; /* the editor's */
};

struct editing;

struct editor {
    /* Changes the draft of an activity that exists. */
    bool (*apply)(struct editing *editing, struct edit *edit);
    void (*write_reply)(struct editing *editing);
    bool ignores_unknown;
};

struct editing {
    struct read_job job;
    struct request *request;
    struct editing *next_in_line;
    const struct editor *editor;
    const char *list; /* the field that holds the edits, or NULL if the body is the only one */
    const char *home; /* the feed whose targets change, or NULL */
    struct edit edits[EDITS_MAX];
    size_t edit_count;
    struct edited activities[EDITS_MAX];
    size_t activity_count;
};

/* Ends the request. `bodies` is one edit, or with `list` an array of them. Each names its activity by
 * `foreign_id` and `time`, or if `by_id` allows, by `id`. */
void editing_run(struct request *request, const struct editor *editor, json_t *bodies, const char *list,
                 const char *home, bool by_id);
