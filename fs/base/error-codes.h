/* Every error code, with its exit status and the hint that is given when the caller has no better one. */
#pragma once

/* clang-format off */
#define ERROR_CODES(X) \
	X(USAGE, 64, "see isoctl --help") \
	X(SESSION_ID_INVALID, 64, "use 1 to 128 letters, digits, '.', '_' or '-', starting with a letter or digit") \
	X(CONFIRMATION_NEEDED, 64, "run it on a terminal, and answer yes") \
	X(IMPORT_BOT_NEEDED, 64, "choose one with --bot, by its name, app id or number") \
	X(SANDBOX_AMBIGUOUS, 64, "choose one with --pid; ps shows what each of these processes runs") \
	X(POLICY_INVALID, 65, "correct the policy; isoview-policy(5) describes every key") \
	X(POLICY_UNENFORCEABLE, 65, "grant the path with \"read\" or \"write\" instead of \"bind\", or bind less") \
	X(WRAP_UNSUPPORTED, 65, "change that option, or run this program without isoctl wrap") \
	X(IMPORT_INVALID, 65, "correct the settings, and check that they are those of the tool that was named") \
	X(STATE_CORRUPT, 65, "restore state.db from a backup, or move it aside to start without its history") \
	X(STATE_TOO_NEW, 65, "use the newer isoview that wrote it, or another ISOVIEW_STATE_DIR") \
	X(PIN_TOO_LARGE, 65, "pin a smaller program that starts it") \
	X(PATH_UNPRINTABLE, 65, "rename it, or use isoctl run, which takes any name") \
	X(POLICY_MISSING, 66, "check the path of the policy file") \
	X(IMPORT_MISSING, 66, "the usual files are ~/.botmux/bots.json, ~/.claude/settings.json and ~/.srt-settings.json") \
	X(SESSION_NOT_FOUND, 66, "isoctl list shows the sessions in this state directory") \
	X(SANDBOX_NOT_FOUND, 66, "start one on its view with isoctl run -s ID -- CMD") \
	X(PATH_MISSING, 66, "create it first, or correct the path") \
	X(HANDOFF_NOT_FOUND, 66, "open the session with a policy that has \"handoff\"") \
	X(NOT_RECORDED, 66, "a session is recorded if it is run with --record, or its policy has \"record\"") \
	X(PIN_NOT_FOUND, 66, "isoctl pin list shows the pins in this state directory") \
	X(PIN_MISSING, 66, "install the launcher there; isoctl pin list shows the whole path of a pin") \
	X(KERNEL_UNSUPPORTED, 69, "use a newer kernel; a container runs on that of its host") \
	X(FUSE_UNAVAILABLE, 69, "install the fuse3 package, load the module (modprobe fuse), and let this user open /dev/fuse") \
	X(USERNS_UNAVAILABLE, 69, "allow unprivileged user namespaces on this machine, or run as root") \
	X(BWRAP_UNAVAILABLE, 69, "install the bubblewrap package, and make sure that bwrap is on PATH") \
	X(TMUX_UNAVAILABLE, 69, "install the tmux package, and make sure that tmux is on PATH") \
	X(START_FAILED, 69, "try again; the log_file in isoctl status may say more") \
	X(SANDBOX_FAILED, 69, "isoctl doctor checks what a sandbox needs") \
	X(INSTALL_INCOMPLETE, 69, "install isoview again") \
	X(OUT_OF_RESOURCES, 69, "raise the limit on memory, processes or open files, and try again") \
	X(MEMFD_UNAVAILABLE, 69, "a pinned launcher needs the setting vm.memfd_noexec to be 0 or 1") \
	X(INTERNAL, 70, "this is a bug in isoview; please report it with the output of isoctl bundle") \
	X(SERVER_FAILED, 70, "isoctl doctor checks the machine; if it finds nothing, please report this") \
	X(IO_FAILED, 74, "check the path, its permissions and the free space") \
	X(STATE_IO, 74, "free space in the state directory or correct its permissions, or set ISOVIEW_STATE_DIR") \
	X(RUNTIME_IO, 74, "free space in the runtime directory or correct its permissions, or set ISOVIEW_RUNTIME_DIR") \
	X(STATE_BUSY, 75, "another program holds a lock on state.db; try again when it is done") \
	X(SESSION_POLICY_DIFFERS, 75, "change the policy with isoctl update, close the session first, or use another id") \
	X(SESSION_BUSY, 75, "wait for it to end, use another id, or make a view that can be shared with isoctl open") \
	X(SESSION_ALIVE, 75, "wait for its processes to end, or end them with isoctl stop or close --force") \
	X(SESSION_NOT_OPEN, 75, "open it with isoctl open") \
	X(SERVER_UNRESPONSIVE, 75, "try again; if the server was stopped by a signal, continue it") \
	X(POLICY_NEEDS_RESTART, 75, "close the session, and open it with the new policy") \
	X(POLICY_EXISTS, 75, "give another name, or move that file away first") \
	X(HANDOFF_REF_MOVED, 75, "do the work again from the new commit: under a new id, or after isoctl collect --discard") \
	X(HANDOFF_REF_CHECKED_OUT, 75, "switch that work tree to another branch, and collect again") \
	X(HANDOFF_INTERRUPTED, 75, "run isoctl collect again, which finds out whether the change was published") \
	X(UNDO_CONFLICT, 75, "nothing was changed; name only other paths, or give --force to lose those changes too") \
	X(PIN_EXISTS, 75, "approve another version with isoctl pin stage, or choose another name") \
	X(PIN_CONFLICT, 75, "isoctl pin list shows its state and its history") \
	X(PATH_REFUSED, 77, "grant the directory, or choose one inside a grant; isoctl explain says why it is refused") \
	X(REPOSITORY_REFUSED, 77, "cd to a project's directory, or name one with --chdir; for a new project, make a directory first") \
	X(REPOSITORY_UNREADABLE, 77, "correct that file or its permissions, until git status works on the host") \
	X(RESTART_INCOMPATIBLE, 75, "the view goes on with its old server; it gets the new one when it is next opened") \
	X(GEN_FENCED, 75, "end the process that this start made, if any, and ask isoctl gen decide again") \
	X(GEN_REFUSED, 75, "nothing was changed; try again when the cause has passed") \
	X(STOP_FAILED, 75, "the record is kept; look for a process of another user or stuck in I/O, and try again") \
	X(GEN_TIMEOUT, 75, "send the process no input; end it, and start again") \
	X(GRANT_OVERRULED, 77, "nothing was changed; to open it, change the policy with isoctl update") \
	X(ROOT_REQUIRED, 77, "run isoctl as root, or remove \"owner\" from the policy") \
	X(HANDOFF_BAD_FILE, 77, "have the session leave change.patch and message in its hand-off directory, as plain files") \
	X(HANDOFF_BAD_PATCH, 77, "have the session make the patch with git diff --binary, against the commit that it started from") \
	X(HANDOFF_FOOTPRINT, 77, "have the session leave those paths alone; a wider \"allow\" counts after isoctl collect --discard") \
	X(HANDOFF_BUDGET, 77, "have the session make a smaller change; a larger budget counts after isoctl collect --discard") \
	X(HANDOFF_MESSAGE, 77, "have the session write a plain UTF-8 commit message whose first line is its subject") \
	X(PIN_MISMATCH, 77, "ask the administrator") \
	X(PIN_NOT_REGULAR, 77, "find out what put it there, and reinstall the launcher; isoctl pin list shows the whole path of a pin") \
	X(COMMAND_REFUSED, 126, "isoctl log shows if the program or its interpreter was refused, and isoctl explain why") \
	X(COMMAND_NOT_FOUND, 127, "check its spelling, and that its directory is granted and on PATH")
/* clang-format on */
