/* A VFS that blanks the unused middle of each b-tree page on its way into the database file.
 *
 * secure_delete overwrites a row where it is deleted. But when SQLite rebalances pages it leaves copies of
 * the rows that it moved in that unused space, and those would outlive an erasure. */
#pragma once

/* Its name, for sqlite3_open_v2. */
const char *blanking_vfs(void);
