// build: aspnetcore
// An order service that has the incidents people are paged for, and the service that it calls.
//
//   pricing              serves GET /price/{sku}?delay=MS, and answers with its URL
//   start PRICING_URL    serves GET /orders, and answers with its URL
//   begin INCIDENT, end INCIDENT
//   truth                the service's own counters
//
// `logging` hurts only if standard output is read slowly (40 KB/s). `syncasync` keeps the pool
// starved with 128 connections; with 32 it catches up within seconds. `stackoverflow` and
// `unhandled` kill the process.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net.Http;
using System.Net.Http.Json;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Channels;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Http;
using Microsoft.AspNetCore.Mvc;
using Microsoft.Extensions.Caching.Memory;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace Shop.Orders;

public enum Incident
{
    SlowDep, Timeouts, SyncAsync, Sockets, Semaphore, Tcs, CacheLeak, EventLeak, NativeLeak,
    TimerLeak, Finalizer, Regex, HotLinq, Logging, StackOverflow, Unhandled,
}

static class Incidents
{
    static readonly bool[] begun = new bool[Enum.GetValues<Incident>().Length];

    public static bool Has(Incident incident) => Volatile.Read(ref begun[(int)incident]);

    public static void Set(string name, bool on) =>
        Volatile.Write(ref begun[(int)Enum.Parse<Incident>(name, ignoreCase: true)], on);
}

public static class Program
{
    static void Main()
    {
        Workload.On("pricing", _ => StartPricing());
        Workload.On("start", a => StartOrders(new Uri(a[0])));
        Workload.On("begin", a => Incidents.Set(a[0], true));
        Workload.On("end", a => Incidents.Set(a[0], false));
        Workload.On("collect", _ => GC.Collect());
        Workload.On("truth", _ => new
        {
            in_flight = Volatile.Read(ref CorrelationMiddleware.InFlight),
            requests = Interlocked.Read(ref CorrelationMiddleware.Finished),
            timers = Timer.ActiveCount,
            queue = ThreadPool.PendingWorkItemCount,
            finalize_pending = GC.GetGCMemoryInfo().FinalizationPendingCount,
            descriptors = Directory.GetFileSystemEntries("/proc/self/fd").Length,
        });
        Workload.Run();
    }

    static WebApplicationBuilder NewBuilder()
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.WebHost.UseUrls("http://127.0.0.1:0");
        builder.Logging.SetMinimumLevel(LogLevel.Information)
            .AddFilter("Microsoft", LogLevel.Warning).AddFilter("System", LogLevel.Warning);
        return builder;
    }

    static string Start(WebApplication app)
    {
        app.StartAsync().Wait();
        return app.Urls.First();
    }

    static string StartPricing()
    {
        WebApplication app = NewBuilder().Build();
        app.MapGet("/price/{sku}", async (int sku, int delay) =>
        {
            await Task.Delay(delay);
            return new Price(sku, 9.99m + sku % 7, "EUR");
        });
        return Start(app);
    }

    static string StartOrders(Uri pricing)
    {
        WebApplicationBuilder builder = NewBuilder();
        builder.Services.AddControllers();
        builder.Services.AddMemoryCache();
        builder.Services.AddHttpClient<PricingClient>(client => client.BaseAddress = pricing);
        builder.Services.AddSingleton(Channel.CreateBounded<Order>(
            new BoundedChannelOptions(10000) { FullMode = BoundedChannelFullMode.DropOldest }));
        builder.Services.AddSingleton<CatalogEvents>();
        builder.Services.AddSingleton(typeof(Repository<>));
        builder.Services.AddScoped<OrderService>();
        builder.Services.AddHostedService<OutboxWorker>();
        WebApplication app = builder.Build();
        app.UseMiddleware<CorrelationMiddleware>();
        app.MapControllers();
        return Start(app);
    }
}

public record Price(int Sku, decimal Amount, string Currency);
public record Line(int Sku, string Name, int Quantity, decimal Unit);
public record Order(int Id, string Customer, List<Line> Lines, decimal Total);

public class CorrelationMiddleware(RequestDelegate next, ILogger<CorrelationMiddleware> log)
{
    public static int InFlight;
    public static long Finished;

