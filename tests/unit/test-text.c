/* Making a session's text safe to print. */
#include "base/text.h"
#include "runner.h"

static const struct {
	const char *text, *utf8, *printable;
} escapes[] = {
	{"a b", "a b", "a b"},
	{"\xc3\xa9\xf0\x9f\x98\x80", "\xc3\xa9\xf0\x9f\x98\x80", "\xc3\xa9\xf0\x9f\x98\x80"},
	{"\n\x1b[2J\x7f", "\n\x1b[2J\x7f", "\\x0a\\x1b[2J\\x7f"},
	{"\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b"},
	{"\xe2\x80\x8f", "\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
	{"\xff", "\\xff", "\\xff"},
	{"\xe2\x82", "\\xe2\\x82", "\\xe2\\x82"},
	{"\xc0\xaf", "\\xc0\\xaf", "\\xc0\\xaf"},
	{"\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80"},
	{"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\xf4\\x90\\x80\\x80"},
};

START_TEST(text_is_escaped)
{
	_cleanup_free_ char *utf8 = text_to_utf8(escapes[_i].text);
	_cleanup_free_ char *printable = text_printable(escapes[_i].text);

	ck_assert_str_eq(utf8, escapes[_i].utf8);
	ck_assert_str_eq(printable, escapes[_i].printable);
	ck_assert_int_eq(text_is_utf8(escapes[_i].text), text_equal(escapes[_i].text, utf8));
}
END_TEST

static const struct {
	const char *text, *quoted;
} words[] = {
	{"/a/b-1.txt", "/a/b-1.txt"}, {"", "''"}, {"a b", "'a b'"}, {"~", "'~'"}, {"$a", "'$a'"},
	{"it's", "'it'\\''s'"},
};

START_TEST(word_is_quoted_for_a_shell)
{
	_cleanup_free_ char *quoted = text_shell_quote(words[_i].text);

	ck_assert_str_eq(quoted, words[_i].quoted);
}
END_TEST

static const char *const not_numbers[] = {"", "-1", "+1", " 1", "1 ", "0x1", "101", "18446744073709551616"};

START_TEST(only_a_plain_number_in_range_is_read)
{
	uint64_t number = 0;

	ck_assert_int_eq(text_to_number("100", 100, &number), 0);
	ck_assert_int_eq(text_to_number(not_numbers[_i], 100, &number), -EINVAL);
	ck_assert_uint_eq(number, 100);
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, text_is_escaped, escapes);
	add_table(tests, word_is_quoted_for_a_shell, words);
	add_table(tests, only_a_plain_number_in_range_is_read, not_numbers);
}
