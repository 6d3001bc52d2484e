/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Disjoint mappings, by address. A copy takes constant time, and shares its memory with the
 * original; a change to either takes logarithmic time, and leaves the other as it was.
 */
#pragma once

#include "daemon/collect/binary_cache.h"

struct mapping {
	struct code_region region; /* beyond its range, valid only if `binary` is set */
	uint64_t offset;
	struct mapped_source *source;
	struct binary *binary;
};

/* False when memory runs out. */
bool mapping_init(struct mapping *mapping, const struct raw_mapping *raw);
/* Another reference to its source and its binary. Both accept a zeroed mapping. */
struct mapping mapping_copy(const struct mapping *mapping);
void mapping_release(struct mapping *mapping);

/* A zeroed one is empty. */
struct mapping_tree {
	struct mapping_node *root;
};

struct mapping_tree mapping_tree_copy(const struct mapping_tree *tree);
/* Leaves it empty. */
void mapping_tree_free(struct mapping_tree *tree);
size_t mapping_tree_count(const struct mapping_tree *tree);

/*
 * The first mapping that ends after `address`, or NULL. It lasts until its range is changed in this
 * tree, or until another tree is changed or freed.
 */
const struct mapping *mapping_tree_next(const struct mapping_tree *tree, uint64_t address);
/* The same, if it holds `address`. */
const struct mapping *mapping_tree_find(const struct mapping_tree *tree, uint64_t address);

/*
 * These two keep the parts of other mappings that lie outside the range. When memory runs out they
 * return false, and the mappings are as they were. The first stores a copy of `mapping`.
 */
MUST_CHECK bool mapping_tree_put(struct mapping_tree *tree, const struct mapping *mapping);
MUST_CHECK bool mapping_tree_cut(struct mapping_tree *tree, uint64_t start, uint64_t end);
