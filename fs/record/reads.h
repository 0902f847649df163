/*
 * Recording reads. A read counts when the kernel asks for the file's content, so until then the file must be neither in
 * the kernel's cache nor opened with passthrough.
 */
#pragma once

#include "nodes/view.h"

bool record_has_reads(const struct view *view);
/* Call it before content goes to the session. If it fails, so must the read. */
int record_read(struct view *view, const struct node *node, const struct decision *decision);
/* Whether an open file with these flags has to be read through requests. */
bool record_awaits_read(struct view *view, const struct node *node, const struct decision *decision,
			const struct host_stat *stat, int flags);
/* For a file that has just been opened. With passthrough its reads cannot be seen, so the open counts as one. */
int record_passthrough(struct view *view, const struct node *node, const struct decision *decision,
		       const struct host_stat *stat, int flags);
