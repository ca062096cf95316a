#include "store/blanking.h"

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PAGE_SIZE 4096

/* Every other kind of page starts with a page number or with zeros. From 128 GiB on, a page number can begin
 * with the byte that marks a b-tree page, so blanking stops well before that. */
#define FILE_SIZE_MAX (INT64_C(100) << 30)

enum { INTERIOR_INDEX = 2, INTERIOR_TABLE = 5, LEAF_INDEX = 10, LEAF_TABLE = 13 };

/* Each is set once, and SQLite gives its methods no context to keep them in. */
static sqlite3_vfs *plain_vfs;
static const sqlite3_io_methods *plain_methods;
static sqlite3_io_methods blanking_methods;

static int big_endian(const unsigned char *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

/* The header gives the number of cells at byte 3 and the start of their content at byte 5. Their pointers
 * follow it. */
static int write_blanked(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    static const unsigned char zeros[PAGE_SIZE];
    const unsigned char *page = bytes;
    bool is_leaf = page[0] == LEAF_INDEX || page[0] == LEAF_TABLE;
    unsigned char copy[PAGE_SIZE];
    sqlite3_int64 size = 0;

    if (length == PAGE_SIZE && offset > 0 &&
        (is_leaf || page[0] == INTERIOR_INDEX || page[0] == INTERIOR_TABLE)) {
        int start = (is_leaf ? 8 : 12) + 2 * big_endian(page + 3);
        int end = big_endian(page + 5);

        if (start < end && end <= PAGE_SIZE && memcmp(page + start, zeros, end - start) != 0 &&
            plain_methods->xFileSize(file, &size) == SQLITE_OK && size < FILE_SIZE_MAX) {
            bytes = memcpy(copy, page, PAGE_SIZE);
            memset(copy + start, 0, end - start);
        }
    }
    return plain_methods->xWrite(file, bytes, length, offset);
}

static int open_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *granted)
{
    int status = plain_vfs->xOpen(plain_vfs, path, file, flags, granted);

    if (status != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0)
        return status;
    if (g_once_init_enter(&plain_methods)) {
        blanking_methods = *file->pMethods;
        blanking_methods.xWrite = write_blanked;
        g_once_init_leave(&plain_methods, file->pMethods);
    }
    file->pMethods = &blanking_methods;
    return status;
}

const char *blanking_vfs(void)
{
    static sqlite3_vfs vfs;

    if (g_once_init_enter(&plain_vfs)) {
        sqlite3_vfs *plain = sqlite3_vfs_find(NULL);

        vfs = *plain;
        vfs.zName = "blanking";
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, 0);
        g_once_init_leave(&plain_vfs, plain);
    }
    return vfs.zName;
}
