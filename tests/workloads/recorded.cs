// A little of everything that a recording holds.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Recorded;

public static class Program
{
    static readonly object gate = new();
    static object sink;

    static void Main()
    {
        Workload.On("work", _ =>
        {
            for (int i = 0; i < 3; i++)
            {
                Allocate();
                GC.Collect();
                Fail(i);
                Contend();
            }
            Spin();
        });
        Workload.On("crash", _ => Crash());
        Workload.Run();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Allocate()
    {
        for (int i = 0; i < 1000; i++)
            sink = new byte[1000];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail(int number)
    {
        try { throw new TimeoutException($"password {number} </script> \u001b[2J é"); }
        catch (TimeoutException) { }
        try { throw new FormatException("other"); }
        catch (FormatException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Crash() => throw new InvalidOperationException("password at the end");

    static void Contend()
    {
        long before = Monitor.LockContentionCount;
        var waiter = new Thread(() => { lock (gate) { } });
        lock (gate)
        {
            waiter.Start();
            while (Monitor.LockContentionCount == before)
                Thread.Sleep(1);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin()
    {
        for (long until = clock() + 150_000; clock() < until;)
            Thread.SpinWait(20000);
    }

    // Microseconds of CPU time.
    [DllImport("libc")]
    static extern long clock();
}
