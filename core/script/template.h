/* The templates of notifications: text with {{name}}, {{a.b}} and one level of {{#each}}...{{/each}}. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <jansson.h>

bool template_check(const char *template, const char *path, struct error *err);

/* Whether it has this tag, such as "count" or "#each". */
bool template_has(const char *template, const char *tag);

/* `items` is an array of objects. Names are looked up in the one at `index`, or inside #each in each in turn.
 */
void template_render(GString *out, const char *template, const json_t *items, size_t index, bool as_html);
