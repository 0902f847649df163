/* The output of sha256sum, also with --tag, and that of the BSDs' sha256 and of openssl dgst. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"

/* May overwrite `path`, which is not empty. Returns what is wrong with the line, or NULL. */
typedef const char *digest_list_visitor(void *data, char *path, const struct digest *digest);

/* Visits each entry. Returns NULL, or why the list is corrupt, naming the line but not quoting it. Overwrites `bytes`.
 */
char *digest_list_parse(struct buffer *bytes, digest_list_visitor *visit, void *data);
