#include "policy/size-limits.h"

#include "base/alloc.h"
#include "base/text.h"

#define UNIT_BITS 10
/* Larger than any memory or disk, and exact in every reader of JSON. */
#define LARGEST_SIZE ((uint64_t)1 << 50)

static const char *const units[] = {"", "K", "M", "G", "T"};

/* 0 if `value` is not a size. */
static uint64_t parse_size(const json_t *value)
{
	const char *text = json_string_value(value);
	_cleanup_free_ char *digits = NULL;
	uint64_t number = (uint64_t)json_integer_value(value);
	size_t length;

	if (!text)
		return number <= LARGEST_SIZE ? number : 0;
	length = strspn(text, "0123456789");
	digits = xasprintf("%.*s", (int)length, text);
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (text_equal(text + length, units[i]) &&
		    text_to_number(digits, LARGEST_SIZE >> (i * UNIT_BITS), &number) == 0)
			return number << (i * UNIT_BITS);
	return 0;
}

/* The canonical form is a string, in the largest unit that leaves a whole number. */
static json_t *read_size(struct policy_parser *parser, _unused_ const struct field *field, json_t *value)
{
	uint64_t size = parse_size(value);
	size_t unit = 0;

	/* To tmpfs, 0 would mean no limit at all. */
	if (!size)
		return field_invalid(parser, "must be a size from 1 byte to 1024T: a whole number, alone or with K, M, "
					     "G or T, as in \"512M\"");
	for (; unit + 1 < COUNT_OF(units) && size % (1 << UNIT_BITS) == 0; unit++)
		size >>= UNIT_BITS;
	return json_sprintf("%ju%s", (uintmax_t)size, units[unit]);
}

const struct field limits_fields[] = {
	{"scratch", read_size},
	{"record", read_size},
	{0},
};

uint64_t policy_limit(const json_t *policy, const char *name)
{
	return parse_size(json_object_get(json_object_get(policy, "limits"), name));
}
