/* The input is two lines: a pattern as a policy spells it, and a file's name. */
#include "base/path.h"
#include "base/text.h"
#include "target.h"

static void check_pattern(const char *text, enum pattern_kind kind, const char *name)
{
	_cleanup_error_ struct error err = {0};
	_cleanup_free_ char *pattern = NULL;
	_cleanup_free_ char *again = NULL;

	if (pattern_parse(text, kind, &target_origin, &pattern, &err) < 0) {
		target_check_error(&err);
		return;
	}
	REQUIRE(*pattern == '/' && (kind != PATTERN_LITERAL || !pattern_has_wildcard(pattern)));
	REQUIRE(pattern_parse(pattern, kind, &(struct pattern_origin){"/other", "/other"}, &again, &err) == 0);
	REQUIRE(text_equal(pattern, again));
	component_foreach (component, again) {
		_cleanup_free_ char *own = pattern_substitute(component, FUZZ_SESSION, FUZZ_SESSION);
		_cleanup_free_ char *others = pattern_substitute(component, PATTERN_OTHER_ID, PATTERN_ANY_ID);
		_cleanup_free_ char *spelled = pattern_unescape(own);
		bool matches = pattern_match(own, name, FUZZ_SESSION);

		REQUIRE(!text_equal(spelled, ".") && !text_equal(spelled, ".."));
		REQUIRE(pattern_match(own, spelled, FUZZ_SESSION));
		REQUIRE(pattern_has_wildcard(own) || matches == text_equal(name, spelled));
		REQUIRE(!matches || text_ends_with(name, pattern_literal_end(own)));
		REQUIRE(!pattern_match(others, name, FUZZ_SESSION) ||
			text_ends_with(name, pattern_literal_end(others)));
	}
}

/* Text from a home directory or a manifest must never act as a pattern. */
static void check_literal(const char *name)
{
	_cleanup_free_ char *escaped = pattern_escape(name);
	_cleanup_free_ char *path = pattern_path(escaped, FUZZ_SESSION);

	REQUIRE(!pattern_has_wildcard(escaped) && !pattern_has_session(escaped));
	REQUIRE(text_equal(path, name));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *text = target_line(&data, &size);
	_cleanup_free_ char *name = target_line(&data, &size);

	for (enum pattern_kind kind = PATTERN_LITERAL; kind <= PATTERN_CARVE_OUT; kind++)
		check_pattern(text, kind, name);
	check_literal(name);
	return 0;
}
