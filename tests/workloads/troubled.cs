// Keeps up one kind of trouble in the background, at a pace that leaves the CPU mostly free.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Troubled;

public class PaymentException : Exception
{
    public PaymentException(string message) : base(message) { }
}

public static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    static readonly object ledger = new();
    static readonly List<byte[]> hoard = new();
    static readonly ManualResetEventSlim never = new();
    static object sink;
    static long digits;

    static void Main()
    {
        Workload.On("throw", _ => Repeat("thrower", Pay));
        Workload.On("collect", _ => Repeat("collector", Churn));
        Workload.On("spin", _ => Repeat("spinner", Crunch));
        Workload.On("contend", _ => new[] { Repeat("clerk-1", Book), Repeat("clerk-2", Book),
                                            Repeat("clerk-3", Book) });
        // hoard MEGABYTES
        Workload.On("hoard", a => Hoard(a.Int(0)));
        // block WORKERS
        Workload.On("block", a => BlockWorkers(a.Int(0)));
        Workload.Run();
    }

    static int Repeat(string name, Action step) => Workload.Spawn(name, () =>
    {
        for (; ; Thread.Sleep(20))
            step();
    });

    [MethodImpl(Apart)]
    static void Pay()
    {
        for (int i = 0; i < 10; i++)
        {
            try { Charge(); }
            catch (PaymentException) { }
        }
    }

    // The message would clear the screen if it reached a terminal as it is.
    [MethodImpl(Apart)]
    static void Charge() => throw new PaymentException("card \u001b[2J declined");

    [MethodImpl(Apart)]
    static void Churn()
    {
        for (int i = 0; i < 500; i++)
            sink = new byte[1000];
        GC.Collect(0);
    }

    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static void Crunch()
    {
        long end = Stopwatch.GetTimestamp() + Stopwatch.Frequency / 100;
        while (Stopwatch.GetTimestamp() < end)
            for (int i = 1; i < 100_000; i++)
                digits += digits % i + 1;
    }

    [MethodImpl(Apart)]
    static void Book()
    {
        lock (ledger)
            Thread.Sleep(50);
    }

    static void Hoard(int megabytes)
    {
        hoard.Add(new byte[megabytes << 20]);
        Array.Fill(hoard[^1], (byte)1);
        GC.Collect();
    }

    static void BlockWorkers(int count)
    {
        using var started = new CountdownEvent(count);
        ThreadPool.SetMinThreads(count, 1);
        ThreadPool.SetMaxThreads(count, 1);
        for (int i = 0; i < count; i++)
            ThreadPool.QueueUserWorkItem(_ => { started.Signal(); never.Wait(); });
        started.Wait();
    }
}
