// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/disassembler.h"

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#include <dlfcn.h>

#include "lib/base/text.h"

#define QUOTE(text) #text
#define LIBRARY_OF(version) "libcapstone.so." QUOTE(version)
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

#define CAPSTONE_FUNCTIONS(each) \
	each(cs_open) each(cs_close) each(cs_option) each(cs_malloc) each(cs_free) \
		each(cs_disasm_iter) each(cs_insn_group)
#define DECLARE(name) __typeof__(name) *name;
#define LOAD(name) &&(d->name = dlsym(d->library, #name))

static const struct {
	cs_arch arch;
	cs_mode mode;
} targets[SET_COUNT] = {
	[SET_A32] = { CS_ARCH_ARM, CS_MODE_ARM | CS_MODE_V8 },
	[SET_THUMB] = { CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8 },
	[SET_A64] = { CS_ARCH_ARM64, CS_MODE_ARM },
	[SET_X86_64] = { CS_ARCH_X86, CS_MODE_64 },
	[SET_X86] = { CS_ARCH_X86, CS_MODE_32 },
};

struct engine {
	csh handle;
	cs_insn *instruction; /* NULL until it is open */
};

struct disassembler {
	void *library;
	CAPSTONE_FUNCTIONS(DECLARE)
	struct engine engines[SET_COUNT];
	bool is_intel;
};

struct error *disassembler_create(bool is_intel, struct disassembler **out)
{
	AUTO(free) struct disassembler *d = calloc(1, sizeof(*d));

	TRY_ALLOC(d);
	d->is_intel = is_intel;
	d->library = dlopen(LIBRARY, RTLD_LAZY);
	if (!(d->library CAPSTONE_FUNCTIONS(LOAD)))
		return error_hint(error_new("%s", dlerror()), "install Capstone %d", CS_API_MAJOR);
	*out = TAKE(d);
	return NULL;
}

static void close_engine(struct disassembler *d, struct engine *engine)
{
	if (!engine->instruction)
		return;
	d->cs_free(TAKE(engine->instruction), 1);
	d->cs_close(&engine->handle);
}

void disassembler_destroy(struct disassembler *d)
{
	if (!d)
		return;
	for (int kind = 0; kind < SET_COUNT; kind++)
		close_engine(d, &d->engines[kind]);
	dlclose(d->library);
	free(d);
}

void disassembler_restart(struct disassembler *d)
{
	static const uint8_t nops[] = { 0x00, 0xbf, 0x00, 0xbf, 0x00, 0xbf, 0x00, 0xbf };
	const struct engine *thumb = &d->engines[SET_THUMB];
	const uint8_t *bytes = nops;
	size_t size = sizeof(nops);
	uint64_t address = 0;

	/* A block covers four instructions at most. */
	while (thumb->instruction &&
	       d->cs_disasm_iter(thumb->handle, &bytes, &size, &address, thumb->instruction))
		continue;
}

static struct engine *engine_for(struct disassembler *d, enum instruction_set kind)
{
	struct engine *engine = &d->engines[kind];

