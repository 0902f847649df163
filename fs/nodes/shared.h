/*
 * What outlives a worker. The keeper and its worker share this memory and one descriptor table, so a worker that is
 * killed takes no node, open file or lock with it.
 *
 * A worker can die between any two instructions. So each record is filled in before the one store that makes it count,
 * and whatever links records together is marked "derived": a new worker builds that again from the records alone.
 * Only the worker's running task writes here while a worker lives, apart from the members marked atomic.
 */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "store/sessions.h"

/* Raise it when a size, an offset or a meaning changes here. A running view can only be handed to a server of the same
 * layout. */
#define SHARED_LAYOUT 3

#define NODE_LIMIT (1U << 19)
#define LONG_NAME_LIMIT (1U << 16)
#define SHORT_NAME_SIZE 48
#define DESCRIPTOR_LIMIT 65536
#define PARKED_LIMIT 1024
#define JOURNAL_LIMIT 160
#define WRITE_LIMIT (128U << 10)
#define READ_LIMIT (1U << 20)
#define PREFETCH_SLOTS 128
#define PREFETCH_SIZE 32768
#define LOG_TEXT_LIMIT (16U << 20)

/* Keeps the compiler from moving stores across it. The processor's order does not matter to a successor. */
#define shared_barrier() atomic_signal_fence(memory_order_seq_cst)

enum {
	NOTICE_ATTRIBUTES = 1,
	NOTICE_CONTENT = 2,
	NOTICE_ENTRY = 4,
	NOTICE_STORE = 8
};

/* What the kernel knows as one inode, or as one name that is missing. See nodes.h. */
struct node {
	uint64_t place;   /* the parent's index and the name's slot, in one word so that a rename is one store */
	uint64_t lookups; /* the kernel's references */
	uint64_t device;
	union {
		uint64_t inode;
		uint64_t verified_size; /* SYNTHETIC_VERIFIED: of the approved bytes */
	};
	union {
		int64_t birth;
		uint64_t verified_stat; /* the same: host_stat_hash() of the file that had them, or 0 if in doubt */
	};
	union {
		uint64_t stat_hash;       /* a host file: host_stat_hash() when it was last examined, or 0 if unknown */
		uint64_t listing_changes; /* a directory: how often its listing was invalidated */
		uint64_t link_target_hash; /* a synthetic link */
		uint64_t content_version;  /* a snapshot (ops/snapshots.h), or 0 if it must be made again */
		uint64_t verified_version; /* SYNTHETIC_VERIFIED: verify_version() */
	};
	uint32_t generation;
	int32_t backing_id; /* for passthrough, or 0 */
	uint16_t type;      /* S_IFMT bits; 0 for a missing name */
	uint8_t synthetic;  /* enum synthetic_kind */
	uint8_t access;     /* enum access, as last decided */
	uint8_t notices;    /* still to be sent to the kernel */
	bool live;          /* the slot is in use */
	bool attached;      /* its name still leads to it */
	bool removed;       /* by the session, not by the host */
	bool linked;        /* it has had another name, through which it may still be open */
	bool opened_cached; /* without passthrough, which rules that out for good unless cached_by_choice */

	/* Derived. */
	uint8_t suspicion;       /* enum suspicion, while it is queued to be examined */
	bool watches_content;    /* its inotify watch also reports writes to the files in it */
	bool readable;           /* the host let it be opened for reading, and nothing has changed since */
	bool published_uncached; /* the kernel was told to look its name up at every access */
	bool is_private;         /* as last decided: its file is in the private directory */
	bool prefetched;         /* it has been read or considered for prefetching */
	bool notice_since_lock;  /* a notice has been posted since a lock last waited for one */
	bool never_cached;       /* the kernel asks for its attributes every time, and needs no notice */
	bool was_binary;         /* so it gets passthrough, and is not read again to find that out */
	bool cached_by_choice;   /* opened_cached, but only through handles, so that can end (ops/io-mode.h) */
	uint32_t holds;          /* by suspended tasks (task.h) */
	uint32_t changes;        /* those of them that may have renamed or removed it on the host */
	int32_t watch;           /* an inotify descriptor; 0 before the first try, -1 if it cannot be watched */
	int32_t first_descriptor;
	uint32_t hash_next, first_child, next_sibling, previous_sibling;
	uint32_t own_events; /* inotify events still to come for changes that the session made */
};

enum descriptor_kind {
	DESCRIPTOR_FREE,
	DESCRIPTOR_SERVER,   /* one of the server's own */
	DESCRIPTOR_CACHE,    /* for reading a node; may be closed at any time */
	DESCRIPTOR_SNAPSHOT, /* the content of a synthetic file */
	DESCRIPTOR_HANDLE,   /* a file that the session opened under a write grant */
	DESCRIPTOR_LOCK,     /* holds one owner's locks */
	DESCRIPTOR_GUARD,    /* keeps the host out of the private database */
	DESCRIPTOR_CREATED,  /* a file that a dead worker made, for the next to hand to the session */
	DESCRIPTOR_CLOSING,  /* to be closed between tasks, because that may wait for the host */
};

