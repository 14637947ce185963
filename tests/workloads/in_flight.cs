// build: aspnetcore
// A web service whose requests stay in flight, and a client for the protocols that tests lack.
//
//   serve PROTOCOL               http1, tls or http2; answers with its URL
//   send COUNT METHOD PATH       starts COUNT requests to it, and returns
//   repeat COUNT METHOD PATH     COUNT clients each send that, again and again
//   cancel                       gives up the requests that were sent
//   release                      lets those of /orders/{id} end
//   truth                        its own count of the requests in flight, and of the time in /mix
using System;
using System.Diagnostics;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Runtime.CompilerServices;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Microsoft.Extensions.Logging;

namespace InFlight;

public static class Handlers
{
    public static readonly SemaphoreSlim Gate = new(0);
    static readonly SemaphoreSlim Never = new(0);
    public static long FirstTicks, SecondTicks;

    public static async Task<int> Order(int id)
    {
        await Gate.WaitAsync();
        return id;
    }

    static async Task Wait() => await Never.WaitAsync();

    public static async Task Brief() => await Task.Delay(2);

    public static async Task Fan() => await Task.WhenAll(Wait(), Wait());

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Sleep() => Thread.Sleep(Timeout.Infinite);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Legacy() => Wait().Wait();

    // With fixed delays all requests would march in step, and a sample would see only one phase.
    public static async Task Mix()
    {
        long began = Stopwatch.GetTimestamp();
        await Task.Delay(Random.Shared.Next(35, 106));
        long between = Stopwatch.GetTimestamp();
        await Task.Delay(Random.Shared.Next(15, 46));
        Interlocked.Add(ref FirstTicks, between - began);
        Interlocked.Add(ref SecondTicks, Stopwatch.GetTimestamp() - between);
    }
}

public static class Program
{
    static HttpClient client;
    static CancellationTokenSource sent = new();
    static int inFlight;

    static void Main()
    {
        ThreadPool.SetMinThreads(16, 16);
        Workload.On("serve", a => Serve(a[0]));
        Workload.On("send", a => Start(a.Int(0), () => Send(a[1], a[2])));
        Workload.On("repeat", a => Start(a.Int(0), async () => { for (;;) await Send(a[1], a[2]); }));
        Workload.On("cancel", _ => Interlocked.Exchange(ref sent, new()).Cancel());
        Workload.On("release", _ => { Handlers.Gate.Release(100000); });
        Workload.On("collect", a => GC.Collect(a.Int(0, 2)));
        Workload.On("truth", _ => new
        {
            in_flight = Volatile.Read(ref inFlight),
            first_ms = Interlocked.Read(ref Handlers.FirstTicks) * 1000 / Stopwatch.Frequency,
            second_ms = Interlocked.Read(ref Handlers.SecondTicks) * 1000 / Stopwatch.Frequency,
        });
        Workload.Run();
    }

    static void Start(int count, Func<Task> call)
    {
        for (int i = 0; i < count; i++)
            call();
    }

    static async Task Send(string method, string path)
    {
        var request = new HttpRequestMessage(new HttpMethod(method), path)
            { Version = client.DefaultRequestVersion, VersionPolicy = HttpVersionPolicy.RequestVersionExact };
        (await client.SendAsync(request, sent.Token)).Dispose();
    }

    static X509Certificate2 SignOwnCertificate() =>
        new CertificateRequest("CN=localhost", ECDsa.Create(ECCurve.NamedCurves.nistP256), HashAlgorithmName.SHA256)
            .CreateSelfSigned(DateTimeOffset.Now.AddDays(-1), DateTimeOffset.Now.AddDays(1));

    static string Serve(string protocol)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.Logging.SetMinimumLevel(LogLevel.Critical);
        builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, 0, listen =>
        {
            listen.Protocols = protocol == "http2" ? HttpProtocols.Http2 : HttpProtocols.Http1;
            if (protocol == "tls")
                listen.UseHttps(SignOwnCertificate());
        }));
        WebApplication app = builder.Build();
        app.Use(async (context, next) =>
        {
            Interlocked.Increment(ref inFlight);
            try { await next(context); }
            finally { Interlocked.Decrement(ref inFlight); }
        });
        app.MapMethods("/orders/{id}", new[] { "GET", "DELETE" }, Handlers.Order);
        app.MapPost("/fan", Handlers.Fan);
        app.MapGet("/sleep", Handlers.Sleep);
        app.MapGet("/legacy", Handlers.Legacy);
        app.MapGet("/brief", Handlers.Brief);
        app.MapGet("/mix", Handlers.Mix);
        app.Map("/ping", () => "pong");
        app.StartAsync().Wait();

        var handler = new SocketsHttpHandler { UseProxy = false };
        handler.SslOptions.RemoteCertificateValidationCallback = (_, _, _, _) => true;
        client = new HttpClient(handler)
        {
            BaseAddress = new Uri(app.Urls.First()),
            DefaultRequestVersion = protocol == "http2" ? HttpVersion.Version20 : HttpVersion.Version11,
            Timeout = Timeout.InfiniteTimeSpan,
        };
        Send("GET", "/ping").Wait();
        return app.Urls.First();
    }
}
