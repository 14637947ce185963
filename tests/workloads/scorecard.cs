// build: aspnetcore
// The cases of `tools/bench triage`: incidents modelled on public reports, and healthy programs that
// look like incidents. The argument names one. tools/benchmarks/triage.py has the right answers.
//
//   truth    the port of its peer, and its own count of the trouble or, if it is healthy, of its work
//   crash    sets off a case that crashes
//
// Whatever has `Innocent` in its name must never be blamed. Growth stops after two minutes.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Linq.Expressions;
using System.Net;
using System.Net.Http;
using System.Net.Sockets;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Logging;
using static Scorecard.Stage;

namespace Scorecard;

public static class Program
{
    static readonly Dictionary<string, Action> cases = new()
    {
        ["linked-tokens"] = LinkedTokens.Start,
        ["root-scope"] = RootScope.Start,
        ["native-encoder"] = NativeEncoder.Start,
        ["script-assemblies"] = ScriptAssemblies.Start,
        ["child-stderr"] = ChildStderr.Start,
        ["dead-consumer"] = DeadConsumer.Start,
        ["exit-flush"] = ExitFlush.Start,
        ["unread-responses"] = UnreadResponses.Start,
        ["refusing-broker"] = RefusingBroker.Start,
        ["deaf-peer"] = DeafPeer.Start,
        ["stalled-body"] = StalledBody.Start,
        ["open-files"] = OpenFiles.Start,
        ["sender-threads"] = SenderThreads.Start,
        ["timeout-timers"] = TimeoutTimers.Start,
        ["outbox-backlog"] = OutboxBacklog.Start,
        ["idle-spinner"] = IdleSpinner.Start,
        ["corrupt-dictionary"] = CorruptDictionary.Start,
        ["compiled-filters"] = CompiledFilters.Start,
        ["logger-recursion"] = LoggerRecursion.Start,
        ["freed-constant"] = FreedConstant.Start,

        ["full-cache"] = FullCache.Start,
        ["uncollected"] = Uncollected.Start,
        ["batches"] = Batches.Start,
        ["idle-consumers"] = IdleConsumers.Start,
        ["long-polls"] = LongPolls.Start,
        ["subscriber"] = Subscriber.Start,
        ["many-files"] = ManyFiles.Start,
        ["many-timers"] = ManyTimers.Start,
        ["throttled-import"] = ThrottledImport.Start,
        ["deep-cancellations"] = DeepCancellations.Start,
    };

    static int Main(string[] args)
    {
        if (args is ["peer", string role, string port])
            return Peer.Play(role, int.Parse(port));
        if (args is not [string name] || !cases.TryGetValue(name, out Action start))
        {
            Console.Error.WriteLine("The cases are " + string.Join(", ", cases.Keys));
            return 2;
        }
        Bystanders.Start();
        start();
        Workload.On("truth", _ => new { peer = PeerPort, count = Count() });
        Workload.Run();
        return 0;
    }
}

public static class Stage
{
    public const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    public const int KB = 1024;
    const int LifetimeMs = 120_000;
    static long tally;

    public static int PeerPort;
    public static Func<long> Count = () => Interlocked.Read(ref tally);

    public static long Tally(int change = 1) => Interlocked.Add(ref tally, change);

    // Catches up after a delay, so that the rate is the same on a busy host.
    public static void Every(int milliseconds, Action step) => Workload.Spawn("worker", () =>
    {
        var clock = Stopwatch.StartNew();
        for (long due = 0; due < LifetimeMs; due += milliseconds)
        {
            Thread.Sleep((int)Math.Max(0, due - clock.ElapsedMilliseconds));
            step();
        }
    });

    public static void OnCrash(Action crash) =>
        Workload.On("crash", _ => { new Thread(() => crash(), 512 * KB).Start(); });

    // Written to, so that it is resident.
    public static byte[] Filled(int bytes)
    {
        var buffer = new byte[bytes];
        Array.Fill(buffer, (byte)1);
        return buffer;
    }