/* Indexed by descriptor number. A descriptor without a record was a dead worker's, and is closed. */
struct descriptor {
	union {
		uint64_t lock_owner;     /* DESCRIPTOR_LOCK: the kernel's id for who holds the locks */
		uint64_t snapshot_size;  /* DESCRIPTOR_SNAPSHOT */
		uint64_t held_by_lookup; /* DESCRIPTOR_CACHE: see cache/replaced.h */
		uint64_t device;         /* DESCRIPTOR_CLOSING */
		uint64_t is_sqlite_shm;  /* DESCRIPTOR_HANDLE: it is the private database's -shm file */
	};
	uint32_t serial; /* of the request that opened the file */
	uint32_t node;
	union {
		int32_t open_flags; /* DESCRIPTOR_HANDLE */
		int32_t lock_kind;  /* DESCRIPTOR_LOCK: fcntl() ranges or flock() */
	};
	uint8_t kind;

	/* Derived. */
	bool used; /* since the eviction clock last passed it */
	int32_t next;
};

/* A request being served. The kernel copies it straight here, so there is no moment at which only a worker has it. */
struct journal {
	enum {
		REQUEST_RECEIVED,
		REQUEST_BEGUN,
		REQUEST_ANSWERED
	} stage;
	uint32_t attempts;
	int32_t changing;   /* the id of a thread that is in a call that changes the host, or 0 */
	uint64_t intent[2]; /* what a begun change needs in order to tell whether it took effect */
	uint32_t reply_length;
	_Alignas(8) char reply[256];
	_Alignas(8) char request[WRITE_LIMIT + 4096];
};

/* A request that waits for a lock, a disk or a snapshot. It is free while its first word, the length, is 0. */
struct parked {
	_Alignas(8) char request[64 + NAME_MAX + 1];
};

struct log_entry {
	uint64_t count;
	int64_t time_ms;
	uint32_t text; /* op, path, errno, reason and rule, each with its terminator */
	uint32_t length;
};

struct shared {
	uint32_t layout;
	int32_t shared_fd, fuse_fd, control_fd, lifeline_fd, spec_fd, inotify_fd, lock_shadow_fd;
	int32_t notice_fds[2], acknowledge_fd, keeper_wake_fd;
	int32_t worker_pid, keeper_pid;
	char instance[65];
	uint32_t restarts, upgrades;
	int64_t opened;
	uint64_t requests;
	uint64_t barriers;
	_Atomic uint64_t acknowledged; /* the last barrier that the keeper has passed */
	uint64_t prefetched;
	_Atomic uint64_t prefetch_stored; /* the keeper is done with the buffers before this one */
	_Atomic bool host_calls_possible; /* the worker is busy, or waits for the host */
	_Atomic uint32_t suspended;       /* the worker's tasks that wait for the host */
	_Atomic uint32_t lingering;       /* killed workers that have a thread left in a host call */
	bool passthrough;
	uint32_t unfinished_builds; /* of the store's snapshot, in a row */

	uint32_t init_length;
	_Alignas(8) char init[256];

	uint32_t node_count, short_name_count, long_name_count, parked_count, journal_count; /* high-water marks */
	int32_t descriptor_count;
	uint32_t log_count;
	uint64_t log_total, log_dropped;

	struct journal journals[JOURNAL_LIMIT];
	struct parked parked[PARKED_LIMIT];
	struct descriptor descriptors[DESCRIPTOR_LIMIT];
	struct log_entry log[REFUSAL_LIMIT];
	char log_text[LOG_TEXT_LIMIT];
	_Alignas(4096) char prefetch[PREFETCH_SLOTS][PREFETCH_SIZE];
	struct node nodes[NODE_LIMIT];
	char short_names[NODE_LIMIT][SHORT_NAME_SIZE];
	char long_names[LONG_NAME_LIMIT][NAME_MAX + 1];
};

/* Only the pages that are used take memory. Both return NULL, with errno, on failure. */
struct shared *shared_new(void);
struct shared *shared_attach(int fd);
/* Maps this part of the memory for writing now, so that no later write to them faults. */
void shared_populate(void *start, size_t size);
/* Gives back the pages that lie wholly in that range. They then read as zeros. */
void shared_release(void *start, size_t size);
/* The kernel's minor version of the FUSE protocol; 0 until FUSE_INIT has been answered. */
uint32_t shared_fuse_minor(const struct shared *shared);

/* Records `fd` as the server's own, and returns it. A negative one passes through. */
int shared_keep(struct shared *shared, int fd);
void shared_close(struct shared *shared, int32_t *fd);
/*
 * The descriptor of a file that FUSE_CREATE made is the only kind without FD_CLOEXEC. It is the kernel's own proof that
 * the call succeeded, even if the worker was killed in it. If `fd` is one, this records it as such.
 */
bool shared_keep_if_created(struct shared *shared, int fd);
/* Closes every other descriptor that has no record. No worker may be running. */
void shared_sweep(struct shared *shared);
