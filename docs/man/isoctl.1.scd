isoctl(1) "isoview"

# NAME

isoctl - give each sandboxed session its own view of the host's files

# SYNOPSIS

*isoctl* _COMMAND_ [_OPTION_...]

*isoctl* *--help* | *--version*

# DESCRIPTION

A view is a FUSE filesystem that shows the host's files at their usual paths, as
far as a policy grants them; see *isoview-policy*(5). Everything else is refused
with EACCES, and the refusal is logged with its reason.

*isoctl run* runs one program in a sandbox whose root is a view. For a sandbox
of your own, *isoctl open* mounts a view and *isoctl bind-args* prints how to
bind it. *isoctl wrap* gives views to a program that starts bubblewrap itself; see
*isoview-bwrap*(1). No service has to be started first.

A session's _ID_ has 1 to 128 letters, digits, dots, underscores and hyphens,
and starts with a letter or a digit.

# OPTIONS

*-h*, *--help*
	Describe the command.

*--json*
	Print JSON, also for an error. Every command but *run*, *exec* and *wrap* takes it.

@COMMANDS@

# EXIT STATUS

An error is printed with a stable code, its cause and a next step.

|[ 64
:[ The command line is wrong
|  65
:  A file's content is wrong
|  66
:  Something that was named does not exist
|  69
:  The machine lacks something; see *isoctl doctor*
|  70
:  isoview has a bug
|  74
:  Reading or writing failed
|  75
:  The state is unknown, or conflicts with the request
|  77
:  A check refused

*run*, *exec* and *wrap* exit with their program's status, with 125 in place of all of
the above, with 126 if the program cannot be run, and with 127 if it does not exist.

# ENVIRONMENT

*ISOVIEW_STATE_DIR*
	Holds state.db, and the sessions' private files and records. For root the
	default is /var/lib/isoview. For others it is isoview in $XDG_STATE_HOME, or else in ~/.local/state.

*ISOVIEW_RUNTIME_DIR*
	Holds the mount points and sockets. For root the default is /run/isoview.
	For others it is isoview in $XDG_RUNTIME_DIR, or else run in the state
	directory.

*ISOVIEW_MAX_WATCHES*
	The most inotify watches that a new view takes; 0 for none.

*ISOVIEW_PASSTHROUGH*
	If it is "off", a new view does not let the kernel reach writable files
	directly.

*NO_COLOR*
	Turns colour off.

# EXAMPLES

List the working directory in a sandbox that has only it and the system's files:

```
isoctl run --read . -- ls
```

Run an agent, and see what it was refused:

```
isoctl run -s writer -p policy.json -- agent
isoctl log writer
```

See what a command changed, and take it back:

```
isoctl run -s fix --record --write . -- make
isoctl changes fix --diff
isoctl undo fix
```

# SEE ALSO

*isoview-policy*(5), *isoview-bwrap*(1), *isoviewd*(8), *bwrap*(1)

The manual is in share/doc/isoview, the profiles are in share/isoview/profiles
and the JSON Schemas are in share/isoview/schema, under /usr or wherever isoview is installed.
