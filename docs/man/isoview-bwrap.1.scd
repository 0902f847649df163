isoview-bwrap(1) "isoview"

# NAME

isoview-bwrap - run bubblewrap's command line on a view

# SYNOPSIS

*isoview-bwrap* [_OPTION_...] [*--*] _COMMAND_ [_ARGUMENT_...]

*isoctl wrap* [*-s* _ID_ | *--session-from* _VAR_] [*-p* _POLICY_] *--* _PROGRAM_...

# DESCRIPTION

It takes the options of *bwrap*(1), translates their mounts into a policy, and
becomes the real bubblewrap with a view of that policy as its root.
*isoctl wrap* puts it first on a program's PATH under the name bwrap. Name
*isoview-bwrap* itself to a program that takes the path of bubblewrap.

A path that is bound at itself is granted. One that is not bound gives EACCES if
the host has it, and ENOENT if not. A mask, which is /dev/null, an empty file or
directory or a read-only tmpfs over a path in a bound directory, gives EACCES, or
ENOENT where the host has nothing. *isoctl log* shows the refusals.

A policy adds its manifest, skills and grants, and its carve-outs and session_db
narrow what is bound. A directory in which no rule applies is mounted past the
view. The page integration.md of the manual lists what differs from bubblewrap.

# ENVIRONMENT

*ISOVIEW_WRAP*
	Set by *isoctl wrap*, whose options then count in place of the variables
	below.

*ISOVIEW_WRAP_POLICY*
	A policy file, which is read at each call.

*ISOVIEW_WRAP_SESSION*
	The session's id. Without one, each call gets a made-up id.

*ISOVIEW_WRAP_SESSION_FROM*
	The name of a variable. Its value in the sandbox is the session's id.

The state and runtime directories are found as by *isoctl*(1).

# EXIT STATUS

That of bubblewrap. Its own failures are 1, and are printed with a code, a cause
and a next step. An option that cannot be translated is WRAP_UNSUPPORTED.

# SEE ALSO

*isoctl*(1), *isoview-policy*(5), *bwrap*(1)
