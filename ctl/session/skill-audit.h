/* Comparing the files of verified skills with the list of digests, as the view would, for status, check and explain. */
#pragma once

#include "rules/probe.h"

/* The digest of the regular file at the host's `path`. -EINVAL for another type, -EFBIG for one that is too large. */
int audit_digest(const struct host *host, const char *path, struct digest *ret);
/* Completes an entry that is SYNTHETIC_VERIFIED with what its lookup would find. */
void audit_entry(const struct host *host, const char *path, const struct decision *decision, struct view_entry *entry);
/* Marks each skill as unverified that has a file or link which would be refused for its digest. It reads them all. */
void audit_skills(struct rules *rules);
