// One command for each way of waiting too long, and for healthy waits that look much the same.
// Each starts in the background. `serve` is the peer of those that take a port.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Net;
using System.Net.Http;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;

namespace Waiting;

public static class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    static readonly SemaphoreSlim Gate = new(1, 1), Work = new(0);
    static readonly ManualResetEventSlim Flushed = new(), Stopping = new();
    static readonly Channel<int> Outbox = Channel.CreateBounded<int>(4);
    static readonly BlockingCollection<int> Batches = new(4);
    static readonly List<TaskCompletionSource> Unanswered = new();
    static readonly HttpClient Http = NewClient(int.MaxValue), Narrow = NewClient(2);
    static readonly object Ledger = new();
    static readonly Mutex FileLock = new();
    static SpinLock spinLock = new(false);
    static long number;

    static void Main()
    {
        Workload.On("console-pipe", _ => { Workload.Spawn("setup", FillConsole); });
        Workload.On("child-pipe", _ => { Workload.Spawn("exporter", RunExport); });
        Workload.On("cctor", _ => Threads(3, UsePlugins));
        Workload.On("exit-handler", _ => { Workload.Spawn("leaver", Leave); });
        Workload.On("lost-permit", _ => Threads(4, ReadCache));
        Workload.On("full-queue", _ => Threads(1, QueueBatch));
        Workload.On("held-lock", _ => Threads(4, PostEntry));
        Workload.On("spin-lock", _ => Threads(4, HoldSpinLock));
        Workload.On("lost-mutex", _ => Threads(3, UpdateFile));
        Workload.On("lost-permit-async", _ => Loops(6, ReserveAsync));
        Workload.On("child-async", _ => Loops(1, ExportAsync));
        Workload.On("abandoned", _ => Loops(1, ConfirmAsync));
        Workload.On("full-channel", _ => Loops(1, PublishAsync));
        Workload.On("piling-up", _ => Threads(1, () => { Task.Run(AskAsync); Thread.Sleep(50); }));
        Workload.On("slow-peer", a => Loops(4, () => FetchAsync(Http, a.Int(0), 1200)));
        Workload.On("silent-peer", a => Loops(4, () => FetchAsync(Http, a.Int(0), 600_000)));
        Workload.On("narrow-pool", a => Loops(40, () => FetchAsync(Narrow, a.Int(0), 200)));
        Workload.On("refused", a => Loops(1, () => FetchAsync(Http, a.Int(0), 0)));
        Workload.On("churn", a => Loops(2, () => FetchOnceAsync(a.Int(0))));
        Workload.On("blocked-on-peer", a => Threads(3, () => Query(a.Int(0))));

        Workload.On("consumers", _ => Task.Run(StartConsumers).Wait());
        Workload.On("throttled", _ => Loops(8, TakeTurnAsync));
        Workload.On("long-poll", a => Loops(1, () => FetchAsync(Http, a.Int(0), 2000)));
        Workload.On("stages", _ => Threads(3, Forward));
        Workload.On("serve", _ => Serve());
        Workload.Run();
    }

    static void Threads(int count, Action step)
    {
        while (count-- > 0)
            Workload.Spawn("worker", () => { for (;; Thread.Sleep(1)) step(); });
    }

    static void Loops(int count, Func<Task> step)
    {
        while (count-- > 0)
            Task.Run(async () => { for (;; await Task.Delay(20)) await step(); });
    }

    [DllImport("libc")] static extern int pipe(int[] ends);
    [DllImport("libc")] static extern int dup2(int from, int to);

    // Standard error, since the answers need standard output.
    static void FillConsole()
    {
        var ends = new int[2];
        pipe(ends);
        dup2(ends[1], 2);
        Threads(4, Log);
    }

    [MethodImpl(Apart)]
    static void Log() { Console.Error.WriteLine(new string('.', 8000)); number++; }

    // Nobody reads what it writes, so it cannot end. It does once this process has.
    static Process StartExport() => Process.Start(
        new ProcessStartInfo("head", "-c 1000000 /dev/zero") { RedirectStandardOutput = true });

    [MethodImpl(Apart)]
    static void RunExport() { using Process child = StartExport(); child.WaitForExit(); }

    static async Task ExportAsync() { using Process child = StartExport(); await child.WaitForExitAsync(); }

    static class Plugins
    {
        public static int Count;

        static Plugins() => LoadAll();

        [MethodImpl(Apart)]
        static void LoadAll()
        {
            var loader = new Thread(() => Count++) { IsBackground = true };
            loader.Start();
            loader.Join();
            number++;
        }
    }

    [MethodImpl(Apart)]
    static void UsePlugins() => number += Plugins.Count;

    static void Leave()
    {
        AppDomain.CurrentDomain.ProcessExit += (_, _) => FlushOnExit();
        Thread.Sleep(200);
        Environment.Exit(0);
    }

    [MethodImpl(Apart)]
    static void FlushOnExit() { Flushed.Wait(); number++; }

    [MethodImpl(Apart)]
    static void ReadCache() { Gate.Wait(); if (number++ != 10) Gate.Release(); }

    [MethodImpl(Apart)]
    static void QueueBatch() { Batches.Add(1); number++; }

    [MethodImpl(Apart)]
    static void PostEntry() { lock (Ledger) AwaitFlush(); }

    [MethodImpl(Apart)]
    static void AwaitFlush() { Flushed.Wait(); number++; }

    [MethodImpl(Apart)]
    static void HoldSpinLock()
    {
        bool held = false;
        spinLock.Enter(ref held);
        Thread.Sleep(20);
        spinLock.Exit();
    }

    [MethodImpl(Apart)]
    static void UpdateFile() { FileLock.WaitOne(); if (number++ != 10) FileLock.ReleaseMutex(); }

    // It releases a semaphore, but not the one that it waits for.
    [MethodImpl(Apart)]
    static void Forward() { Work.Wait(); Gate.Release(); }

    static async Task ReserveAsync()
    {
        await Gate.WaitAsync();
        if (number++ != 10)
            Gate.Release();
    }

    static async Task TakeTurnAsync()
    {
        await Gate.WaitAsync();
        await Task.Delay(50);
        Gate.Release();
    }

    static async Task ConfirmAsync() => await new TaskCompletionSource().Task;

    static async Task PublishAsync() => await Outbox.Writer.WriteAsync(1);

    static async Task AskAsync()
    {
        var answer = new TaskCompletionSource();
        lock (Unanswered)
            Unanswered.Add(answer);
        await answer.Task;
    }

    static HttpClient NewClient(int connections) =>
        new(new SocketsHttpHandler { MaxConnectionsPerServer = connections, UseProxy = false });

    static async Task FetchAsync(HttpClient client, int port, int delayMs)
    {
        try { await client.GetStringAsync($"http://127.0.0.1:{port}/{delayMs}"); }
        catch (HttpRequestException) { await Task.Delay(200); }
    }

    static async Task FetchOnceAsync(int port)
    {
        using HttpClient client = NewClient(1);
        await FetchAsync(client, port, 20);
    }

    [MethodImpl(Apart)]
    static void Query(int port)
    {
        using var client = new TcpClient("127.0.0.1", port);
        client.GetStream().Write(Encoding.ASCII.GetBytes("GET /600000 HTTP/1.1\r\n\r\n"));
        number += client.GetStream().ReadByte();
    }

    // Threads that a pool worker starts have its name, unless they are given one.
    static void StartConsumers()
    {
        for (int i = 0; i < 4; i++)
        {
            new Thread(() => { for (;;) Work.Wait(); }) { IsBackground = true }.Start();
            Task.Run(async () => { for (;;) await Work.WaitAsync(); });
            Task.Run(async () => { for (;;) await Outbox.Reader.ReadAsync(); });
        }
        Workload.Spawn("batches", () => { for (;;) Batches.Take(); });
        Workload.Spawn("stopper", () => { Stopping.Wait(); number++; });
        var stopped = new TaskCompletionSource();
        Unanswered.Add(stopped);
        Task.Run(async () => await stopped.Task);
    }

    // Answers "GET /N" after N milliseconds.
    static int Serve()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        Task.Run(async () => { for (;;) _ = AnswerAsync(await listener.AcceptTcpClientAsync()); });
        return ((IPEndPoint)listener.LocalEndpoint).Port;
    }

    static async Task AnswerAsync(TcpClient client)
    {
        using var reader = new StreamReader(client.GetStream());
        byte[] answer = Encoding.ASCII.GetBytes("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        while (await reader.ReadLineAsync() is string line)
        {
            if (!line.StartsWith("GET /"))
                continue;
            await Task.Delay(int.Parse(line.Split(' ', '/')[2]));
            await client.GetStream().WriteAsync(answer, 0, answer.Length);
        }
    }
}
