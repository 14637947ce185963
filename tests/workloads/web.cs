// build: aspnetcore
// A web service on the loopback address. "start" answers with its URL.
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.Logging;

namespace Web;

public record Line(string Product, int Quantity, decimal Price);

public static class Program
{
    static readonly Regex product = new(@"^[a-z]+-\d+$", RegexOptions.Compiled);
    static long requests;

    static void Main()
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.Logging.ClearProviders();
        builder.WebHost.UseUrls("http://127.0.0.1:0");
        WebApplication app = builder.Build();
        app.MapGet("/orders", Orders);
        app.MapGet("/fail", Fail);
        app.MapGet("/block", Block);

        Workload.On("start", _ => { app.StartAsync().Wait(); return app.Urls.First(); });
        Workload.On("collect", _ => GC.Collect());
        Workload.On("requests", _ => Interlocked.Read(ref requests));
        Workload.Run();
    }

    static async Task<IResult> Orders()
    {
        Interlocked.Increment(ref requests);
        await Task.Yield();
        return Results.Json(Enumerable.Range(1, 30)
            .Select(n => new Line($"item-{n}", n % 7, n * 1.25m))
            .Where(line => product.IsMatch(line.Product))
            .OrderBy(line => line.Quantity).ToList());
    }

    static async Task<IResult> Fail()
    {
        Interlocked.Increment(ref requests);
        try { await Charge(); }
        catch (TimeoutException) { }
        return Results.Ok();
    }

    static async Task Charge()
    {
        await Task.Yield();
        throw new TimeoutException();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static IResult Block()
    {
        Interlocked.Increment(ref requests);
        Task.Delay(5).Wait();
        return Results.Ok();
    }
}