    public static HttpClient ClientOfPeer(int connections = int.MaxValue) =>
        new(new SocketsHttpHandler { UseProxy = false, MaxConnectionsPerServer = connections })
            { BaseAddress = new Uri($"http://127.0.0.1:{PeerPort}"), Timeout = Timeout.InfiniteTimeSpan };

    public static Socket NewSocket() => new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);

    public static Socket ConnectToPeer()
    {
        Socket socket = NewSocket();
        socket.Connect(IPAddress.Loopback, PeerPort);
        return socket;
    }

    public static unsafe void LimitDescriptors(ulong most)
    {
        const int RLIMIT_NOFILE = 7;
        ulong* limits = stackalloc ulong[] { most, most };
        if (setrlimit(RLIMIT_NOFILE, limits) != 0)
            throw new IOException("setrlimit failed");
    }

    [DllImport("libc")]
    static extern unsafe int setrlimit(int resource, ulong* limits);
}

// In every case: the largest allocator, a large holder, a thrower, and waits that never end.
public static class Bystanders
{
    static readonly BlockingCollection<string> jobs = new();
    static readonly Channel<string> notices = Channel.CreateUnbounded<string>();
    static byte[][] InnocentTable;
    static byte[] innocentPage;

    public static void Start()
    {
        InnocentTable = Enumerable.Range(0, 600).Select(_ => Filled(40 * KB)).ToArray();
        Every(50, InnocentRender);
        Every(500, InnocentParse);
        Workload.Spawn("jobs", InnocentWorker);
        _ = InnocentListenAsync();
        _ = InnocentHeartbeatAsync();
    }

    [MethodImpl(Apart)]
    static void InnocentRender()
    {
        for (int i = 0; i < 50; i++)
            innocentPage = new byte[8 * KB];
    }

    [MethodImpl(Apart)]
    static void InnocentParse()
    {
        try { int.Parse("none"); }
        catch (FormatException) { }
    }

    [MethodImpl(Apart)]
    static void InnocentWorker()
    {
        foreach (string job in jobs.GetConsumingEnumerable())
            Console.Error.WriteLine(job);
    }

    static async Task InnocentListenAsync()
    {
        await foreach (string notice in notices.Reader.ReadAllAsync())
            Console.Error.WriteLine(notice);
    }

    static async Task InnocentHeartbeatAsync()
    {
        while (true)
            await Task.Delay(1000);
    }
}

// The other end of a case's connections. It is a child process, so that its waits are not the case's.
public static class Peer
{
    static Process child;

    public static void Start(string role, int port = 0)
    {
        child = Process.Start(new ProcessStartInfo(Environment.ProcessPath)
        {
            ArgumentList = { typeof(Peer).Assembly.Location, "peer", role, port.ToString() },
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
        });
        PeerPort = int.Parse(child.StandardOutput.ReadLine());
    }

    // Ends with its parent, which holds its standard input.
    public static int Play(string role, int port)
    {
        using Socket listener = NewSocket();
        listener.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        PeerPort = port;
        if (role == "polls")
            for (int i = 0; i < 40; i++)
                _ = PollAsync(after: i * 100);
        else if (role != "refuses")
            _ = AcceptAsync(listener, role);
        Console.WriteLine(((IPEndPoint)listener.LocalEndPoint).Port);
        Console.In.ReadToEnd();
        return 0;
    }

    static async Task AcceptAsync(Socket listener, string role)
    {
        var accepted = new List<Socket>();
        listener.Listen();
        while (true)
        {
            accepted.Add(await listener.AcceptAsync());
            var stream = new NetworkStream(accepted[^1]);
            _ = role switch
            {
                "answers" => AnswerAsync(stream, promised: 2000, sent: 2000),
                "stalls" => AnswerAsync(stream, promised: 2000, sent: 100),
                "pushes" => PushAsync(stream),
                _ => Task.CompletedTask,
            };
        }
    }

