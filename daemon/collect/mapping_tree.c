// SPDX-License-Identifier: GPL-2.0-or-later
/* A treap whose nodes count their references. A shared node is copied before it is changed. */
#include "daemon/collect/mapping_tree.h"

struct mapping_node {
	struct mapping_node *before, *after;
	struct mapping mapping;
	uint32_t references;
	uint32_t priority; /* no node below has a higher one */
	size_t count;	   /* with those below */
};

bool mapping_init(struct mapping *mapping, const struct raw_mapping *raw)
{
	*mapping = (struct mapping){
		.region = { .start = raw->start, .end = raw->start + raw->size },
		.offset = raw->offset,
		.source = mapped_source_create(raw),
	};
	return mapping->source;
}

struct mapping mapping_copy(const struct mapping *mapping)
{
	if (mapping->source)
		mapping->source->references++;
	if (mapping->binary)
		mapping->binary->references++;
	return *mapping;
}

void mapping_release(struct mapping *mapping)
{
	binary_release(mapping->binary);
	mapped_source_release(mapping->source);
	*mapping = (struct mapping){ 0 };
}

/* Seeded by the clock, so that no imported file can choose an order that makes the tree deep. */
static uint32_t next_priority(void)
{
	static uint64_t state;

	state = state ?: clock_ns(CLOCK_MONOTONIC);
	state = state * UINT64_C(6364136223846793005) + 1;
	return state >> 32;
}

static struct mapping_node *node_create(const struct mapping *mapping)
{
	struct mapping_node *node = malloc(sizeof(*node));

	if (node)
		*node = (struct mapping_node){ .mapping = mapping_copy(mapping),
					       .references = 1,
					       .priority = next_priority(),
					       .count = 1 };
	return node;
}

static void node_release(struct mapping_node *node)
{
	if (!node || --node->references)
		return;
	node_release(node->before);
	node_release(node->after);
	mapping_release(&node->mapping);
	free(node);
}
DEFINE_AUTO(struct mapping_node *, node_release)

static struct mapping_node *node_retain(struct mapping_node *node)
{
	if (node)
		node->references++;
	return node;
}

static size_t count_of(const struct mapping_node *node)
{
	return node ? node->count : 0;
}

static struct mapping_node *recount(struct mapping_node *node)
{
	node->count = count_of(node->before) + 1 + count_of(node->after);
	return node;
}

/*
 * Makes the nodes on the way to `address` this tree's own. They are all that a split there changes,
 * and a join of its halves. *below is the last that starts below `address`, or NULL.
 */
static bool own_path(struct mapping_node **link, uint64_t address, struct mapping **below)
{
	*below = NULL;
	for (struct mapping_node *node; (node = *link);) {
		if (node->references > 1) {
			struct mapping_node *own = node_create(&node->mapping);

			if (!own)
				return false;
			own->before = node_retain(node->before);
			own->after = node_retain(node->after);
			own->priority = node->priority;
			node->references--;
			*link = node = recount(own);
		}
		if (node->mapping.region.start < address) {
			*below = &node->mapping;
			link = &node->after;
		} else {
			link = &node->before;
		}
	}
	return true;
}

/* Into those that start below `address`, and the rest. */
static void split(struct mapping_node *node, uint64_t address, struct mapping_node **low,
		  struct mapping_node **high)
{
	if (!node) {
		*low = *high = NULL;
	} else if (node->mapping.region.start < address) {
		split(node->after, address, &node->after, high);
		*low = recount(node);
	} else {
		split(node->before, address, low, &node->before);
		*high = recount(node);
	}
}

static struct mapping_node *join(struct mapping_node *low, struct mapping_node *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low->count += high->count;
		low->after = join(low->after, high);
		return low;
	}
	high->count += low->count;
	high->before = join(low, high->before);
	return high;
}

/* Takes `added`, which may be NULL. */
static bool replace(struct mapping_tree *tree, uint64_t start, uint64_t end,
		    struct mapping_node *added)
{
	AUTO(node_release) struct mapping_node *middle = added;
	struct mapping_node *tail = NULL, *low, *covered, *high;
	struct mapping *below_start, *below_end;

	if (!own_path(&tree->root, start, &below_start) || !own_path(&tree->root, end, &below_end))
		return false;
	if (below_end && below_end->region.end > end) {
		tail = node_create(below_end);
		if (!tail)
			return false;
		tail->mapping.offset += end - below_end->region.start;
		tail->mapping.region.start = end;
	}
	if (below_start)
		below_start->region.end = MIN(below_start->region.end, start);
	split(tree->root, start, &low, &high);
	split(high, end, &covered, &high);
	tree->root = join(join(low, join(TAKE(middle), tail)), high);
	node_release(covered);
	return true;
}

bool mapping_tree_put(struct mapping_tree *tree, const struct mapping *mapping)
{
	struct mapping_node *node = node_create(mapping);

	return node && replace(tree, mapping->region.start, mapping->region.end, node);
}

bool mapping_tree_cut(struct mapping_tree *tree, uint64_t start, uint64_t end)
{
	const struct mapping *first = start < end ? mapping_tree_next(tree, start) : NULL;

	return !first || first->region.start >= end || replace(tree, start, end, NULL);
}

const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *next = NULL;

	for (const struct mapping_node *node = tree->root; node;) {
		if (node->mapping.region.end <= address) {
			node = node->after;
		} else {
			next = &node->mapping;
			node = next->region.start > address ? node->before : NULL;
		}
	}
	return next;
}

const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *next = mapping_tree_next(tree, address);

	return next && next->region.start <= address ? next : NULL;
}

struct mapping_tree mapping_tree_copy(const struct mapping_tree *tree)
{
	return (struct mapping_tree){ node_retain(tree->root) };
}

void mapping_tree_free(struct mapping_tree *tree)
{
	node_release(TAKE(tree->root));
}

size_t mapping_tree_count(const struct mapping_tree *tree)
{
	return count_of(tree->root);
}
