// Threads that hold one lock and wait for another. A lock is named by a letter and a digit: m0 is a
// static Monitor, l0 a static Lock (.NET 9 and later), and a0 an Account that no static holds.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Holders;

public sealed class Account { }

public static class Vault
{
    public static readonly object m0 = new(), m1 = new(), m2 = new(), m3 = new(), m4 = new();
    public static object l0, l1, l2;
}

static class Local<T>
{
    [ThreadStatic] public static long value;
}

public static class Program
{
    // By reflection, so that one assembly runs on every version.
    static readonly Type lockType = Type.GetType("System.Threading.Lock");
    static readonly Account[] accounts = { new(), new(), new() };
    static readonly ManualResetEvent released = new(false);
    static object garbage;

    static void Main(string[] args)
    {
        if (args.Contains("crowded"))
            Crowd<int>(12);
        foreach (string name in new[] { "l0", "l1", "l2" })
            if (Environment.Version.Major >= 9)
                typeof(Vault).GetField(name).SetValue(null, Activator.CreateInstance(lockType));
        // cycle TIMEOUT LOCK...: each thread takes its lock, then waits for the next one's
        Workload.On("cycle", a => Cycle(a.Int(0), Enumerable.Range(1, a.Count - 1).Select(i => a[i]).ToArray()));
        // hold LOCK, until "release"; abandon LOCK; wait LOCK; pulse LOCK. Each answers with a tid.
        Workload.On("hold", a => Holding("holder", a[0], KeepUntilReleased));
        Workload.On("abandon", a => Abandon(a[0]));
        Workload.On("wait", a => Workload.Spawn("waiter", () => { Take(a[0], -1); Leave(a[0]); }));
        Workload.On("pulse", a => Holding("listener", a[0], () => Monitor.Wait(Find(a[0]))));
        Workload.On("release", a => released.Set());
        // juggle LOCK LOCK: two threads hold one each, and take turns to wait for the other's
        Workload.On("juggle", a => Juggle(a[0], a[1]));
        Workload.On("churn", a => Workload.Spawn("churn", Churn));
        Workload.On("compact", a => GC.Collect(2, GCCollectionMode.Forced, true, true));
        Workload.Run();
    }

    // Uses up the room for thread statics that each thread has outside the GC heap.
    static void Crowd<T>(int types) where T : struct
    {
        Local<T>.value++;
        if (types > 0)
            Crowd<ValueTuple<T>>(types - 1);
    }

    static object Find(string name) =>
        name[0] == 'a' ? accounts[name[1] - '0'] : typeof(Vault).GetField(name).GetValue(null);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Take(string name, int timeout) => name[0] == 'l'
        ? lockType.GetMethod("TryEnter", new[] { typeof(int) }).CreateDelegate<Func<int, bool>>(Find(name))(timeout)
        : Monitor.TryEnter(Find(name), timeout);

    static void Leave(string name)
    {
        if (name[0] == 'l')
            lockType.GetMethod("Exit").CreateDelegate<Action>(Find(name))();
        else
            Monitor.Exit(Find(name));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepUntilReleased() => released.WaitOne();

    static int Holding(string thread, string name, Action body)
    {
        var held = new ManualResetEvent(false);
        int tid = Workload.Spawn(thread, () => { Take(name, -1); held.Set(); body(); Leave(name); });
        held.WaitOne();
        return tid;
    }

    static List<int> Cycle(int timeout, string[] names)
    {
        var allHeld = new ManualResetEvent(false);
        var tids = names.Select((name, i) => Holding($"link{i}", name, () =>
        {
            allHeld.WaitOne();
            Take(names[(i + 1) % names.Length], timeout);
        })).ToList();
        allHeld.Set();
        return tids;
    }

    // Its Thread object is kept, so that no later thread gets its managed id.
    static int Abandon(string name)
    {
        int tid = 0;
        var thread = new Thread(() => { tid = Workload.Tid; Take(name, -1); });
        thread.Start();
        thread.Join();
        System.Runtime.InteropServices.GCHandle.Alloc(thread);
        return tid;
    }

    // The idle threads lie between the two in the runtime's list, so time passes between their readings.
    static void Juggle(string first, string second)
    {
        var turns = new[] { new AutoResetEvent(false), new AutoResetEvent(false) };
        void TakeTurns(int turn, string other)
        {
            for (;; turns[1 - turn].Set())
            {
                turns[turn].WaitOne();
                Take(other, 3);
            }
        }

        Holding("juggler", first, () => TakeTurns(0, second));
        for (int i = 0; i < 20; i++)
            Workload.Spawn("idle", KeepUntilReleased);
        Holding("juggler", second, () => TakeTurns(1, first));
        turns[0].Set();
    }

    static void Churn()
    {
        for (;; Thread.Sleep(1))
        {
            garbage = new byte[1000];
            GC.Collect(0);
        }
    }
}
