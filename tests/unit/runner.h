/* The main() of every unit test. A test program defines add_tests(), and each row of a table counts as one test. */
#pragma once

#include <check.h>

#include "base/alloc.h"

#define add_table(tests, test, table) tcase_add_loop_test(tests, test, 0, (int)COUNT_OF(table))

void add_tests(TCase *tests);