    public async Task InvokeAsync(HttpContext context)
    {
        Interlocked.Increment(ref InFlight);
        context.Response.Headers["X-Correlation"] = Guid.NewGuid().ToString("N");
        try { await next(context); }
        catch (OperationCanceledException) { context.Response.StatusCode = 504; }
        catch (HttpRequestException) { context.Response.StatusCode = 502; }
        finally
        {
            Interlocked.Decrement(ref InFlight);
            Interlocked.Increment(ref Finished);
        }
        if (Incidents.Has(Incident.Logging))
            log.LogInformation("Handled {Path} -> {Status} {Headers}", context.Request.Path,
                               context.Response.StatusCode, new string('h', 400));
    }
}

[ApiController, Route("orders")]
public class OrdersController(OrderService service) : ControllerBase
{
    static int lastId;

    [HttpGet]
    public async Task<ActionResult<Order>> Get(CancellationToken cancel) =>
        await service.GetOrderAsync(Interlocked.Increment(ref lastId), cancel);
}

public class Repository<T> where T : class
{
    public async ValueTask<T> LoadAsync(int id, Func<int, T> make)
    {
        await Task.Yield();
        return make(id);
    }
}

public class CatalogEvents
{
    public event EventHandler Changed;

    public void Raise() => Changed?.Invoke(this, EventArgs.Empty);
}

public class PricingClient(HttpClient http)
{
    public async Task<Price> GetPriceAsync(int sku, CancellationToken cancel)
    {
        int delay = Incidents.Has(Incident.SlowDep) ? 1500
            : Incidents.Has(Incident.Timeouts) ? 300
            : Incidents.Has(Incident.SyncAsync) ? 200 : 10;
        HttpClient client = Incidents.Has(Incident.Sockets)
            ? new HttpClient { BaseAddress = http.BaseAddress } : http;
        return await client.GetFromJsonAsync<Price>($"/price/{sku}?delay={delay}", cancel);
    }
}

public class AuditEntry
{
    public int Id;
    public string Snapshot;
}

public class ReceiptHandle
{
    static readonly ManualResetEventSlim Flushed = new();
    readonly byte[] buffer = new byte[4000];

    ~ReceiptHandle()
    {
        if (Incidents.Has(Incident.Finalizer))
            Flushed.Wait();
    }
}

public class Category
{
    public Category Parent;
    public string Name;

    public string FullPath() => Parent == null ? Name : Parent.FullPath() + "/" + Name;
}

public class RefreshJob
{
    public Timer Timer;
    long ticks;

    public void Tick() => ticks += DateTime.UtcNow.Ticks;
}

public class OrderService
{
    static readonly ConcurrentDictionary<int, AuditEntry> Audit = new();
    static readonly SemaphoreSlim Reservations = new(4);
    static readonly ConcurrentBag<TaskCompletionSource> Pending = new();
    static readonly Regex Email = new(@"^([a-zA-Z0-9]+\.?)+@example\.com$");
    static readonly List<Line> Catalog =
        Enumerable.Range(0, 3000).Select(i => new Line(i, "Item " + i, i % 5, i)).ToList();

    readonly PricingClient pricing;
    readonly IMemoryCache cache;
    readonly Repository<Order> orders;
    readonly Channel<Order> outbox;
    readonly byte[] scratch;

    public OrderService(PricingClient pricing, IMemoryCache cache, Repository<Order> orders,
                        Channel<Order> outbox, CatalogEvents events)
    {
        (this.pricing, this.cache, this.orders, this.outbox) = (pricing, cache, orders, outbox);
        if (Incidents.Has(Incident.EventLeak))
        {
            scratch = new byte[8000];
            events.Changed += OnCatalogChanged;
        }
    }

    void OnCatalogChanged(object sender, EventArgs arguments) => scratch[0]++;