	if (engine->instruction)
		return engine;
	if (d->cs_open(targets[kind].arch, targets[kind].mode, &engine->handle))
		return NULL;
	d->cs_option(engine->handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (targets[kind].arch == CS_ARCH_X86 && !d->is_intel)
		d->cs_option(engine->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	/* r9 to r12 as compilers and objdump name them, not sb and sl. */
	if (targets[kind].arch == CS_ARCH_ARM)
		d->cs_option(engine->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_NOREGNAME);
	engine->instruction = d->cs_malloc(engine->handle);
	if (!engine->instruction)
		d->cs_close(&engine->handle);
	return engine->instruction ? engine : NULL;
}

static bool run(struct disassembler *d, struct engine *engine, const uint8_t *bytes, size_t size,
		uint64_t address)
{
	return d->cs_disasm_iter(engine->handle, &bytes, &size, &address, engine->instruction);
}

/* ARMv8 dropped swp and most coprocessor instructions, and reused some of their encodings. */
static bool run_as_armv7(struct disassembler *d, enum instruction_set kind, const uint8_t *bytes,
			 size_t size, uint64_t address)
{
	struct engine *engine = &d->engines[kind];

	d->cs_option(engine->handle, CS_OPT_MODE, targets[kind].mode & ~CS_MODE_V8);

	bool is_known = run(d, engine, bytes, size, address);

	d->cs_option(engine->handle, CS_OPT_MODE, targets[kind].mode);
	return is_known;
}

/*
 * Dot products, half precision and the like took the encodings of coprocessors 8 to 13. Capstone 4
 * would show them under their old meaning, which no core with NEON ever had.
 */
static bool is_newer_simd(const cs_insn *instruction)
{
	static const char *const coprocessors[] = { "p8,", "p9,", "p10,", "p11,", "p12,", "p13," };

	for (size_t i = 0; i < ARRAY_SIZE(coprocessors); i++)
		if (text_starts_with(instruction->op_str, coprocessors[i]))
			return true;
	return false;
}

static void take_target(struct disassembler *d, struct engine *engine, struct decoded *decoded)
{
	cs_insn *instruction = engine->instruction;

	if (!d->cs_insn_group(engine->handle, instruction, CS_GRP_BRANCH_RELATIVE))
		return;

	char *space = strrchr(instruction->op_str, ' ');
	char *last = space ? space + 1 : instruction->op_str;

	decoded->has_target = text_to_u64(last + (*last == '#'), 0, &decoded->target);
	if (decoded->has_target)
		*last = '\0';
}

/* Capstone 4 is older than pointer authentication and BTI, which open most functions now. */
static void name_hint(const uint8_t *bytes, struct decoded *decoded)
{
	static const char *const hints[][2] = {
		[7] = { "xpaclri", "" },  [25] = { "paciasp", "" }, [27] = { "pacibsp", "" },
		[29] = { "autiasp", "" }, [31] = { "autibsp", "" }, [32] = { "bti", "" },
		[34] = { "bti", "c" },	  [36] = { "bti", "j" },    [38] = { "bti", "jc" },
	};
	size_t number = (bytes[1] << 8 | bytes[0]) >> 5 & 0x7f;

	if (!strcmp(decoded->mnemonic, "hint") && number < ARRAY_SIZE(hints) && hints[number][0]) {
		decoded->mnemonic = hints[number][0];
		decoded->operands = hints[number][1];
	}
}

bool disassembler_decode(struct disassembler *d, enum instruction_set kind, const uint8_t *bytes,
			 size_t size, uint64_t address, struct decoded *decoded)
{
	struct engine *engine = engine_for(d, kind);

	if (!engine ||
	    (!run(d, engine, bytes, size, address) &&
	     !(targets[kind].arch == CS_ARCH_ARM && run_as_armv7(d, kind, bytes, size, address))))
		return false;
	if (targets[kind].arch == CS_ARCH_ARM && is_newer_simd(engine->instruction))
		return false;
	*decoded = (struct decoded){ .size = engine->instruction->size,
				     .mnemonic = engine->instruction->mnemonic,
				     .operands = engine->instruction->op_str };
	take_target(d, engine, decoded);
	if (kind == SET_A64)
		name_hint(bytes, decoded);
	return true;
}
#else
struct error *disassembler_create(UNUSED bool is_intel, UNUSED struct disassembler **out)
{
	return error_hint(error_new("this build was made with CAPSTONE=0"),
			  "copy the session with oparchive to a machine with a full build");
}

void disassembler_destroy(UNUSED struct disassembler *disassembler)
{
}

void disassembler_restart(UNUSED struct disassembler *disassembler)
{
}

bool disassembler_decode(UNUSED struct disassembler *disassembler, UNUSED enum instruction_set kind,
			 UNUSED const uint8_t *bytes, UNUSED size_t size, UNUSED uint64_t address,
			 UNUSED struct decoded *decoded)
{
	return false;
}
#endif
