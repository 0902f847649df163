/* The input is a line with a JSON Pointer, and then a manifest. */

#include "base/path.h"
#include "base/text.h"
#include "policy/pointer.h"
#include "target.h"

#define SKILLS FUZZ_HOME "/skills"

static char file[] = "/tmp/isoview-fuzz-XXXXXX";

static void remove_file(void)
{
	unlink(file);
}

static void write_manifest(const uint8_t *data, size_t size)
{
	static int fd = -1;

	if (fd < 0)
		REQUIRE((fd = mkstemp(file)) >= 0 && atexit(remove_file) == 0);
	REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
}

static void check_skill(const struct rules *rules, const struct skill *skill)
{
	_cleanup_free_ char *path = skill->cause ? NULL : position_path(skill->position);

	REQUIRE(!path == (skill->state == SKILL_REFUSED));
	REQUIRE(!path || (path_covers(SKILLS, path) && !text_equal(SKILLS, path) && !strstr(path, "/../")));
	REQUIRE(rules->manifest.state == MANIFEST_OK);
}

static void check_grants(const struct rules *rules)
{
	static const char *const closed[] = {"/", FUZZ_HOME "/.ssh", SKILLS, SKILLS "/private/key", SKILLS "/a/.env"};
	_cleanup_json_ json_t *report = rules_skills_to_json(rules);
	struct decision decision;

	REQUIRE((rules->manifest.state == MANIFEST_OK) == !rules->manifest.cause);
	REQUIRE(json_array_size(report) == rules->skill_count);
	for (size_t i = 0; i < rules->skill_count; i++)
		check_skill(rules, &rules->skills[i]);
	for (size_t i = 0; i < COUNT_OF(closed); i++) {
		decide_path(rules->tree, closed[i], &decision);
		REQUIRE(!decision_may_read(&decision));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_free_ char *pointer = target_line(&data, &size);
	_cleanup_rules_ struct rules *rules = NULL;
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *policy = NULL;

	if (!pointer_is_valid(pointer) || !text_is_utf8(pointer))
		return 0;
	write_manifest(data, size);
	policy = json_pack("{s:s, s:s, s:{s:s, s:[s]}, s:[s, s]}", "base", "none", "manifest", file, "skills", "from",
			   pointer, "within", SKILLS, "deny", "/**/.env", SKILLS "/private");
	target_spec(policy, &spec);
	rules = rules_new(&spec, NULL, NULL);
	check_grants(rules);
	return 0;
}
