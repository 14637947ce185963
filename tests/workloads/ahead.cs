// For NativeAOT: threads that park under each kind of method, and ways to die.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Ahead;

public class Shelf<T>
{
    public class Label
    {
        [MethodImpl(Program.Kept)]
        public void Print(T item, List<T[]> rest, ref int[,] grid) => Program.Park();
    }
}

// What reflection can call is named in another table than the rest.
public class Reflected
{
    [MethodImpl(Program.Kept)]
    public static void Call(string text) => new Point().Move(1.5);
}

public struct Point
{
    [MethodImpl(Program.Kept)]
    public void Move(double by) => Program.Park();
}

public static class Program
{
    public const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    static readonly SemaphoreSlim parked = new(0);
    static string trace;
    static long spins;

    [MethodImpl(Kept)]
    public static void Park()
    {
        trace = new StackTrace().ToString();
        parked.Release();
        Thread.Sleep(Timeout.Infinite);
    }

    [MethodImpl(Kept)]
    static unsafe void Pick<TKey, TValue>(Dictionary<TKey, TValue> from, byte* at)
    {
        int[,] grid = null;
        new Shelf<long>.Label().Print(1, null, ref grid);
    }

    [MethodImpl(Kept)]
    static unsafe void Generic() => Pick<int, string>(null, null);

    [MethodImpl(Kept)]
    static void Catch()
    {
        try { Fail("caught"); }
        catch (InvalidOperationException) { Park(); }
    }

    [MethodImpl(Kept)]
    static async Task WorkAsync(Action then)
    {
        await Task.Yield();
        Local();

        [MethodImpl(Kept)]
        void Local() => then();
    }

    [MethodImpl(Kept)]
    static void Reflect() => typeof(Reflected).GetMethod("Call").CreateDelegate<Action<string>>()("");

    [MethodImpl(Kept)]
    static void Spin()
    {
        while (true)
            spins++;
    }

    [MethodImpl(Kept)]
    static void Fail(string message) => throw new InvalidOperationException(message);

    [MethodImpl(Kept)]
    static void GiveUp() => Environment.FailFast("the ledger is \"torn\"");

    [MethodImpl(Kept)]
    static int Recurse(int depth) => Recurse(depth + 1) + 1;

    static void Main()
    {
        GC.KeepAlive(typeof(Point).GetMethod("Move"));
        var shapes = new Dictionary<string, Action>
        {
            ["generic"] = Generic,
            ["catch"] = Catch,
            ["async"] = () => WorkAsync(Park),
            ["reflected"] = Reflect,
        };
        Workload.On("park", a =>
        {
            Workload.Spawn(a[0], shapes[a[0]]);
            parked.Wait();
            return trace;
        });
        Workload.On("spin", _ => Workload.Spawn("spinner", Spin));
        Workload.On("throw", _ => Fail("order 7 is void"));
        Workload.On("await", _ => WorkAsync(() => Fail("order 7 is void")).GetAwaiter().GetResult());
        Workload.On("fail-fast", _ => GiveUp());
        Workload.On("overflow", _ => Recurse(0));
        Workload.Run();
    }
}
