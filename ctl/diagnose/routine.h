/*
 * Recognizes the refusals that most programs cause and survive, such as the loader's lookup of /etc/ld.so.preload. They
 * stay in the log, and are only left out of what is shown to a person, or shown last.
 *
 * routine.json has the fnmatch() patterns, by program: "system" and "settings" for lookups, "writes" for writes in a
 * read grant.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum probe_kind {
	PROBE_NONE,
	PROBE_SYSTEM,   /* it hardly ever changes what a program does */
	PROBE_SETTINGS, /* it does if the host has something there */
};

/* `refusal` is a line of the log. */
enum probe_kind refusal_probe_kind(const json_t *refusal);
bool refusal_is_routine(const json_t *refusal);
/* Whether the host is known to have nothing at the refused path now. */
bool refusal_is_of_nothing(const json_t *refusal);
/* A routine probe of what the host lacks: no grant could have changed what the program found. */
bool refusal_is_harmless(const json_t *refusal);
