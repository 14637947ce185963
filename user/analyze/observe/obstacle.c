#include "user/analyze/observe/obstacle.h"

#include "base/text.h"
#include "user/analyze/observe/wait.h"

/* The outermost match decides. One with @within only narrows down that obstacle. */
static const struct sign {
	const char *prefix, *part;
	enum obstacle obstacle, within;
} signs[] = {
	{ "anon_pipe_write", "", OBSTACLE_FULL_PIPE },
	{ "pipe_write", "", OBSTACLE_FULL_PIPE },
	{ "n_tty_write", "", OBSTACLE_FULL_CONSOLE },
	{ "sk_stream_wait_memory", "", OBSTACLE_FULL_SOCKET },
	{ "sock_alloc_send_pskb", "", OBSTACLE_FULL_SOCKET },
	{ "fifo_open", "", OBSTACLE_FILE },
	{ "locks_lock_inode_wait", "", OBSTACLE_FILE },
	{ "fcntl_setlk", "", OBSTACLE_FILE },
	{ "System.Net.Sockets.Socket.Send", "", OBSTACLE_FULL_SOCKET },
	{ "System.Net.Sockets.Socket.Receive", "", OBSTACLE_SOCKET_READ },
	/* The class library's pipes are Socket objects. */
	{ "System.IO.Pipes.PipeStream.Write", "", OBSTACLE_FULL_PIPE },
	{ "System.IO.Pipes.PipeStream.Read", "", OBSTACLE_NONE, OBSTACLE_SOCKET_READ },
	{ "System.IO.StreamReader.ReadToEnd(", "", OBSTACLE_END_OF_PIPE },
	{ "System.IO.SyncTextReader.", "", OBSTACLE_NONE, OBSTACLE_END_OF_PIPE },
	{ "System.ConsolePal.", "Write", OBSTACLE_FULL_CONSOLE },
	{ "System.Diagnostics.Process", ".WaitForExit", OBSTACLE_CHILD },
	{ "System.Collections.Concurrent.BlockingCollection", "Add", OBSTACLE_FULL_QUEUE },
	{ "Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.Enqueue", "",
	  OBSTACLE_FULL_LOG_QUEUE },
	{ "System.Threading.Barrier.", "", OBSTACLE_OTHER_THREADS },
	{ "System.Threading.SpinLock.", "Enter", OBSTACLE_SPIN_LOCK },
};

#define READ_THE_OUTPUT                                                                            \
	"Find out why whatever reads its output, such as a log shipper or a parent process, is "   \
	"slow or has stopped. Log less, or through a queue that drops when it is full."

static const struct {
	const char *words, *advice;
} texts[OBSTACLE_COUNT] = {
	[OBSTACLE_SPIN_LOCK] = { "a SpinLock" },
	[OBSTACLE_SOCKET_READ] = { "data on a socket", "Set a timeout on the read. 'clrbpf peers' "
						       "shows who is silent." },
	[OBSTACLE_FULL_QUEUE] = { "room in a full BlockingCollection",
				  "Its consumer is slow, stuck or gone: look for it with 'clrbpf "
				  "stack', and for what ended it with 'clrbpf exceptions'." },
	[OBSTACLE_FULL_LOG_QUEUE] = { "room in the console logger's full queue",
				      "Log less, or set ConsoleLoggerOptions.QueueFullMode to "
				      "DropWrite. Find out why its output is read so slowly." },
	[OBSTACLE_OTHER_THREADS] = { "the other threads of a Barrier",
				     "One of them has ended or is stuck: 'clrbpf stack' shows "
				     "those "
				     "that are left." },
	[OBSTACLE_END_OF_PIPE] = { "the end of a silent pipe or stream",
				   "If a child process writes it, read its standard output and its "
				   "standard error at the same time: it stops once either is "
				   "full." },
	[OBSTACLE_CHILD] = { "a child process to exit",
			     "Read the child's redirected output and close its input before "
			     "waiting for it, and give the wait a timeout. If the child is meant "
			     "to run for long, all is well." },
	[OBSTACLE_FILE] = { "a file",
			    "Look for a mount that hangs, a process that holds the file's lock, or "
			    "a FIFO with no other end. 'clrbpf stack --all' shows the kernel's "
			    "frames." },
	[OBSTACLE_FULL_SOCKET] = { "room on a socket whose other end does not read",
				   "Set a timeout on the send. 'clrbpf peers' lists the other "
				   "ends." },
	[OBSTACLE_FULL_PIPE] = { "room in a full pipe",
				 "Find out why its reader has stopped. A child may be waiting for "
				 "its own output to be read." },
	[OBSTACLE_FULL_CONSOLE] = { "room in its standard output or error, which is full",
				    READ_THE_OUTPUT },
};

static enum obstacle obstacle_in(const char *name, enum obstacle so_far)
{
	for (const struct sign *sign = signs; sign < signs + ARRAY_SIZE(signs); sign++)
		if (text__starts_with(name, sign->prefix) && strstr(name, sign->part) &&
		    (!sign->within || sign->within == so_far))
			return sign->obstacle;
	return so_far;
}

enum obstacle obstacle__of(const struct stack *stack)
{
	enum obstacle obstacle = OBSTACLE_NONE;

	for (size_t i = 0; stack && i < stack->depth && !frame__is_app(stack->frames[i]); i++)
		obstacle = obstacle_in(stack->frames[i]->name, obstacle);
	/* A tool such as 'dotnet run' waits for as long as the app that it starts. */
	if (obstacle == OBSTACLE_CHILD && !stack__own_frame(stack))
		return OBSTACLE_NONE;
	/* The JIT may have inlined all of its spinning. */
	if (!obstacle && (stack__line_calls(stack, "SpinLock.Enter") ||
			  stack__line_calls(stack, "SpinLock.TryEnter")))
		return OBSTACLE_SPIN_LOCK;
	return obstacle;
}

const char *obstacle__words(enum obstacle obstacle)
{
	return texts[obstacle].words;
}

const char *obstacle__advice(enum obstacle obstacle)
{
	return texts[obstacle].advice;
}

/* The outermost managed match below the app's code decides. Locks and tasks spin only briefly. */
enum spin spin__of(const struct stack *stack)
{
	enum spin spin = SPIN_NONE;
	bool sleeps = false;

	if (obstacle__of(stack) == OBSTACLE_SPIN_LOCK)
		return SPIN_LOCK;
	if (stack__line_calls(stack, "SpinWait.Spin") ||
	    stack__line_calls(stack, "Thread.SpinWait"))
		return SPIN_LOOP;
	for (size_t i = 0; stack && i < stack->depth && !frame__is_app(stack->frames[i]); i++) {
		const char *name = stack->frames[i]->name;

		sleeps |= strstr(name, "futex") || strstr(name, "pthread_cond_");
		if (text__starts_with(name, "System.Threading.LowLevelLifoSemaphore.Wait"))
			return sleeps ? SPIN_NONE : SPIN_POOL;
		if (text__starts_with(name, "System.Threading.SpinWait.") ||
		    text__starts_with(name, "System.Threading.Thread.SpinWait") ||
		    text__starts_with(name, "System.Threading.Thread.Yield"))
			spin = SPIN_LOOP;
		else if (stack->frames[i]->kind == FRAME_MANAGED &&
			 !text__starts_with(name, "System.Threading.Thread."))
			spin = SPIN_NONE;
	}
	return spin;
}
