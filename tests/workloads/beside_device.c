// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * beside_device MILLISECONDS LAYOUT...: for each layout, a process of that name maps descriptor 3
 * beside a stack, never touches it, and spins in spin(). In a guest the descriptor is /dev/mem, and
 * the address is one whose read aborts.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define DEVICE_FD 3
#define UNBACKED_ADDRESS 0x0b000000
#define SPAN 0x10000UL /* of a stack, a guard or the device: whole pages of any size */
#define LINGER_US 300
#define FRAME __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

static volatile sig_atomic_t is_over;
static long milliseconds;
static pid_t recorder;

static void check(int is_fine, const char *what)
{
	if (!is_fine) {
		perror(what);
		exit(1);
	}
}

static void end_spin(int number)
{
	is_over = number;
}

static void start_clock(void)
{
	struct itimerval once = { .it_value = { milliseconds / 1000, milliseconds % 1000 * 1000 } };

	signal(SIGPROF, end_spin);
	setitimer(ITIMER_PROF, &once, NULL);
}

static FRAME void spin(void)
{
	start_clock();
	while (!is_over)
		continue;
}

static char *map_memory(char *at, size_t size)
{
	at = mmap(at, size, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
	check(at != MAP_FAILED, "memory");
	return at;
}

static char *map_device(char *at, int sharing)
{
	at = mmap(at, SPAN, PROT_READ | PROT_WRITE, sharing | (at ? MAP_FIXED : 0), DEVICE_FD,
		  UNBACKED_ADDRESS);
	check(at != MAP_FAILED, "device");
	return at;
}

static char *stack_below_device(size_t stack_size, size_t guard_size, int sharing)
{
	char *stack = map_memory(NULL, stack_size + guard_size + SPAN);

	map_device(stack + stack_size + guard_size, sharing);
	mprotect(stack + stack_size, guard_size, PROT_NONE);
	return stack;
}

static FRAME void *run_thread(void *unused)
{
	spin();
	return unused;
}

static void thread_on(char *stack, size_t size)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, size);
	check(!pthread_create(&thread, &attributes, run_thread, NULL), "thread");
	pthread_join(thread, NULL);
}

static void thread(void)
{
	thread_on(stack_below_device(4 * SPAN, 0, MAP_SHARED), 4 * SPAN);
}

static void private(void)
{
	thread_on(stack_below_device(4 * SPAN, 0, MAP_PRIVATE), 4 * SPAN);
}

static void forked(void)
{
	char *stack = stack_below_device(4 * SPAN, 0, MAP_SHARED);

	if (fork())
		wait(NULL);
	else
		thread_on(stack, 4 * SPAN);
}

/* It leaves the recorder a moment to hear of the device, which may be /dev/zero by another name. */
/*
 * While the recorder is stopped, the device's record finds the ring full, and none follows it.
 * It spins once there is a file called noticed.
 */
static void crowded(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	sleep(1);
	check(!sched_setaffinity(0, sizeof(one), &one) && !kill(recorder, SIGSTOP), "stop");
	usleep(200000);
	for (int i = 0; i < 4000; i++)
		munmap(map_memory(NULL, SPAN), SPAN);
	stack_below_device(SPAN, 0, MAP_PRIVATE);
	check(!kill(recorder, SIGCONT), "continue");
	while (access("noticed", F_OK))
		usleep(50000);
	spin();
}

static void patient(void)
{
	char *stack = stack_below_device(4 * SPAN, 0, MAP_PRIVATE);

	sleep(1);
	thread_on(stack, 4 * SPAN);
}

/* For the benchmark: each run has a name of its own, and spins from the moment of the mapping. */
static void timed(void)
{
	char name[16];

	snprintf(name, sizeof(name), "timed-%d", (int)getpid());
	prctl(PR_SET_NAME, name);
	usleep(20000);
	map_device(NULL, MAP_PRIVATE);
	spin();
	NO_TAIL_CALL();
}

static FRAME void run_fiber(void)
{
	spin();
	NO_TAIL_CALL();
}

static void fiber_on(char *stack, void (*run)(void))
{
	static ucontext_t home, away;

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = SPAN };
	away.uc_link = &home;
	makecontext(&away, run, 0);
	swapcontext(&home, &away);
}

static void fiber(void)
{
	fiber_on(stack_below_device(SPAN, 0, MAP_SHARED), run_fiber);
}

static void guarded(void)
{
	fiber_on(stack_below_device(SPAN, getpagesize(), MAP_SHARED), run_fiber);
}

static char *changing;

/* As memory it joins the stack's mapping, and is present. */
static FRAME void change_neighbour(void)
{
	start_clock();
	while (!is_over) {
		*map_memory(changing, SPAN) = 1;
		map_device(changing, MAP_SHARED);
	}
}

