// build: aspnetcore Npgsql=8.0.9 StackExchange.Redis=2.8.41 Pipelines.Sockets.Unofficial=2.2.8
// build: Grpc.Net.Client=2.71.0 Grpc.Net.Common=2.71.0 Grpc.Core.Api=2.71.0
// build: Grpc.AspNetCore.Server=2.71.0 Yarp.ReverseProxy=2.3.0 System.IO.Hashing=8.0.0
// The client libraries that services use, on the loopback address.
//
//   postgres PORT POOL_SIZE [FOLDER]   then  query COUNT MS; FOLDER is that of a Unix socket
//   redis PORT                         then  get COUNT, subscribe CHANNEL, messages
//   grpc URL                           then  call COUNT MS
//   serve-grpc, serve-http, proxy URL  each answers with its URL; HTTP has GET /wait/{ms}
//
// query, get and call start COUNT calls at once and return. `pending` counts those that have not
// ended. `join` waits for them, and gives the time that each took and the number that failed.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Grpc.Core;
using Grpc.Net.Client;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Logging;
using Npgsql;
using StackExchange.Redis;

namespace Clients;

public class Ledger(string host, int port, int poolSize)
{
    readonly NpgsqlDataSource source = NpgsqlDataSource.Create(
        $"Host={host};Port={port};Username=postgres;Maximum Pool Size={poolSize};Timeout=0;Command Timeout=0");

    public async Task QueryAsync(int milliseconds)
    {
        await using NpgsqlConnection connection = await source.OpenConnectionAsync();
        await using var command = new NpgsqlCommand($"SELECT pg_sleep({milliseconds} / 1000.0)", connection);
        await command.ExecuteNonQueryAsync();
    }
}

public class Sessions(int port)
{
    readonly ConnectionMultiplexer redis = ConnectionMultiplexer.Connect(
        $"127.0.0.1:{port},asyncTimeout=600000,syncTimeout=600000,connectTimeout=60000,keepAlive=600");
    int messages;

    public int Messages => Volatile.Read(ref messages);

    public async Task GetAsync() => await redis.GetDatabase().StringGetAsync("session");

    public void Subscribe(string channel) => redis.GetSubscriber()
        .Subscribe(RedisChannel.Literal(channel), (_, _) => Interlocked.Increment(ref messages));
}

// What protoc would generate, for a method whose messages are plain bytes.
[BindServiceMethod(typeof(Stock), nameof(Bind))]
public abstract class Stock
{
    static readonly Marshaller<byte[]> Bytes = Marshallers.Create(bytes => bytes, bytes => bytes);

    public static readonly Method<byte[], byte[]> CheckMethod =
        new(MethodType.Unary, "shop.Stock", nameof(Check), Bytes, Bytes);

    public static void Bind(ServiceBinderBase binder, Stock service) =>
        binder.AddMethod(CheckMethod, service == null ? null : new UnaryServerMethod<byte[], byte[]>(service.Check));

    public abstract Task<byte[]> Check(byte[] request, ServerCallContext context);
}

public class StockService : Stock
{
    public override async Task<byte[]> Check(byte[] request, ServerCallContext context)
    {
        await Task.Delay(BitConverter.ToInt32(request));
        return request;
    }
}

public class StockClient(string url)
{
    readonly CallInvoker invoker = GrpcChannel.ForAddress(url).CreateCallInvoker();

    public async Task CheckAsync(int milliseconds) =>
        await invoker.AsyncUnaryCall(Stock.CheckMethod, null, default, BitConverter.GetBytes(milliseconds));
}

public static class Program
{
    static readonly List<Task<double>> calls = new();
    static Ledger ledger;
    static Sessions sessions;
    static StockClient stock;

    static void Main()
    {
        Workload.On("postgres", a => { ledger = new(a.Count > 2 ? a[2] : "127.0.0.1", a.Int(0), a.Int(1)); });
        Workload.On("query", a => Begin(a.Int(0), () => ledger.QueryAsync(a.Int(1))));
        Workload.On("redis", a => { sessions = new(a.Int(0)); });
        Workload.On("get", a => Begin(a.Int(0), sessions.GetAsync));
        Workload.On("subscribe", a => sessions.Subscribe(a[0]));
        Workload.On("messages", _ => sessions.Messages);
        Workload.On("grpc", a => { stock = new(a[0]); });
        Workload.On("call", a => Begin(a.Int(0), () => stock.CheckAsync(a.Int(1))));
        Workload.On("pending", _ => calls.Count(call => !call.IsCompleted));
        Workload.On("join", _ => Join());
        Workload.On("collect", _ => GC.Collect());

        Workload.On("serve-grpc", _ => Serve(HttpProtocols.Http2, services => services.AddGrpc(),
                                             app => app.MapGrpcService<StockService>()));
        Workload.On("serve-http", _ => Serve(HttpProtocols.Http1, _ => { },
                                             app => app.MapGet("/wait/{ms}", (int ms) => Task.Delay(ms))));
        Workload.On("proxy", a => Serve(HttpProtocols.Http1, services => services.AddHttpForwarder(),
                                        app => app.MapForwarder("/{**rest}", a[0])));
        Workload.Run();
    }

    static void Begin(int count, Func<Task> call)
    {
        for (int i = 0; i < count; i++)
            calls.Add(TimeAsync(call));
    }

    static async Task<double> TimeAsync(Func<Task> call)
    {
        long began = Stopwatch.GetTimestamp();
        await call();
        return Stopwatch.GetElapsedTime(began).TotalMilliseconds;
    }

    static object Join()
    {
        Task.WhenAll(calls).ContinueWith(_ => { }).Wait();
        var outcome = new
        {
            milliseconds = calls.Where(call => call.IsCompletedSuccessfully).Select(call => call.Result).ToList(),
            failed = calls.Count(call => !call.IsCompletedSuccessfully),
        };
        calls.Clear();
        return outcome;
    }

    static string Serve(HttpProtocols protocols, Action<IServiceCollection> add, Action<WebApplication> map)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.Logging.ClearProviders();
        builder.WebHost.UseUrls("http://127.0.0.1:0")
            .ConfigureKestrel(kestrel => kestrel.ConfigureEndpointDefaults(listen => listen.Protocols = protocols));
        add(builder.Services);
        WebApplication app = builder.Build();
        map(app);
        app.StartAsync().Wait();
        return app.Urls.First();
    }
}
