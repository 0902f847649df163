#include "nodes/identity.h"

#include "access/permit.h"
#include "access/verify.h"
#include "base/text.h"

bool node_has_identity(const struct node *node, const struct host_stat *stat)
{
	return node->device == stat->st.st_dev && node->inode == stat->st.st_ino && node->birth == stat->birth &&
	       node->type == (stat->st.st_mode & S_IFMT);
}

void node_set_identity(struct node *node, const struct host_stat *stat)
{
	node->device = stat->st.st_dev;
	node->inode = stat->st.st_ino;
	node->birth = stat->birth;
}

bool node_is_outdated(const struct node *node, const struct decision *decision)
{
	return verify_node_is_outdated(decision, node->type, node->synthetic, node->verified_version);
}

bool node_matches_entry(const struct node *node, const struct decision *decision, const struct view_entry *entry)
{
	if (entry->error || node->synthetic != entry->synthetic || node_is_outdated(node, decision))
		return false;
	if (entry->synthetic == SYNTHETIC_LINK)
		return node->link_target_hash == text_hash(0, rule_link_target(decision->rule));
	/* The kernel will not open a file the ordinary way while a passthrough descriptor is open on its inode. */
	if (node->backing_id && !decision_allows_handle(decision))
		return false;
	return entry->synthetic || node_has_identity(node, &entry->stat);
}
