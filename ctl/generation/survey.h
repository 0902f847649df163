/*
 * Everything that runs for a session, found by every trace that isoview leaves: the records, the supervisor's claim on
 * the name, the cgroups and tmux. A look that fails is GEN_REFUSED, never "gone".
 */
#pragma once

#include "base/identity.h"
#include "generation/generation.h"
#include "generation/tmux.h"

struct survey {
	struct identity boot;
	json_t *records;
	const json_t *latest; /* NULL if there is none */
	/* Identities of what is alive. `others` are commands and the processes of panes. */
	struct strings supervisors, others;
	struct strings cgroups; /* that exist, empty or not */
	bool populated;
	bool in_tmux;    /* tmux has a session of this name, be its panes dead */
	bool holds_pane; /* the latest record's pane is one of them, and has the same process */
};

#define _cleanup_survey_ _cleanup_(survey_clear)

/* `ret` is {0} or an earlier survey. tmux is asked if `ask_tmux`, or if a record points there. */
int survey_take(struct registry *registry, const char *id, bool ask_tmux, struct survey *ret, struct error *err);
void survey_clear(struct survey *survey);

bool survey_found_process(const struct survey *survey);
/* Whether the latest record's process runs, where the record says, and no other generation's does. */
bool survey_is_proved(const struct survey *survey);
/* Whether a process looks as it does while it ends: a part of what the latest record names is gone, and a part not. */
bool survey_is_changing(const struct survey *survey);
/* Whether this process descends from one that was found, and so would end with it. */
bool survey_holds_caller(const struct survey *survey);
/* GEN_REFUSED if the latest record is of a process that only the program which started it can find. */
int survey_check_own(const struct survey *survey, const char *id, struct error *err);
