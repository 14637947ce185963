// Things that pile up, and healthy programs that look as if they did. `begin NAME` starts one.
// Each stops short of hurting the host. A method with Innocent in its name is never the cause.
using System;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Piling;

public static class Program
{
    [DllImport("libc")] static extern int setrlimit(int resource, long[] limits);

    static readonly List<byte[]> Replies = new();
    static readonly byte[][] Recent = new byte[20_000][];
    static readonly List<object> Kept = new();
    static readonly ManualResetEvent Never = new(false);
    static volatile object sink;
    static long steps;

    static readonly Dictionary<string, Action> Cases = new()
    {
        ["list"] = () => Every(20, () => { KeepReplies(); RenderInnocently(); }),
        ["garbage"] = () => Every(20, RenderInnocently),
        ["turnover"] = () => { for (int i = 0; i < 200; i++) Replace(); Every(20, Replace); },
        ["finalizer"] = () => { DropSession(); GC.Collect(); Every(20, DropInnocentFrames); },
        ["finalizers"] = () => Every(20, () => { DropInnocentFrames(); RenderInnocently(); }),
        ["pins"] = Fragment,
        ["full"] = () => { FillHeap(); Every(50, RenderInnocently); },
        ["assemblies"] = () => Every(50, EmitRule),
        ["sockets"] = () => { setrlimit(7, new long[] { 2000, 2000 }); Every(40, () => { Connect(); ReadInnocently(); }); },
        ["files"] = () => Every(20, ReadInnocently),
        ["watchers"] = () => Every(300, Watch),
        ["threads"] = () => Every(150, StartListener),
        ["thread-limit"] = () => Every(100, () => { try { while (steps < 100) StartListener(); } catch (OutOfMemoryException) { } }),
        ["timers"] = () => Every(10, Schedule),
        ["queue"] = () => { ThreadPool.SetMinThreads(1, 1); ThreadPool.SetMaxThreads(1, 1); Every(5, Enqueue); },
    };

    static void Main()
    {
        Workload.On("begin", a => Cases[a[0]]());
        Workload.On("heap-limit", _ => GC.GetGCMemoryInfo().TotalAvailableMemoryBytes);
        Workload.On("assemblies", _ => AppDomain.CurrentDomain.GetAssemblies().Length);
        Workload.Run();
    }

    // By the clock, so that a busy host does not change the rate.
    static void Every(int ms, Action step) => Workload.Spawn("piler", () =>
    {
        for (long due = Environment.TickCount64, end = due + 60_000; due < end; due += ms)
        {
            step();
            Thread.Sleep((int)Math.Max(due + ms - Environment.TickCount64, 0));
        }
    });

    [MethodImpl(NoInlining)]
    static void KeepReplies() { for (int i = 0; i < 60; i++) Replies.Add(new byte[1000]); }

    [MethodImpl(NoInlining)]
    static void RenderInnocently() { for (int i = 0; i < 200; i++) sink = new string('x', 500); }

    [MethodImpl(NoInlining)]
    static void Replace() { for (int i = 0; i < 100; i++) Recent[steps++ % Recent.Length] = new byte[1000]; }

    sealed class Session { ~Session() => AwaitDrain(); }
    sealed class Frame { readonly byte[] pixels = new byte[8000]; ~Frame() => steps += pixels.Length; }

    [MethodImpl(NoInlining)] static void AwaitDrain() { Never.WaitOne(); steps++; }
    [MethodImpl(NoInlining)] static void DropSession() => new Session();
    [MethodImpl(NoInlining)] static void DropInnocentFrames() { for (int i = 0; i < 10; i++) new Frame(); }

    static void Fragment()
    {
        for (int i = 0; i < 1500; i++)
        {
            Replies.Add(new byte[50_000]);
            GCHandle.Alloc(new long[8], GCHandleType.Pinned);
        }
        GC.Collect();
        Replies.Clear();
        GC.Collect();
    }

    static void FillHeap()
    {
        while (GC.GetTotalMemory(false) < GC.GetGCMemoryInfo().TotalAvailableMemoryBytes * 0.91)
            Replies.Add(new byte[1 << 20]);
    }

    [MethodImpl(NoInlining)]
    static void EmitRule()
    {
        AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Rule" + steps), AssemblyBuilderAccess.Run);
        steps++;
    }

    static TcpListener listener;

    [MethodImpl(NoInlining)]
    static void Connect()
    {
        if (listener == null)
            (listener = new TcpListener(IPAddress.Loopback, 0)).Start();
        var socket = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
        socket.Connect(listener.LocalEndpoint);
        listener.AcceptSocket().Dispose();
        Kept.Add(socket);
    }

    [MethodImpl(NoInlining)]
    static void ReadInnocently() { for (int i = 0; i < 4; i++) File.OpenRead("/dev/null").Dispose(); }

    // The limit is shared with every other process of the user.
    [MethodImpl(NoInlining)]
    static void Watch()
    {
        if (Kept.Count < 60)
            Kept.Add(new FileSystemWatcher(AppContext.BaseDirectory) { EnableRaisingEvents = true });
    }

    [MethodImpl(NoInlining)]
    static void StartListener() { new Thread(Listen) { IsBackground = true }.Start(); steps++; }

    [MethodImpl(NoInlining)] static void Listen() { Thread.Sleep(Timeout.Infinite); steps++; }

    sealed class Job
    {
        public Timer Timer;
        public void Refresh(object state) => steps++;
    }

    static void Schedule() { var job = new Job(); job.Timer = new Timer(job.Refresh, null, 600_000, 600_000); }

    static void Enqueue() => ThreadPool.QueueUserWorkItem(Index, new byte[500]);

    static void Index(object page) => Thread.Sleep(50);
}
