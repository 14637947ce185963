// build: aspnetcore
// A service with routes of every kind, which counts its requests by the route that it chose.
//
//   start SOCKET_PATH   answers with its URLs: `plain`, `tls` (HTTP/1.1 and 2) and `http2` (without TLS)
//   dawdle URL MS       sends the first request, and answers when building the routes pauses halfway
//   truth               the counts, by "METHOD ROUTE STATUS"; the route is "-" if there was none
//   hanging             the number of requests in GET /hang
//   http2 URL COUNT     sends that many requests to a URL, all at once
//   http1 URL COUNT     the same, one after another; answers with the time that each took
using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.AspNetCore.Routing;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Microsoft.Extensions.Logging;

namespace Routes;

public static class Program
{
    static readonly ConcurrentDictionary<string, int> counts = new();
    static readonly HttpClient http2Client = NewClient(HttpVersion.Version20);
    static readonly ManualResetEventSlim halfBuilt = new();
    static int hanging, buildPauseMs;

    static readonly string[] Templates =
    {
        "/", "/items", "/items/new", "/items/{id:int}", "/items/{id:guid}", "/items/{name}",
        "/items/{id:int}/parts/{part?}", "/Shop/{page:range(1,9)=1}", "/shop/{word:alpha:minlength(3)}",
        "/v{major:int}.{minor:int}/info", "/files/{name}.{extension?}", "/files/{**rest}",
        "/app/{*path:nonfile}", "/{tenant:length(2)}/items", "/flag/{on:bool}", "/code/{code:regex(^a\\d+$)}",
    };

    static void Main()
    {
        Workload.On("start", a => Start(a[0]));
        Workload.On("dawdle", a => Dawdle(a[0], a.Int(1)));
        Workload.On("truth", _ => counts);
        Workload.On("hanging", _ => Volatile.Read(ref hanging));
        Workload.On("http2", a => SendHttp2(a[0], a.Int(1)));
        Workload.On("http1", a => SendHttp1(a[0], a.Int(1)));
        Workload.Run();
    }

    static object Start(string socketPath)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        ListenOptions plain = null, tls = null, http2 = null;
        builder.Logging.ClearProviders();
        builder.WebHost.ConfigureKestrel(kestrel =>
        {
            kestrel.Listen(IPAddress.Loopback, 0, listen => plain = listen);
            kestrel.Listen(IPAddress.IPv6Loopback, 0, listen => (tls = listen).UseHttps(Certificate()));
            kestrel.Listen(IPAddress.Loopback, 0, listen => (http2 = listen).Protocols = HttpProtocols.Http2);
            kestrel.ListenUnixSocket(socketPath);
        });
        WebApplication app = builder.Build();
        app.Use(CountAsync);
        foreach (string template in Templates)
            app.MapGet(template, () => "ok");
        app.MapPost("/items", (HttpRequest request) => request.Body.CopyToAsync(System.IO.Stream.Null));
        app.Map("/status/{code:int}", (int code) => Results.StatusCode(code)).Add(_ => PauseBuild());
        app.MapGet("/wait/{ms}", (int ms) => Task.Delay(ms));
        app.MapGet("/hang", HangAsync);
        app.StartAsync().Wait();
        return new
        {
            plain = $"http://{plain.IPEndPoint}", tls = $"https://{tls.IPEndPoint}", http2 = $"http://{http2.IPEndPoint}",
        };
    }

    static void Dawdle(string url, int ms)
    {
        buildPauseMs = ms;
        NewClient(HttpVersion.Version11).GetAsync(url);
        halfBuilt.Wait();
    }

    static void PauseBuild()
    {
        halfBuilt.Set();
        Thread.Sleep(buildPauseMs);
    }

    static Task CountAsync(HttpContext context, RequestDelegate next)
    {
        context.Response.OnStarting(() =>
        {
            string route = (context.GetEndpoint() as RouteEndpoint)?.RoutePattern.RawText ?? "-";
            counts.AddOrUpdate($"{context.Request.Method} {route} {context.Response.StatusCode}", 1, (_, n) => n + 1);
            return Task.CompletedTask;
        });
        return next(context);
    }

    static Task HangAsync()
    {
        Interlocked.Increment(ref hanging);
        return Task.Delay(Timeout.Infinite);
    }

    static X509Certificate2 Certificate() =>
        new CertificateRequest("CN=routes", ECDsa.Create(ECCurve.NamedCurves.nistP256), HashAlgorithmName.SHA256)
            .CreateSelfSigned(DateTimeOffset.Now.AddDays(-1), DateTimeOffset.Now.AddDays(1));

    static HttpClient NewClient(Version version)
    {
        var handler = new SocketsHttpHandler();
        handler.SslOptions.RemoteCertificateValidationCallback = (_, certificate, _, _) => certificate.Subject == "CN=routes";
        return new(handler) { DefaultRequestVersion = version, DefaultVersionPolicy = HttpVersionPolicy.RequestVersionExact };
    }

    static void SendHttp2(string url, int count) =>
        Task.WhenAll(Enumerable.Range(0, count).Select(_ => http2Client.GetStringAsync(url))).Wait();

    static double[] SendHttp1(string url, int count)
    {
        using HttpClient client = NewClient(HttpVersion.Version11);
        return Enumerable.Range(0, count).Select(_ =>
        {
            long began = Stopwatch.GetTimestamp();
            client.GetStringAsync(url).Wait();
            return Stopwatch.GetElapsedTime(began).TotalMilliseconds;
        }).ToArray();
    }
}
