/* Text files as editors and shells save them. */
#pragma once

#include "base/buffer.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define ENCODING_FAULT "the file looks like UTF-16 or UTF-32 but is not; save it as UTF-8"

/* Converts UTF-16 and UTF-32 that start with a BOM or with ASCII. On failure `bytes` holds what came before the fault.
 */
bool encoding_to_utf8(struct buffer *bytes);
