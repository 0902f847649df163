/* Lists of digests as people save them. */
#include "base/alloc.h"
#include "policy/digest-list.h"
#include "runner.h"

#define HEX "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
#define UPPER "00112233445566778899AABBCCDDEEFF00112233445566778899AABBCCDDEEFF"

/* `result` is the paths, each in brackets, or the start of the fault. */
static const struct {
	const char *text, *result;
} lists[] = {
	{"", ""},
	{HEX "  a\n" HEX " *b\n" HEX " c\n" HEX "\td", "[a][b][c][d]"},
	{"\xef\xbb\xbf" UPPER "  a\r\n\r\n \t\n# note\r  " HEX "  b c \t\xc2\xa0\r\n", "[a][b c]"},
	{HEX "  *a\n" HEX " **b\n" HEX " * c", "[*a][*b][ c]"},
	{"\\" HEX "  a\\\\b\\nc\\rd", "[a\\b\nc\rd]"},
	{"SHA256 (a (1) = b ) = " HEX "\nSHA2-256(c)= " HEX "\n\\SHA256 (d\\ne) = " HEX, "[a (1) = b ][c][d\ne]"},
	{"\r\n\r\n" HEX, "line 3: it is not a SHA-256 digest and a path"},
	{HEX "  \n", "line 1: it is not a SHA-256 digest and a path"},
	{"a  " HEX, "line 1: its digest does not have the 64 digits"},
	{HEX "00  a", "line 1: its digest does not have the 64 digits"},
	{"MD5 (a) = 00112233445566778899aabbccddeeff", "line 1: it is not"},
	{"SHA256 (a) " HEX, "line 1: it is not"},
	{HEX "  a\n" HEX "  a\\b", "line 2: its path has a backslash"},
	{"\\" HEX "  a\\", "line 1: its path has an escape"},
	{HEX "  ~/a", "line 1: its path starts with ~"},
};

static const char *note(void *data, char *path, const struct digest *digest)
{
	ck_assert_str_eq(digest->hex, HEX);
	buffer_printf(data, "[%s]", path);
	return NULL;
}

START_TEST(list_gives_its_paths_or_names_the_line)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_buffer_ struct buffer paths = {0};
	_cleanup_free_ char *fault = NULL;

	buffer_add(&bytes, lists[_i].text);
	fault = digest_list_parse(&bytes, note, &paths);
	if (fault && *lists[_i].result == 'l' && strlen(fault) > strlen(lists[_i].result))
		fault[strlen(lists[_i].result)] = '\0';
	ck_assert_str_eq(fault ? fault : buffer_text(&paths), lists[_i].result);
}
END_TEST

START_TEST(nul_byte_does_not_cut_a_list_short)
{
	static const char text[] = HEX "  a\n" HEX "  b\0" HEX "  c";
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_buffer_ struct buffer paths = {0};
	_cleanup_free_ char *fault = NULL;

	buffer_append(&bytes, text, sizeof(text));
	fault = digest_list_parse(&bytes, note, &paths);
	ck_assert_pstr_eq(fault, "line 2: it has a NUL byte; run sha256sum without --zero");
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, list_gives_its_paths_or_names_the_line, lists);
	tcase_add_test(tests, nul_byte_does_not_cut_a_list_short);
}
