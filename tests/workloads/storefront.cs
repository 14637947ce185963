// A healthy ASP.NET Core service. Its ready line comes before it listens, and `port` after.
// build: net8 aspnetcore
using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.Extensions.Logging;

namespace Storefront;

public record Product(int Id, string Name, decimal Price);

public static class Program
{
    static void Main()
    {
        var port = new TaskCompletionSource<int>();
        Workload.On("port", _ => port.Task.Result);
        new Thread(() => { Workload.Run(); Environment.Exit(0); }).Start();

        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.Logging.SetMinimumLevel(LogLevel.Warning);
        builder.WebHost.UseUrls("http://127.0.0.1:0");
        WebApplication app = builder.Build();
        app.MapGet("/products/{page}", async (int page) =>
        {
            await Task.Delay(2);
            return Enumerable.Range(page * 20, 20).Select(id => new Product(id, $"item {id}", id * 1.5m));
        });
        app.Lifetime.ApplicationStarted.Register(() => port.SetResult(new Uri(app.Urls.First()).Port));
        app.Run();
    }
}
