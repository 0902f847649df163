/*
 * Builds the arguments that make a container runtime (bubblewrap, Podman, Docker, systemd, OCI) show a view at the
 * host's paths. A path with a control character is refused, so it cannot inject a setting.
 */
#pragma once

#include "rules/rules.h"

/* Ends with NULL. */
extern const char *const container_runtime_names[];

/* Returns an array of arguments; for "oci", of `mounts` entries. `container_runtime` is one of the names above. */
int container_args_build(const char *container_runtime, struct rules *rules, const char *view, json_t **ret_arguments,
			 struct strings *notes, struct error *err);
