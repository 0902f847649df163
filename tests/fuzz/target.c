#include "target.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

const struct pattern_origin target_origin = {FUZZ_HOME, FUZZ_HOME "/policies"};

void target_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
	abort();
}

struct buffer target_bytes(const uint8_t *data, size_t size)
{
	struct buffer bytes = {0};

	buffer_append(&bytes, data, size);
	return bytes;
}

char *target_line(const uint8_t **data, size_t *size)
{
	const uint8_t *end = memchr(*data, '\n', *size);
	size_t length = end ? (size_t)(end - *data) : *size;
	char *line = xstrndup((const char *)*data, length);

	*data += length + !!end;
	*size -= length + !!end;
	return line;
}

void target_check_error(const struct error *err)
{
	_cleanup_json_ json_t *json = NULL;
	_cleanup_free_ char *text = NULL;

	REQUIRE(err->code != ERR_NONE && *err->message && *error_next_step(err));
	json = error_to_json(err);
	text = json_dumps(json, 0);
	REQUIRE(text && text_is_utf8(text));
}

void target_spec(json_t *policy, struct spec *ret_spec)
{
	_cleanup_json_ json_t *json =
		json_pack("{s:O, s:s, s:s, s:s, s:s, s:s}", "policy", policy, "session", FUZZ_SESSION, "policy_digest",
			  "", "home", FUZZ_HOME, "state_dir", FUZZ_HOME "/state", "runtime_dir", FUZZ_HOME "/run");

	REQUIRE(spec_from_json(json, ret_spec) == 0);
}
