/* The input is a commit message, and from its first "diff --git" on, a patch for the small tree below. */
#include "base/text.h"
#include "handoff/content.h"
#include "handoff/tree.h"
#include "target.h"

#define MAX_FILES 4
#define MAX_BYTES 4096

static git_repository *repo;
static git_commit *base;
static json_t *terms;

static void add_file(git_index *index, const char *path, unsigned mode, const char *content)
{
	git_index_entry entry = {.path = path, .mode = mode};

	REQUIRE(git_blob_create_from_buffer(&entry.id, repo, content, strlen(content)) == 0);
	REQUIRE(git_index_add(index, &entry) == 0);
}

static void make_base(void)
{
	_cleanup_git_(signature) git_signature *author = NULL;
	_cleanup_git_(index) git_index *index = NULL;
	_cleanup_git_(tree) git_tree *tree = NULL;
	struct error err = {0};
	git_oid id;

	REQUIRE(git_libgit2_init() > 0 && content_open_scratch(&repo, &err) == 0 && git_index_new(&index) == 0);
	add_file(index, "README", MODE_FILE, "outside\n");
	add_file(index, "src/a.c", MODE_FILE, "one\ntwo\nthree\n");
	add_file(index, "src/generated/b.c", MODE_FILE, "made\n");
	add_file(index, "src/link", MODE_LINK, "a.c");
	add_file(index, "src/run", MODE_PROGRAM, "true\n");
	REQUIRE(git_index_write_tree_to(&id, index, repo) == 0 && git_tree_lookup(&tree, repo, &id) == 0);
	REQUIRE(git_signature_new(&author, "fuzz", "fuzz@localhost", 0, 0) == 0);
	REQUIRE(git_commit_create(&id, repo, NULL, author, author, NULL, "base", tree, 0, NULL) == 0);
	REQUIRE(git_commit_lookup(&base, repo, &id) == 0);
	terms = json_pack("{s:s, s:[s], s:[s], s:i, s:i, s:s}", "session", FUZZ_SESSION, "allow", "src", "refuse",
			  "src/generated", "max_files", MAX_FILES, "max_added_bytes", MAX_BYTES, "message_pattern",
			  "^(fix|feat): .+");
}

/* Counts the entries that `other` lacks or has otherwise. It judges them again, without the code under test. */
static size_t check_changes(git_index *one, git_index *other, bool is_result)
{
	size_t count = 0;

	for (size_t i = 0; i < git_index_entrycount(one); i++) {
		const git_index_entry *entry = git_index_get_byindex(one, i);
		const git_index_entry *twin = git_index_get_bypath(other, entry->path, 0);

		if (twin && twin->mode == entry->mode && git_oid_equal(&twin->id, &entry->id))
			continue;
		count += is_result || !twin;
		REQUIRE(text_equal(entry->path, "src") || text_after(entry->path, "src/"));
		REQUIRE(!text_after(entry->path, "src/generated/"));
		REQUIRE(!strcasestr(entry->path, "/.git/") && !strstr(entry->path, "/../"));
		REQUIRE(!is_result || entry->mode == MODE_FILE || entry->mode == MODE_PROGRAM);
	}
	return count;
}

static void check_patch(const uint8_t *data, size_t size)
{
	_cleanup_buffer_ struct buffer bytes = target_bytes(data, size);
	_cleanup_proposal_ struct proposal proposal = {.repo = repo, .terms = terms};
	_cleanup_patch_ struct patch patch = {0};
	_cleanup_error_ struct error err = {0};
	size_t count;

	if (patch_split(&bytes, &patch, &err) < 0 || proposal_make(&proposal, base, &patch, &err) < 0) {
		target_check_error(&err);
		REQUIRE(error_status(err.code) == error_status(ERR_HANDOFF_BAD_PATCH));
		return;
	}
	count = check_changes(proposal.after, proposal.before, true) +
		check_changes(proposal.before, proposal.after, false);
	REQUIRE(count && count == proposal.files.count && proposal.cost.files <= MAX_FILES);
	REQUIRE(proposal.cost.bytes <= MAX_BYTES);
}

static void check_message(const uint8_t *data, size_t size)
{
	_cleanup_buffer_ struct buffer message = target_bytes(data, size);
	_cleanup_error_ struct error err = {0};
	const char *text = buffer_text(&message);

	if (handoff_judge_message(terms, &message, &err) < 0)
		target_check_error(&err);
	else
		REQUIRE(size && strlen(text) == size && text_is_utf8(text) && !strpbrk(text, "\033\r\b\177"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *patch = memmem(data, size, "diff --git", strlen("diff --git"));
	size_t length = patch ? (size_t)(patch - data) : size;

	if (!base)
		make_base();
	check_message(data, length);
	check_patch(data + length, size - length);
	return 0;
}
