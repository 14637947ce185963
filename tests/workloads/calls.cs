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
        ["library"] = n => System.IO.Path.GetRandomFileName(),
    };

    public static void Main()
    {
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
