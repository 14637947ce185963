// Known objects behind every kind of root, and ways to disturb a reader of them.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Heaps;

sealed class Leaf { public string Secret; }
sealed class Link { public Link Next; }
sealed class Ring { public Ring Next; }
sealed class Left { }
sealed class Right { }
sealed class Cell { }
sealed class InLargeArray { }
sealed class InPinnedArray { }
sealed class Key { }
sealed class Attached { }
sealed class Handled { }
sealed class PerThread { }
sealed class OnStack { }
sealed class InGeneric { }
sealed class InStruct { }
sealed class Shared { public byte[] Body = new byte[500_000]; }
sealed class Dropped { }
sealed class Weakly { }
sealed class Item { public Item Other; public long Id; }

struct Pair
{
    public int Before;
    public Left Left;
    public long Between;
    public Right Right;
}

struct Wrapper
{
    public long Padding;
    public InStruct Inner;
}

sealed class Publisher
{
    public event EventHandler Changed;

    public void Raise() => Changed?.Invoke(this, EventArgs.Empty);
}

sealed class Subscriber
{
    readonly byte[] state = new byte[2000];

    public void OnChanged(object sender, EventArgs e) => state[0]++;
}

sealed class Job
{
    readonly byte[] state = new byte[2000];
    readonly Timer timer;

    public Job() => timer = new Timer(Tick, null, 3_600_000, -1);

    void Tick(object _) => state[0]++;
}

sealed class Stuck
{
    public static readonly ManualResetEventSlim Entered = new();

    ~Stuck()
    {
        Entered.Set();
        Thread.Sleep(Timeout.Infinite);
    }
}

sealed class Mortal
{
    readonly byte[] pixels = new byte[2000];

    ~Mortal() => pixels[0]++;
}

static class Shelf<T>
{
    public static InGeneric[] Items;
}

static class Known
{
    public static List<Leaf> Leaves, SecondName;
    public static Link Chain;
    public static Ring Ring;
    public static Pair[] Pairs;
    public static Cell[,] Grid;
    public static InLargeArray[] Large;
    public static object[] Pinned;
    public static Key[] Keys;
    public static ConditionalWeakTable<Key, Attached> Table;
    public static Wrapper Wrapper;
    public static Shared[] OneOwner, OtherOwner;
    [ThreadStatic] public static PerThread[] PerThread;
}

public static class Program
{
    static readonly Publisher Catalog = new();
    static readonly ConcurrentDictionary<int, Leaf> Cache = new();
    static readonly List<Item[]> Bulk = new();
    static readonly List<AssemblyLoadContext> Plugins = new();
    static object sink;

    static void Main()
    {
        Workload.On("build", _ => Build());
        Workload.On("collect", a => GC.Collect(a.Int(0, 2), GCCollectionMode.Forced, true, true));
        Workload.On("churn", _ => Workload.Spawn("churn", Churn));
        Workload.On("thrash", _ => Workload.Spawn("thrash", Thrash));
        Workload.On("subscribe", a => Repeat(a.Int(0), () => Catalog.Changed += new Subscriber().OnChanged));
        Workload.On("schedule", a => Repeat(a.Int(0), () => sink = new Job()));
        Workload.On("cache", a => Repeat(a.Int(0), () => Cache[Cache.Count] = new Leaf { Secret = new string('x', 1000) }));
        Workload.On("share", _ => { Known.SecondName = Known.SecondName == null ? Known.Leaves : null; });
        Workload.On("strand", a => Strand(a.Int(0)));
        Workload.On("pin", a => Pin(a.Int(0)));
        Workload.On("load", a => Repeat(a.Int(0), Load));
        // bulk THOUSANDS: objects of 32 bytes, each with a reference to another
        Workload.On("bulk", a => Repeat(a.Int(0), AddThousand));
        Workload.On("stall", _ => WorstStall());
        Workload.Run();
    }

    static void Repeat(int count, Action action)
    {
        for (int i = 0; i < count; i++)
            action();
    }

    static T[] Many<T>(int count) where T : new() =>
        Enumerable.Range(0, count).Select(_ => new T()).ToArray();

    // No stale word of a thread that has ended can hold anything.
    static void OnShortLivedThread(ThreadStart body)
    {
        var thread = new Thread(body);
        thread.Start();
        thread.Join();
    }

