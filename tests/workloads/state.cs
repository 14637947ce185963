// Puts the thread pool, timers, the heap and the finalizer into known states, and reports them.
using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;

namespace State;

class Stuck
{
    public static readonly ManualResetEventSlim Entered = new();

    ~Stuck()
    {
        Entered.Set();
        Thread.Sleep(Timeout.Infinite);
    }
}

class Mortal
{
    ~Mortal() { }
}

public static class Program
{
    static readonly List<object> kept = new();
    static readonly ManualResetEventSlim release = new();
    static readonly object gate = new();
    static object sink;

    static void Main()
    {
        Workload.On("state", _ => new
        {
            pool_queue = ThreadPool.PendingWorkItemCount,
            pool_completed = ThreadPool.CompletedWorkItemCount,
            timers = Timer.ActiveCount,
            allocated_bytes = GC.GetTotalAllocatedBytes(precise: true),
        });
        // starve SHARED LOCAL: blocks every worker, with that many items in each kind of queue
        Workload.On("starve", a => Starve(a.Int(0), a.Int(1)));
        Workload.On("release", _ => Release());
        Workload.On("timers", a => Repeat(a.Int(0), () => kept.Add(new Timer(_ => { }, null, 3_600_000, -1))));
        Workload.On("open", a => Repeat(a.Int(0), () => kept.Add(File.OpenRead("/dev/null"))));
        // keep MEGABYTES: as small, large and pinned objects, with as much garbage between them
        Workload.On("keep", a => Repeat(a.Int(0), Keep));
        Workload.On("collect", a => GC.Collect(a.Int(0), GCCollectionMode.Forced, true, false));
        Workload.On("block-finalizer", _ => BlockFinalizer());
        Workload.On("strand", a => Strand(a.Int(0)));
        Workload.On("throw", a => Repeat(a.Int(0), Throw));
        Workload.On("contend", a => Repeat(a.Int(0), Contend));
        Workload.Run();
    }

    static void Repeat(int count, Action action)
    {
        for (int i = 0; i < count; i++)
            action();
    }

    static void Starve(int shared, int local)
    {
        int workers = Environment.ProcessorCount;
        var blocked = new CountdownEvent(workers);
        var queued = new ManualResetEventSlim();

        ThreadPool.SetMaxThreads(workers, 1000);
        for (int i = 0; i < workers; i++)
        {
            bool isFirst = i == 0;
            ThreadPool.UnsafeQueueUserWorkItem(_ =>
            {
                blocked.Signal();
                blocked.Wait();
                if (isFirst)
                {
                    Repeat(local, () => ThreadPool.UnsafeQueueUserWorkItem(_ => { }, 0, preferLocal: true));
                    queued.Set();
                }
                release.Wait();
            }, null);
        }
        queued.Wait();
        Repeat(shared, () => ThreadPool.UnsafeQueueUserWorkItem(_ => { }, null));
    }

    static void Release()
    {
        long all = ThreadPool.CompletedWorkItemCount + ThreadPool.PendingWorkItemCount +
            Environment.ProcessorCount;

        release.Set();
        SpinWait.SpinUntil(() => ThreadPool.CompletedWorkItemCount == all);
    }

    static void Keep()
    {
        Repeat(512, () => { kept.Add(new byte[1000]); sink = new byte[1000]; });
        kept.Add(new byte[384 << 10]);
        sink = new byte[384 << 10];
        kept.Add(GC.AllocateArray<byte>(128 << 10, pinned: true));
    }

    static void BlockFinalizer()
    {
        Repeat(1, () => new Stuck());
        GC.Collect();
        Stuck.Entered.Wait();
        GC.Collect(); // the class library has an object that dies at each full collection
    }

    static void Strand(int count)
    {
        Repeat(count, () => sink = new Mortal());
        sink = null;
        GC.Collect();
    }

    static void Throw()
    {
        try { throw new InvalidOperationException(); }
        catch (InvalidOperationException) { }
    }

    // On a thread that then ends, whose count the runtime has to move elsewhere.
    static void Contend()
    {
        long before = Monitor.LockContentionCount;
        var waiter = new Thread(() => { lock (gate) { } });

        lock (gate)
        {
            waiter.Start();
            SpinWait.SpinUntil(() => Monitor.LockContentionCount > before);
        }
        waiter.Join();
    }
}
