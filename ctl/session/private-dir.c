#include "session/private-dir.h"

#include "base/alloc.h"
#include "base/file.h"
#include "rules/private-dirs.h"

int private_dir_prepare(const struct rules *rules, struct error *err)
{
	_cleanup_free_ char *path = spec_private_dir(&rules->spec);
	_cleanup_host_ struct host host = {-1, -1};
	int r = file_make_directories(path, 0700);

	if (r == 0) {
		host_attach(&rules->spec, &host);
		r = private_dirs_begin(rules, &host);
	}
	return r < 0 ? error_set_errno(err, ERR_STATE_IO, r, "cannot make the private directories in %s", path) : 0;
}
