/* Whether a due row may go. Its facts are read on a reader thread, and judged on the loop. */
#pragma once

#include "feed/gate.h"
#include "notify/message.h"

struct due_row {
    struct outgoing outgoing;
    json_t *preferences;
    bool subject_is_gone;
    struct gate gate;

    /* Where its event stands in the bell, if it is there. */
    const struct record *bell_entry;
    int64_t bell_arrived;
    GArray *marks;
};

/* `row` must outlive it. What else it reads goes in `arena`. */
void due_row_load(struct due_row *due, const struct notification *row, bool may_wait_on_bell, struct db *db,
                  struct arena *arena);
void due_row_clear(struct due_row *due);

/* Returns the row's channel if it may go. Otherwise fills in the status, due time and detail of `move`, whose
 * text is put in `arena`. Its gate must be open. */
const struct reason_method *due_row_judge(struct due_row *due, struct engine *engine, struct row_move *move,
                                          struct arena *arena);
