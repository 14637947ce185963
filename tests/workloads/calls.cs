// Methods to be counted. "run METHOD N" calls one N times, and answers with its own count.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop
{
    // None of these changes tier, except Tiered and Long.
    public static class Till
    {
        const MethodImplOptions Fixed = NoInlining | AggressiveOptimization;

        public static long Calls;
        public static readonly List<double> Durations = new();

        static void Count() => Interlocked.Increment(ref Calls);

        [MethodImpl(Fixed)]
        public static void Plain(int n) => Count();

        [MethodImpl(Fixed)]
        public static void Slow(int milliseconds)
        {
            Count();
            Wait(milliseconds);
            GC.KeepAlive(null);
        }

        [MethodImpl(Fixed)]
        public static void Tail(int milliseconds)
        {
            Count();
            Wait(milliseconds);
        }

        [MethodImpl(Fixed)]
        public static int Fibonacci(int n)
        {
            Count();
            return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
        }

        // Odd numbers throw, from three calls deep.
        [MethodImpl(Fixed)]
        public static int Risky(int n, int depth)
        {
            Count();
            if (depth == 0 && n % 2 == 1)
                throw new InvalidOperationException();
            return depth == 0 ? 0 : Risky(n, depth - 1) * 3 + 1;
        }

        [MethodImpl(NoInlining)]
        public static void Tiered(int n) => Count();

        [MethodImpl(NoInlining)]
        public static long Long(int n)
        {
            Count();
            long sum = 0;
            for (int i = 0; i < 200_000; i++)
                sum += i ^ n;
            return sum;
        }

        [MethodImpl(Fixed)]
        public static void Price(int n) => Count();

        [MethodImpl(Fixed)]
        public static void Price(string code) => Count();

        [MethodImpl(Fixed)]
        public static async Task Later(int n)
        {
            Count();
            await Task.Yield();
        }

        [MethodImpl(AggressiveInlining)]
        public static async Task Inlined(int n)
        {
            Count();
            await Task.Yield();
            await Task.Yield();
        }

        // Odd numbers throw. Without a wait it ends on its caller's stack.
        public static async Task<int> Fetch(int n, int milliseconds)
        {
            Count();
            long began = Stopwatch.GetTimestamp();
            await Task.Delay(milliseconds / 2);
            await Task.Delay(milliseconds / 2);
            lock (Durations)
                Durations.Add((Stopwatch.GetTimestamp() - began) * 1e6 / Stopwatch.Frequency);
            return n % 2 == 0 ? n : throw new InvalidOperationException();
        }

        public static IEnumerable<int> Sequence(int n)
        {
            Count();
            yield return n;
        }

        [MethodImpl(NoInlining)]
        static void Wait(int milliseconds)
        {
            for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalMilliseconds < milliseconds;)
                Thread.Sleep(1);
        }
    }

    public static class Lanes
    {
        [MethodImpl(NoInlining | NoOptimization)]
        public static void Express(int n) => Till.Plain(n);

        [MethodImpl(NoInlining | NoOptimization)]
        public static void Normal(int n) => Till.Plain(n);

        [MethodImpl(NoInlining | AggressiveOptimization)]
        public static void Inlining(int n) => Till.Inlined(n).Wait();

        [MethodImpl(NoInlining | NoOptimization)]
        public static void Calling(int n) => Till.Inlined(n).Wait();
    }
}

public static class Calls
{
    static void Swallow(int n)
    {
        try { Shop.Till.Risky(n, 2); }
        catch (InvalidOperationException) { }
    }

    static void OnNewThread(int n)
    {
        var thread = new Thread(() => Shop.Till.Plain(n));
        thread.Start();
        thread.Join();
    }

    static readonly Dictionary<string, Action<int>> Methods = new()
    {
        ["plain"] = n => { if (n % 4 == 0) Shop.Lanes.Express(n); else Shop.Lanes.Normal(n); },
        ["slow"] = n => Shop.Till.Slow(n % 10 == 9 ? 40 : 2),
        ["tail"] = n => { Shop.Till.Tail(5); GC.KeepAlive(null); },
        ["fibonacci"] = n => Shop.Till.Fibonacci(10),
        ["risky"] = Swallow,
        ["tiered"] = n => Shop.Till.Tiered(n),
        ["long"] = n => Shop.Till.Long(n),
        ["threads"] = OnNewThread,
        ["price"] = n => { Shop.Till.Price(n); Shop.Till.Price(""); Shop.Till.Price(""); },
        ["later"] = n => Shop.Till.Later(n).Wait(),
        ["inlined"] = n => { if (n % 4 == 0) Shop.Lanes.Calling(n); Shop.Lanes.Inlining(n); },
        ["sequence"] = n => { foreach (int item in Shop.Till.Sequence(n)) GC.KeepAlive(item); },
        ["library"] = n => System.IO.Path.GetRandomFileName(),
    };

    // Calls of several lengths at once, whose continuations take long. Returns their microseconds.
    static object Fetch(int count, int milliseconds, bool collect, bool alike)
    {
        var tasks = new List<Task>();
        Shop.Till.Durations.Clear();
        for (int n = 1; n <= count; n++)
            tasks.Add(Shop.Till.Fetch(alike ? 2 : n, alike ? milliseconds : milliseconds * n / count)
                .ContinueWith(_ => Thread.Sleep(milliseconds / 5), TaskContinuationOptions.ExecuteSynchronously));
        if (collect)
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        Task.WaitAll(tasks.ToArray());
        return Shop.Till.Durations;
    }

    public static void Main()
    {
        // fetch COUNT MILLISECONDS still|moved|alike
        Workload.On("fetch", a => Fetch(a.Int(0), a.Int(1), a[2] != "still", a[2] == "alike"));
        Workload.On("run", arguments =>
        {
            long before = Shop.Till.Calls;
            for (int n = 0; n < arguments.Int(1); n++)
                Methods[arguments[0]](n);
            return Shop.Till.Calls - before;
        });
        Workload.Run();
    }
}