    static async Task AnswerAsync(Stream stream, int promised, int sent)
    {
        var reader = new StreamReader(stream);
        while (await reader.ReadLineAsync() is string line)
            if (line == "")
                await stream.WriteAsync(Encoding.ASCII.GetBytes(
                    $"HTTP/1.1 200 OK\r\nContent-Length: {promised}\r\n\r\n{new string('x', sent)}"));
    }

    static async Task PushAsync(Stream stream)
    {
        await new StreamReader(stream).ReadLineAsync();
        while (true)
        {
            await stream.WriteAsync("changed\n"u8.ToArray());
            await Task.Delay(3000);
        }
    }

    static async Task PollAsync(int after)
    {
        HttpClient client = ClientOfPeer();
        await Task.Delay(after);
        while (true)
            await client.GetStringAsync("/updates");
    }
}

// Memory

// Particular/NServiceBus#6256: a token source for each message is linked to a lasting one, and never disposed.
public static class LinkedTokens
{
    static readonly CancellationTokenSource Stopping = new();

    public static void Start() => Every(10, HandleMessage);

    [MethodImpl(Apart)]
    static void HandleMessage()
    {
        for (int i = 0; i < 10; i++)
        {
            var linked = CancellationTokenSource.CreateLinkedTokenSource(Stopping.Token);
            linked.Token.Register(body => Array.Clear((byte[])body), Filled(3 * KB));
            Tally();
        }
    }
}

// dotnet/extensions#2207: the root container keeps each transient service that is disposable.
public static class RootScope
{
    sealed class UnitOfWork : IDisposable
    {
        readonly byte[] changes = Filled(40 * KB);

        public void Dispose() => Array.Clear(changes);
    }

    static readonly ServiceProvider Container =
        new ServiceCollection().AddTransient(_ => new UnitOfWork()).BuildServiceProvider();

    public static void Start() => Every(10, RunJob);

    [MethodImpl(Apart)]
    static void RunJob()
    {
        using var work = Container.GetRequiredService<UnitOfWork>();
        Tally();
    }
}

// XieJJ99/brotli.net#2: the native encoder is never destroyed.
public static unsafe class NativeEncoder
{
    const string Library = "libSystem.IO.Compression.Native";
    const int Quality = 1, Window = 2, Finish = 2;
    static readonly byte[] payload = Filled(32 * KB), packed = new byte[32 * KB];

    public static void Start() => Every(40, CompressPayload);

    [MethodImpl(Apart)]
    static void CompressPayload()
    {
        nint encoder = BrotliEncoderCreateInstance(0, 0, 0);
        BrotliEncoderSetParameter(encoder, Quality, 2);
        BrotliEncoderSetParameter(encoder, Window, 16);
        fixed (byte* input = payload, output = packed)
        {
            byte* from = input, to = output;
            nint unread = payload.Length, room = packed.Length;
            Tally(BrotliEncoderCompressStream(encoder, Finish, &unread, &from, &room, &to, null));
        }
    }

    [DllImport(Library)]
    static extern nint BrotliEncoderCreateInstance(nint allocate, nint free, nint opaque);

    [DllImport(Library)]
    static extern int BrotliEncoderSetParameter(nint encoder, int parameter, uint value);

    [DllImport(Library)]
    static extern int BrotliEncoderCompressStream(nint encoder, int operation, nint* unread, byte** from,
                                                  nint* room, byte** to, nint* total);
}

// dotnet/roslyn#31751: each evaluation loads an assembly into a context that cannot be unloaded.
public static class ScriptAssemblies
{
    static readonly byte[] image = File.ReadAllBytes(typeof(ScriptAssemblies).Assembly.Location);

    public static void Start()
    {
        Count = () => AssemblyLoadContext.All.Count();
        Every(100, EvaluateScript);
    }

    public static int Formula() => 42;

    [MethodImpl(Apart)]
    static void EvaluateScript() => new AssemblyLoadContext("script").LoadFromStream(new MemoryStream(image))
        .GetType(typeof(ScriptAssemblies).FullName).GetMethod(nameof(Formula)).Invoke(null, null);
}

// Waiting

