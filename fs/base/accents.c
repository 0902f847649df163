#include "base/accents.h"

#include <uninorm.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"

/* Mixtures double with each accented component. Past this many, only the two pure forms are added. */
#define MIXTURE_LIMIT 32

static bool has_forms(const char *text)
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

	if (!has_forms(text))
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

static void extend(struct strings *paths, const char *name)
{
	_cleanup_strings_ struct strings shorter = *paths;
	_cleanup_strings_ struct strings forms = {0};

	*paths = (struct strings){0};
	strings_add(&forms, name);
	if (shorter.count < MIXTURE_LIMIT) {
		strings_push(&forms, normalize(UNINORM_NFC, name));
		strings_push(&forms, normalize(UNINORM_NFD, name));
		strings_sort_unique(&forms);
	}
	for (size_t i = 0; i < shorter.count; i++)
		for (size_t k = 0; k < forms.count; k++)
			strings_push(paths, path_join(shorter.items[i], forms.items[k]));
}

void accents_other_spellings(const char *path, struct strings *out)
{
	_cleanup_strings_ struct strings paths = {0};
	_cleanup_free_ char *copy = NULL;

	if (!has_forms(path))
		return;
	copy = xstrdup(path);
	strings_add(&paths, "/");
	component_foreach (name, copy)
		extend(&paths, name);
	strings_push(&paths, normalize(UNINORM_NFC, path));
	strings_push(&paths, normalize(UNINORM_NFD, path));
	strings_sort_unique(&paths);
	for (size_t i = 0; i < paths.count; i++)
		if (!text_equal(paths.items[i], path))
			strings_add(out, paths.items[i]);
}
