// Tight loops for benchmarks. Each command takes a count.
using System;
using System.Runtime.CompilerServices;

namespace Loops;

public static class Program
{
    static void Main()
    {
        // throw COUNT [DEPTH]: below that many more frames
        Workload.On("throw", a => Descend(a.Int(1, 0), () => Repeat(a.Int(0), Catch)));
        // storm MILLISECONDS: three throws of one type for each of another. Answers with their number.
        Workload.On("storm", a => Storm(a.Int(0)));
        Workload.On("storm-of-rethrows", a => StormOfRethrows(a.Int(0)));
        // On .NET 10 an empty collection costs more the longer gen1 has gone without one.
        Workload.On("collect", a =>
        {
            GC.Collect(1);
            Repeat(a.Int(0) - 1, () => GC.Collect(0));
        });
        Workload.Run();
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void Descend(int depth, Action action)
    {
        if (depth == 0)
            action();
        else
            Descend(depth - 1, action);
    }

    static long Storm(int milliseconds)
    {
        long throws = 0, end = Environment.TickCount64 + milliseconds;
        for (; Environment.TickCount64 < end; throws += 4)
        {
            Repeat(3, Catch);
            try { throw new FormatException(); }
            catch (FormatException) { }
        }
        return throws;
    }

    // Answers with the number of failures, each of which is thrown twice.
    static long StormOfRethrows(int milliseconds)
    {
        long failures = 0, end = Environment.TickCount64 + milliseconds;
        for (; Environment.TickCount64 < end; failures++)
        {
            try
            {
                try { Throw(); }
                catch (InvalidOperationException) { throw; }
            }
            catch (InvalidOperationException) { }
        }
        return failures;
    }

    static void Repeat(int count, Action action)
    {
        for (int i = 0; i < count; i++)
            action();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Catch()
    {
        try { Throw(); }
        catch (InvalidOperationException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw() => throw new InvalidOperationException("the order is late");
}
