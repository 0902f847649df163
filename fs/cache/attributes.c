#include "cache/attributes.h"

#include "access/verify.h"
#include "base/text.h"
#include "cache/lifetime.h"
#include "cache/refresh.h"
#include "cache/replaced.h"
#include "cache/watch.h"
#include "nodes/locate.h"

#define LONG_SECONDS (365.0 * 24 * 3600)
#define SHORT_SECONDS ((double)SHORT_TIMEOUT / SECOND)
#define SYNTHETIC_INODE ((uint64_t)1 << 62)

/* The view is one device, so files of different filesystems need different numbers. */
uint64_t attributes_inode(const struct view *view, const struct host_stat *stat)
{
	uint64_t tag = stat->st.st_dev == view->root_device ? 0 : (text_hash(stat->st.st_dev, "") | 1) % 16384;

	return stat->st.st_ino ^ tag << 48;
}

static void synthesize(const struct view *view, const struct node *node, const struct decision *decision,
		       const struct host_stat *snapshot, struct stat *ret)
{
	struct timespec time = clock_timespec(view->shared->opened - SECOND);

	*ret = (struct stat){.st_mode = node->type | 0444,
			     .st_nlink = 1,
			     .st_uid = view->host.user.uid,
			     .st_gid = view->host.user.gid,
			     .st_blksize = 4096};
	ret->st_ino = SYNTHETIC_INODE | (node_id(&view->nodes, node) & (SYNTHETIC_INODE - 1));
	if (node->synthetic == SYNTHETIC_DIRECTORY) {
		ret->st_mode = S_IFDIR | decide_synthetic_directory_mode(decision, view->writable);
		time.tv_nsec = (long)(node->listing_changes % SECOND);
	} else if (node->synthetic == SYNTHETIC_LINK) {
		ret->st_mode = S_IFLNK | 0777;
		ret->st_size = rule_link_target(decision->rule) ? (off_t)strlen(rule_link_target(decision->rule)) : 0;
	} else if (node->synthetic == SYNTHETIC_VERIFIED) {
		/* Never the host's size: with a smaller one, the kernel would pass off a part as the whole file. */
		ret->st_size = (off_t)node->verified_size;
		ret->st_blocks = (ret->st_size + S_BLKSIZE - 1) / S_BLKSIZE;
		if (S_ISREG(snapshot->st.st_mode)) {
			ret->st_mode = snapshot->st.st_mode;
			ret->st_uid = snapshot->st.st_uid;
			ret->st_gid = snapshot->st.st_gid;
			time = snapshot->st.st_mtim;
			decide_shown_owner(&view->host.user, decision, ret);
		}
	} else if (node->synthetic == SYNTHETIC_MOUNT_POINT) {
		/* Not empty, so that reading it is a request, which is refused. */
		ret->st_size = 1;
	} else {
		ret->st_size = snapshot->st.st_size;
		ret->st_blocks = snapshot->st.st_blocks;
		time = snapshot->st.st_mtim;
	}
	ret->st_atim = ret->st_mtim = ret->st_ctim = time;
}

static double entry_timeout(const struct view *view, const struct node *parent, const struct decision *decision)
{
	if (decision_is_uncached(decision) || decision->depends_on_host)
		return 0;
	/* The parent's watch is on the other side. */
	if (parent && parent->is_private != decision_is_private(decision))
		return SHORT_SECONDS;
	if (decision_needs_host(decision))
		return !parent || parent->watches_content ? LONG_SECONDS : SHORT_SECONDS;
	/* A synthetic node changes only with the rules, which a request or a timer checks if they are unwatched. */
	return view->rules->all_watched || watch_count(view) ? LONG_SECONDS : SHORT_SECONDS;
}

static double attribute_timeout(const struct view *view, const struct node *node, const struct decision *decision,
				const struct host_stat *stat)
{
	double timeout = entry_timeout(view, node_parent(&view->nodes, node), decision);

	if (node->synthetic || timeout == 0)
		return timeout;
	if (S_ISDIR(node->type))
		return node->watch > 0 && node->watches_content ? timeout : SHORT_SECONDS;
	/* An event names only the link through which the file was changed. */
	if (node->linked || stat->mount_root || !node->attached)
		return decision->access == ACCESS_WRITE ? 0 : SHORT_SECONDS;
	return timeout;
}

