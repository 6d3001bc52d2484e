// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/disassembler.h"

#ifdef HAVE_OPCODES
/* bfd.h wants to see autoconf's. */
#define PACKAGE "opscope"
/* Debian's header describes the native library, whose addresses may be narrower. */
#ifdef OPCODES_MULTIARCH
#define BFD64
#endif

#include <dis-asm.h>
#include <dlfcn.h>

#include "lib/base/text.h"

/* These are of the header's release: the layout of disassemble_info changes with most. */
static const char *const libraries[] = {
#ifdef OPCODES_MULTIARCH
	OPCODES_MULTIARCH,
#endif
#if defined(OPCODES_NATIVE) && (!defined(OPCODES_MULTIARCH) || BFD_ARCH_SIZE >= 64)
	OPCODES_NATIVE,
#endif
	NULL,
};

static const struct {
	enum bfd_architecture arch;
	unsigned long machine;
	const char *options;
} targets[SET_COUNT] = {
	[SET_A32] = { bfd_arch_arm, bfd_mach_arm_unknown, "no-force-thumb" },
	[SET_THUMB] = { bfd_arch_arm, bfd_mach_arm_unknown, "force-thumb" },
	[SET_A64] = { bfd_arch_aarch64, bfd_mach_aarch64, NULL },
	[SET_X86_64] = { bfd_arch_i386, bfd_mach_x86_64, NULL },
	[SET_X86] = { bfd_arch_i386, bfd_mach_i386_i386, NULL },
};

struct engine {
	disassembler_ftype decode; /* NULL if the library lacks the architecture */
	struct disassemble_info info;
};

struct disassembler {
	void *library;
	struct engine engines[SET_COUNT];

	/* Of the instruction under way. A NUL stands for its target. */
	char text[256];
	size_t length;
	struct decoded *decoded;
};

static PRINTF(2, 0) int add_text(struct disassembler *d, const char *format, va_list arguments)
{
	size_t room = sizeof(d->text) - d->length;
	int length = vsnprintf(d->text + d->length, room, format, arguments);

	d->length += MIN((size_t)MAX(length, 0), room - 1);
	return length;
}

static PRINTF(2, 3) int take_text(void *d, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int length = add_text(d, format, arguments);

	va_end(arguments);
	return length;
}

static PRINTF(3, 4) int take_styled_text(void *d, int style UNUSED, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int length = add_text(d, format, arguments);

	va_end(arguments);
	return length;
}

static void take_address(bfd_vma address, struct disassemble_info *info)
{
	struct disassembler *d = info->stream;

	if (d->decoded->has_target) {
		take_text(d, "%llx", (unsigned long long)address);
		return;
	}
	take_text(d, "%c", '\0');
	d->decoded->has_target = true;
	d->decoded->target = info->arch == bfd_arch_arm ? (uint32_t)address : address;
	d->decoded->after_target = d->text + d->length;
}

static void ignore_short_read(int status UNUSED, bfd_vma address UNUSED,
			      struct disassemble_info *info UNUSED)
{
}

static bool open_engines(struct disassembler *d, bool is_intel)
{
	/* Before binutils 2.39 it has no fourth parameter, and does not see the argument. */
	void (*init)(struct disassemble_info *, void *, typeof(take_text) *,
		     typeof(take_styled_text) *) = dlsym(d->library, "init_disassemble_info");
	typeof(disassembler) *choose = dlsym(d->library, "disassembler");
	typeof(disassemble_init_for_target) *prepare =
		dlsym(d->library, "disassemble_init_for_target");

	if (!init || !choose || !prepare)
		return false;
	for (int kind = SET_DATA + 1; kind < SET_COUNT; kind++) {
		struct disassemble_info *info = &d->engines[kind].info;

		init(info, d, take_text, take_styled_text);
		info->arch = targets[kind].arch;
		info->mach = targets[kind].machine;
		if (is_intel && info->arch == bfd_arch_i386)
			info->mach |= bfd_mach_i386_intel_syntax;
		info->endian = info->endian_code = BFD_ENDIAN_LITTLE;
		info->print_address_func = take_address;
		info->memory_error_func = ignore_short_read;
		prepare(info);
		d->engines[kind].decode = choose(info->arch, false, info->mach, NULL);
	}
	return true;
}

