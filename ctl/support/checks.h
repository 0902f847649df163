/* The checks that doctor.c runs. Each fills in one finding, and repairs nothing. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

struct finding {
	const char *state; /* "ok", "warn" or "fail" */
	char *message, *hint;
	struct strings items;
};

/* The results of mounting a real view and starting a real sandbox in a temporary directory. */
struct trial {
	struct error user_namespace, mount, sandbox; /* ERR_NONE if it worked */
	json_t *server;                              /* as `status` showed it for the trial view, or NULL */
	uint32_t fuse_minor;                         /* from FUSE_INIT; 0 if nothing could be mounted */
	bool kernel_passthrough, kernel_resend;
};

void trial_run(struct trial *ret);
void trial_clear(struct trial *trial);

void finding_set(struct finding *finding, const char *state, const char *hint, const char *format, ...) _printf_(4, 5);
#define finding_ok(finding, ...) finding_set(finding, "ok", NULL, __VA_ARGS__)
#define finding_warn(finding, hint, ...) finding_set(finding, "warn", hint, __VA_ARGS__)
#define finding_fail(finding, hint, ...) finding_set(finding, "fail", hint, __VA_ARGS__)
#define finding_error(finding, err) finding_fail(finding, error_next_step(err), "%s", (err)->message)

/* The number in a file of procfs or a cgroup; -1 if there is no such file, or no number in it. */
int64_t check_read_number(const char *directory, const char *name);

typedef void check_function(const struct trial *trial, struct finding *ret);

/* check-sandbox.c */
check_function check_kernel, check_installation, check_fuse, check_fusermount, check_mount, check_user_namespaces,
	check_apparmor, check_bubblewrap, check_sandbox;
/* check-kernel.c */
check_function check_passthrough, check_resend, check_inotify, check_descriptors, check_cgroups;
/* check-state.c */
check_function check_directories, check_state, check_views, check_stale_mounts;
