isoviewd(8) "isoview"

# NAME

isoviewd - serve one isoview view

# SYNOPSIS

*isoviewd* *--serve* _SESSION_

*isoviewd* *--help* | *--version*

# DESCRIPTION

*isoctl*(1) starts one *isoviewd* for each view. It is not started by hand, and
has no configuration file.

It runs as two processes. The keeper holds the connection to the kernel, and its
child, the worker, answers requests. A worker that dies is replaced, and the
session goes on with its open files. If the keeper dies the view is dead: every
access fails until the view is opened and bound again.

After an upgrade, *isoctl restart --all* hands the caller's views to the new
program without stopping their sessions.

# OPTIONS

*--serve* _SESSION_
	Serve the view that *isoctl* sends on descriptor 3. The id is there for
	*ps*(1) to show.

*--help*, *--version*
	Print the usage, or the version.

# SIGNALS

*SIGTERM*
	To the keeper: close the view and unmount it.

# SYSTEMD

*isoview@*_ID_*.service* keeps a view open under the policy
/etc/isoview/_ID_.json, or the file that a drop-in names with
*Environment=POLICY=*_FILE_. Reloading the unit applies a changed policy, and
stopping it closes the view. In that policy, ~ is root's home.

# FILES

These are root's. *isoctl*(1) has those of other users.

/run/isoview/_ID_/view
	The mount point.

/run/isoview/_ID_/control
	The socket on which the server answers *isoctl*.

/var/lib/isoview/state.db
	Sessions, refusals, generations, pins and hand-offs. Removing or purging the
	package keeps it.

# SEE ALSO

*isoctl*(1), *isoview-policy*(5), *fuse*(4)
