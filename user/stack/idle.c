#include "user/stack/idle.h"

#include "base/text.h"

/* The loops in which the framework's threads wait for something to do. */
static const char *const idle_loops[] = {
	"WorkerThread.WorkerThreadStart(",
	"GateThread.GateThreadStart(",
	"WaitThread.WaitThreadStart(",
	"TimerQueue.TimerThread(",
	"SocketAsyncEngine.EventLoop(",
	"RunningInstance.ProcessEvents(",
	"INotify.ProcessEvents(",
	"CounterGroup.PollForValues(",
	"ConsoleLoggerProcessor.ProcessLogQueue(",
	"Heartbeat.TimerLoop(",
	"HostingAbstractionsHostExtensions.Run(",
	"WebHostExtensions.Run(",
	"WebApplication.Run(",
	"__Finalizer.ProcessFinalizers(", /* NativeAOT's */
	NULL,
};

/* The methods that those loops block in. Any other that they call is work. */
static const char *const ways_to_wait[] = {
	"Interop.",
	"IL_STUB_PInvoke",
	"System.Threading.LowLevel",
	"System.Threading.Wait",
	"System.Threading.Monitor.",
	"System.Threading.Condition.",
	"System.Threading.ManualResetEventSlim.",
	"System.Threading.SemaphoreSlim.",
	"System.Threading.Thread.",
	"Task.SpinThenBlockingWait(",
	"Task.InternalWait",
	"TaskAwaiter.",
	"BlockingCollection<",
	"ConsoleLoggerProcessor.TryDequeue(",
	"RunningInstance.TryReadEvent(",
	"INotify.TryReadEvent(",
	NULL,
};

static bool mentions_any(const char *name, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(name, *parts))
			return true;
	return false;
}

static bool is_runtime_library(const char *module)
{
	return text__equal(module, "libcoreclr.so") || text__equal(module, "libSystem.Native.so");
}

bool stack__is_idle(const struct stack *stack, const char *thread_name)
{
	bool belongs_to_runtime = thread_name && text__starts_with(thread_name, ".NET ");
	bool runs_managed_code = false;

	for (size_t i = 0; stack && i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		if (frame->kind == FRAME_MANAGED) {
			if (mentions_any(frame->name, idle_loops))
				return !frame__is_app(frame);
			if (!mentions_any(frame->name, ways_to_wait))
				return false;
			runs_managed_code = true;
		} else if (frame->kind == FRAME_GC || frame->kind == FRAME_JIT ||
			   frame->kind == FRAME_UNKNOWN || frame->kind == FRAME_CUT) {
			return false;
		}
		belongs_to_runtime |= is_runtime_library(frame->module);
	}
	return stack && belongs_to_runtime && !runs_managed_code;
}
