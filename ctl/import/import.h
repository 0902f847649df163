/*
 * Converts another tool's settings into a policy that grants no more than they did. What a policy cannot express is
 * narrowed, with a note. The file may hold secrets, so only its paths, key names and bot names are ever printed.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct import_request {
	const char *file;
	const char *home;      /* NULL if unknown */
	const char *bot;       /* botmux; may be NULL */
	const char *directory; /* the working directory, without links; not for botmux */
	bool directory_given;
};

struct draft;
/* Returns a negative value with draft->err set. */
typedef int importer(struct draft *draft, json_t *settings, const struct import_request *request);

importer import_botmux, import_claude_code, import_sandbox_runtime;

/* The notes are [{"kind","text"}]; the kind is "left out", "narrowed" or "note". */
int import_policy(importer *tool, const struct import_request *request, json_t **ret_policy, json_t **ret_notes,
		  struct error *err);
