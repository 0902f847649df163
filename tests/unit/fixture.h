/* Policies for tests, laid onto a real temporary home. In the JSON that these take, ' stands for ". */
#pragma once

#include "rules/rules.h"
#include "runner.h"

/* Gives each test an empty home, which is also its working directory. isoview's own are "state" and "run" in it. */
void fixture_add_home(TCase *tests);
char *fixture_path(const char *name);
/* Makes the missing directories too. */
void fixture_write(const char *name, const char *json);
struct buffer fixture_json(const char *json);
/* The rules of session "me" under a policy with these members and no base profile. */
struct rules *fixture_rules(const char *members);
void fixture_decide(const struct rules *rules, const char *name, struct decision *ret);
