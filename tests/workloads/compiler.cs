// Gives the JIT methods of each tier.
using System.Reflection;
using System.Runtime.CompilerServices;

namespace Compiler;

static class Program
{
    static void Main()
    {
        // Both answer with the size of the method's IL.
        Workload.On("once", _ => Call(nameof(Once)));
        Workload.On("optimized", _ => Call(nameof(Optimized)));
        Workload.On("hot", _ =>
        {
            for (int i = 0; i < 100; i++)
                Hot(i);
        });
        Workload.Run();
    }

    static int Call(string name)
    {
        MethodInfo method = typeof(Program).GetMethod(name);
        method.Invoke(null, new object[] { 7, "text" });
        return method.GetMethodBody().GetILAsByteArray().Length;
    }

    public static int Once(int number, string text) => number * 3 + text.Length;

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static int Optimized(int number, string text) => number ^ text.Length;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Hot(int number) => number * number;
}