static void remapped(void)
{
	changing = stack_below_device(SPAN, 0, MAP_SHARED) + SPAN;
	fiber_on(changing - SPAN, change_neighbour);
}

static void *change_neighbour_meanwhile(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (!is_over) {
		memset(map_memory(changing, SPAN), 1, SPAN);
		usleep(LINGER_US);
		map_device(changing, MAP_SHARED);
		usleep(LINGER_US);
	}
	return unused;
}

static char *stack_below_changes(void)
{
	pthread_t other;

	changing = stack_below_device(4 * SPAN, 0, MAP_SHARED) + 4 * SPAN;
	check(!pthread_create(&other, NULL, change_neighbour_meanwhile, NULL), "thread");
	return changing;
}

static void raced_thread(void)
{
	thread_on(stack_below_changes() - 4 * SPAN, 4 * SPAN);
}

static void raced_fiber(void)
{
	fiber_on(stack_below_changes() - SPAN, run_fiber);
}

/* Its caller's frame lies pages above, even where those are large. */
static FRAME void spin_far_down(void)
{
	char frame[SPAN / 2];

	explicit_bzero(frame, sizeof(frame));
	spin();
	NO_TAIL_CALL();
}

static FRAME void run_deep_fiber(void)
{
	spin_far_down();
	NO_TAIL_CALL();
}

static void deep_fiber(void)
{
	fiber_on(stack_below_device(SPAN, 0, MAP_SHARED), run_deep_fiber);
}

static FRAME void *run_deep_thread(void *unused)
{
	spin_far_down();
	return unused;
}

static void deep_thread(void)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, run_deep_thread, NULL), "thread");
	pthread_join(thread, NULL);
}

static FRAME void handle(int number)
{
	(void)number;
	spin();
	NO_TAIL_CALL();
}

static void signalled(void)
{
	stack_t stack = { .ss_sp = stack_below_device(SPAN, 0, MAP_SHARED), .ss_size = SPAN };
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_ONSTACK };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	check(!raise(SIGUSR1), "signal");
}

#if defined(__aarch64__)
#define GOROUTINE_REGISTER "x28"
#elif defined(__arm__)
#define GOROUTINE_REGISTER "r10"
#else
#define GOROUTINE_REGISTER "r14"
#endif

static FRAME void spin_with_register(void)
{
	char *device = map_device(NULL, MAP_SHARED);

	start_clock();

	register char *pointer __asm__(GOROUTINE_REGISTER) = device;

	while (!is_over)
		__asm__ volatile("" : "+r"(pointer));
}

/* Go's register is followed only where nothing else tells where the stack ends. */
static void in_register(void)
{
	fiber_on(map_memory(NULL, 8 * SPAN), spin_with_register);
}

/* No signal can be handled there, so it counts. */
static void in_sp(void)
{
	char *device = map_device(NULL, MAP_SHARED), *saved;
	long turns = milliseconds * 200000;

#if defined(__x86_64__)
	__asm__ volatile("mov %%rsp, %0; mov %2, %%rsp; 1: dec %1; jnz 1b; mov %0, %%rsp"
#else
	__asm__ volatile("mov %0, sp; mov sp, %2; 1: subs %1, %1, #1; bne 1b; mov sp, %0"
#endif
			 : "=&r"(saved), "+r"(turns)
			 : "r"(device)
			 : "cc");
}

static const struct {
	const char *name;
	void (*run)(void);
} layouts[] = {
	{ "thread", thread },
	{ "private", private },
	{ "forked", forked },
	{ "patient", patient },
	{ "crowded", crowded },
	{ "fiber", fiber },
	{ "guarded", guarded },
	{ "remapped", remapped },
	{ "signal", signalled },
	{ "register", in_register },
	{ "sp", in_sp },
	{ "plain", spin },
	{ "timed", timed },
	{ "raced-thread", raced_thread },
	{ "raced-fiber", raced_fiber },
	{ "deep-fiber", deep_fiber },
	{ "deep-thread", deep_thread },
	{ "deep-main", spin_far_down },
};

int main(int argc, char **argv)
{
	milliseconds = strtol(argv[1], NULL, 10);
	recorder = getppid();
	for (int i = 2; i < argc; i++) {
		size_t layout = 0;
		int status;

		while (strcmp(layouts[layout].name, argv[i]) != 0)
			check(++layout < sizeof(layouts) / sizeof(*layouts), argv[i]);
		if (!fork()) {
			prctl(PR_SET_NAME, argv[i]);
			layouts[layout].run();
			return 0;
		}
		check(wait(&status) > 0 && !status, argv[i]);
	}
	return 0;
}
