/*
 * What `isoctl wrap` tells isoview-bwrap. It keeps them in a directory of the state directory, beside a script named
 * `bwrap`, so that they hold in a program that clears its environment. The directory is named by its content, and is
 * never removed: a program that still had it on its PATH would then silently find the real bubblewrap.
 */
#pragma once

#include "policy/load.h"
#include "session/dirs.h"

/* The script's path, for an isoview-bwrap that is called by its own. */
#define WRAP_VARIABLE "ISOVIEW_WRAP"

struct wrap_settings {
	const char *session, *session_from; /* at most one is set */
	char *bwrap;                        /* the real one */
	char *script_dir;                   /* NULL unless they come from `isoctl wrap` */
	struct dirs dirs;                   /* the same */
	struct loaded_policy policy;
	json_t *json; /* holds the strings that are not freed */
};

#define _cleanup_wrap_settings_ _cleanup_(wrap_settings_clear)

/* As policy_load(), but existence is shown unless a layer says otherwise, and a key that `wrap` cannot honour fails. */
int wrap_load_policy(const struct policy_request *request, struct loaded_policy *ret, struct error *err);
/* Checks the id, and finds the real bubblewrap. */
int wrap_settings_complete(struct wrap_settings *settings, struct error *err);
/* Sets `script_dir`. */
int wrap_settings_save(struct wrap_settings *settings, struct error *err);
/* From beside `script`, or if that is NULL, as the environment says. Clear `ret` after a failure too. */
int wrap_settings_load(const char *script, struct wrap_settings *ret, struct error *err);
void wrap_settings_clear(struct wrap_settings *settings);

/* Returns `search_path` without the script's directory. */
char *wrap_settings_strip_path(const struct wrap_settings *settings, const char *search_path);
