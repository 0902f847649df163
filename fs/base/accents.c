#include "base/accents.h"

#include <uninorm.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

/* Each accented component doubles the NFC/NFD combinations. Past this many, only all-NFC and all-NFD are added. */
#define COMBINATION_LIMIT 32

static bool is_non_ascii_utf8(const char *text)
{
	for (const char *p = text; *p; p++)
		if ((unsigned char)*p >= 0x80)
			return text_is_utf8(text);
	return false;
}

static char *normalize(uninorm_t form, const char *text)
{
	size_t length;
	char *normal;

	if (!is_non_ascii_utf8(text))
		return xstrdup(text);
	normal = (char *)u8_normalize(form, (const uint8_t *)text, strlen(text) + 1, NULL, &length);
	if (!normal)
		alloc_fail();
	return normal;
}

char *accents_compose(const char *text)
{
	return normalize(UNINORM_NFC, text);
}

/* Appends `name`, in each of its normalization forms, to each of `paths`. */
static void append_component(struct strings *paths, const char *name)
{
	_cleanup_strings_ struct strings parents = *paths;
	_cleanup_strings_ struct strings forms = {0};

	*paths = (struct strings){0};
	strings_add(&forms, name);
	if (parents.count < COMBINATION_LIMIT) {
		strings_push(&forms, normalize(UNINORM_NFC, name));
		strings_push(&forms, normalize(UNINORM_NFD, name));
		strings_sort_unique(&forms);
	}
	for (size_t i = 0; i < parents.count; i++)
		for (size_t k = 0; k < forms.count; k++)
			strings_push(paths, path_join(parents.items[i], forms.items[k]));
}

void accents_other_spellings(const char *path, struct strings *out)
{
	_cleanup_strings_ struct strings paths = {0};
	_cleanup_free_ char *copy = NULL;

	if (!is_non_ascii_utf8(path))
		return;
	copy = xstrdup(path);
	strings_add(&paths, "/");
	component_foreach (name, copy)
		append_component(&paths, name);
	strings_push(&paths, normalize(UNINORM_NFC, path));
	strings_push(&paths, normalize(UNINORM_NFD, path));
	strings_sort_unique(&paths);
	for (size_t i = 0; i < paths.count; i++)
		if (!text_equal(paths.items[i], path))
			strings_add(out, paths.items[i]);
}