/* With no event to go by, the kernel compares only size and mtime, and cp -p can leave both as they were. */
static void notice_if_changed(struct view *view, struct node *node, const struct host_stat *stat)
{
	if (node->stat_hash != host_stat_hash(stat))
		invalidate_content(view, node, false);
	node->stat_hash = host_stat_is_racy(stat) ? 0 : host_stat_hash(stat);
}

double attributes_present(struct view *view, struct node *node, const struct decision *decision,
			  const struct host_stat *stat, struct stat *ret)
{
	double timeout;

	node->linked = node->linked || (!node->synthetic && !S_ISDIR(node->type) && stat->st.st_nlink > 1);
	timeout = attribute_timeout(view, node, decision, stat);

	if (node->synthetic) {
		synthesize(view, node, decision, stat, ret);
	} else {
		*ret = stat->st;
		ret->st_ino = attributes_inode(view, stat);
		decide_shown_owner(&view->host.user, decision, ret);
	}
	node->never_cached = timeout == 0 && decision->access == ACCESS_WRITE;
	if (node_caches_only_attributes(view, node) || (node->never_cached && !S_ISDIR(node->type)))
		node->stat_hash = host_stat_hash(stat);
	else if (timeout < LONG_SECONDS && S_ISREG(node->type) && !node->synthetic && !rule_is_uncached(decision->rule))
		notice_if_changed(view, node, stat);
	return timeout;
}

static struct node *reuse(struct view *view, struct node *node, const struct decision *decision,
			  const struct view_entry *entry)
{
	if (node && S_ISDIR(node->type) && entry_type(entry) == S_IFDIR) {
		/* Without a watch on the parent, this is the only sign that the directory has been replaced. */
		if (node->synthetic != entry->synthetic ||
		    (!entry->synthetic && !node_has_identity(node, &entry->stat)))
			suspect_node(view, node, SUSPECT_SUBTREE);
		else if (entry->synthetic && node->watch > 0 && node_parent(&view->nodes, node)->watch <= 0)
			suspect_node(view, node, SUSPECT_ITSELF);
		node->synthetic = (uint8_t)entry->synthetic;
		return node;
	}
	if (node && node->type && node_matches_entry(node, decision, entry))
		return node;
	if (node)
		node_retire(view, node);
	return NULL;
}

struct node *attributes_publish(struct view *view, struct node *parent, const char *name,
				const struct decision *decision, const struct view_entry *entry,
				struct fuse_entry_param *ret)
{
	struct node *node = reuse(view, node_find(&view->nodes, parent, name), decision, entry);
	struct node model = {.type = (uint16_t)entry_type(entry),
			     .synthetic = (uint8_t)entry->synthetic,
			     .access = (uint8_t)decision->access};

	if (!node) {
		if (!entry->synthetic)
			node_set_identity(&model, &entry->stat);
		if (entry->synthetic == SYNTHETIC_VERIFIED)
			model.verified_size = (uint64_t)entry->stat.st.st_size;
		if (entry->synthetic == SYNTHETIC_VERIFIED)
			model.verified_version = verify_version(decision);
		else if (entry->synthetic == SYNTHETIC_LINK)
			model.link_target_hash = text_hash(0, rule_link_target(decision->rule));
		else if (!S_ISDIR(model.type))
			model.stat_hash = host_stat_hash(&entry->stat);
		node = node_add(&view->nodes, parent, name, &model);
	}
	if (!node)
		return NULL;
	node->lookups++;
	node->published_uncached = decision_is_uncached(decision);
	node->is_private = decision_is_private(decision);
	*ret = (struct fuse_entry_param){
		.ino = node_id(&view->nodes, node),
		.entry_timeout = replaced_may_cache(view, node) ? entry_timeout(view, parent, decision) : 0};
	ret->attr_timeout = attributes_present(view, node, decision, &entry->stat, &ret->attr);
	return node;
}

bool attributes_publish_missing(struct view *view, struct node *parent, const char *name,
				const struct decision *decision, struct fuse_entry_param *ret)
{
	struct node *node = node_find(&view->nodes, parent, name);

	if (node && node->type)
		suspect_node(view, node, SUSPECT_ITSELF);
	/* It needs a node, so that it can be found again when events are lost or the rules change. */
	*ret = (struct fuse_entry_param){.entry_timeout = entry_timeout(view, parent, decision)};
	if (ret->entry_timeout < LONG_SECONDS || (node && node->type) ||
	    nodes_fill(&view->nodes) >= NODES_FILL_EVICT_FILES)
		return false;
	return node || node_add(&view->nodes, parent, name, &(struct node){.access = (uint8_t)decision->access});
}
