// Collects, allocates, throws and compiles, exactly as often as it is told to.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

namespace Basic;

public class OrderException : Exception
{
    public OrderException(string message) : base(message) { }
}

public static class Program
{
    static object sink;

    static void Main()
    {
        // collect [COUNT [GENERATION]]
        Workload.On("collect", a => Repeat(a.Int(0, 1), _ => GC.Collect(a.Int(1, 2))));
        // allocate MEGABYTES
        Workload.On("allocate", a => Repeat(a.Int(0) * 1024, _ => sink = new byte[1000]));
        // throw [COUNT]
        Workload.On("throw", a => Repeat(a.Int(0, 1), ThrowAndCatch));
        // compile [COUNT]
        Workload.On("compile", a => Repeat(a.Int(0, 1), Compile));
        Workload.Run();
    }

    static void Repeat(int count, Action<int> action)
    {
        for (int i = 0; i < count; i++)
            action(i);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThrowAndCatch(int number)
    {
        try { throw new OrderException($"order {number} is late"); }
        catch (OrderException) { }
    }

    static void Compile(int number)
    {
        var method = new DynamicMethod($"Generated{number}", typeof(int), Type.EmptyTypes);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4, number);
        il.Emit(OpCodes.Ret);
        method.CreateDelegate<Func<int>>()();
    }
}
