// Async calls that wait for ever, in every way that the class library offers.
//
//   park SHAPE COUNT   starts COUNT calls of Shapes.SHAPE, and returns once all are suspended
//   block COUNT        COUNT calls that each block a thread in Task.Result; answers with the tids
//   starve COUNT       stops the thread pool, and then completes what COUNT calls wait for
//   churn COUNT        keeps COUNT chains coming and going, and the collector busy
//   listen             answers with the port that the shapes of sockets connect to
using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Net.Sockets;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;

namespace Parked;

public class Warehouse
{
    readonly SemaphoreSlim doors = new(0);
    readonly Dictionary<int, TaskCompletionSource> deliveries = new();

    public async Task EnterAsync()
    {
        await doors.WaitAsync();
        doors.Release();
    }

    public Task Expect() => (deliveries[deliveries.Count] = new()).Task;
}

public static class Shapes
{
    static readonly SemaphoreSlim Gate = new(0);
    static readonly List<TaskCompletionSource<int>> Promises = new();
    static readonly Channel<int> Empty = Channel.CreateUnbounded<int>();
    static readonly Channel<int> Full = Channel.CreateBounded<int>(1);
    static readonly Warehouse Depot = new();
    static readonly List<Socket> Sockets = new();
    static readonly HttpClient Client = new(new SocketsHttpHandler { MaxConnectionsPerServer = 2, UseProxy = false })
        { Timeout = Timeout.InfiniteTimeSpan };

    public static readonly SemaphoreSlim Turnstile = new(0);
    public static IPEndPoint Server;

    static async Task Sleep() => await Task.Delay(TimeSpan.FromDays(1));

    public static async Task Delay() => await Task.Delay(TimeSpan.FromDays(1));
    public static async Task Nested() => await Sleep();
    public static async Task Semaphore() => await Gate.WaitAsync();
    public static async Task TimedSemaphore() => await Gate.WaitAsync(TimeSpan.FromDays(1));
    public static async Task FieldSemaphore() => await Depot.EnterAsync();
    public static async Task Read() => await Empty.Reader.ReadAsync();
    public static async Task Delivery() => await Depot.Expect();
    public static async Task Abandoned() => await new TaskCompletionSource().Task;
    public static async Task WhenAll() => await Task.WhenAll(Sleep(), Sleep(), Sleep());
    public static async Task WhenAny() => await Task.WhenAny(Depot.EnterAsync(), Task.Delay(TimeSpan.FromDays(1)));
    public static async Task Timed() => await Sleep().WaitAsync(TimeSpan.FromDays(1));
    public static async Task Pooled() => await PooledSleep();
    public static async Task Generic() => await new Shelf<string>().FetchAsync<int>();
    public static async Task Starved() => await Turnstile.WaitAsync();
    public static async Task Yielded() => await Task.Yield();
    public static async Task Get() => await Client.GetAsync($"http://localhost:{Server.Port}/");
    public static async void Void() => await Sleep();

    public static async Task SecondAwait()
    {
        await Task.CompletedTask;
        await Sleep();
    }

    public static async Task Write()
    {
        Full.Writer.TryWrite(0);
        await Full.Writer.WriteAsync(1);
    }

    public static async Task Promise()
    {
        Promises.Add(new());
        await Promises[^1].Task;
    }

    public static async Task Iterate()
    {
        await foreach (int _ in Numbers()) { }
    }

    public static async Task Run()
    {
        var started = new TaskCompletionSource<Task>();
        Task unwrapped = started.Task.Unwrap();
        started.SetResult(Sleep());
        await unwrapped;
    }

    public static async Task Receive()
    {
        var socket = new Socket(SocketType.Stream, ProtocolType.Tcp);
        Sockets.Add(socket);
        socket.Connect(Server);
        await socket.ReceiveAsync(new byte[1].AsMemory(), SocketFlags.None);
    }

    static readonly List<Task> Circles = new();

    public static Task Cycle()
    {
        var go = new TaskCompletionSource();
        var self = new Task[1];
        Circles.Add(self[0] = AwaitSelf(go.Task, self));
        go.SetResult();
        return self[0];
    }

    static async Task AwaitSelf(Task go, Task[] self)
    {
        await go;
        await self[0];
    }

    static async IAsyncEnumerable<int> Numbers()
    {
        yield return 1;
        await Sleep();
    }

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
    static async ValueTask PooledSleep() => await Sleep();

    class Shelf<T>
    {
        public async ValueTask<U> FetchAsync<U>()
        {
            await Sleep();
            return default;
        }
    }

    public static async Task Blocking(Task go, Action<int> tell)
    {
        await go;
        tell(Workload.Tid);
        Legacy();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Legacy() => Count().Result + 1;

    static async Task<int> Count()
    {
        await Gate.WaitAsync();
        return 0;
    }

    public static async Task Restless()
    {
        for (;;)
            await Briefly();
    }

    static async Task Briefly()
    {
        GC.KeepAlive(new byte[20000]);
        await Task.Delay(20);
    }
}

public static class Program
{
    static readonly Socket listener = new(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);

    static void Main()
    {
        Workload.On("park", a => Park(a[0], a.Int(1)));
        Workload.On("block", a => Block(a.Int(0)));
        Workload.On("starve", a => Starve(a.Int(0)));
        Workload.On("churn", a => Park(nameof(Shapes.Restless), a.Int(0)));
        Workload.On("collect", _ => GC.Collect());
        Workload.On("listen", _ =>
        {
            listener.Bind(new IPEndPoint(IPAddress.Loopback, 0));
            listener.Listen(1000);
            return (Shapes.Server = (IPEndPoint)listener.LocalEndPoint).Port;
        });
        Workload.Run();
    }

    static void Park(string shape, int count)
    {
        MethodInfo method = typeof(Shapes).GetMethod(shape);
        for (int i = 0; i < count; i++)
            method.Invoke(null, null);
    }

    // Each call is resumed by a thread of its own, and then blocks that thread.
    static List<int> Block(int count) => Enumerable.Range(0, count).Select(_ =>
    {
        var go = new TaskCompletionSource();
        int tid = 0;
        Task call = Caller(go.Task, id => Volatile.Write(ref tid, id));
        var thread = new Thread(go.SetResult) { IsBackground = true };
        thread.Start();
        SpinWait.SpinUntil(() => Volatile.Read(ref tid) != 0 && thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin));
        return tid;
    }).ToList();

    static async Task Caller(Task go, Action<int> tell) => await Shapes.Blocking(go, tell);

    static void Starve(int count)
    {
        using var taken = new ManualResetEventSlim();
        ThreadPool.SetMinThreads(1, 1);
        ThreadPool.SetMaxThreads(1, 1);
        ThreadPool.QueueUserWorkItem(_ => { taken.Set(); Thread.Sleep(Timeout.Infinite); });
        taken.Wait();
        Park(nameof(Shapes.Yielded), count);
        Park(nameof(Shapes.Starved), count + 1);
        Shapes.Turnstile.Release(count);
    }
}
