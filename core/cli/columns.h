/* Which columns of a file hold the follower and the followed, judged from its first rows. Where those rows
 * could mean two things, it refuses: a follow imported backwards looks as good as a right one. */
#pragma once

#include "cli/rows.h"

enum column_role { ROLE_NONE, ROLE_SOURCE, ROLE_TARGET, ROLE_EITHER };

struct columns {
    char separator;
    unsigned source, target;
    unsigned width;       /* cells in the header, or in the first pair */
    uint64_t header_line; /* 0 if there is no header */
};

/* What a column called `name` holds: ROLE_EITHER for a name such as "user_id". */
enum column_role column_role(const char *name);

bool columns_find(struct columns *columns, const struct row *rows, size_t count, struct error *err);

/* Splits `text` in place and picks its two cells, or says why it cannot. `cells` is scratch space. */
const char *columns_pick(const struct columns *columns, char *text, GPtrArray *cells, const char *pair[2]);
