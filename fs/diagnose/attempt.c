#include "diagnose/attempt.h"

int attempt_run(const struct spec *spec, struct question question, struct attempt *ret, struct error *err)
{
	*ret = (struct attempt){question, rules_new(spec, NULL, NULL)};
	if (question.sandbox && layout_plan(ret->rules, "", &ret->layout, err) < 0)
		return -1;
	walk_open(&(struct standpoint){ret->rules, question.sandbox ? &ret->layout : NULL}, question.path,
		  question.write, &ret->walk);
	return 0;
}

void attempt_clear(struct attempt *attempt)
{
	walk_clear(&attempt->walk);
	layout_clear(&attempt->layout);
	rules_free(TAKE(attempt->rules));
}
