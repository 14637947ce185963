// Tight loops for benchmarks. Each command takes a count.
using System;
using System.Runtime.CompilerServices;

namespace Loops;

public static class Program
{
    static void Main()
    {
        Workload.On("throw", a => Repeat(a.Int(0), Catch));
        Workload.On("collect", a => Repeat(a.Int(0), () => GC.Collect(0)));
        Workload.Run();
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
