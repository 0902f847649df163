#include "diagnose/attempt.h"

#include "base/text.h"

int attempt_run(const struct spec *spec, struct question question, struct attempt *ret, struct error *err)
{
	*ret = (struct attempt){question, rules_new(spec, NULL, NULL)};
	if (question.sandbox && layout_plan(ret->rules, "", &ret->layout, err) < 0)
		return -1;
	walk_open(&(struct path_context){ret->rules, question.sandbox ? &ret->layout : NULL}, question.path,
		  question.write, &ret->walk);
	return 0;
}

void attempt_clear(struct attempt *attempt)
{
	walk_clear(&attempt->walk);
	layout_clear(&attempt->layout);
	rules_free(TAKE(attempt->rules));
}

int attempt_program(const struct spec *spec, const char *path)
{
	_cleanup_attempt_ struct attempt attempt = {0};
	_cleanup_error_ struct error ignored = {0};

	if (attempt_run(spec, (struct question){path, .sandbox = true}, &attempt, &ignored) < 0)
		return 0;
	/* The attempt reads, and a program need not be readable. */
	return attempt.walk.reason == REASON_HOST_PERMISSIONS ? 0 : attempt.walk.error;
}

int attempt_directory(const struct spec *spec, const char *path)
{
	_cleanup_attempt_ struct attempt attempt = {0};
	_cleanup_error_ struct error ignored = {0};
	const struct path_state *state = &attempt.walk.state;

	if (attempt_run(spec, (struct question){path, .sandbox = true}, &attempt, &ignored) < 0)
		return 0;
	/* The attempt lists, and a directory can be entered without that. */
	if (S_ISDIR(state->type) && text_equal(attempt.walk.stop, attempt.walk.resolved))
		return 0;
	return attempt.walk.error ? attempt.walk.error : -ENOTDIR;
}
