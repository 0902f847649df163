/* What a name in a view is: the decision, joined with what the host has there. The view and `explain` both ask here. */
#pragma once

#include "rules/rules.h"

struct view_entry {
	int error; /* 0, or the negative errno that a lookup gets */
	enum reason reason;
	enum made made; /* MADE_NOTHING for the host's own file */
	struct host_stat stat;
};

/* Whether entry_probe() will look at the host, and so needs the directory. */
bool entry_needs_host(const struct decision *decision);
/* `dir_fd` is the host directory that holds `name`, or the negative errno of opening it. */
void entry_probe(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
		 struct view_entry *ret);
/* The S_IFMT bits that the session sees, or 0 if the lookup fails. */
mode_t entry_type(const struct view_entry *entry);
/* Whether a lookup that failed is a refusal, and belongs in the log. */
bool entry_is_refusal(const struct view_entry *entry);
/* Whether a directory that exists in the view can be listed. */
bool entry_is_listable(const struct decision *decision);
