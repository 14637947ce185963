// Throws in every way that C# can, and counts the throws as the runtime announces them.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Thrower;

class StormException : Exception { }

static class Program
{
    static readonly Dictionary<string, int> thrown = new();
    static readonly List<Action> rules = new();
    static string nothing = null;

    static void Main()
    {
        AppDomain.CurrentDomain.FirstChanceException += (_, e) => Count(e.Exception);
        Workload.On("thrown", _ => thrown);
        // message UTF8_IN_HEX
        Workload.On("message", a => Catch(() =>
            throw new InvalidOperationException(Encoding.UTF8.GetString(Convert.FromHexString(a[0])))));
        Workload.On("rethrow", _ => Catch(Rethrow));
        Workload.On("variety", _ => Variety());
        // storm THREADS COUNT_EACH
        Workload.On("storm", a => Storm(a.Int(0), a.Int(1)));
        // rules FIRST COUNT: each new dynamic method throws twice; "free" lets the next have its address
        Workload.On("rules", a => ThrowFromRules(a.Int(0), a.Int(1)));
        // rule NUMBER: a new dynamic method throws once
        Workload.On("rule", a => Catch(NewRule(a.Int(0))));
        Workload.On("free", _ => FreeRules());
        Workload.Run();
    }

    static void Count(Exception exception)
    {
        string type = exception.GetType().FullName;
        lock (thrown)
            thrown[type] = thrown.GetValueOrDefault(type) + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Catch(Action action)
    {
        try { action(); }
        catch (Exception) { }
    }

    static void Rethrow()
    {
        try { throw new TimeoutException("twice"); }
        catch (TimeoutException) { throw; }
    }

    static async Task FailLater()
    {
        await Task.Yield();
        throw new NotSupportedException("later");
    }

    static void Variety()
    {
        Catch(Rethrow);
        Catch(() => _ = nothing.Length);
        Catch(() => _ = 1 / (nothing?.Length ?? 0));
        Catch(() => int.Parse("x"));
        Catch(() => _ = (string)(object)thrown);
        Catch(() => FailLater().GetAwaiter().GetResult());
        Catch(() => ExceptionDispatchInfo.Throw(new ArgumentException("outer", new Exception("inner"))));
    }

    static void ThrowFromRules(int first, int count)
    {
        rules.AddRange(Enumerable.Range(first, count).Select(NewRule));
        foreach (var rule in rules.Concat(rules))
            Catch(rule);
    }

    // Without one that lasts, the runtime gives up their heap, and no address is used again.
    static readonly Lazy<Action> lastingRule = new(() =>
    {
        var method = new DynamicMethod("Lasting", null, null);
        method.GetILGenerator().Emit(OpCodes.Ret);
        return method.CreateDelegate<Action>();
    });

    static Action NewRule(int number)
    {
        lastingRule.Value();
        var method = new DynamicMethod("Rule" + number, null, null);
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Newobj, typeof(FormatException).GetConstructor(Type.EmptyTypes));
        il.Emit(OpCodes.Throw);
        return method.CreateDelegate<Action>();
    }

    static void FreeRules()
    {
        rules.Clear();
        for (int i = 0; i < 3; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    static void Storm(int threads, int count)
    {
        var workers = Enumerable.Range(0, threads).Select(_ => new Thread(() =>
        {
            for (int i = 0; i < count; i++)
                Catch(() => throw new StormException());
        })).ToList();
        workers.ForEach(worker => worker.Start());
        workers.ForEach(worker => worker.Join());
    }
}
