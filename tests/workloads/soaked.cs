// A service that knows when it has been harmed. It collects, throws, contends, keeps calls pending
// and swaps its plug-in all the time, and each answer depends on all that it was told before.
//
// Run it with a gen0 budget of many megabytes: then it collects only where it counts collections.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Soaked;

[EventSource(Name = "Soak")]
sealed class Log : EventSource
{
    public static readonly Log Source = new();

    [Event(1)] public void Raised(string note) => WriteEvent(1, note);
}

public static class Plugin
{
    public static uint Adler32(string[] notes)
    {
        uint a = 1, b = 0;
        foreach (char c in string.Concat(notes))
        {
            a = (a + c) % 65521;
            b = (b + a) % 65521;
        }
        try { throw new InvalidDataException(notes[^1]); }
        catch (InvalidDataException) { return b << 16 | a; }
    }
}

public static class Program
{
    const int KeptNotes = 500, TickMs = 10;

    static readonly Queue<string> notes = new();
    static readonly object[] cache = new object[20_000];
    static readonly object gate = new();
    static readonly List<WeakReference> unloading = new();
    static readonly byte[] image = File.ReadAllBytes(typeof(Program).Assembly.Location);
    static AssemblyLoadContext context;
    static Func<string[], uint> checksum;
    static int ownCollections, unloaded;
    static long worstTicks;
    static object sink;

    static void Main()
    {
        Log.Source.IsEnabled();
        SwapPlugin();
        Collect(0);
        for (int i = 0; i < 100; i++)
            _ = Poll(1000 + 50 * i);
        Workload.Spawn("ticker", Tick);
        Workload.Spawn("collector", KeepCollecting);

        Workload.On("note", a => Note(a[0]).Result);
        Workload.On("health", _ => Health());
        Workload.On("raise", _ => Log.Source.Raised("raised"));
        Workload.On("listened", _ => Log.Source.IsEnabled());
        Workload.On("throw", _ => Throw());
        Workload.On("fail", _ => Environment.FailFast("as ordered"));
        Workload.Run();
    }

    static void Throw() => throw new InvalidOperationException("as ordered");

    static async Task<uint> Note(string note)
    {
        await Task.Yield();
        lock (gate)
        {
            notes.Enqueue(note);
            if (notes.Count > KeptNotes)
                notes.Dequeue();
            return checksum(notes.ToArray());
        }
    }

    static async Task Poll(int milliseconds)
    {
        for (; ; )
            await Task.Delay(milliseconds);
    }

    static object Health()
    {
        lock (gate)
            return new
            {
                foreign_collections = GC.CollectionCount(0) - ownCollections,
                stall_ms = TimeSpan.FromTicks(Interlocked.Exchange(ref worstTicks, 0))
                    .TotalMilliseconds - TickMs,
                unloaded,
            };
    }

    static void Tick()
    {
        for (var clock = Stopwatch.StartNew(); ; clock.Restart())
        {
            Thread.Sleep(TickMs);
            worstTicks = Math.Max(Volatile.Read(ref worstTicks), clock.Elapsed.Ticks);
        }
    }

    static void KeepCollecting()
    {
        var dice = new Random(1);
        for (int turn = 1; ; turn++)
        {
            Thread.Sleep(dice.Next(200, 800));
            for (int i = 0; i < 1000; i++)
                cache[dice.Next(cache.Length)] = new List<string> { i.ToString() };
            lock (gate)
            {
                if (turn % 4 == 0)
                    SwapPlugin();
                Collect(dice.Next(5));
                unloaded += unloading.RemoveAll(old => !old.IsAlive);
            }
        }
    }

    static void Collect(int kind)
    {
        int before = GC.CollectionCount(0);

        if (kind == 0)
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        else if (kind == 1)
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        else if (kind == 2)
            GC.Collect(1);
        while (GC.CollectionCount(0) == before)
            sink = new byte[4000];
        ownCollections += GC.CollectionCount(0) - before;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SwapPlugin()
    {
        if (context != null)
        {
            context.Unload();
            unloading.Add(new WeakReference(context, trackResurrection: true));
        }
        context = new AssemblyLoadContext("plug-in", isCollectible: true);
        checksum = context.LoadFromStream(new MemoryStream(image)).GetType(typeof(Plugin).FullName)
            .GetMethod(nameof(Plugin.Adler32)).CreateDelegate<Func<string[], uint>>();
    }
}
