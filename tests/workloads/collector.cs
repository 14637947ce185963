// Collects in every way, over a heap big enough for pauses to be measurable, and reports what the
// runtime itself says about each collection.
using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;

sealed class Node
{
    public Node Next;
    public byte[] Data = new byte[24];
}

// The runtime's GC events, as EventPipe delivers them inside the process.
sealed class GCListener : EventListener
{
    const uint SuspendForGCPrep = 6;

    readonly List<Dictionary<string, object>> events = new();
    readonly Dictionary<long, object> lastEnded = new();

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, EventLevel.Informational, (EventKeywords)1);
    }

    protected override void OnEventWritten(EventWrittenEventArgs e)
    {
        string name = e.EventName.Split('_')[0];
        // A collection that starts as a background one can fall back to blocking. If it does not,
        // it pauses a second time.
        if (name == "GCSuspendEEBegin" && (uint)e.Payload[0] == SuspendForGCPrep)
            lock (events)
                events.LastOrDefault(IsOpenBackground)?.TryAdd("paused_twice", true);
        if (name is not ("GCStart" or "GCEnd" or "GCHeapStats"))
            return;
        var fields = e.PayloadNames.Zip(e.Payload).ToDictionary(f => f.First, f => f.Second);
        fields["name"] = name;
        // GCHeapStats has no number of its own, and follows its GCEnd on the same thread.
        if (name == "GCEnd")
            lastEnded[e.OSThreadId] = fields["Count"];
        else if (name == "GCHeapStats")
            fields["Count"] = lastEnded.GetValueOrDefault(e.OSThreadId);
        lock (events)
            events.Add(fields);
    }

    bool IsOpenBackground(Dictionary<string, object> start) =>
        1u.Equals(start.GetValueOrDefault("Type")) &&
        !events.Any(end => "GCEnd".Equals(end["name"]) && end["Count"].Equals(start["Count"]));

    public object[] Events()
    {
        lock (events)
            return events.Select(fields => new Dictionary<string, object>(fields)).ToArray();
    }
}

static class Collector
{
    static Node live;
    static object sink;
    static GCListener listener;

    static void Main(string[] args)
    {
        for (int i = new Arguments(args).Int(0, 300_000); i > 0; i--)
            live = new Node { Next = live };

        Workload.On("listen", _ => { listener = new GCListener(); });
        Workload.On("events", _ => listener.Events());
        // induce GENERATION [compacting]
        Workload.On("induce", a => Induce(a.Int(0), a.Count > 1));
        // small MEGABYTES, large MEGABYTES
        Workload.On("small", a => Allocate(a.Int(0) * 1024, 1000));
        Workload.On("large", a => Allocate(a.Int(0), 1 << 20));
        // pin COUNT
        Workload.On("pin", a => Pin(a.Int(0)));
        Workload.On("background", _ => Background());
        Workload.On("churn", _ => Churn());
        Workload.On("thin", _ => Thin());
        Workload.On("try-background", _ =>
        {
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            return Describe(GC.GetGCMemoryInfo(GCKind.Any));
        });
        Workload.On("region", _ =>
        {
            GC.TryStartNoGCRegion(100_000);
            GC.EndNoGCRegion();
        });
        Workload.Run();
    }

    static void Allocate(int count, int size)
    {
        for (int i = 0; i < count; i++)
            sink = new byte[size];
    }

    // Objects that survive, so that most of the time goes to the GC.
    static void Churn()
    {
        Node list = null;
        for (int i = 0; i < 500_000; i++)
            list = new Node { Next = list };
        sink = list;
    }

    // Drops every other node, which leaves the gaps that make a collection compact.
    static void Thin()
    {
        for (var node = (Node)sink; node != null; node = node.Next)
            node.Next = node.Next?.Next;
    }

    static void Pin(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GCHandle.Alloc(new byte[100], GCHandleType.Pinned);
            Allocate(1, 1000);
        }
    }

    static object Induce(int generation, bool compacting)
    {
        GC.Collect(generation, GCCollectionMode.Forced, blocking: true, compacting);
        return Describe(GC.GetGCMemoryInfo(GCKind.Any));
    }

    // Allocates for as long as a background collection lasts, so that young ones run inside it.
    static object Background()
    {
        static long Last(GCKind kind) => GC.GetGCMemoryInfo(kind).Index;

        long background = Last(GCKind.Background);
        while (Last(GCKind.Background) == background)
        {
            // The runtime may decide to block after all.
            long blocking = Last(GCKind.FullBlocking);
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            while (Last(GCKind.Background) == background && Last(GCKind.FullBlocking) == blocking)
                Allocate(1024, 1000);
        }
        return Describe(GC.GetGCMemoryInfo(GCKind.Background));
    }

    static object Describe(GCMemoryInfo info)
    {
        GCGenerationInfo[] generations = info.GenerationInfo.ToArray();
        return new
        {
            index = info.Index,
            generation = info.Generation,
            compacting = info.Compacted,
            promoted_bytes = info.PromotedBytes,
            pinned_objects = info.PinnedObjectsCount,
            pauses_ms = info.PauseDurations.ToArray().Select(pause => pause.TotalMilliseconds),
            before = generations.Select(g => g.SizeBeforeBytes),
            after = generations.Select(g => g.SizeAfterBytes),
            free = generations.Select(g => g.FragmentationAfterBytes),
        };
    }
}
