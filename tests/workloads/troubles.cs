// One command for each kind of trouble. Each starts it in the background, in a method of its own.
// build: net8
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Troubles;

public class Order
{
    public Order Next;
    public long Total;
}

public class StockException(string message) : Exception(message);

public static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const int Megabyte = 1 << 20;

    static readonly Order[] orders = new Order[200_000];
    static readonly List<object> kept = new();
    static readonly object first = new(), second = new();
    static readonly ReaderWriterLockSlim prices = new();
    static object sink;
    static long number;

    static void Main(string[] args)
    {
        if (args is ["crash-on-a-line"])
        {
            Console.WriteLine("{\"event\":\"waiting\"}");
            Console.ReadLine();
        }
        if (args is ["crash" or "crash-on-a-line"])
            LoadSettings();

        Workload.On("allocate", _ => Forever(BuildOrders));
        Workload.On("induce", _ => Forever(TrimMemory, 100));
        Workload.On("churn", _ => Forever(RenderImage, 5));
        Workload.On("resist", _ => { Forever(Litter, 1); return Forever(Checksum, 1); });
        Workload.On("leak-natively", _ => Forever(DecodeFrame, 50));
        Workload.On("fill", a => { Workload.Spawn("filler", () => Fill(a[0] == "heap")); });
        Workload.On("throw", _ => Forever(Reserve));
        Workload.On("block-pool", _ => Forever(() => Task.Run(FetchPrice), 20));
        Workload.On("contend", _ => Several(UpdateLedger));
        Workload.On("contend-slim", _ => Several(UpdatePrices));
        Workload.On("deadlock", _ => Deadlock());
        Workload.On("hang", _ => Workload.Spawn("waiter", AwaitReply));
        Workload.On("rest", _ => { Workload.Spawn("sleeper", Rest); Workload.Spawn("consumer", Consume); });
        Workload.On("compile", _ => Forever(BuildFilter, 2));
        Workload.On("spin", _ => Forever(Rank));
        Workload.On("crash", _ => Workload.Spawn("loader", LoadSettings));
        Workload.On("crash-async", _ => Reload());
        Workload.On("fail-deep", _ => Sell());
        Workload.On("fail-fast", _ => FailFast());
        Workload.On("give-up", _ => GiveUp());
        Workload.On("collect", a => Collect(a.Int(0), a.Int(1)));
        Workload.On("collect-in-background", _ => { GC.Collect(2, GCCollectionMode.Forced, false); Thread.Sleep(200); });
        Workload.Run();
    }

    static int Forever(Action step, int restMs = 0) => Workload.Spawn("trouble", () =>
    {
        for (;;)
        {
            step();
            if (restMs > 0)
                Thread.Sleep(restMs);
        }
    });

    static int[] Several(Action step) => [Forever(step, 1), Forever(step, 1), Forever(step, 1), Forever(step, 1)];

    // Each order outlives a GC or two, and the heap stays the same size.
    [MethodImpl(Apart)]
    static void BuildOrders()
    {
        for (int i = 0; i < orders.Length; i++)
            orders[i] = new Order { Next = new Order(), Total = i };
    }

    [MethodImpl(Apart)]
    static void TrimMemory() { GC.Collect(); number++; }

    [MethodImpl(Apart)]
    static void RenderImage() => sink = new byte[Megabyte];

    static void Litter()
    {
        for (int i = 0; i < 200; i++)
            sink = new byte[1000];
    }

    [DllImport("libc"), SuppressGCTransition]
    static extern unsafe void* lfind(void* key, void* items, nuint* count, nuint size, nint compare);

    static readonly nint strcmp = NativeLibrary.GetExport(NativeLibrary.GetMainProgramHandle(), "strcmp");

    // One long native call that cannot be interrupted: it compares the same two strings many times.
    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static unsafe void Checksum()
    {
        int key = 'a', item = 'b';
        nuint count = 40_000_000;
        number += (long)lfind(&key, &item, &count, 0, strcmp);
    }

    [MethodImpl(Apart)]
    static void CacheOrders()
    {
        for (int i = 0; i < 500; i++)
            kept.Add(new byte[1000]);
    }

    [MethodImpl(Apart)]
    static unsafe void DecodeFrame()
    {
        byte* frame = (byte*)NativeMemory.Alloc(Megabyte);
        for (int i = 0; i < Megabyte; i++)
            frame[i] = (byte)i;
    }

    static void Fill(bool heap)
    {
        for (;; Thread.Sleep(heap ? 2 : 10))
            (heap ? (Action)CacheOrders : DecodeFrame)();
    }

    [MethodImpl(Apart)]
    static void Reserve()
    {
        try { throw new StockException("none left"); }
        catch (StockException) { }
    }

    [MethodImpl(Apart)]
    static void FetchPrice() { Task.Delay(30_000).Wait(); number++; }

    [MethodImpl(Apart)]
    static void UpdateLedger() { lock (first) WriteToDisk(); }

    [MethodImpl(Apart)]
    static void UpdatePrices()
    {
        prices.EnterWriteLock();
        WriteToDisk();
        prices.ExitWriteLock();
    }

    [MethodImpl(Apart)]
    static void WriteToDisk() { Thread.Sleep(20); number++; }

    static void Deadlock()
    {
        using var both = new CountdownEvent(2);
        Workload.Spawn("debit", () => Debit(both));
        Workload.Spawn("credit", () => Credit(both));
        both.Wait();
    }

    static int holding;

    static void MeetHolding(CountdownEvent both)
    {
        Interlocked.Increment(ref holding);
        SpinWait.SpinUntil(() => Volatile.Read(ref holding) == 2);
        both.Signal();
    }

    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static void Debit(CountdownEvent both) { lock (first) { MeetHolding(both); lock (second) number++; } }

    [MethodImpl(Apart)]
    static void Credit(CountdownEvent both) { lock (second) { MeetHolding(both); lock (first) number++; } }

    [MethodImpl(Apart)]
    static void AwaitReply() => number += new TaskCompletionSource<int>().Task.Result;

    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static void Rest() { Thread.CurrentThread.Join(); number++; }

    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static void Consume() { lock (kept) while (kept.Count == 0) Monitor.Wait(kept); }

    [MethodImpl(Apart)]
    static void BuildFilter()
    {
        ParameterExpression x = Expression.Parameter(typeof(long));
        number = Expression.Lambda<Func<long, long>>(Expression.Add(x, Expression.Constant(number)), x).Compile()(1);
    }

    [MethodImpl(Apart)]
    static void Rank()
    {
        for (int i = 0; i < 1_000_000; i++)
            number = number * 31 + i;
    }

    [MethodImpl(Apart)]
    static void LoadSettings() => throw new StockException("no warehouse is set");

    static async void Reload() => await Task.Run(LoadSettings);

    [MethodImpl(Apart)]
    static void FailFast() { Environment.FailFast("corrupt"); number++; }

    [MethodImpl(Apart)]
    static void CheckStock() { FailFast(); number++; }

    [MethodImpl(Apart)]
    static void Sell() { CheckStock(); number++; }

    static void GiveUp()
    {
        try { LoadSettings(); }
        catch (StockException) { Environment.Exit(7); }
    }

    [DllImport("libc")]
    static extern unsafe int clock_gettime(int clock, long* time);

    // What this thread has had of a CPU and has waited for one, by the kernel's own accounts.
    static unsafe (double Ran, double Waited) ThreadTimes()
    {
        const int ThreadCpuClock = 3;
        long* time = stackalloc long[2];
        double waited = long.Parse(File.ReadAllText("/proc/thread-self/schedstat").Split(' ')[1]) / 1e6;
        clock_gettime(ThreadCpuClock, time);
        return (time[0] * 1e3 + time[1] / 1e6, waited);
    }

    // collect COUNT THOUSANDS: adds that many live objects, and then collects them COUNT times.
    static object Collect(int count, int thousands)
    {
        for (int list = 0; list < thousands; list++)
        {
            Order head = null;
            for (int i = 0; i < 1000; i++)
                head = new Order { Next = head };
            kept.Add(head);
        }
        var before = ThreadTimes();
        for (int i = 0; i < count; i++)
            GC.Collect();
        var after = ThreadTimes();
        return new { ran_ms = after.Ran - before.Ran, waited_ms = after.Waited - before.Waited };
    }
}