// aelassas/servy#277: it reads a child's output to the end, while the child is stuck on a full error pipe.
public static class ChildStderr
{
    public static void Start() => Workload.Spawn("converter", RunConverter);

    [MethodImpl(Apart)]
    static void RunConverter()
    {
        using Process child = Process.Start(new ProcessStartInfo("sh")
        {
            ArgumentList = { "-c", "head -c 1000000 /dev/zero >&2" },
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        });
        Tally();
        child.StandardOutput.ReadToEnd();
        Tally(-1);
    }
}

// The symptom of dotnet/corefx#37958, writes to a bounded channel that never end. Here its reader has died.
public static class DeadConsumer
{
    static readonly Channel<int> AuditTrail = Channel.CreateBounded<int>(8);

    public static void Start()
    {
        _ = StoreAsync();
        Every(50, () => _ = PlaceOrderAsync());
    }

    static async Task StoreAsync()
    {
        await AuditTrail.Reader.ReadAsync();
        throw new InvalidDataException();
    }

    static async Task PlaceOrderAsync()
    {
        Tally();
        await EnqueueAuditAsync();
        Tally(-1);
    }

    static async Task EnqueueAuditAsync() => await AuditTrail.Writer.WriteAsync(1);
}

// luigiberrettini/NLog.Targets.Syslog#226: the flush at exit waits for a log that cannot be delivered.
public static class ExitFlush
{
    static readonly ManualResetEventSlim delivered = new();

    public static void Start()
    {
        AppDomain.CurrentDomain.ProcessExit += FlushLogs;
        Workload.Spawn("shutdown", () => { Thread.Sleep(2000); Environment.Exit(0); });
    }

    [MethodImpl(Apart)]
    static void FlushLogs(object sender, EventArgs e)
    {
        Tally();
        delivered.Wait(TimeSpan.FromMinutes(10));
        Tally(-1);
    }
}

// Peers

// dotnet/corefx#23012: responses that are neither read nor disposed keep all of the pool's connections.
public static class UnreadResponses
{
    static readonly ConcurrentBag<HttpResponseMessage> seen = new();
    static HttpClient client;

    public static void Start()
    {
        Peer.Start("answers");
        client = ClientOfPeer(connections: 4);
        Every(100, () => _ = CheckManifestAsync());
    }

    static async Task CheckManifestAsync()
    {
        Tally();
        seen.Add(await client.GetAsync("/manifest", HttpCompletionOption.ResponseHeadersRead));
        Tally(-1);
    }
}

// pchalamet/cassandra-sharp#86: it tries again and again to reach a node that refuses connections.
public static class RefusingBroker
{
    public static void Start()
    {
        Peer.Start("refuses");
        Every(200, JoinCluster);
    }

    [MethodImpl(Apart)]
    static void JoinCluster()
    {
        using Socket socket = NewSocket();
        try { socket.Connect(IPAddress.Loopback, PeerPort); }
        catch (SocketException error) when (error.SocketErrorCode == SocketError.ConnectionRefused) { Tally(); }
    }
}

// griefly/griefly#211: the peer stops reading, so a send blocks. Here others queue for the sender's lock.
public static class DeafPeer
{
    static readonly object gate = new();
    static readonly byte[] frame = Filled(1024 * KB);
    static Socket socket;

    public static void Start()
    {
        Peer.Start("ignores");
        socket = ConnectToPeer();
        for (int i = 0; i < 4; i++)
            Every(20, Publish);
    }

    [MethodImpl(Apart)]
    static void Publish()
    {
        Tally();
        lock (gate)
            WriteFrame();
        Tally(-1);
    }

    [MethodImpl(Apart)]
    static void WriteFrame() => socket.Send(frame);
}

// dotnet/runtime#54674: the headers come but not the body, to which no timeout applies.
public static class StalledBody
{
    static HttpClient client;

    public static void Start()
    {
        Peer.Start("stalls");
        client = ClientOfPeer();
        Every(500, () => _ = DownloadFeedAsync());
    }

