/*
 * Translates bubblewrap's command line into ordinary policies, one for each view, and the mounts that remain for
 * bubblewrap. It is a pure function of the command line, the policy given to `wrap` and what the machine answers.
 */
#pragma once

#include "wrap/plan.h"

struct translation {
	struct mounts mounts;
	struct plan plan;
	json_t *views; /* [{"policy", "mount_points"}]: a canonical policy, and the spec's member of that name */
};

#define _cleanup_translation_ _cleanup_(translation_clear)

/* Fails for a canonical policy that has a key which `wrap` cannot honour. */
int translate_check_policy(const json_t *policy, struct error *err);
/* What every view has of the policy given to `wrap`. */
json_t *translate_policy(const json_t *given);
/* The patterns of all that the command line binds for writing. A link there is not to be trusted. */
json_t *translate_writable(const struct command_line *line, const struct machine *machine);

/* `rules` are those of translate_policy(given). Clear `ret` after a failure too. */
int translate(const struct command_line *line, const struct machine *machine, const json_t *given,
	      const struct rules *rules, struct translation *ret, struct error *err);
void translation_clear(struct translation *translation);
