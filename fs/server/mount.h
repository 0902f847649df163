/*
 * Mounts and unmounts a view: with mount(2) where that is permitted, otherwise through fusermount3. It serves no
 * request: the caller passes the /dev/fuse descriptor to the server.
 */
#pragma once

#include "policy/spec.h"

/* Fails, with the reason, if this user cannot open /dev/fuse. */
int mount_check_device(struct error *err);
/* The path of fusermount3, or NULL. */
char *mount_find_helper(void);

#define MOUNT_APPARMOR_HINT                                                                                            \
	"as root, copy share/isoview/apparmor/isoview, which has the rule \"userns,\" for the installed isoctl, "      \
	"to /etc/apparmor.d, and load it with apparmor_parser -r"

/* Whether a program needs an AppArmor profile to use a user namespace, as on Ubuntu 24.04. */
bool mount_apparmor_restricts(void);
/*
 * Moves this process into a new mount namespace. With `user`, also into a user namespace that maps its uid and gid to
 * themselves, and whose capabilities it loses at the next exec.
 */
int mount_enter_namespace(bool user, struct error *err);

/* Both return the /dev/fuse descriptor. This one mounts in the caller's mount namespace. */
int mount_on_host(const struct spec *spec, const char *path, struct error *err);
/*
 * For a child process, which it moves into a mount namespace of its own. Every mount in the host's namespace slows the
 * start of every sandbox on the machine; this one is not there, and ends with its last process.
 */
int mount_privately(const struct spec *spec, const char *path, struct error *err);

int mount_remove(const char *path, struct error *err);
/* Mounts a view in the caller's own mount namespace, where it must have CAP_SYS_ADMIN. Returns the connection. */
int mount_directly(const struct spec *spec, const char *path, struct error *err);
