// Gives things names that could act on a terminal or are not text, and runs code that has no name.
using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

namespace Liar;

static class Program
{
    // A clear-screen, a bell, line breaks, a reordering mark, and halves of surrogate pairs.
    const string Poison = "\u001b[2J\a\r\n\u009b\u202e\udc00\ud800";
    const int SetName = 15;

    [DllImport("libc")]
    static extern int prctl(int option, byte[] name);

    static Action fail;
    static object sink;

    static void Main()
    {
        Workload.On("poison", _ => Workload.Spawn("thread" + Poison, Misbehave));
        Workload.On("nameless", _ => RunNameless());
        Workload.Run();
    }

    static TypeBuilder DefineType(string name, Type parent) =>
        AssemblyBuilder.DefineDynamicAssembly(new("made"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("made").DefineType(name, TypeAttributes.Public, parent);

    static void EmitSleep(ILGenerator il, int milliseconds)
    {
        il.Emit(OpCodes.Ldc_I4, milliseconds);
        il.Emit(OpCodes.Call, typeof(Thread).GetMethod("Sleep", new[] { typeof(int) }));
    }

    static Type DefineException()
    {
        TypeBuilder type = DefineType("Type" + Poison, typeof(Exception));
        ILGenerator il = type.DefineConstructor(MethodAttributes.Public, CallingConventions.Standard,
            new[] { typeof(string) }).GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Call, typeof(Exception).GetConstructor(new[] { typeof(string) }));
        il.Emit(OpCodes.Ret);
        return type.CreateType();
    }

    // Allocates, waits and throws, in a method and a thread with such names, for ever.
    static void Misbehave()
    {
        Type type = DefineException();
        var method = new DynamicMethod("Method" + Poison, null, Type.EmptyTypes, typeof(Program));
        ILGenerator il = method.GetILGenerator();
        EmitSleep(il, 50);
        il.Emit(OpCodes.Ldstr, "message" + Poison);
        il.Emit(OpCodes.Newobj, type.GetConstructors()[0]);
        il.Emit(OpCodes.Throw);
        fail = method.CreateDelegate<Action>();

        Workload.Spawn("", () =>
        {
            prctl(SetName, new byte[] { (byte)'r', (byte)'a', (byte)'w', 0xff, 0x9b, 0xc3, (byte)')', 10, 0 });
            Thread.Sleep(-1);
        });
        for (;;)
        {
            sink = Array.CreateInstance(type, 50_000);
            try { fail(); }
            catch (Exception) { }
        }
    }

    // The tables have no name for it, so only a perf map can give it one.
    static void RunNameless()
    {
        var method = new DynamicMethod("", null, Type.EmptyTypes, typeof(Program));
        ILGenerator il = method.GetILGenerator();
        Label again = il.DefineLabel();
        il.MarkLabel(again);
        EmitSleep(il, -1);
        il.Emit(OpCodes.Br, again);
        Workload.Spawn("nameless", method.CreateDelegate<Action>());
    }
}
