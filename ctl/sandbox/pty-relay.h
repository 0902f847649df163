/*
 * Joins the caller's terminal to a pseudoterminal of a sandbox. Private to this folder.
 *
 * A sandbox outlives an `isoctl exec`. Given the caller's terminal itself, its other processes could take that from the
 * command through /proc, and go on reading what is typed afterwards.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

#define RELAY_POLL_COUNT 2

struct relay {
	int input_fd, output_fd; /* the caller's terminal; negative if there is none */
	int master_fd;
	int socket_fd;        /* to isoview-init; not owned */
	bool attached;        /* what is typed goes to the sandbox, and the caller's terminal is raw */
	struct termios modes; /* to restore */
	char typed[1024];     /* what the pseudoterminal has not taken yet */
	size_t typed_length;
};

/* Returns whether the caller has a terminal. End with relay_close() in any case. */
bool relay_open(struct relay *relay, int socket_fd);
/* Takes over `master_fd`, and gives it the terminal's modes and size. Returns its other end, or a negative errno. */
int relay_start(struct relay *relay, int master_fd);
/* Copies the last output, and restores the terminal. */
void relay_close(struct relay *relay);

/* These do nothing if `relay` is NULL. */
void relay_attach(struct relay *relay);
void relay_detach(struct relay *relay);
void relay_resize(const struct relay *relay);
/* Fills the entries for poll(), and copies what they then say is ready. */
void relay_prepare(const struct relay *relay, struct pollfd ret_fds[RELAY_POLL_COUNT]);
void relay_copy(struct relay *relay, const struct pollfd fds[RELAY_POLL_COUNT]);
