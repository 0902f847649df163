/*
 * Between `isoctl run` and isoview-init, the first process of a sandbox. It is started as
 *
 *     isoview-init OWNER DIRECTORY FLAGS COMMAND...
 *
 * with OWNER as "UID:GID" or "-", and with these descriptors. Each message on the socket is one struct init_message.
 * Before the first, isoctl sends a listening socket with message_send_fd().
 *
 * For each connection to that one, from `isoctl exec`, isoview-init forks. These descriptors are then passed in turn:
 *
 *     from isoctl  a file of strings, each with a terminator: FLAGS DIRECTORY TERM=VALUE COMMAND...
 *                  The second and third may be empty.
 *     to isoctl    the master of a new pseudoterminal, unless there is INIT_FLAG_DETACH
 *     from isoctl  standard input, output and error
 *
 * From INIT_READY on, the connection is used as INIT_FD_SOCKET is.
 */
#pragma once

enum {
	INIT_FD_SOCKET = 3,
	INIT_FD_PROGRAM,     /* isoview-init itself, which is not in the view */
	INIT_FD_ENVIRONMENT, /* NAME=VALUE, each with a terminator */
	INIT_FD_STDERR,      /* the real one; 2 catches what bubblewrap says */
	INIT_FD_FILTER,      /* for bubblewrap */
	INIT_FD_LAUNCHER,    /* only with INIT_FLAG_LAUNCHER */
};

#define INIT_FLAG_FALL_BACK 'f' /* start in /tmp if DIRECTORY cannot be entered */
#define INIT_FLAG_DETACH 'd'    /* there is no terminal: leave the caller's session too, not only its group */
#define INIT_FLAG_LAUNCHER 'l'  /* run the descriptor, with COMMAND as its arguments */

struct init_message {
	enum {
		INIT_READY,        /* the sandbox is set up; sent by the process that will be the command */
		INIT_NO_DIRECTORY, /* with an errno, like the next two */
		INIT_NO_START,
		INIT_NO_EXEC,
		INIT_NO_INTERPRETER,
		INIT_GO,         /* from isoctl: start the command */
		INIT_SIGNAL,     /* from isoctl: pass this one on */
		INIT_STARTED,    /* the command was executed, unless INIT_NO_EXEC came first */
		INIT_EXITED,     /* with the command's status */
		INIT_JOB_SIGNAL, /* the terminal sent this one to the sandbox, or it stopped the command */
		INIT_ORPHAN,     /* from isoctl: let the use of the terminal fail from now on, and continue */
		INIT_FOREGROUND, /* from isoctl exec: whether the command may use its pseudoterminal */
		INIT_NO_PROGRAM, /* in place of INIT_NO_EXEC: the command is in reach, and is no executable file */
	} kind;
	int value;
};
