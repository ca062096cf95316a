#include "api/credentials.h"

#include <glib.h>
#include <sodium.h>
#include <string.h>

#define SECRET_MIN 16
#define DEFAULT_KEY "freshet"

static char *random_hex(size_t bytes)
{
    g_autofree unsigned char *random = g_malloc(bytes);

    randombytes_buf(random, bytes);
    return sodium_bin2hex(g_malloc(2 * bytes + 1), 2 * bytes + 1, random, bytes);
}

static bool write_new_pair(const char *path, GError **problem)
{
    g_autofree char *key = random_hex(6);
    g_autofree char *secret = random_hex(32);
    g_autofree char *text = g_strdup_printf("FRESHET_KEY=%s\nFRESHET_SECRET=%s\n", key, secret);

    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, problem);
}

/* The file's lines have the form of an environment, so one routine reads both. */
static char **read_file(const char *folder, bool generate, struct error *err)
{
    g_autofree char *path = g_build_filename(folder, "credentials", NULL);
    g_autofree char *text = NULL;
    g_autoptr(GError) problem = NULL;

    if ((generate && !g_file_test(path, G_FILE_TEST_EXISTS) && !write_new_pair(path, &problem)) ||
        !g_file_get_contents(path, &text, NULL, &problem)) {
        fail(err, ERROR_INPUT,
             "no credentials: %s. Set FRESHET_SECRET, or pass the server's folder as --data",
             problem->message);
        return NULL;
    }
    return g_strsplit_set(text, "\r\n", -1);
}

bool credentials_load(struct credentials *credentials, const char *folder, bool generate, struct error *err)
{
    g_auto(GStrv) settings =
        g_getenv("FRESHET_SECRET") != NULL ? g_get_environ() : read_file(folder, generate, err);

    if (settings == NULL)
        return false;
    const char *key = g_getenv("FRESHET_KEY") ?: g_environ_getenv(settings, "FRESHET_KEY") ?: DEFAULT_KEY;
    const char *secret = g_environ_getenv(settings, "FRESHET_SECRET") ?: "";
    if (strlen(secret) < SECRET_MIN)
        return fail(err, ERROR_INPUT, "FRESHET_SECRET must be at least %d bytes long", SECRET_MIN);
    if (*key == '\0' || key[strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.")] != '\0')
        return fail(err, ERROR_INPUT, "FRESHET_KEY must be made of letters, digits, \"_\", \"-\" and \".\"");
    *credentials = (struct credentials){ g_strdup(key), g_strdup(secret) };
    return true;
}

void credentials_clear(struct credentials *credentials)
{
    g_free(g_steal_pointer(&credentials->key));
    g_free(g_steal_pointer(&credentials->secret));
}