    public async Task<Order> GetOrderAsync(int id, CancellationToken cancel)
    {
        Order order = await orders.LoadAsync(id, MakeOrder);
        int tier = await cache.GetOrCreateAsync(order.Customer, entry =>
        {
            entry.AbsoluteExpirationRelativeToNow = TimeSpan.FromSeconds(30);
            return Task.FromResult(id % 3);
        });
        bool backtracks = Incidents.Has(Incident.Regex) && id % 20 == 0;
        ValidateCustomer(backtracks ? new string('a', 21) + "!" : order.Customer + "@example.com");
        if (Incidents.Has(Incident.Semaphore))
            await ReserveStockAsync(id);
        if (Incidents.Has(Incident.Tcs))
            await WaitForFraudCheckAsync();
        Price price = Incidents.Has(Incident.SyncAsync)
            ? LegacyPrice(id) : await PriceWithPolicyAsync(id, cancel);
        if (Incidents.Has(Incident.HotLinq))
        {
            var related = Catalog.Where(item => order.Lines.Any(line => line.Sku == item.Sku % 100))
                .OrderByDescending(item => item.Unit).ToList();
            tier += JsonSerializer.Deserialize<List<Line>>(JsonSerializer.Serialize(related)).Count;
        }
        order = order with { Total = order.Lines.Sum(line => line.Quantity * price.Amount) };
        if (Incidents.Has(Incident.CacheLeak))
            RememberForAudit(order);
        if (Incidents.Has(Incident.NativeLeak))
            RenderBarcode(id);
        if (Incidents.Has(Incident.TimerLeak))
            ScheduleRefresh();
        if (Incidents.Has(Incident.Finalizer))
            _ = new ReceiptHandle();
        if (Incidents.Has(Incident.StackOverflow))
        {
            var category = new Category { Name = "x" };
            category.Parent = category;
            category.FullPath();
        }
        if (Incidents.Has(Incident.Unhandled))
            NotifyWarehouse(order);
        await outbox.Writer.WriteAsync(order, cancel);
        return order;
    }

    static Order MakeOrder(int id) => new(id, "cust" + id % 1000, Enumerable.Range(0, 60)
        .Select(k => new Line(k, "Item " + k + " of order " + id, 1 + k % 3, 2.5m)).ToList(), 0);

    static bool ValidateCustomer(string mail) => Email.IsMatch(mail);

    // Every fiftieth order keeps its permit.
    async Task ReserveStockAsync(int id)
    {
        await Reservations.WaitAsync();
        if (id % 50 == 0)
            return;
        await Task.Delay(1);
        Reservations.Release();
    }

    async Task WaitForFraudCheckAsync()
    {
        var check = new TaskCompletionSource();
        Pending.Add(check);
        await check.Task;
    }

    Price LegacyPrice(int id) => pricing.GetPriceAsync(id, default).Result;

    async Task<Price> PriceWithPolicyAsync(int id, CancellationToken cancel)
    {
        if (!Incidents.Has(Incident.Timeouts))
            return await pricing.GetPriceAsync(id, cancel);
        using var timeout = CancellationTokenSource.CreateLinkedTokenSource(cancel);
        timeout.CancelAfter(100);
        return await pricing.GetPriceAsync(id, timeout.Token);
    }

    static void RememberForAudit(Order order) =>
        Audit[order.Id] = new AuditEntry { Id = order.Id, Snapshot = JsonSerializer.Serialize(order) };

    static void RenderBarcode(int id)
    {
        IntPtr pixels = Marshal.AllocHGlobal(8192);
        for (int offset = 0; offset < 8192; offset += 1024)
            Marshal.WriteByte(pixels, offset, (byte)id);
    }

    static void ScheduleRefresh()
    {
        var job = new RefreshJob();
        job.Timer = new Timer(_ => job.Tick(), null, 100, 100);
    }

    static async void NotifyWarehouse(Order order)
    {
        await Task.Delay(50);
        throw new InvalidOperationException($"Warehouse rejected order {order.Id}");
    }
}

public class OutboxWorker(Channel<Order> outbox, ILogger<OutboxWorker> log) : BackgroundService
{
    protected override async Task ExecuteAsync(CancellationToken cancel)
    {
        long published = 0;
        await foreach (Order order in outbox.Reader.ReadAllAsync(cancel))
        {
            JsonSerializer.SerializeToUtf8Bytes(order);
            if (++published % 5000 == 0)
                log.LogInformation("Published {Count} orders", published);
        }
    }
}
