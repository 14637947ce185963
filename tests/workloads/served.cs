// A little of everything that `serve` reports.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Served;

public class LateException : Exception
{
    public LateException(string message) : base(message) { }
}

public static class Program
{
    sealed class Node { public Node Next; }

    static readonly object gate = new();
    static Node chain;
    static object garbage;
    static long sink;

    static void Main()
    {
        Workload.On("collect", a => Repeat(a.Int(0), () => GC.Collect(a.Int(1))));
        Workload.On("allocate", a => Repeat(a.Int(0) * 1024, () => garbage = new byte[1000]));
        Workload.On("throw", a => Repeat(a.Int(0), () => ThrowAndCatch(a.Count > 1 ? a[1] : "")));
        Workload.On("contend", a => Repeat(a.Int(0), Contend));
        Workload.On("pool", _ => Task.Run(() => { }).Wait());
        // A chain cannot be marked quickly, so each full collection after this is a long pause.
        Workload.On("grow", a => Repeat(a.Int(0), () => chain = new Node { Next = chain }));
        Workload.On("burn", a => Burn(a.Int(0)));
        Workload.On("simmer", _ => Workload.Spawn("simmer", () => Forever(() => Burn(10))));
        Workload.On("storm", _ => Workload.Spawn("storm",
            () => Forever(() => Repeat(50, () => ThrowAndCatch("storm")))));
        Workload.On("crash", _ => Crash());
        Workload.Run();
    }

    static void Repeat(int count, Action action)
    {
        for (int i = 0; i < count; i++)
            action();
    }

    static void Forever(Action action)
    {
        while (true)
        {
            action();
            Thread.Sleep(10);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThrowAndCatch(string message)
    {
        try { throw new LateException(message); }
        catch (LateException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Crash() => throw new InvalidOperationException("out of stock");

    static void Contend()
    {
        long before = Monitor.LockContentionCount;
        var waiter = new Thread(() => { lock (gate) sink++; });
        lock (gate)
        {
            waiter.Start();
            // .NET 11 counts a wait before it sleeps, and one that never sleeps has no length.
            while (Monitor.LockContentionCount == before ||
                   (waiter.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
                Thread.Sleep(1);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Burn(int milliseconds)
    {
        var watch = Stopwatch.StartNew();
        while (watch.ElapsedMilliseconds < milliseconds)
            for (int i = 0; i < 100_000; i++)
                sink = sink * 31 + i;
    }
}
