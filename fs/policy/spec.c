#include "policy/spec.h"

#include "base/alloc.h"

int spec_from_json(json_t *json, struct spec *ret_spec)
{
	struct spec spec = {
		.policy = json_object_get(json, "policy"),
		.session = json_get_string(json, "session"),
		.digest = json_get_string(json, "policy_digest"),
		.policy_file = json_get_string(json, "policy_file"),
		.home = json_get_string(json, "home"),
		.search_path = json_get_string(json, "search_path"),
		.state_dir = json_get_string(json, "state_dir"),
		.runtime_dir = json_get_string(json, "runtime_dir"),
		.shared = json_get_bool(json, "shared"),
		.learn = json_get_bool(json, "learn"),
		.wrap = json_object_get(json, "wrap"),
	};

	spec.view_name = spec.wrap ? json_get_string(spec.wrap, "view") : spec.session;
	if (!json_is_object(spec.policy) || !spec.session || !spec.view_name || !spec.digest || !spec.state_dir ||
	    !spec.runtime_dir)
		return -EBADMSG;
	spec.json = json_incref(json);
	spec.members = json_copy(json);
	*ret_spec = spec;
	return 0;
}

void spec_with_policy(const struct spec *spec, json_t *policy, const char *digest, const char *policy_file,
		      struct spec *ret_spec)
{
	_cleanup_json_ json_t *json = json_copy(spec->json);

	json_object_set(json, "policy", policy);
	json_object_set_new(json, "policy_digest", json_string(digest));
	json_object_set_new(json, "policy_file", json_text(policy_file));
	/* A read-write mount stays read-write when an update removes the last write grant. */
	json_object_set_new(json, "writable", json_boolean(spec_mounts_writable(spec)));
	spec_from_json(json, ret_spec);
}

json_t *spec_outline(const struct spec *spec)
{
	json_t *wrap = spec->wrap ? json_pack("{s:s}", "view", spec->view_name) : NULL;

	return json_pack("{s:{s:O*}, s:s, s:s, s:O, s:O, s:b, s:o*}", "policy", "record",
			 json_object_get(spec->policy, "record"), "session", spec->session, "policy_digest",
			 spec->digest, "state_dir", json_object_get(spec->json, "state_dir"), "runtime_dir",
			 json_object_get(spec->json, "runtime_dir"), "shared", spec->shared, "wrap", wrap);
}

char *spec_private_dir(const struct spec *spec)
{
	return xasprintf("%s/" PRIVATE_DIRECTORY "/%s", spec->state_dir, spec->view_name);
}

bool spec_mounts_writable(const struct spec *spec)
{
	return spec->learn || json_get_bool(spec->json, "writable") || policy_is_writable(spec->policy);
}

bool spec_kernel_checks_modes(const struct spec *spec)
{
	/*
	 * Root's view may be used by other users, whose permissions the server cannot apply. For any other user's view:
	 * a read-only mount gets no FUSE_OPEN, so the kernel must check mode bits.
	 */
	if (geteuid() == 0)
		return spec->shared || spec->wrap || json_object_get(spec->policy, "owner");
	return !spec_mounts_writable(spec);
}

void spec_clear(struct spec *spec)
{
	json_decref(spec->json);
	json_decref(spec->members);
	*spec = (struct spec){0};
}
