#include "projection/references.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"

const char *reference_table(const json_t *tables, const json_t *rule)
{
	const char *target = json_get_string(rule, "references");
	_cleanup_free_ char *name = xstrdup(target ? target : "");

	for (char *dot; (dot = strrchr(name, '.'));) {
		void *entry;

		*dot = '\0';
		entry = json_object_iter_at((json_t *)tables, name);
		if (entry && target && target[dot - name + 1])
			return json_object_iter_key(entry);
	}
	return NULL;
}

int reference_depth(const json_t *tables, const json_t *rule)
{
	for (int depth = 0; depth <= REFERENCE_DEPTH_LIMIT; depth++) {
		const char *parent = reference_table(tables, rule);

		if (!parent)
			return depth;
		rule = json_object_get(tables, parent);
	}
	return -1;
}