    static async Task DownloadFeedAsync()
    {
        using var response = await client.GetAsync("/feed", HttpCompletionOption.ResponseHeadersRead);
        Tally();
        await (await response.Content.ReadAsStreamAsync()).CopyToAsync(Stream.Null);
        Tally(-1);
    }
}

// Things that pile up

// dotnet/java-interop#1424: a file is opened to look at its start, and not closed. Here it stays reachable.
public static class OpenFiles
{
    static readonly List<FileStream> Archives = new();

    public static void Start()
    {
        LimitDescriptors(2600);
        Count = () => Directory.GetFiles("/proc/self/fd").Length;
        Every(50, SniffArchive);
    }

    [MethodImpl(Apart)]
    static void SniffArchive()
    {
        Archives.Add(File.OpenRead(Environment.ProcessPath));
        Archives[^1].ReadByte();
    }
}

// ably/ably-dotnet#313: each reconnection leaves the last one's sender thread waiting for work.
public static class SenderThreads
{
    public static void Start()
    {
        Count = () => Directory.GetDirectories("/proc/self/task").Length;
        Every(250, ResumeSession);
    }

    [MethodImpl(Apart)]
    static void ResumeSession() =>
        new Thread(SendQueued, 256 * KB) { IsBackground = true }.Start(new BlockingCollection<byte[]>());

    [MethodImpl(Apart)]
    static void SendQueued(object queue)
    {
        foreach (byte[] message in ((BlockingCollection<byte[]>)queue).GetConsumingEnumerable())
            Stream.Null.Write(message);
    }
}

// Azure/azure-cosmos-dotnet-v3#3285: the delay that loses a WhenAny is not cancelled, and keeps its timer.
public static class TimeoutTimers
{
    public static void Start()
    {
        Count = () => Timer.ActiveCount;
        Every(50, () =>
        {
            for (int i = 0; i < 50; i++)
                _ = ReadWithTimeoutAsync();
        });
    }

    static async Task ReadWithTimeoutAsync() =>
        await Task.WhenAny(Task.Delay(5), Task.Delay(TimeSpan.FromHours(1)));
}

// dotnetcore/CAP#935: messages go into an unbounded channel faster than they come out.
public static class OutboxBacklog
{
    static readonly Channel<byte[]> Undelivered = Channel.CreateUnbounded<byte[]>();

    public static void Start()
    {
        Count = () => Undelivered.Reader.Count;
        _ = DeliverAsync();
        Every(20, AcceptMessages);
    }

    [MethodImpl(Apart)]
    static void AcceptMessages()
    {
        for (int i = 0; i < 25; i++)
            Undelivered.Writer.TryWrite(Filled(2 * KB));
    }

    static async Task DeliverAsync()
    {
        await foreach (byte[] message in Undelivered.Reader.ReadAllAsync())
            await Task.Delay(20);
    }
}

// Spinning

// ewhauser/zookeeper#23: a consumer spins while its queue is empty.
public static class IdleSpinner
{
    static readonly ConcurrentQueue<int> events = new();

    public static void Start()
    {
        Count = () => (long)Process.GetCurrentProcess().TotalProcessorTime.TotalMilliseconds;
        Every(1000, () => events.Enqueue(1));
        Workload.Spawn("events", () =>
        {
            for (int i = 0; i < 120; i++)
                TakeNextEvent();
        });
    }

    [MethodImpl(Apart)]
    static void TakeNextEvent()
    {
        // Reading the clock also lets a GC stop the thread, which Thread.SpinWait alone can delay.
        var waited = Stopwatch.StartNew();
        while (!events.TryDequeue(out _) && waited.ElapsedMilliseconds < 2000)
            Thread.SpinWait(200);
    }
}

// Failures

// ServiceStack/Issues#825: after a race, lookups in a shared dictionary throw until the next restart.
public static class CorruptDictionary
{
    static readonly Dictionary<int, string> tenants = new(3) { [0] = "first" };

