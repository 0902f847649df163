/* patch_split(): the sections that it reads from a patch, and the code and message of each refusal. */
#include "handoff/patch.h"
#include "runner.h"

/* A string literal and its length, so that it may hold a NUL. */
#define BYTES(literal) literal, sizeof(literal) - 1

#define START "diff --git a/f b/f\n"
#define HEADER START "index 1111111..2222222 100644\n--- a/f\n+++ b/f\n"
#define HUNK "@@ -1 +1 @@\n-old\n+new\n"
#define BINARY_HUNK "GIT binary patch\nliteral 0\nHcmV?d00001\n\n"
#define SIGNATURE "-- \n2.39.5\n\n"

#define DAMAGED(line) "the line \"" line "\" is damaged, or contradicts the lines before it"
#define NAMELESS(line) "cannot tell which file \"" line "\" is about"
#define NOT_A_DIFF "the patch is not the output of git diff"
#define NOT_A_HUNK "what follows the header of f is not a hunk"

struct expected_section {
	enum section_kind kind;
	const char *from, *to;
	unsigned old_mode, new_mode;
	const char *body; /* NULL for none */
	bool binary;
};

/* clang-format off */
static const struct {
	const char *bytes;
	size_t length;
	struct expected_section sections[3]; /* up to the first without a name */
} accepted[] = {
	/* Each kind of change. */
	{BYTES(HEADER HUNK), {{SECTION_EDIT, "f", "f", MODE_FILE, 0, HUNK}}},
	{BYTES(START "old mode 100644\nnew mode 100755\n"), {{SECTION_EDIT, "f", "f", MODE_FILE, MODE_PROGRAM}}},
	{BYTES(START "dissimilarity index 100%\n--- a/f\n+++ b/f\n" HUNK), {{SECTION_EDIT, "f", "f", 0, 0, HUNK}}},
	{BYTES(START "new file mode 100644\nindex 0000000..e69de29\n"), {{SECTION_ADD, "f", "f", 0, MODE_FILE}}},
	{BYTES(START "new file mode 120000\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+x\n"),
	 {{SECTION_ADD, "f", "f", 0, MODE_LINK, "@@ -0,0 +1 @@\n+x\n"}}},
	{BYTES(START "deleted file mode 160000\n--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"),
	 {{SECTION_DELETE, "f", "f", MODE_SUBMODULE, 0, "@@ -1 +0,0 @@\n-x\n"}}},
	{BYTES("diff --git a/f b/d/g\nsimilarity index 100%\nrename from f\nrename to d/g\n"),
	 {{SECTION_RENAME, "f", "d/g"}}},
	{BYTES("diff --git a/f b/g\ncopy from f\ncopy to g\nindex 1111111..2222222 100755\n--- a/f\n+++ b/g\n" HUNK),
	 {{SECTION_COPY, "f", "g", MODE_PROGRAM, 0, HUNK}}},
	{BYTES(START "index 1111111..2222222 100644\n" BINARY_HUNK),
	 {{SECTION_EDIT, "f", "f", MODE_FILE, 0, BINARY_HUNK, true}}},

	/* Names. */
	{BYTES("diff --git a/x y b/x y\n--- a/x y\t\n+++ b/x y\t\n" HUNK), {{SECTION_EDIT, "x y", "x y", 0, 0, HUNK}}},
	{BYTES("diff --git a/x b/y b/x b/y\n"), {{SECTION_EDIT, "x b/y", "x b/y"}}},
	{BYTES("diff --git i/d/f w/d/f\n"), {{SECTION_EDIT, "d/f", "d/f"}}},
	{BYTES("diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\n"), {{SECTION_EDIT, "caf\303\251", "caf\303\251"}}},
	{BYTES("diff --git a/f b/g\nrename from f\nrename to \"\\a\\b\\f\\n\\r\\t\\v\\\\\\\"\\001\\377\"\n"),
	 {{SECTION_RENAME, "f", "\a\b\f\n\r\t\v\\\"\001\377"}}},
	/* An unsafe name is passed on unchanged, for the judge to report. */
	{BYTES("diff --git a/../f b/../f\n"), {{SECTION_EDIT, "../f", "../f"}}},

	/* Where a section starts and ends. */
	{BYTES(HEADER HUNK "diff --git a/g b/g\nnew file mode 100755\ndiff --git a/h b/h\n" BINARY_HUNK),
	 {{SECTION_EDIT, "f", "f", MODE_FILE, 0, HUNK},
	  {SECTION_ADD, "g", "g", 0, MODE_PROGRAM},
	  {SECTION_EDIT, "h", "h", 0, 0, BINARY_HUNK, true}}},
	{BYTES(HEADER "@@ -1 +1 @@\n--- a/g\n+diff --git a/g b/g\n"),
	 {{SECTION_EDIT, "f", "f", MODE_FILE, 0, "@@ -1 +1 @@\n--- a/g\n+diff --git a/g b/g\n"}}},
	{BYTES("Subject: [PATCH] Add f\n\n---\n f | 0\n\n" START "new file mode 100644\n" SIGNATURE),
	 {{SECTION_ADD, "f", "f", 0, MODE_FILE}}},
	{BYTES(START "new file mode 100644\n\n\n"), {{SECTION_ADD, "f", "f", 0, MODE_FILE}}},
	{BYTES(HEADER "@@ -1 +1 @@\n-a\0b\n+a\1b\n"),
	 {{SECTION_EDIT, "f", "f", MODE_FILE, 0, "@@ -1 +1 @@\n-a\0010b\n+a\0011b\n"}}},
};

