// Raises every event that clrbpf offers, and can listen to them as well.
using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace RaiseEvents;

class Listener : EventListener
{
    public static long Keywords;
    public static EventLevel Level = EventLevel.Verbose;
    public static readonly List<object> Received = new();
    public static long LastMark;

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, Level, (EventKeywords)Keywords);
    }

    protected override void OnEventWritten(EventWrittenEventArgs data)
    {
        var fields = new Dictionary<string, object>();
        for (int i = 0; i < data.Payload.Count; i++)
            fields[data.PayloadNames[i]] = data.Payload[i] switch
            {
                IntPtr pointer => (ulong)pointer,
                Guid guid => guid.ToString(),
                object other => other,
                null => null,
            };
        lock (Received)
            Received.Add(new { name = data.EventName, tid = data.OSThreadId, level = (int)data.Level,
                               keywords = (long)data.Keywords, fields });
        // The runtime adds small amounts of its own.
        if (data.EventName == "IncreaseMemoryPressure" && Convert.ToInt64(fields["BytesAllocated"]) > 100_000)
            Volatile.Write(ref LastMark, Convert.ToInt64(fields["BytesAllocated"]));
    }
}

class Finalized
{
    public static int Count;
    ~Finalized() { Count++; }
}

class Box<T> { }

public static class Program
{
    static Listener listener;
    static object sink;
    static long marks = 100_000;

    static void Main()
    {
        Workload.On("listen", a => { Listener.Keywords = a.Int(0) | (long)a.Int(1) << 32; listener = new Listener(); });
        Workload.On("level", a => Listener.Level = (EventLevel)a.Int(0));
        Workload.On("raise", _ => Raise());
        Workload.On("mark", _ => Mark());
        Workload.On("received", _ => { lock (Listener.Received) return Listener.Received.ToArray(); });
        Workload.Run();
    }

    // An event of a known size, which tells where in each stream a round begins or ends.
    static object Mark()
    {
        long mark = ++marks;
        GC.AddMemoryPressure(mark);
        GC.RemoveMemoryPressure(mark);
        if (listener != null)
            SpinWait.SpinUntil(() => Volatile.Read(ref Listener.LastMark) == mark);
        return mark;
    }

    static void Raise()
    {
        Collect();
        GCHandle.Alloc(new object()).Free();
        for (int i = 0; i < 300; i++)
            sink = new byte[1000];
        sink = Activator.CreateInstance(typeof(Box<>).MakeGenericType(sink.GetType()));
        Throw();
        Contend();
        new ManualResetEvent(false).WaitOne(1);
        Compile();
        TierUp();
        WeakReference context = LoadAndUnload();
        for (int i = 0; i < 20 && (context.IsAlive || i < 4); i++)
            Collect();
    }

    static void Collect()
    {
        MakeGarbage();
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeGarbage() => new Finalized();

    static void Throw()
    {
        try
        {
            try { throw new InvalidOperationException("naïve \U0001F600"); }
            finally { sink = null; }
        }
        catch (Exception error) when (error.Message != null) { }
    }

    static void Contend()
    {
        var gate = new object();
        long before = Monitor.LockContentionCount;
        var waiter = new Thread(() => { lock (gate) { } });
        lock (gate)
        {
            waiter.Start();
            while (Monitor.LockContentionCount == before)
                Thread.Sleep(1);
            Thread.Sleep(10);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compile()
    {
        var method = new DynamicMethod("Generated", typeof(int), Type.EmptyTypes);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Ret);
        method.CreateDelegate<Func<int>>()();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Hot(int x) => x + 1;

    static void TierUp()
    {
        for (int round = 0; round < 12; round++)
        {
            for (int i = 0; i < 50; i++)
                Hot(i);
            Thread.Sleep(25);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference LoadAndUnload()
    {
        var context = new AssemblyLoadContext("plug-in", isCollectible: true);
        context.LoadFromAssemblyPath(typeof(Program).Assembly.Location)
            .GetType(typeof(Program).FullName).GetMethod("Hot").Invoke(null, new object[] { 1 });
        context.Unload();
        return new WeakReference(context);
    }
}