struct error *disassembler_create(bool is_intel, struct disassembler **out)
{
	AUTO(free) struct disassembler *d = calloc(1, sizeof(*d));

	TRY_ALLOC(d);
	/* It keeps what it allocates in static variables, so it is never unloaded. */
	for (size_t i = 0; libraries[i] && !d->library; i++)
		d->library = dlopen(libraries[i], RTLD_LAZY);
	if (!d->library || !open_engines(d, is_intel))
		return error_hint(
			error_new("cannot load %s", libraries[0] ?: "libopcodes"),
			"install binutils-multiarch, in the release that this program was built with");
	*out = TAKE(d);
	return NULL;
}

void disassembler_destroy(struct disassembler *d)
{
	free(d);
}

bool disassembler_knows(const struct disassembler *d, enum instruction_set kind)
{
	return kind < SET_COUNT && d->engines[kind].decode;
}

static bool is_unknown(const char *text)
{
	return *text == '.' || *text == '\t' || !*text || strstr(text, "(bad)") ||
	       strcasestr(text, "<undefined>") || strstr(text, "<illegal");
}

/* x86's operands follow a run of spaces, and ARM's a tab. */
static void put_tab_before_operands(struct disassembler *d)
{
	static const char *const prefixes[] = { "lock ", "rep",	    "bnd ",    "notrack ", "cs ",
						"ds ",	 "data16 ", "addr32 ", "rex",	   "{" };
	char *word = d->text;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(word, prefixes[i]) && strchr(word, ' ')) {
			word = strchr(word, ' ') + 1;
			i = -1;
		}
	}

	char *gap = strchrnul(word, ' ');
	size_t spaces = strspn(gap, " ");

	if (!spaces)
		return;
	*gap = '\t';
	memmove(gap + 1, gap + spaces, d->text + d->length + 1 - (gap + spaces));
	if (d->decoded->has_target)
		d->decoded->after_target -= spaces - 1;
	else if (!gap[1])
		*gap = '\0';
}

/* Others have the address in a comment, or only form or load from it. */
static bool is_branch(const char *text, enum instruction_set kind)
{
	if (targets[kind].arch == bfd_arch_i386)
		return !strchr(text, '#');
	return *text == 'b' || text_starts_with(text, "cb") || text_starts_with(text, "tb");
}

bool disassembler_decode(struct disassembler *d, enum instruction_set kind, const uint8_t *bytes,
			 size_t size, uint64_t address, struct decoded *decoded)
{
	struct engine *engine = &d->engines[kind];

	if (!engine->decode)
		return false;
	*decoded = (struct decoded){ .text = d->text, .after_target = "" };
	d->decoded = decoded;
	d->text[d->length = 0] = '\0';
	/* Both of ARM's instruction sets share one static switch. */
	engine->info.disassembler_options = targets[kind].options;
	engine->info.buffer = (bfd_byte *)bytes;
	engine->info.buffer_vma = address;
	engine->info.buffer_length = size;

	int length = engine->decode(address, &engine->info);

	if (length <= 0 || (size_t)length > size || is_unknown(d->text))
		return false;
	decoded->size = length;
	if (targets[kind].arch == bfd_arch_i386)
		put_tab_before_operands(d);
	decoded->is_branch = decoded->has_target && is_branch(d->text, kind);
	/* What follows is another name for the condition. */
	if (decoded->is_branch)
		decoded->after_target = "";
	return true;
}
#else
struct error *disassembler_create(UNUSED bool is_intel, UNUSED struct disassembler **out)
{
	return error_hint(error_new("this build was made with OPCODES=0"),
			  "copy the session with oparchive to a machine with a full build");
}

void disassembler_destroy(UNUSED struct disassembler *disassembler)
{
}

bool disassembler_knows(UNUSED const struct disassembler *disassembler,
			UNUSED enum instruction_set kind)
{
	return false;
}

bool disassembler_decode(UNUSED struct disassembler *disassembler, UNUSED enum instruction_set kind,
			 UNUSED const uint8_t *bytes, UNUSED size_t size, UNUSED uint64_t address,
			 UNUSED struct decoded *decoded)
{
	return false;
}
#endif
