isoview-policy(5) "isoview"

# NAME

isoview-policy - what a session of isoview may reach

# DESCRIPTION

A policy is a JSON object, in which comments and trailing commas are allowed.
What it does not grant is refused. A key that is unknown or repeated is an
error. *isoctl check* validates a policy, and *isoctl explain* says which rule
decides a path.

# KEYS

*version*
	The number 1. No other key is required.

*extends*
	Shipped profiles by name, and policy files by a path that has a /. They are
	laid over each other in order, and the file's own keys come last. Lists are
	joined, objects are merged, and of other values the later wins.
	*isoctl policy* prints the result.

*$schema*
	Ignored, so that an editor can check the file.

*read*, *write*
	Patterns that are granted. A path need not exist yet. Writes go straight to
	the host's files.

*deny*, *absent*
	Patterns that are carved out of the grants, and give EACCES or ENOENT. An
	entry may be an object with *path* and *except*, patterns that this one rule
	does not cover.

*existence*
	With "hidden", the default, a path that no rule covers gives EACCES. With
	"shown" it gives ENOENT if the host lacks it, and the host's directories can
	be passed through.

*private*
	Patterns whose matches are the session's own: writable, kept in the state
	directory, and there again for the next run with that id. An entry may be an
	object with *path* and *only_new*, which covers only what no other rule covers
	and the host lacks.

*repository*
	A path. Grants what it takes to work in the git repository that holds it. Its
	configuration and hooks stay read-only.

*manifest*
	The path of the session's manifest, which is granted for reading.

*skills*
	Grants the directories that the manifest names, for as long as it names them.
	*from* is a JSON Pointer to them, in which \* is every element. *within* lists
	the directories beneath which they must lie. With *take* "name" or "key", the
	strings or the members' keys that it finds are names in those directories.
	*digests* is a file in the format of *sha256sum*(1); a skill's file then opens
	only if it is listed there with the digest of its bytes.

*session_db*
	The store at *path*. With *mode* "rows", the session reads its own rows of an
	SQLite database; *tables* maps each table to the column with the session's
	id, to "\*" for all rows, or to an object that selects the rows whose *column*
	is among the session's values of *references*, which is TABLE.COLUMN. Full-text
	indexes are rebuilt from those rows. With "member", it reads its own member of
	a JSON object. With "private", the database is its own to write.

*bind*
	Paths that are mounted over the view, as a socket needs. Nothing in them is
	filtered or logged. An entry may be an object with *path*, *write*,
	*unfiltered* and *from*, another host path to mount there. Of sysfs, only
	_/sys/devices/system/cpu_ can be bound, read-only.

*scratch*
	Paths that each get an empty, writable tmpfs.

*base*
	"system", the default, grants /usr and what else programs need to start.
	"none" does not. "native" mounts the system directories past the view, so
	that all sessions share the host's page cache. An entry of *read* or
	*private* asks for the same with *native*. A carve-out that starts with
	\*\*/ does not apply in them; any other rule puts them back into the view.

*env*
	*keep* lists variables that the sandbox inherits, and *set* maps others to
	their values. *paths* is like *set*, with each value expanded as a path.

*network*
	"none", the default; "host"; or an object whose *forward* lists TCP addresses
	as "HOST:PORT". The sandbox then has its own network, in which each of them
	answers at 127.0.0.1:PORT, and nothing else does.

*limits*
	Sizes, in bytes or with K, M, G or T, as in "512M". *scratch* is the size of
	/tmp, of /dev/shm and of each other tmpfs. *record* is that of the saved
	originals, 1G by default; a change that would exceed it fails with EDQUOT.

*record*
	"reads", "changes" or both: what to record for *isoctl reads*, *changes* and
	*undo*. Native directories, *bind*, *scratch*, *private* and the base profile
	are not recorded.

*owner*
	"UID" or "UID:GID": the user that the session runs as. Only root may set it.

*handoff*
	Lets the session leave a patch in *dir*, which *isoctl collect* commits to
	*ref* in *repo* if it keeps to *allow*, *refuse*, *max_files*,
	*max_added_lines*, *max_added_bytes* and *message_pattern*.

# PATHS

~, $HOME
	The home of whoever runs *isoctl*.

${session}
	The session's id, so that one policy serves all sessions.

${cwd}
	The working directory of *isoctl*, or its *--chdir*.

${NAME}
	The literal text that *--var* NAME=VALUE gives. It is an error if that is
	missing or empty.

\*, ?
	Any characters, or any one, within a component. A leading dot matches too.

\*\*
	Any number of components; only in *deny* and *absent*.

A relative path starts at the directory of the file that holds it. A backslash
makes the next character literal.

# PRECEDENCE

A rule covers what it matches and all beneath it. The deepest match wins. At
equal depth *deny* beats *absent*, and both beat a grant. A grant with a wildcard
never reopens a carve-out.

Other sessions' manifests and stores, and isoview's own directories, stay
refused under a wide grant such as ~.

# EXAMPLE

```
{
  "version": 1,
  "manifest": "~/.agent/manifests/${session}.json",
  "skills": {
    "from": "/skills/*/rootDir",
    "within": ["~/.agent/skills"]
  },
  "write": ["~/work/${session}"],
  "deny": ["**/.env"]
}
```

# SEE ALSO

*isoctl*(1), *isoviewd*(8)

policy.md, in share/doc/isoview under /usr or wherever isoview is installed, has
every rule and limit. share/isoview/schema/policy.schema.json is for editors.
