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
        // crowd THREADS ROUNDS: they all want the lock, and some wake only to lose it again
        Workload.On("crowd", a => Crowd(a.Int(0), a.Int(1)));
        Workload.On("others", a => WaitForNoLock());
        Workload.On("semaphore", a => WaitForSemaphore(a.Int(0)));
        Workload.On("task", a => WaitForTask(a.Int(0)));
        Workload.On("collect", a => GC.Collect());
        // allocate MEGABYTES: three quarters in small objects, the rest in large arrays
        Workload.On("allocate", a => Allocate(a.Int(0)));
        // rhythm ROUNDS: each is 60,032 bytes of Receipts and one Int64[] of 40,000
        Workload.On("rhythm", a => AllocateInRhythm(a.Int(0)));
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

    static void Crowd(int count, int rounds)
    {
        var threads = new Thread[count];
        var start = new Barrier(count);
        for (int i = 0; i < count; i++)
        {
            threads[i] = new Thread(() =>
            {
                start.SignalAndWait();
                for (int round = 0; round < rounds; round++)
                    lock (gate)
                        Thread.Sleep(1);
            });
            threads[i].Start();
        }
        foreach (var thread in threads)
            thread.Join();
    }

    static void WaitForNoLock()
    {
        Thread.Sleep(5);
        new ManualResetEvent(false).WaitOne(5);
        new SemaphoreSlim(0).Wait(5);
        lock (gate)
            Monitor.Wait(gate, 5);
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

    static void AllocateInRhythm(int rounds)
    {
        for (int i = 0; i < rounds; i++)
        {
            AllocateSmall(60_032);
            sink = new long[4997];
        }
    }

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
