/*
 * The input is a line with a JSON Pointer, and then a manifest. The word "name" or "key" before the pointer is
 * "skills.take". With the word "digests" in its place, what follows is a list of digests.
 */

#include "base/path.h"
#include "base/text.h"
#include "policy/pointer.h"
#include "target.h"

#define SKILLS FUZZ_HOME "/skills"

static char manifest_file[] = "/tmp/isoview-fuzz-XXXXXX", digests_file[] = "/tmp/isoview-fuzz-XXXXXX";

static void remove_files(void)
{
	unlink(manifest_file);
	unlink(digests_file);
}

static void write_file(char *file, const void *data, size_t size)
{
	static int fds[2];
	int fd;

	if (!fds[0])
		REQUIRE((fds[0] = mkstemp(manifest_file)) > 0 && (fds[1] = mkstemp(digests_file)) > 0 &&
			atexit(remove_files) == 0);
	fd = fds[file == digests_file];
	REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
}

static void check_skill(const struct rules *rules, const struct skill *skill)
{
	_cleanup_free_ char *path = skill->cause ? NULL : position_path(skill->position);

	REQUIRE(!path == (skill->state == SKILL_REFUSED));
	REQUIRE(!path || (path_covers(SKILLS, path) && !text_equal(SKILLS, path) && !strstr(path, "/../")));
	REQUIRE(rules->manifest.state == LIVE_FILE_OK);
}

static void check_grants(const struct rules *rules)
{
	static const char *const closed[] = {"/", FUZZ_HOME "/.ssh", SKILLS, SKILLS "/private/key", SKILLS "/a/.env"};
	_cleanup_json_ json_t *report = rules_skills_to_json(rules);
	struct decision decision;

	REQUIRE((rules->manifest.state == LIVE_FILE_OK) == !rules->manifest.cause);
	REQUIRE(json_array_size(report) == rules->skill_count);
	for (size_t i = 0; i < rules->skill_count; i++)
		check_skill(rules, &rules->skills[i]);
	for (size_t i = 0; i < COUNT_OF(closed); i++) {
		decide_path(rules->tree, closed[i], &decision);
		REQUIRE(!decision_may_read(&decision));
	}
}

static void check_digests(const struct rules *rules)
{
	struct decision decision;

	decide_path(rules->tree, SKILLS "/a/SKILL.md", &decision);
	REQUIRE(decision.verified && decision.access == ACCESS_READ);
	if (rules->digests.state != LIVE_FILE_OK)
		REQUIRE(!decision.approved &&
			(rules->digests.state != LIVE_FILE_CORRUPT || text_after(rules->digests.cause, "line ")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char one_skill[] = "[\"" SKILLS "/a\"]";
	_cleanup_free_ char *line = target_line(&data, &size);
	const bool is_list = text_equal(line, "digests");
	const char *take = text_after(line, "name") ? "name" : text_after(line, "key") ? "key" : NULL;
	const char *pointer = is_list ? "/0" : line + (take ? strlen(take) : 0);
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *policy = NULL;

	if (!pointer_is_valid(pointer) || !text_is_utf8(pointer))
		return 0;
	write_file(is_list ? digests_file : manifest_file, data, size);
	if (is_list)
		write_file(manifest_file, one_skill, strlen(one_skill));
	policy = json_pack("{s:s, s:s, s:{s:s, s:[s], s:s*, s:s*}, s:[s, s]}", "base", "none", "manifest",
			   manifest_file, "skills", "from", pointer, "within", SKILLS, "take", take, "digests",
			   is_list ? digests_file : NULL, "deny", "/**/.env", SKILLS "/private");
	target_spec(policy, &spec);
	rules = rules_new(&spec, NULL, NULL);
	check_grants(rules);
	if (is_list)
		check_digests(rules);
	return 0;
}
