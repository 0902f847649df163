/*
 * Runs one command in bubblewrap, with a view as its root. No process of the sandbox outlives the command, and the
 * command is killed if the view ends.
 */
#pragma once

#include "sandbox/layout.h"
#include "session/lifecycle.h"

struct sandbox_command {
	char *const *argv;
	const char *directory; /* NULL keeps the working directory if it is granted */
	int launcher_fd;       /* if not negative, this is what runs, and argv[0] is only its name */
	const char *launcher_path;
	/* Called with the command's pid once the sandbox is set up. A failure cancels the command. May be NULL. */
	int (*before_start)(void *data, pid_t pid, struct error *err);
	/* Called once the command has been executed. May be NULL. */
	void (*after_start)(void *data);
	/* Called if the command has succeeded, when no process of it is left, while the view closes. May be NULL. */
	void (*after_success)(const struct session *session);
	/* Called if the working directory is not kept. May be NULL. */
	void (*on_moved)(const char *from);
	void *data;
};

struct sandbox;

#define _cleanup_sandbox_ _cleanup_(sandbox_freep)

/* Finds the programs and checks the policy against the host. Nothing is started, and nothing is recorded. */
int sandbox_new(const struct spec *spec, const struct sandbox_command *command, struct sandbox **ret,
		struct error *err);
/* Has bubblewrap make the same namespaces once, without a view. */
int sandbox_try(const struct sandbox *sandbox, struct error *err);
/* The rules that it was made from. */
const struct rules *sandbox_rules(const struct sandbox *sandbox);
/* Its mounts. Empty until sandbox_run() has planned them. */
const struct layout *sandbox_layout(const struct sandbox *sandbox);
void sandbox_freep(struct sandbox **sandbox);

/*
 * With the session's lock held, which it drops. It joins the session's view if that is open, and else makes one that
 * lasts as long as the command. Returns the command's status once every process in the sandbox has ended.
 */
int sandbox_run(struct sandbox *sandbox, struct session *session, struct spec *spec, struct error *err);
