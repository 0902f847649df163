/* Finds what a pattern matches on the host, as sandbox-runtime does before each command. */
#pragma once

#include "base/buffer.h"
#include "import/location.h"

struct expansion {
	bool follow_links; /* to directories, unless they lead back up */
	/* Unless NULL, says which directories beneath the pattern's literal start are searched. */
	bool (*enter)(const char *directory, const void *data);
	const void *data;
};

/* Adds the matches of a location that has a wildcard. Only their last component can be a link. */
void expand_location(const struct location *location, const struct expansion *how, struct strings *matches);
/* Adds the names in a directory. Returns false if it cannot be listed. */
bool expand_directory(const char *directory, struct strings *names);