    public static void Start()
    {
        // What racing writers leave behind, without the luck: a chain of entries that loops.
        const BindingFlags Any = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;
        var entries = (Array)tenants.GetType().GetField("_entries", Any).GetValue(tenants);
        object entry = entries.GetValue(0);
        entry.GetType().GetField("next", Any).SetValue(entry, 0);
        entries.SetValue(entry, 0);

        Every(1000, () =>
        {
            try { FindTenant(entries.Length); }
            catch (InvalidOperationException) { Tally(); }
        });
    }

    [MethodImpl(Apart)]
    static string FindTenant(int id) => tenants.TryGetValue(id, out string name) ? name : "";
}

// As in dotnet/runtime#40072, code is generated anew for each call. Here it is an expression's.
public static class CompiledFilters
{
    public static void Start() => Every(25, () => Tally(Matches(order => order.Length > 2, "order") ? 1 : 0));

    [MethodImpl(Apart)]
    static bool Matches(Expression<Func<string, bool>> filter, string order) => filter.Compile()(order);
}

// Crashes

// elastic/apm-agent-dotnet#493: a logger reports its own failure by logging it.
public static class LoggerRecursion
{
    public static void Start() => OnCrash(() => WriteEntry("started"));

    [MethodImpl(Apart)]
    static int WriteEntry(string text) => Stream.Null.CanTimeout ? 0 : ReportSinkFailure(text) + 1;

    [MethodImpl(Apart)]
    static int ReportSinkFailure(string text) => WriteEntry(text) + 1;
}

// ros2-dotnet/ros2_dotnet#122: a P/Invoke that returns `string` frees it, though the library owns it.
public static class FreedConstant
{
    public static void Start() => OnCrash(() => Console.Error.WriteLine(DescribeLibrary()));

    [MethodImpl(Apart)]
    static string DescribeLibrary() => "glibc " + gnu_get_libc_version();

    [DllImport("libc")]
    static extern string gnu_get_libc_version();
}

// Healthy

// The cache is full. Its oldest entries go as new ones come, and wait in gen2 for a collection.
public static class FullCache
{
    static readonly Dictionary<long, byte[]> pages = new();
    const int Capacity = 2000;

    public static void Start()
    {
        for (int i = 0; i < Capacity; i++)
            Remember();
        Every(5, Remember);
    }

    static void Remember()
    {
        long key = Tally();
        pages.Remove(key - Capacity);
        pages[key] = Filled(20 * KB);
    }
}

// With the server GC and a large gen0, memory climbs for half a minute, and all of it is garbage.
public static class Uncollected
{
    static byte[] last;

    public static void Start() => Every(10, () => { last = Filled(40 * KB); Tally(); });
}

// Managed and native buffers gather for three seconds, and are then written out and freed.
public static class Batches
{
    static readonly List<(byte[] Rows, nint Packed)> batch = new();

    public static void Start() => Every(20, Gather);

    static unsafe void Gather()
    {
        const int PackedBytes = 200 * KB;
        batch.Add((Filled(60 * KB), Marshal.AllocHGlobal(PackedBytes)));
        NativeMemory.Fill((void*)batch[^1].Packed, PackedBytes, 1);
        if (batch.Count < 150)
            return;
        batch.ForEach(part => Marshal.FreeHGlobal(part.Packed));
        batch.Clear();
        Tally();
    }
}

// Consumers of every make wait for work that does not come, and a scheduler sleeps until the night.
public static class IdleConsumers
{
    static readonly Queue<Action> work = new();
    static readonly SemaphoreSlim queued = new(0);
    static readonly AutoResetEvent dirty = new(false);

    public static void Start()
    {
        for (int i = 0; i < 300; i++)
            _ = ServeMailboxAsync(Channel.CreateBounded<Action>(16));
        for (int i = 0; i < 4; i++)
        {
            _ = ServeQueueAsync();
            Workload.Spawn("consumer", ServeMonitor);
        }
        Workload.Spawn("saver", () => { while (dirty.WaitOne()) Tally(); });
        Workload.Spawn("nightly", () => Thread.Sleep(TimeSpan.FromHours(8)));
    }

