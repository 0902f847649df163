/* Reading JSON as people save it. */
#include <string.h>

#include "base/json.h"
#include "runner.h"

#define BYTES(text) text, sizeof(text) - 1

static json_t *read_bytes(const char *data, size_t length, struct json_fault *ret_fault)
{
	_cleanup_buffer_ struct buffer bytes = {0};

	buffer_append(&bytes, data, length);
	return json_read_forgiving(&bytes, 0, ret_fault);
}

static const struct {
	const char *data;
	size_t length;
	const char *strict;
} accepted[] = {
	{BYTES("\xef\xbb\xbf[1]"), "[1]"},
	{BYTES("\xff\xfe[\0\"\0\xe9\0\"\0]\0"), "[\"\\u00e9\"]"},
	{BYTES("\xfe\xff\0[\0]"), "[]"},
	{BYTES("[\0]\0"), "[]"},
	{BYTES("\0[\0]"), "[]"},
	{BYTES("\xff\xfe\0\0[\0\0\0]\0\0\0"), "[]"},
	{BYTES("[1, // \"one\r\n2, # two\r3 /* ] */]"), "[1, 2, 3]"},
	{BYTES("{\"a\": [1, /* last */ ],\n}"), "{\"a\": [1]}"},
	{BYTES("[\"/* a */ // # ,]\"]"), "[\"/* a */ // # ,]\"]"},
	{BYTES("[\"\\\"//\", \"\\\\\", ]"), "[\"\\\"//\", \"\\\\\"]"},
	{BYTES("[\"\\ud83d\\ude00\"]"), "[\"\\ud83d\\ude00\"]"},
	{BYTES("[\"\\ud83d\", \"\\ude00\"]"), "[\"\\ufffd\", \"\\ufffd\"]"},
};

START_TEST(variant_reads_as_strict_json)
{
	struct json_fault fault = {0};
	_cleanup_json_ json_t *value = read_bytes(accepted[_i].data, accepted[_i].length, &fault);
	_cleanup_json_ json_t *strict = json_loads(accepted[_i].strict, 0, NULL);

	ck_assert_msg(value, "%s", fault.text);
	ck_assert(json_equal(value, strict));
}
END_TEST

static const struct {
	const char *data;
	size_t length;
	int line;
} refused[] = {
	{BYTES(""), 1},
	{BYTES("[,]"), 1},
	{BYTES("[1,,]"), 1},
	{BYTES("[1] [2]"), 1},
	{BYTES("[1] /* open"), 1},
	{BYTES("[\"\\"), 1},
	{BYTES("[\"\\ud8"), 1},
	{BYTES("[\"\xe9\"]"), 1},
	{BYTES("\xff\xfe[\0\n\0]"), 2},
	{BYTES("/* a\nb */\r\n[\r1 2]"), 4},
};

START_TEST(fault_has_its_line)
{
	struct json_fault fault = {0};

	ck_assert_ptr_null(read_bytes(refused[_i].data, refused[_i].length, &fault));
	ck_assert_int_eq(fault.line, refused[_i].line);
	ck_assert_str_ne(fault.text, "");
}
END_TEST

START_TEST(depth_is_limited_to_64)
{
	_cleanup_json_ json_t *deepest = NULL;
	struct json_fault fault;
	char text[130];

	memset(text, '[', 65);
	memset(text + 65, ']', 65);
	deepest = read_bytes(text + 1, 128, &fault);
	ck_assert_ptr_nonnull(deepest);
	ck_assert_ptr_null(read_bytes(text, 130, &fault));
	ck_assert_ptr_nonnull(strstr(fault.text, "64"));
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, variant_reads_as_strict_json, accepted);
	add_table(tests, fault_has_its_line, refused);
	tcase_add_test(tests, depth_is_limited_to_64);
}
