/*
 * An accented letter can be saved as one character (NFC) or as a letter and a mark (NFD). The two look alike, and are
 * different file names. A rule that denies must cover both forms; a rule that grants covers only the one written.
 */
#pragma once

#include "base/buffer.h"

/* The NFC form. Text that is not UTF-8 is copied. */
char *accents_compose(const char *text);
/* The other ways to write an absolute path or pattern, each component in either form. None for ASCII. */
void accents_other_spellings(const char *path, struct strings *out);
