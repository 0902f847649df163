#include "repository/repository.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "repository/places.h"
#include "repository/protect.h"
#include "repository/real-path.h"
#include "rules/resolve.h"

struct request {
	const struct spec *spec;
	struct strings homes; /* the home, without its links and with them */
	char *path;           /* as the policy spells it */
	char *real;
	struct checkout checkout;
	struct error *err;
};

static void request_clear(struct request *request)
{
	strings_free(&request->homes);
	free(request->path);
	free(request->real);
	checkout_clear(&request->checkout);
}

static int name_key(struct error *err)
{
	error_detail(err, "key", json_string("repository"));
	return error_prefix(err, "repository");
}

/* An earlier session could have made a link in a write grant or in a repository, to choose what this one gets. */
static int check_links(const struct request *request, const struct strings *links)
{
	_cleanup_rules_ struct rules *rules = rules_new(request->spec, NULL, NULL);
	_cleanup_(resolution_clear) struct resolution resolution;
	bool trusted;

	resolve_path(rules, request->path, FOLLOW_TRUSTED, &resolution);
	trusted = !resolution.blocked;
	for (size_t i = 0; i < links->count && trusted; i++) {
		_cleanup_free_ char *parent = path_parent(links->items[i]);
		_cleanup_checkout_ struct checkout around;

		checkout_find(parent, &around);
		trusted = !around.top || place_refusal(request->spec, &request->homes, around.top);
	}
	if (trusted)
		return 0;
	error_set(request->err, ERR_REPOSITORY_REFUSED,
		  "%s goes through a link that a session could have written, or a loop", request->path);
	return error_hint(request->err, "if you mean %s, name that", request->real);
}

static int check_place(const struct request *request, const char *granted)
{
	const char *refusal = place_refusal(request->spec, &request->homes, granted);

	if (!refusal)
		return 0;
	if (text_equal(granted, request->real))
		return error_set(request->err, ERR_REPOSITORY_REFUSED, "%s is %s, and all of it would be writable",
				 granted, refusal);
	error_set(request->err, ERR_REPOSITORY_REFUSED, "%s belongs to the git repository at %s, which is %s",
		  request->real, granted, refusal);
	return error_hint(request->err, "give the project a repository of its own with git init, or work in a clone");
}

static int check_dot_directory(const struct request *request)
{
	if (request->checkout.git_dir || (!place_is_in_dot_directory(&request->homes, request->real) &&
					  !place_is_in_dot_directory(&request->homes, request->path)))
		return 0;
	error_set(request->err, ERR_REPOSITORY_REFUSED,
		  "%s is in no git repository, and the home's dot directories hold settings and keys", request->path);
	return error_hint(request->err, "cd to a project's directory; if this is one, run git init in it first");
}

static int find_grants(const struct request *request, struct strings *out)
{
	const struct checkout *checkout = &request->checkout;

	strings_add(out, checkout->git_dir ? checkout->top : request->real);
	if (checkout->git_dir && !path_covers(checkout->top, checkout->common_dir))
		strings_add(out, checkout->common_dir);
	for (size_t i = 0; i < out->count; i++)
		if (check_place(request, out->items[i]) < 0)
			return -1;
	return check_dot_directory(request);
}

static int set_paths(json_t *found, const char *key, const struct strings *paths, struct error *err)
{
	/* A spec is JSON, in which such a path would name another file. */
	for (size_t i = 0; i < paths->count; i++) {
		if (!text_is_utf8(paths->items[i])) {
			error_set(err, ERR_REPOSITORY_REFUSED, "no rule can name %s, which is not UTF-8",
				  paths->items[i]);
			return error_hint(err, "rename it, or remove the setting of git that names it");
		}
	}
	return json_object_set_new(found, key, json_from_strings(paths));
}

static int describe(const struct request *request, const char *home, json_t *found)
{
	_cleanup_protection_ struct protection protection = {home, &request->checkout, .err = request->err};
	_cleanup_strings_ struct strings grants = {0};
	const json_t *file;
	size_t i;

	if (find_grants(request, &grants) < 0 || protect_checkout(&protection) < 0)
		return -1;
	json_array_foreach (json_object_get(request->spec->json, "policy_files"), i, file)
		protect_path(&protection, "/", json_string_value(file));
	strings_sort_unique(&protection.read_only);
	json_object_set_new(found, "is_whole", json_boolean(text_equal(grants.items[0], request->real)));
	if (request->checkout.top && !request->checkout.git_dir)
		json_object_set_new(found, "not_followed", json_text(request->checkout.top));
	if (set_paths(found, "write", &grants, request->err) < 0 ||
	    set_paths(found, "read_only", &protection.read_only, request->err) < 0 ||
	    set_paths(found, "kept_writable", &protection.kept_writable, request->err) < 0)
		return -1;
	return set_paths(found, "named", &protection.named, request->err);
}

int repository_add_to_spec(struct spec *spec, const char *home, struct error *err)
{
	const char *pattern = json_get_string(spec->policy, "repository");
	_cleanup_(request_clear) struct request request = {spec, .err = err};
	_cleanup_strings_ struct strings links = {0};
	_cleanup_json_ json_t *found = json_object();

	json_object_del(spec->json, "repository");
	if (!pattern)
		return 0;
	request.path = pattern_path(pattern, spec->session);
	request.real = real_path("/", request.path, &links);
	if (home && *home == '/') {
		strings_push(&request.homes, real_path("/", home, NULL));
		strings_add(&request.homes, home);
	}
	checkout_find(request.real, &request.checkout);
	if ((links.count && check_links(&request, &links) < 0) || describe(&request, home, found) < 0)
		return name_key(err);
	return json_object_set(spec->json, "repository", found);
}
