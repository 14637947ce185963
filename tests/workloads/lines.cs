// Threads that park at known places, after noting what the runtime's own StackTrace says of them.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Lines;

public static class Program
{
    static readonly SemaphoreSlim parked = new(0);
    static object truth;
    static Thread sleeper;
    static int sink;
    static volatile bool isWarmingUp;

    static void Main()
    {
        Workload.On("park", a => Start(Scenes[a[0]]));
        Workload.On("warm", a =>
        {
            isWarmingUp = true;
            for (int i = 0; i < a.Int(0); i++)
                Branches(7);
            isWarmingUp = false;
            return truth;
        });
        Workload.On("park-in-copy", _ =>
        {
            byte[] bytes = File.ReadAllBytes(typeof(Program).Assembly.Location);
            Assembly copy = new AssemblyLoadContext("copy", true).LoadFromStream(new MemoryStream(bytes));
            return copy.GetType("Lines.Program").GetMethod("Start").Invoke(null, new object[] { null });
        });
        Workload.On("fail", a => Fail(Failures[a[0]], a.Int(1)));
        Workload.On("spin", _ => Workload.Spawn("spinner", Spin));
        Workload.On("collect", _ => Collect());
        Workload.On("await", a => { _ = Outer(); });
        Workload.Run();
    }

    static readonly Dictionary<string, Action> Scenes = new()
    {
        ["branches"] = () => sink += Branches(7),
        ["short-loop"] = () => sink += Loop(3),
        ["long-loop"] = () => sink += Loop(1_000_000),
        ["async"] = () => AfterAwait().Wait(),
        ["lambda"] = () => sink += InLambda(3),
        ["generic"] = () => sink += new Shelf<long>().Put(4).Count,
    };

    static readonly Dictionary<string, Action> Failures = new()
    {
        ["first"] = () => sink += Check(0, null, null),
        ["second"] = () => sink += Check(1, null, null),
        ["first-null"] = () => sink += Check(2, null, null),
        ["second-null"] = () => sink += Check(2, "", null),
        ["in-catch"] = () => sink += InCatch(),
    };

    public static object Start(Action scene)
    {
        new Thread(() => (scene ?? Scenes["branches"])()) { IsBackground = true }.Start();
        parked.Wait();
        SpinWait.SpinUntil(() => (sleeper.ThreadState & System.Threading.ThreadState.WaitSleepJoin) != 0);
        return truth;
    }

    static object Describe(StackFrame frame) => new
    {
        method = frame.GetMethod().Name,
        own = frame.GetMethod().Module == typeof(Program).Module,
        file = frame.GetFileName(),
        line = frame.GetFileLineNumber(),
        il_offset = frame.GetILOffset(),
    };

    [MethodImpl(NoInlining)]
    static int Park()
    {
        if (isWarmingUp)
        {
            truth = new StackFrame(1).GetMethod().Name;
            return 0;
        }
        StackFrame[] frames = new StackTrace(1, true).GetFrames();
        truth = new { tid = Workload.Tid, frames = frames.Select(Describe).ToArray() };
        sleeper = Thread.CurrentThread;
        parked.Release();
        Thread.Sleep(Timeout.Infinite);
        return 1;
    }

    [MethodImpl(NoInlining)]
    static int Other(int value) => sink ^= value;

    static int Inlined(int value) => Park() + value;

    [MethodImpl(NoInlining)]
    static int Branches(int value)
    {
        int result = Other(value);
        if (value % 3 == 0)
            result += Other(result);
        else if (value % 3 == 1)
            result -= Inlined(Other(result));
        else
            result ^= Other(-result);
        return result + Other(5);
    }

    [MethodImpl(NoInlining)]
    static int Loop(int rounds)
    {
        int total = Other(1);
        for (int i = 0; i < 2_000_000; i++)
        {
            total += Other(i);
            if (i == rounds)
                total += Park();
            total ^= Other(total);
        }
        return total;
    }

    static async Task AfterAwait()
    {
        Other(1);
        await Task.Yield();
        Other(2);
        sink += Park();
        await Task.Yield();
    }

    [MethodImpl(NoInlining)]
    static int InLambda(int captured)
    {
        var numbers = new List<int> { 1, 2, 3 };
        int index = numbers.FindIndex(number =>
        {
            Other(number);
            return Park() == captured;
        });
        return Other(index) + 1;
    }

    [MethodImpl(NoInlining)]
    static int InCatch()
    {
        try
        {
            return int.Parse("no number");
        }
        catch (FormatException)
        {
            Other(1);
            return Check(0, null, null) + Other(2);
        }
    }

    class Shelf<T>
    {
        [MethodImpl(NoInlining)]
        public List<T> Put(T item)
        {
            var items = new List<T> { item };
            Other(Park());
            return items;
        }
    }

    [MethodImpl(NoInlining)]
    static int Check(int kind, string first, string second)
    {
        if (kind == 0)
            throw new InvalidOperationException("first");
        if (kind == 1)
            throw new InvalidOperationException("second");
        Other(first.Length);
        return Other(second.Length) + 1;
    }

    // Gives the frames that the exception itself names.
    static object Fail(Action failure, int count)
    {
        Exception last = null;
        for (int i = 0; i < count; i++)
        {
            try
            {
                failure();
            }
            catch (Exception exception)
            {
                last = exception;
            }
        }
        return new StackTrace(last, true).GetFrames().Select(Describe).ToArray();
    }

    static void Collect()
    {
        for (int i = 0; i < 5; i++)
            GC.Collect();
    }

    static void Spin()
    {
        var numbers = Enumerable.Range(0, 5000).ToArray();
        while (true)
        {
            Other(1);
            Array.Sort(numbers, Comparer<int>.Default); // the hot line
            Other(2);
        }
    }

    static async Task Outer()
    {
        await Task.CompletedTask;
        await Inner(); // Outer waits here
        await Task.Yield();
    }

    static async Task Inner()
    {
        try
        {
            await Task.CompletedTask;
        }
        finally
        {
            await Task.Delay(TimeSpan.FromHours(1)); // Inner waits here
        }
        await Task.Yield();
    }
}
