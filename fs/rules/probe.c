#include "rules/probe.h"

static int stat_entry(const struct rules *rules, int dir_fd, const char *name, struct host_stat *ret)
{
	int r = dir_fd < 0 ? dir_fd : host_stat(dir_fd, name, ret);

	/* The decision knows isoview's directories by their paths; a bind mount on the host gives them others. */
	for (size_t i = 0; r == 0 && i < COUNT_OF(rules->reserved); i++)
		if (rules->reserved[i].st.st_mode && host_same_file(ret, &rules->reserved[i]))
			r = -EDEADLK;
	return r;
}

void entry_probe(const struct rules *rules, const struct decision *decision, int dir_fd, const char *name,
		 struct view_entry *ret)
{
	*ret = (struct view_entry){0};
	decide_entry(decision, name, decision_needs_host(decision) ? stat_entry(rules, dir_fd, name, &ret->stat) : 0,
		     ret);
}
