// Does one set of things early and another late, so that a span of time can tell them apart.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Phases;

public class EarlyException : Exception
{
    public EarlyException(string message) : base(message) { }
}

public class LateException : Exception
{
    public LateException(string message) : base(message) { }
}

public static class Program
{
    const string Markup = "=HYPERLINK(\"x\")</script><img src=x onerror=alert(1)><!-- & \u001b[2J";
    static readonly object gate = new();
    static long sink;

    static void Main()
    {
        Workload.On("early", _ => Early());
        Workload.On("late", _ => Late());
        Workload.Run();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Early()
    {
        Burn();
        for (int i = 0; i < 5; i++)
            Throw(new EarlyException("too early"));
        GC.Collect(0);
        GC.Collect(0);
        Contend();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Late()
    {
        Burn();
        for (int i = 0; i < 3; i++)
            Throw(new LateException(Markup));
        GC.Collect(2);
    }

    // By CPU time, so that a busy machine yields as many samples.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static void Burn()
    {
        TimeSpan until = Process.GetCurrentProcess().TotalProcessorTime + TimeSpan.FromSeconds(0.5);
        while (Process.GetCurrentProcess().TotalProcessorTime < until)
            for (int i = 0; i < 5_000_000; i++)
                sink += i ^ sink;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw(Exception exception)
    {
        try { throw exception; }
        catch (Exception) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void WaitAtGate()
    {
        lock (gate)
            sink++;
    }

    static void Contend()
    {
        var waiter = new Thread(WaitAtGate);
        long before = Monitor.LockContentionCount;
        lock (gate)
        {
            waiter.Start();
            while (Monitor.LockContentionCount == before)
                Thread.Sleep(1);
            Thread.Sleep(50);
        }
        waiter.Join();
    }
}