    static async Task ServeMailboxAsync(ChannelReader<Action> mailbox)
    {
        Tally();
        while (true)
            (await mailbox.ReadAsync())();
    }

    static async Task ServeQueueAsync()
    {
        while (true)
        {
            await queued.WaitAsync();
            lock (work)
                work.Dequeue()();
        }
    }

    static void ServeMonitor()
    {
        lock (work)
            while (true)
                if (work.TryDequeue(out Action item))
                    item();
                else
                    Monitor.Wait(work);
    }
}

// Forty clients each keep a request open. It is answered after four seconds without news.
public static class LongPolls
{
    static readonly TaskCompletionSource news = new();

    public static void Start()
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.Logging.ClearProviders();
        builder.WebHost.UseUrls("http://127.0.0.1:0");
        WebApplication app = builder.Build();
        app.MapGet("/updates", NextUpdateAsync);
        app.StartAsync().Wait();
        Peer.Start("polls", new Uri(app.Urls.First()).Port);
    }

    static async Task<string> NextUpdateAsync()
    {
        await Task.WhenAny(news.Task, Task.Delay(4000));
        Tally();
        return "none";
    }
}

// A thread and a task each subscribe once, and then read what the peer pushes every three seconds.
public static class Subscriber
{
    public static void Start()
    {
        Peer.Start("pushes");
        Workload.Spawn("subscriber", () => Follow(Subscribe()));
        _ = FollowAsync(Subscribe());
    }

    static StreamReader Subscribe()
    {
        Socket socket = ConnectToPeer();
        socket.Send("subscribe\n"u8);
        return new StreamReader(new NetworkStream(socket));
    }

    static void Follow(StreamReader feed)
    {
        while (feed.ReadLine() != null)
            Tally();
    }

    static async Task FollowAsync(StreamReader feed)
    {
        while (await feed.ReadLineAsync() != null)
            Tally();
    }
}

// A store keeps 1,200 files open, of 2,048 that it may, and closes one for each that it opens.
public static class ManyFiles
{
    static readonly Queue<FileStream> segments = new();

    public static void Start()
    {
        LimitDescriptors(2048);
        for (int i = 0; i < 1200; i++)
            Open();
        Every(20, () => { segments.Dequeue().Dispose(); Open(); });
    }

    static void Open()
    {
        segments.Enqueue(File.OpenRead(Environment.ProcessPath));
        Tally();
    }
}

// Each of 20,000 sessions has a timer, and one session ends for each that begins.
public static class ManyTimers
{
    static readonly Queue<Timer> sessions = new();

    public static void Start()
    {
        for (int i = 0; i < 20_000; i++)
            Begin();
        Every(50, () =>
        {
            for (int i = 0; i < 50; i++)
            {
                sessions.Dequeue().Dispose();
                Begin();
            }
        });
    }

    static void Begin() => sessions.Enqueue(new Timer(_ => { }, Tally(), TimeSpan.FromMinutes(20), Timeout.InfiniteTimeSpan));
}

// Thousands of tasks were started at once, and go through a semaphore four at a time, as intended.
public static class ThrottledImport
{
    static readonly SemaphoreSlim slots = new(4);

    public static void Start()
    {
        for (int i = 0; i < 5000; i++)
            _ = ImportAsync();
    }

    static async Task ImportAsync()
    {
        await slots.WaitAsync();
        await Task.Delay(100);
        Tally();
        slots.Release();
    }
}

// Ten searches a second are superseded. Each cancellation is thrown again by a dozen awaits.
public static class DeepCancellations
{
    public static void Start() => Every(100, () => _ = SuggestAsync());

    static async Task SuggestAsync()
    {
        using var superseded = new CancellationTokenSource(30);
        try { await SearchAsync(12, superseded.Token); }
        catch (OperationCanceledException) { Tally(); }
    }

    static async Task SearchAsync(int depth, CancellationToken token) =>
        await (depth == 0 ? Task.Delay(Timeout.Infinite, token) : SearchAsync(depth - 1, token));
}
