/* JSON Pointers with `*`. */
#include "fixture.h"
#include "policy/pointer.h"

static const char document[] = "{'list': [{'root': 'a'}, {'root': 7}, {}, {'root': 'b'}], 'map': {'x': 'c', 'y': 'd'},"
			       "'a/b': 'e', '~1': 'f', '': 'g', '0': 'h', '*x': 'i'}";

static const struct {
	const char *pointer, *found;
} searches[] = {
	{"/list/*/root", "ab"}, {"/list/3/root", "b"}, {"/list/4/root", ""}, {"/list/-1/root", ""},
	{"/list", ""},          {"/map/*", "cd"},      {"/map/x/*", ""},     {"/*/*/root", "ab"},
	{"/a~1b", "e"},         {"/~01", "f"},         {"/", "g"},           {"/0", "h"},
	{"/*x", "i"},           {"/none/*", ""},
};

START_TEST(pointer_finds_strings_in_order)
{
	_cleanup_buffer_ struct buffer text = fixture_json(document);
	_cleanup_json_ json_t *value = json_loads(text.data, 0, NULL);
	_cleanup_json_ json_t *found = json_array();
	json_t *string;
	size_t i;

	ck_assert(value && pointer_is_valid(searches[_i].pointer));
	pointer_find_strings(value, searches[_i].pointer, found);
	buffer_truncate(&text, 0);
	json_array_foreach (found, i, string)
		buffer_add(&text, json_string_value(string));
	ck_assert_str_eq(text.data, searches[_i].found);
}
END_TEST

static const char *const invalid[] = {"", "list", "/a~", "/a~2"};

START_TEST(malformed_pointer_is_invalid)
{
	ck_assert(!pointer_is_valid(invalid[_i]));
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, pointer_finds_strings_in_order, searches);
	add_table(tests, malformed_pointer_is_invalid, invalid);
}
