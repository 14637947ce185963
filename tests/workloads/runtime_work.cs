// Each command keeps the runtime's own code busy with one kind of work, for MS of CPU time.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace RuntimeWork;

struct Pair<A, B> { }
struct References { public object A, B, C; }

public static class Program
{
    static object kept;
    static References source = new() { A = "a" };
    static readonly References[] copies = new References[1];
    static readonly object gate = new();
    static readonly List<Type> types = new() { typeof(int) };
    static int count;

    [DllImport("libc")]
    static extern long clock();

    const MethodImplOptions Apart = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    [MethodImpl(Apart)] static void NewObject() => kept = new object();
    [MethodImpl(Apart)] static void NewArray() => kept = new int[count & 3];
    [MethodImpl(Apart)] static void NewReferences() => kept = new string[count & 3];
    [MethodImpl(Apart)] static void Box() => kept = count++;
    [MethodImpl(Apart)] static void Throw() { try { throw new Exception(); } catch { } }
    [MethodImpl(Apart)] static void Lock() { lock (gate) count++; }
    [MethodImpl(Apart)] static void Copy() => copies[0] = source;
    [MethodImpl(Apart)] static void Reflect() => kept = typeof(Program).Assembly.GetType("RuntimeWork.References");
    [MethodImpl(Apart)]
    static void LoadType()
    {
        int next = types.Count - 1;
        types.Add(typeof(Pair<,>).MakeGenericType(types[next % 64], types[next / 64]));
    }

    [MethodImpl(Apart)]
    static void Repeat(Action work, int milliseconds, int batch)
    {
        for (long end = clock() + milliseconds * 1000L; clock() < end;)
            for (int i = 0; i < batch; i++)
                work();
    }

    static void Main()
    {
        Workload.On("repeat", a => Repeat(
            typeof(Program).GetMethod(a[0], BindingFlags.Static | BindingFlags.NonPublic).CreateDelegate<Action>(),
            a.Int(1), a.Int(2)));
        Workload.Run();
    }
}