static const struct {
	const char *bytes;
	size_t length;
	const char *message, *hint;
} refused[] = {
	/* Not a whole git diff. */
	{BYTES(""), "the patch is empty, so it changes nothing"},
	{BYTES("\n"), NOT_A_DIFF},
	{BYTES("\0\n"), NOT_A_DIFF},
	{BYTES("--- a/f\n+++ b/f\n" HUNK), NOT_A_DIFF},
	{BYTES("--- a/g\n+++ b/g\n" HUNK HEADER HUNK), NOT_A_DIFF},
	{BYTES(" " HEADER HUNK), NOT_A_DIFF},
	{BYTES(HEADER "@@ -1 +1 @@\n-old\n+ne"), "the patch is cut short: its last line has no end"},

	/* Names. */
	{BYTES("diff --git \n"), NAMELESS("diff --git ")},
	{BYTES("diff --git f f\n"), NAMELESS("diff --git f f")},
	{BYTES("diff --git a/f b/g\n"), NAMELESS("diff --git a/f b/g")},
	{BYTES("diff --git a/f_b/f\n"), NAMELESS("diff --git a/f_b/f")},
	{BYTES("diff --git a/f b/g\nrename from f\n"), NAMELESS("diff --git a/f b/g")},
	{BYTES("diff --git a/f b/g\ncopy to g\n"), NAMELESS("diff --git a/f b/g")},
	{BYTES(START "rename to \"open\n"), DAMAGED("rename to \"open")},
	{BYTES(START "rename to \"open\\\n"), DAMAGED("rename to \"open\\")},
	{BYTES(START "rename to \"\\q\"\n"), DAMAGED("rename to \"\\q\"")},
	{BYTES(START "rename to \"\\12\"\n"), DAMAGED("rename to \"\\12\"")},
	{BYTES(START "rename to \"\\401\"\n"), DAMAGED("rename to \"\\401\"")},
	{BYTES(START "rename to \"a\\000b\"\n"), DAMAGED("rename to \"a\\000b\"")},
	{BYTES(START "rename to a\0b\n"), DAMAGED("rename to a\0010b")},

	/* Modes. */
	{BYTES(START "old mode 100600\n"), DAMAGED("old mode 100600")},
	{BYTES(START "new mode 104755\n"), DAMAGED("new mode 104755")},
	{BYTES(START "new mode \n"), DAMAGED("new mode ")},
	{BYTES(START "new mode 100644x\n"), DAMAGED("new mode 100644x")},
	{BYTES(START "new mode 40000100644\n"), DAMAGED("new mode 40000100644")}, /* 100644 in its low 32 bits */
	{BYTES(START "new file mode 040000\n"), DAMAGED("new file mode 040000")},
	{BYTES(START "deleted file mode 0\n"), DAMAGED("deleted file mode 0")},
	{BYTES(START "index 1111111..2222222 644\n"), DAMAGED("index 1111111..2222222 644")},

	/* Lines that contradict each other. */
	{BYTES(START "new file mode 100644\ndeleted file mode 100644\n"), DAMAGED("deleted file mode 100644")},
	{BYTES(START "deleted file mode 100644\nnew file mode 100644\n"), DAMAGED("new file mode 100644")},
	{BYTES(START "new file mode 100644\ncopy from g\n"), DAMAGED("copy from g")},
	{BYTES(START "rename from f\ncopy to g\n"), DAMAGED("copy to g")},
	{BYTES(START "--- a/g\n+++ b/f\n" HUNK), DAMAGED("--- a/g")},
	{BYTES(START "--- a/f\n+++ b/g\n" HUNK), DAMAGED("+++ b/g")},
	{BYTES(START "--- /dev/null\n+++ b/f\n" HUNK), DAMAGED("--- /dev/null")},
	{BYTES(START "--- a/f\n+++ /dev/null\n" HUNK), DAMAGED("+++ /dev/null")},
	{BYTES(START "new file mode 100644\n--- a/f\n"), DAMAGED("--- a/f")},
	{BYTES(START "deleted file mode 100644\n--- a/f\n+++ b/f\n"), DAMAGED("+++ b/f")},

	/* Bodies. */
	{BYTES(HEADER "+new\n"), NOT_A_HUNK},
	{BYTES(HEADER "\n" HUNK), NOT_A_HUNK},
	{BYTES(START "unknown header\n" HUNK), NOT_A_HUNK},
	{BYTES(START "Binary files a/f and b/f differ\n"), "the patch leaves out the content of the binary file f",
	 "make the patch with git diff --binary"},
	/* A good section does not excuse a bad one. */
	{BYTES(HEADER HUNK "diff --git a/g b/g\nold mode 1\n"), DAMAGED("old mode 1")},
};

