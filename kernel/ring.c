// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "ring.h"

int ring_init(struct ring *ring, u32 size)
{
	/* Zeroed, and aligned so that an aliasing cache sees both mappings as one. */
	void *memory = vmalloc_user(PAGE_SIZE + size);

	if (!memory)
		return -ENOMEM;
	*ring = (struct ring){ .shared = memory, .data = memory + PAGE_SIZE, .size = size };
	return 0;
}

void ring_free(struct ring *ring)
{
	vfree(ring->shared);
}

int ring_map(struct ring *ring, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_end - vma->vm_start != PAGE_SIZE + ring->size)
		return -EINVAL;
	return remap_vmalloc_range(vma, ring->shared, 0);
}

void *ring_reserve(struct ring *ring, u32 size)
{
	u32 room = ring->size - ring_used(ring);
	u32 offset = ring->head & (ring->size - 1);
	u32 to_end = ring->size - offset;
	struct opscope_record *next = ring->data + offset;

	if (size <= to_end)
		return size <= room ? next : NULL;
	if (to_end + size > room)
		return NULL;
	*next = (struct opscope_record){ .size = to_end, .type = OPSCOPE_RECORD_PADDING };
	ring->head += to_end;
	return ring->data;
}

void ring_commit(struct ring *ring, u32 size)
{
	ring->head += size;
	/* Pairs with the reader's acquire: the record is whole before it can be seen. */
	smp_store_release(&ring->shared->head, ring->head);
}
