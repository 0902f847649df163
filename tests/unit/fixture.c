#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/path.h"
#include "policy/load.h"

static char top[PATH_MAX], home[PATH_MAX + 8];

static void make_top(void)
{
	char name[] = "/tmp/isoview-unit-XXXXXX";

	ck_assert(mkdtemp(name) && realpath(name, top));
	ck_assert_int_eq(chmod(top, 0755), 0);
}

static int remove_entry(const char *path, _unused_ const struct stat *st, _unused_ int kind, _unused_ struct FTW *at)
{
	return remove(path);
}

static void remove_top(void)
{
	ck_assert_int_eq(nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

static void make_home(void)
{
	snprintf(home, sizeof(home), "%s/XXXXXX", top);
	umask(022);
	ck_assert(mkdtemp(home) && chmod(home, 0755) == 0 && chdir(home) == 0);
}

void fixture_add_home(TCase *tests)
{
	/* Unchecked, it runs outside the tests' processes, and so also cleans up after one that fails. */
	tcase_add_unchecked_fixture(tests, make_top, remove_top);
	tcase_add_checked_fixture(tests, make_home, NULL);
}

char *fixture_path(const char *name)
{
	return *name == '/' ? xstrdup(name) : path_join(home, name);
}

struct buffer fixture_json(const char *json)
{
	struct buffer text = {0};

	for (; *json; json++)
		buffer_add_char(&text, *json == '\'' ? '"' : *json);
	return text;
}

void fixture_write(const char *name, const char *json)
{
	_cleanup_free_ char *parent = path_parent(name);
	_cleanup_buffer_ struct buffer text = fixture_json(json);
	_cleanup_close_ int fd = -1;

	ck_assert_int_eq(file_make_directories(parent, 0755), 0);
	fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	ck_assert_int_eq(file_write(fd, text.data, text.length), 0);
}

struct rules *fixture_rules(const char *members)
{
	_cleanup_free_ char *whole = xasprintf("{'version': 1, 'base': 'none', %s}", members);
	_cleanup_buffer_ struct buffer text = fixture_json(whole);
	_cleanup_error_ struct error err = {0};
	_cleanup_spec_ struct spec spec = {0};
	_cleanup_json_ json_t *json = NULL;
	_cleanup_loaded_policy_ struct loaded_policy loaded = {0};
	int r = policy_load(&(struct policy_request){"policy.json", &text, .origin = {home, home}}, &loaded, &err);

	ck_assert_msg(r == 0, "%s", err.message);
	json = json_pack("{s:O, s:s, s:s, s:s+, s:s+}", "policy", loaded.policy, "session", "me", "policy_digest", "",
			 "state_dir", home, "/state", "runtime_dir", home, "/run");
	ck_assert_int_eq(spec_from_json(json, &spec), 0);
	return rules_new(&spec, NULL, NULL);
}

void fixture_decide(const struct rules *rules, const char *name, struct decision *ret)
{
	_cleanup_free_ char *path = fixture_path(name);

	decide_path(rules->tree, path, ret);
}
