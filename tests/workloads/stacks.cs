// Spends its time in known places. A command that takes MS runs for that much CPU time.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Stacks;

public static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const MethodImplOptions Optimized = Apart | MethodImplOptions.AggressiveOptimization;

    static readonly ManualResetEventSlim never = new();
    static readonly Random random = new(1);
    static long sink;
    static object kept;

    static void Main()
    {
        Timed("split", Split);
        Timed("leaf", () => sink += Outer(100_000));
        Timed("funclets", Funclets);
        Timed("throw", CatchThrown);
        Timed("fault", CatchFault);
        Timed("dispatch", CallManyReceivers);
        Timed("clock", ReadClock);
        Timed("callback", SortNatively);
        Timed("compile", () => CompileLambda(0));
        Timed("lambdas", () => CompileLambda(500_000));
        Timed("collect", Collect);
        Workload.On("osr", a => sink += CallLongLoop(a.Int(0)));
        Workload.On("sleepers", a => Enumerable.Range(0, a.Int(0))
            .Select(_ => Workload.Spawn("sleeper", SleepForever)).ToArray());
        Workload.On("deep", a => Workload.Spawn($"deep-{a.Int(0)}", () => Descend(a.Int(0))));
        Workload.On("wide", _ => Workload.Spawn("wide", HoldLargeFrame));
        Workload.On("spin", _ => Workload.Spawn("spinner", SpinForever));
        Workload.On("pool", _ => Task.WaitAll(Task.Delay(1), Task.Run(() => Thread.Sleep(1))));
        Workload.On("block-pool", _ => { Task.Run(BlockWorker); });
        // These answer with the milliseconds that passed.
        Workload.On("burn", a => Measure(() => Burn(a.Int(0) * 1_000_000)));
        Workload.On("nap", a => Measure(() => Nap(a.Int(0), a.Int(1))));
        Workload.On("two-waits", a => TwoWaits(a.Int(0), a.Int(1), a.Int(2)));
        Workload.On("ping-pong", a => Measure(() => PingPong(a.Int(0))));
        Workload.Run();
    }

    static void Timed(string command, Action round) => Workload.On(command, a =>
    {
        long start = CpuNs();
        while (CpuNs() - start < a.Int(0) * 1_000_000L)
            round();
        return (CpuNs() - start) / 1e6;
    });

    static double Measure(Action action)
    {
        var watch = Stopwatch.StartNew();
        action();
        return watch.Elapsed.TotalMilliseconds;
    }

    static long CpuNs()
    {
        const int ProcessCpuClock = 2;
        var time = new long[2];
        clock_gettime(ProcessCpuClock, time);
        return time[0] * 1_000_000_000 + time[1];
    }

    [MethodImpl(Optimized)]
    static void Burn(int rounds)
    {
        long value = sink;
        for (int i = 0; i < rounds; i++)
            value = value * 6364136223846793005 + i;
        sink = value;
    }

    // Rounds differ in length, so that they cannot fall in step with the sampling.
    static void Split()
    {
        int unit = random.Next(10_000, 30_000);
        Seventy(unit);
        Twenty(unit);
        Ten(unit);
    }

    [MethodImpl(Apart)] static void Seventy(int unit) { Burn(7 * unit); sink++; }
    [MethodImpl(Apart)] static void Twenty(int unit) { Burn(2 * unit); sink++; }
    [MethodImpl(Apart)] static void Ten(int unit) { Burn(unit); sink++; }

    // Neither Leaf nor Middle gets a frame pointer. Most samples are in a prologue or an epilogue.
    [MethodImpl(Optimized)] static long Leaf(long value) => value * value / 7 + 1;
    [MethodImpl(Optimized)] static long Middle(long value) => Leaf(value) ^ value;

    [MethodImpl(Optimized)]
    static long Framed(long value) => Middle(value) + Middle(value + 1) + Middle(value + 2);

    [MethodImpl(Optimized)]
    static long Outer(int count)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
            sum += Framed(i);
        return sum;
    }

    [MethodImpl(Apart)] static long CallLongLoop(int millions) => LongLoop(millions) + 1;

    [MethodImpl(Apart)]
    static long LongLoop(int millions)
    {
        long sum = 0;
        for (long i = 0; i < millions * 1_000_000L; i++)
            sum += Leaf(i) % 1001;
        return sum;
    }

    [MethodImpl(Apart)] static void Throw() => throw new InvalidOperationException();
    [MethodImpl(Optimized)] static int Length(string text) => text.Length;

    [MethodImpl(Apart)]
    static void Funclets()
    {
        try
        {
            try { Throw(); }
            finally { Burn(500_000); }
        }
        catch (InvalidOperationException) { Burn(500_000); }
    }

    [MethodImpl(Apart)]
    static void CatchThrown()
    {
        try { Throw(); }
        catch (InvalidOperationException) { }
    }

    [MethodImpl(Apart)]
    static void CatchFault()
    {
        try { sink += Length(null); }
        catch (NullReferenceException) { }
    }

    // With so many types at one call site, the runtime's stubs look up each call in a hash table.
    static readonly IConvertible[] receivers = { (byte)1, (short)1, 1, 1L, 1U, 1UL, 'a', true };

    [MethodImpl(Optimized)]
    static void CallManyReceivers()
    {
        for (int i = 0; i < 1_000_000; i++)
            sink += (int)receivers[i % 8].GetTypeCode();
    }

    [MethodImpl(Apart)]
    static void ReadClock()
    {
        for (int i = 0; i < 10_000; i++)
            sink += Stopwatch.GetTimestamp();
    }

    delegate int Comparer(ref int left, ref int right);

    static int Compare(ref int left, ref int right)
    {
        for (int i = 0; i < 100; i++)
            sink += i;
        return left.CompareTo(right);
    }

    [MethodImpl(Apart)]
    static void SortNatively()
    {
        int[] numbers = Enumerable.Range(0, 2000).Select(_ => random.Next()).ToArray();
        Comparer comparer = Compare;
        qsort(numbers, numbers.Length, sizeof(int), comparer);
        GC.KeepAlive(comparer);
    }

    static int lambdas;

    // Lambda number N is called from CallerM, where M is N % 3, and then freed.
    [MethodImpl(Apart)]
    static void CompileLambda(int rounds)
    {
        var method = new DynamicMethod($"Lambda{++lambdas}", typeof(void), new[] { typeof(int) });
        ILGenerator il = method.GetILGenerator();
        Label again = il.DefineLabel();
        il.MarkLabel(again);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Dup);
        il.Emit(OpCodes.Starg_S, (byte)0);
        il.Emit(OpCodes.Ldc_I4_0);
        il.Emit(OpCodes.Bgt, again);
        il.Emit(OpCodes.Ret);
        var callers = new Action<Action<int>, int>[] { Caller0, Caller1, Caller2 };
        callers[lambdas % 3](method.CreateDelegate<Action<int>>(), rounds);
        if (lambdas % 16 == 0)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    [MethodImpl(Apart)] static void Caller0(Action<int> lambda, int rounds) { lambda(rounds); sink++; }
    [MethodImpl(Apart)] static void Caller1(Action<int> lambda, int rounds) { lambda(rounds); sink++; }
    [MethodImpl(Apart)] static void Caller2(Action<int> lambda, int rounds) { lambda(rounds); sink++; }

    [MethodImpl(Apart)]
    static void Collect()
    {
        kept ??= new LinkedList<int>(Enumerable.Range(0, 200_000));
        GC.Collect();
    }

    [MethodImpl(Apart)] static void SleepForever() => Thread.Sleep(Timeout.Infinite);
    [MethodImpl(Apart)] static void BlockWorker() => never.Wait();

    [MethodImpl(Apart)]
    static void SpinForever()
    {
        while (true)
            Burn(1_000_000);
    }

    [MethodImpl(Apart)]
    static void Descend(int depth)
    {
        if (depth > 1)
            Descend(depth - 1);
        else
            never.Wait();
        sink++;
    }

    [MethodImpl(Apart)]
    static void HoldLargeFrame()
    {
        Span<byte> large = stackalloc byte[400 << 10];
        never.Wait();
        sink += large[random.Next(large.Length)];
    }

    [MethodImpl(Apart)]
    static void Nap(int count, int milliseconds)
    {
        for (int i = 0; i < count; i++)
            Thread.Sleep(milliseconds);
    }

    [MethodImpl(Apart)]
    static void PingPong(int count)
    {
        using AutoResetEvent ping = new(false), pong = new(false);
        var partner = new Thread(() =>
        {
            for (int i = 0; i < count; i++)
            {
                ping.WaitOne();
                pong.Set();
            }
        });
        partner.Start();
        for (int i = 0; i < count; i++)
        {
            ping.Set();
            pong.WaitOne();
        }
        partner.Join();
    }

    // Nine short waits and a long one, at one stack depth. Returns the milliseconds of each kind.
    static double[] TwoWaits(int shortUs, int longUs, int milliseconds)
    {
        long cache = 0, database = 0;
        for (var watch = Stopwatch.StartNew(); watch.ElapsedMilliseconds < milliseconds;)
        {
            long start = Stopwatch.GetTimestamp();
            for (int i = 0; i < 9; i++)
                AskCache(shortUs);
            long middle = Stopwatch.GetTimestamp();
            AskDatabase(longUs);
            cache += middle - start;
            database += Stopwatch.GetTimestamp() - middle;
        }
        return new[] { cache * 1e3 / Stopwatch.Frequency, database * 1e3 / Stopwatch.Frequency };
    }

    [MethodImpl(Apart)]
    static void AskCache(int microseconds) => sink += usleep(microseconds);

    [MethodImpl(Apart)]
    static void AskDatabase(int microseconds) => sink += usleep(microseconds);

    [DllImport("libc")] static extern int usleep(int microseconds);
    [DllImport("libc")] static extern int clock_gettime(int clock, long[] time);
    [DllImport("libc")] static extern void qsort(int[] items, nint count, nint size, Comparer comparer);
}
