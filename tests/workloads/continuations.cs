// Each way in which one method comes to run another's continuation. No time is an Innocent's.
//
//   run MS    runs each case, which computes for MS of CPU time
using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using System.Threading.Tasks.Sources;

namespace Continuations;

sealed class Source : IValueTaskSource<int>
{
    ManualResetValueTaskSourceCore<int> core;

    public ValueTask<int> Task => new(this, core.Version);
    public void Complete() => core.SetResult(1);
    public int GetResult(short token) => core.GetResult(token);
    public ValueTaskSourceStatus GetStatus(short token) => core.GetStatus(token);
    public void OnCompleted(Action<object> next, object state, short token,
        ValueTaskSourceOnCompletedFlags flags) => core.OnCompleted(next, state, token, flags);
}

public static class Program
{
    static int milliseconds;
    static long sink;

    [DllImport("libc")]
    static extern long clock();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compute()
    {
        for (long end = clock() + milliseconds * 1000L; clock() < end;)
            for (int i = 0; i < 100_000; i++)
                sink += i;
    }

    static async Task<int> InnocentTask(Task gate) { await gate; return 1; }
    static async ValueTask<int> InnocentValueTask(Task gate) { await gate; return 1; }
    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder<>))]
    static async ValueTask<int> InnocentPooled(Task gate) { await gate; return 1; }
    static async Task InnocentFailure(Task gate) { await gate; throw new TimeoutException(); }

    static async Task AfterTask(Task gate) { await InnocentTask(gate); Compute(); }
    static async Task AfterValueTask(Task gate) { await InnocentValueTask(gate); Compute(); }
    static async Task AfterPooled(Task gate) { await InnocentPooled(gate); Compute(); }
    static async Task AfterAll(Task gate) { await Task.WhenAll(InnocentTask(gate), Task.CompletedTask); Compute(); }
    static async Task AfterSource(Source source) { await source.Task; Compute(); }
    static async Task AfterFailure(Task gate)
    {
        try { await InnocentFailure(gate); } catch (TimeoutException) { }
        Compute();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AfterContinueWith(Task done) { Compute(); sink++; }

    // A call that has not awaited yet is still its caller's.
    static async Task Caller(Task gate) { await InnocentTask(gate); await Callee<string>(gate); }
    [MethodImpl(MethodImplOptions.NoInlining)]
    static async Task Callee<T>(Task gate) { Compute(); await gate; }

    // From .NET 11 on, the runtime itself resumes the class library's methods, such as CopyToAsync.
    sealed class Pipe(Task gate) : MemoryStream(new byte[1])
    {
        public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancel) =>
            gate.IsCompleted ? default : InnocentValueTask(gate);

        public override ValueTask WriteAsync(ReadOnlyMemory<byte> buffer, CancellationToken cancel)
        {
            Compute();
            return default;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void InnocentCompleter()
    {
        // A task runs only its first continuation inline, so each case has a gate of its own.
        foreach (var start in new Func<Task, Task>[]
        {
            AfterTask, AfterValueTask, AfterPooled, AfterAll, AfterFailure, Caller,
            gate => new Pipe(gate).CopyToAsync(new Pipe(gate)),
            gate => InnocentTask(gate).ContinueWith(AfterContinueWith,
                TaskContinuationOptions.ExecuteSynchronously),
        })
        {
            var gate = new TaskCompletionSource();
            Task task = start(gate.Task);
            gate.SetResult();
            task.Wait();
        }
        var source = new Source();
        Task last = AfterSource(source);
        source.Complete();
        last.Wait();
    }

    static void Main()
    {
        Workload.On("run", a => { milliseconds = a.Int(0); InnocentCompleter(); });
        Workload.Run();
    }
}
