// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Makes the emulated PMU behave as some real ones do, by wrapping its driver's functions.
 *	host_only=1	refuses an event without exclude_guest, as Apple's do
 *	deaf_cpu=N	that CPU's interrupt never arrives
 *	scripted=1	every event but cycles counts software increments, which programs make
 *	weight=N	each of those counts as N events, so that a stall can fill most cycles
 *
 * /dev/opscope_script maps a table of 256 words for each CPU: for each event's code, the counters
 * that hold it. A program fires the event by writing that word to PMSWINC.
 */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/perf/arm_pmu.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

#include "pmu_registers.h"

static bool host_only;
module_param(host_only, bool, 0);
static int deaf_cpu = -1;
module_param(deaf_cpu, int, 0);
static bool scripted;
module_param(scripted, bool, 0);
static unsigned int weight = 1;
module_param(weight, uint, 0);

#define CODES 256
#define PMUS_MAX 4
#define SOFTWARE_INCREMENT 0x00
#define CYCLES 0x11
#define ARMV7_CYCLES 0xff
/* Before Linux 6.12 the driver numbers the cycle counter first. */
#define FIRST_EVENT_COUNTER (LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0))

static u32 (*counters_of)[CODES];
static DEFINE_PER_CPU(u32[ARMPMU_MAX_HWEVENTS], odd_events); /* less than one increment's worth */

/* Only map_event() differs between the drivers of one machine. */
static struct arm_pmu *pmus[PMUS_MAX];
static struct arm_pmu drivers[PMUS_MAX];
#define driver (drivers[0])

/* Its place in `pmus`, or the first free one. */
static int index_of(const struct arm_pmu *pmu)
{
	int i = 0;

	while (i < PMUS_MAX && pmus[i] && pmus[i] != pmu)
		i++;
	return i;
}

static int real_code(struct perf_event *event)
{
	return drivers[index_of(to_arm_pmu(event->pmu))].map_event(event);
}

static int set_event_filter(struct hw_perf_event *hw, struct perf_event_attr *attr)
{
	if (host_only && !attr->exclude_guest)
		return -EOPNOTSUPP;
	return driver.set_event_filter(hw, attr);
}

static int map_event(struct perf_event *event)
{
	int code = real_code(event);

	return !scripted || code < 0 || code == CYCLES || code == ARMV7_CYCLES ? code :
										 SOFTWARE_INCREMENT;
}

static void list_counter(struct perf_event *event, bool is_on)
{
	u32 *counters = &counters_of[smp_processor_id()][(u8)real_code(event)];

	if (map_event(event) != SOFTWARE_INCREMENT)
		return;
	*counters &= ~BIT(event->hw.idx - FIRST_EVENT_COUNTER);
	*counters |= (u32)is_on << (event->hw.idx - FIRST_EVENT_COUNTER);
}

static void enable(struct perf_event *event)
{
	driver.enable(event);
	list_counter(event, true);
	if (smp_processor_id() == deaf_cpu)
		mask_interrupts(U32_MAX);
}

static void disable(struct perf_event *event)
{
	list_counter(event, false);
	driver.disable(event);
}

static u64 read_counter(struct perf_event *event)
{
	u64 value = driver.read_counter(event);

	if (map_event(event) != SOFTWARE_INCREMENT)
		return value;
	return (u32)(value * weight + this_cpu_read(odd_events[event->hw.idx]));
}

static void write_counter(struct perf_event *event, u64 value)
{
	u32 left = -value, increments = DIV_ROUND_UP(left, weight);

	if (map_event(event) == SOFTWARE_INCREMENT) {
		this_cpu_write(odd_events[event->hw.idx], increments * weight - left);
		value = -increments;
	}
	driver.write_counter(event, value);
}

/* The driver takes the right away each time that it starts the PMU. */
static void start(struct arm_pmu *self)
{
	driver.start(self);
	allow_user_increments();
}

static irqreturn_t handle_irq(struct arm_pmu *self)
{
	irqreturn_t result = driver.handle_irq(self);

	allow_user_increments();
	return result;
}

static int map_table(struct file *file, struct vm_area_struct *vma)
{
	return remap_vmalloc_range(vma, counters_of, 0);
}

static const struct file_operations table_operations = { .owner = THIS_MODULE, .mmap = map_table };
static struct miscdevice table_device = { .minor = MISC_DYNAMIC_MINOR,
					  .name = "opscope_script",
					  .fops = &table_operations,
					  .mode = 0444 };

static int find_pmu_of(int cpu)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles), .disabled = 1 };
	struct perf_event *event = perf_event_create_kernel_counter(&cycles, cpu, NULL, NULL, NULL);

	if (IS_ERR(event))
		return PTR_ERR(event);

	struct arm_pmu *pmu = to_arm_pmu(event->pmu);
	int index = index_of(pmu);

	perf_event_release_kernel(event);
	if (index == PMUS_MAX)
		return -E2BIG;
	pmus[index] = pmu;
	drivers[index] = *pmu;
	return 0;
}

static void set_functions(struct arm_pmu *pmu, const struct arm_pmu *from)
{
	pmu->set_event_filter = from->set_event_filter;
	pmu->map_event = from->map_event;
	pmu->enable = from->enable;
	pmu->disable = from->disable;
	pmu->read_counter = from->read_counter;
	pmu->write_counter = from->write_counter;
	pmu->start = from->start;
	pmu->handle_irq = from->handle_irq;
}

static int __init odd_pmu_init(void)
{
	static const struct arm_pmu wrappers = {
		.set_event_filter = set_event_filter,
		.map_event = map_event,
		.enable = enable,
		.disable = disable,
		.read_counter = read_counter,
		.write_counter = write_counter,
		.start = start,
		.handle_irq = handle_irq,
	};
	int cpu, err = weight ? 0 : -EINVAL;

	for_each_online_cpu(cpu)
		err = err ?: find_pmu_of(cpu);
	if (err)
		return err;
	counters_of = vmalloc_user(nr_cpu_ids * sizeof(*counters_of));
	err = counters_of ? misc_register(&table_device) : -ENOMEM;
	if (err) {
		vfree(counters_of);
		return err;
	}
	for (int i = 0; i < PMUS_MAX && pmus[i]; i++)
		set_functions(pmus[i], &wrappers);
	return 0;
}

/* Nothing may be counting. */
static void __exit odd_pmu_exit(void)
{
	for (int i = 0; i < PMUS_MAX && pmus[i]; i++)
		set_functions(pmus[i], &drivers[i]);
	misc_deregister(&table_device);
	vfree(counters_of);
}

module_init(odd_pmu_init);
module_exit(odd_pmu_exit);
MODULE_DESCRIPTION("Opscope's tests: the oddities of real PMUs, and events on demand");
MODULE_LICENSE("GPL");