static const struct {
	const char *bytes;
	size_t length;
	const char *escaped;
} escapes[] = {
	{BYTES(""), ""},
	{BYTES("plain 01\n\377"), "plain 01\n\377"},
	{BYTES("\0"), "\0010"},
	{BYTES("\1"), "\0011"},
	{BYTES("\0010"), "\00110"},
	{BYTES("a\0\0\1\0z"), "a\0010\0010\0011\0010z"},
};
/* clang-format on */

static void assert_section(const struct section *section, const struct expected_section *expected)
{
	_cleanup_free_ char *body = section->body ? xstrndup(section->body, section->body_length) : NULL;

	ck_assert_int_eq(section->kind, expected->kind);
	ck_assert_str_eq(section->from, expected->from);
	ck_assert_str_eq(section->to, expected->to);
	ck_assert_uint_eq(section->old_mode, expected->old_mode);
	ck_assert_uint_eq(section->new_mode, expected->new_mode);
	ck_assert_int_eq(section->binary, expected->binary);
	ck_assert_pstr_eq(body, expected->body);
}

START_TEST(a_valid_patch_gives_its_sections)
{
	const struct expected_section *expected = accepted[_i].sections;
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_patch_ struct patch patch = {0};
	_cleanup_error_ struct error err = {0};
	size_t count = 0;
	int r;

	while (count < COUNT_OF(accepted[_i].sections) && expected[count].from)
		count++;
	buffer_append(&bytes, accepted[_i].bytes, accepted[_i].length);
	r = patch_split(&bytes, &patch, &err);
	ck_assert_pstr_eq(err.message, NULL);
	ck_assert_int_eq(r, 0);
	ck_assert_uint_eq(patch.count, count);
	for (size_t i = 0; i < count; i++)
		assert_section(&patch.sections[i], &expected[i]);
}
END_TEST

START_TEST(a_malformed_patch_is_refused_with_its_cause)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_patch_ struct patch patch = {0};
	_cleanup_error_ struct error err = {0};

	buffer_append(&bytes, refused[_i].bytes, refused[_i].length);
	ck_assert_int_eq(patch_split(&bytes, &patch, &err), -1);
	ck_assert_int_eq(err.code, ERR_HANDOFF_BAD_PATCH);
	ck_assert_str_eq(err.message, refused[_i].message);
	ck_assert_pstr_eq(err.hint, refused[_i].hint);
}
END_TEST

START_TEST(the_number_of_sections_is_limited)
{
	_cleanup_buffer_ struct buffer bytes = {0};
	_cleanup_patch_ struct patch patch = {0};
	_cleanup_error_ struct error err = {0};

	for (int i = 0; i < HANDOFF_SECTION_LIMIT; i++)
		buffer_add(&bytes, START);
	ck_assert_int_eq(patch_split(&bytes, &patch, &err), 0);
	ck_assert_uint_eq(patch.count, 50000);

	patch_clear(&patch);
	buffer_add(&bytes, START);
	ck_assert_int_eq(patch_split(&bytes, &patch, &err), -1);
	ck_assert_int_eq(err.code, ERR_HANDOFF_BUDGET);
	ck_assert_str_eq(err.message, "the patch is over the limit of 50,000 files");
}
END_TEST

START_TEST(escaping_removes_nuls_and_can_be_undone)
{
	_cleanup_buffer_ struct buffer bytes = {0};

	buffer_append(&bytes, escapes[_i].bytes, escapes[_i].length);
	patch_escape_nuls(&bytes);
	ck_assert_uint_eq(bytes.length, strlen(escapes[_i].escaped));
	ck_assert_str_eq(buffer_text(&bytes), escapes[_i].escaped);

	patch_unescape_nuls(&bytes);
	ck_assert_uint_eq(bytes.length, escapes[_i].length);
	ck_assert_mem_eq(buffer_text(&bytes), escapes[_i].bytes, bytes.length);
}
END_TEST

void add_tests(TCase *tests)
{
	add_table(tests, a_valid_patch_gives_its_sections, accepted);
	add_table(tests, a_malformed_patch_is_refused_with_its_cause, refused);
	tcase_add_test(tests, the_number_of_sections_is_limited);
	add_table(tests, escaping_removes_nuls_and_can_be_undone, escapes);
}
