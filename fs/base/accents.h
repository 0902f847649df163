/*
 * An accented letter can be saved as one character (NFC) or as a letter and a mark (NFD). The two look alike, and are
 * different file names. What refuses has to cover both; what grants names exactly one.
 */
#pragma once

#include "base/buffer.h"

/* The NFC form. Text that is not UTF-8 is copied. */
char *accents_compose(const char *text);
/* The other ways to write an absolute path or pattern, each component in either form. None for ASCII. */
void accents_other_spellings(const char *path, struct strings *out);
