// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/tables/cfi.h"

#include "lib/image/layout.h"
#include "lib/unwind/tables/cfi_row.h"

/* libdw keeps every entry that it has parsed, so it gets a fresh start now and then. */
#define EH_FRAME_USES_MAX 4096
#define DEBUG_FRAME_SIZE_MAX (16 << 20)

static bool is_small_enough(Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr packed;

	if (header->sh_size > DEBUG_FRAME_SIZE_MAX)
		return false;
	return !(header->sh_flags & SHF_COMPRESSED) ||
	       (gelf_getchdr(section, &packed) && packed.ch_size <= DEBUG_FRAME_SIZE_MAX);
}

/* libdw would unpack every debug section: tens of megabytes, where we need one small one. */
static bool hide_all_but_debug_frame(Elf *elf, Elf_Scn **debug_frame)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return false;
		if (elf_ndxscn(section) == names)
			continue;
		if (!*debug_frame && is_small_enough(section, &header) &&
		    !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".debug_frame")) {
			*debug_frame = section;
			continue;
		}
		header.sh_type = SHT_NOBITS;
		if (!gelf_update_shdr(section, &header))
			return false;
	}
	return *debug_frame;
}

static void open_debug_frame(struct cfi *cfi)
{
	const struct elf_file *file = image_file(cfi->image);
	Elf_Scn *section = NULL;

	if (!elf_section_named(file, ".debug_frame"))
		file = image_debug_file(cfi->image);
	if (!file || file->map.fd < 0 || !elf_section_named(file, ".debug_frame"))
		return;
	/* A handle of its own, which reads into memory that we may change. */
	cfi->debug_elf = elf_begin(file->map.fd, ELF_C_READ, NULL);
	if (!cfi->debug_elf || !hide_all_but_debug_frame(cfi->debug_elf, &section))
		return;
	cfi->debug_dwarf = dwarf_begin_elf(cfi->debug_elf, DWARF_C_READ, NULL);

	Elf_Data *data = cfi->debug_dwarf ? elf_getdata(section, NULL) : NULL;

	if (data && data->d_buf)
		fde_index_debug_frame(&cfi->debug_index, image_file(cfi->image), data->d_buf,
				      data->d_size);
}

void cfi_free(struct cfi *cfi)
{
	fde_index_free(&cfi->eh_index);
	fde_index_free(&cfi->debug_index);
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->debug_dwarf);
	elf_end(cfi->debug_elf);
}

static bool find_in_eh_frame(struct cfi *cfi, uint64_t address, struct fde_range *function)
{
	if (!cfi->has_opened_eh_frame)
		fde_index_eh_frame(&cfi->eh_index, image_file(cfi->image));
	cfi->has_opened_eh_frame = true;
	return fde_index_find(&cfi->eh_index, image_file(cfi->image), address, function);
}

static bool find_in_debug_frame(struct cfi *cfi, uint64_t address, struct fde_range *function)
{
	if (!cfi->has_opened_debug_frame)
		open_debug_frame(cfi);
	cfi->has_opened_debug_frame = true;
	return fde_index_find(&cfi->debug_index, image_file(cfi->image), address, function);
}

bool cfi_function_at(struct cfi *cfi, uint64_t address, struct fde_range *function)
{
	return find_in_eh_frame(cfi, address, function) ||
	       find_in_debug_frame(cfi, address, function);
}

static Dwarf_CFI *use_eh_frame(struct cfi *cfi)
{
	/* Without the linker's table, a fresh start would parse every entry again. */
	if (cfi->eh_index.table_count && ++cfi->eh_frame_uses % EH_FRAME_USES_MAX == 0)
		dwarf_cfi_end(TAKE(cfi->eh_frame));
	if (!cfi->eh_frame)
		cfi->eh_frame = dwarf_getcfi_elf(image_elf(cfi->image));
	return cfi->eh_frame;
}

struct frame_rule cfi_rule(struct cfi *cfi, uint64_t address, bool *is_outer_row)
{
	CLEANUP(free_auto) Dwarf_Frame *row = NULL;
	struct fde_range function;
	Dwarf_CFI *table = NULL;
	Dwarf_Addr start, end;

	if (find_in_eh_frame(cfi, address, &function))
		table = use_eh_frame(cfi);
	else if (find_in_debug_frame(cfi, address, &function))
		table = dwarf_getcfi(cfi->debug_dwarf);
	if (!table || dwarf_cfi_addrframe(table, address, &row))
		return (struct frame_rule){ .kind = RULE_UNKNOWN };

	dwarf_frame_info(row, &start, &end, NULL);
	*is_outer_row = start == function.start || end == function.start + function.size;
	return cfi_row_rule(cfi->arch, row, address);
}
