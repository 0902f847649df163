/* Reading the members of a policy's objects from a table. Each reader gives a member's canonical value. */
#pragma once

#include "policy/policy.h"

/* The state of parsing one policy. */
struct policy_parser {
	const struct pattern_origin *origin; /* NULL if the paths are canonical patterns already */
	bool partial; /* one layer: required keys may come from another, and a default may override another's value */
	bool key_unknown;  /* the error is about a key that is in no table */
	size_t rule_count; /* paths parsed so far, for POLICY_RULE_LIMIT */
	struct error *err;
};

struct field;
/* Returns a new reference: JSON null to leave the member out, or NULL after an error. */
typedef json_t *field_reader(struct policy_parser *parser, const struct field *field, json_t *value);

struct field {
	const char *key;
	field_reader *read;
	bool required;
	enum pattern_kind pattern;   /* for field_path */
	field_reader *element;       /* for field_list */
	const char *const *choices;  /* for field_choice; the first is the default of a field that is not required */
	const struct field *members; /* for field_object; ends with an empty entry */
};

field_reader field_object, field_list, field_path, field_choice, field_flag, field_string, field_count;

/* A list's elements in order and without repeats, or JSON null if it has none. */
json_t *field_sorted(const json_t *list);
/* Says that the error is in the member `key`: in its message, and in its detail "key". Returns NULL. */
json_t *field_blame(struct policy_parser *parser, const char *key);

#define field_invalid(parser, ...) (error_set((parser)->err, ERR_POLICY_INVALID, __VA_ARGS__), (json_t *)NULL)
