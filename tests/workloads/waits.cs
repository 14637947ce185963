// Contends for locks and allocates known shares, on request.
using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Waits;

public class Receipt
{
    public long A, B, C, D, E, F;
}

public static class Program
{
    static readonly object gate = new object();
    static object sink;

    static void Main()
    {
        // contend COUNT MILLISECONDS: answers with the tid of the thread that held the lock
        Workload.On("contend", a => new { owner = Contend(a.Int(0), a.Int(1)) });
        Workload.On("semaphore", a => WaitForSemaphore(a.Int(0)));
        Workload.On("task", a => WaitForTask(a.Int(0)));
        Workload.On("collect", a => GC.Collect());
        // allocate MEGABYTES: three quarters in small objects, the rest in large arrays
        Workload.On("allocate", a => Allocate(a.Int(0)));
        Workload.Run();
    }

    static int Contend(int count, int milliseconds)
    {
        var held = new AutoResetEvent(false);
        var again = new AutoResetEvent(false);
        int owner = Workload.Spawn("holder", () =>
        {
            for (int i = 0; i < count; i++)
            {
                long before = Monitor.LockContentionCount;
                lock (gate)
                {
                    held.Set();
                    while (Monitor.LockContentionCount == before)
                        Thread.Sleep(1);
                    Thread.Sleep(milliseconds);
                }
                again.WaitOne();
            }
            Thread.Sleep(Timeout.Infinite);
        });
        for (int i = 0; i < count; i++)
        {
            held.WaitOne();
            EnterGate();
            again.Set();
        }
        return owner;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void EnterGate()
    {
        lock (gate) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void WaitForSemaphore(int milliseconds) => new SemaphoreSlim(0).Wait(milliseconds);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void WaitForTask(int milliseconds) => Task.Delay(milliseconds).Wait();

    static void Allocate(int megabytes)
    {
        for (int i = 0; i < megabytes; i++)
        {
            AllocateSmall(768 * 1024);
            AllocateLarge(256 * 1024);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AllocateSmall(int bytes)
    {
        for (int i = 0; i < bytes / 64; i++)
            sink = new Receipt();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AllocateLarge(int bytes) => sink = new byte[bytes];
}