    static void Build()
    {
        using var ready = new ManualResetEventSlim();

        OnShortLivedThread(FillStatics);
        Workload.Spawn("holder", () =>
        {
            OnStack[] local = Many<OnStack>(13);
            Known.PerThread = Many<PerThread>(11);
            ready.Set();
            Thread.Sleep(Timeout.Infinite);
            GC.KeepAlive(local);
        });
        ready.Wait();
        GC.Collect(0);
        OnShortLivedThread(Litter);
    }

    static void FillStatics()
    {
        Known.Leaves = Enumerable.Range(0, 10_000).Select(i => new Leaf { Secret = "hunter2-" + i }).ToList();
        Repeat(200_000, () => Known.Chain = new Link { Next = Known.Chain });
        Ring[] ring = Many<Ring>(5);
        for (int i = 0; i < ring.Length; i++)
            ring[i].Next = ring[(i + 1) % ring.Length];
        Known.Ring = ring[0];
        Known.Pairs = Enumerable.Range(0, 1000).Select(i => new Pair { Before = i, Left = new(), Between = -1, Right = new() }).ToArray();
        Known.Grid = new Cell[10, 10];
        for (int i = 0; i < 100; i++)
            Known.Grid[i / 10, i % 10] = new Cell();
        Known.Large = Many<InLargeArray>(20_000);
        Known.Pinned = new object[] { Many<InPinnedArray>(3), GC.AllocateArray<byte>(4096, pinned: true) };
        Known.Keys = Many<Key>(50);
        Known.Table = new();
        foreach (Key key in Known.Keys)
            Known.Table.Add(key, new Attached());
        Known.Wrapper = new Wrapper { Inner = new InStruct() };
        Known.OneOwner = Many<Shared>(2);
        Known.OtherOwner = Known.OneOwner.ToArray();
        Shelf<int>.Items = Many<InGeneric>(4);
        Shelf<string>.Items = Many<InGeneric>(5);
        GCHandle.Alloc(Many<Handled>(7));
    }

    static void Litter()
    {
        Many<Dropped>(500);
        GCHandle.Alloc(new Weakly(), GCHandleType.Weak);
        Known.Table.Add(new Key(), new Attached());
    }

    // Collections of every kind, with survivors, so that objects are promoted and moved.
    static void Churn()
    {
        var survivors = new object[20_000];

        for (int round = 1; ; round++)
        {
            for (int i = 0; i < 2000; i++)
                survivors[(round * 2000 + i) % survivors.Length] = new byte[100];
            if (round % 40 == 0)
                GC.Collect(2, GCCollectionMode.Forced, blocking: round % 80 == 0, compacting: round % 80 == 0);
            else
                GC.Collect(round % 5 == 0 ? 1 : 0);
            Thread.Sleep(10);
        }
    }

    static void Thrash()
    {
        Console.WriteLine("thrashing"); // no other thread gets the time to answer
        for (;;)
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
    }

    static void Strand(int count)
    {
        OnShortLivedThread(() => new Stuck());
        GC.Collect();
        Stuck.Entered.Wait();
        OnShortLivedThread(() => Many<Mortal>(count));
        GC.Collect();
    }

    static void Pin(int count)
    {
        OnShortLivedThread(() => Repeat(count, () =>
        {
            sink = new byte[10_000];
            GCHandle.Alloc(new short[10], GCHandleType.Pinned);
        }));
        GC.Collect(2, GCCollectionMode.Forced, true, true);
    }

    static void Load()
    {
        Plugins.Add(new AssemblyLoadContext(null, isCollectible: true));
        Plugins[^1].LoadFromAssemblyPath(typeof(Program).Assembly.Location);
    }

    static void AddThousand()
    {
        Item[] items = Many<Item>(1000);

        for (int i = 0; i < items.Length; i++)
            items[i].Other = items[i / 2];
        Bulk.Add(items);
    }

    static long worstTicks = -1;

    // The longest that a thread which wakes every millisecond was late, since the last call.
    static double WorstStall()
    {
        long worst = Interlocked.Exchange(ref worstTicks, 0);

        if (worst < 0)
            Workload.Spawn("ticker", () =>
            {
                for (var clock = System.Diagnostics.Stopwatch.StartNew(); ; clock.Restart())
                {
                    Thread.Sleep(1);
                    worstTicks = Math.Max(Volatile.Read(ref worstTicks), clock.Elapsed.Ticks);
                }
            });
        return Math.Max(TimeSpan.FromTicks(worst).TotalMilliseconds - 1, 0);
    }
}
