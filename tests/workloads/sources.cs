// Raises the events of EventSources: its own, the thread pool's and a Meter's.
using System;
using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;
using System.Threading;
using System.Threading.Tasks;

var described = new Described();
var sales = new Meter("Shop").CreateCounter<long>("sales");
Workload.On("enabled", _ => Shop.Log.IsEnabled());
Workload.On("raise", _ =>
{
    Shop.Log.Ordered("näme \U0001F600 \u001b[0m", -7, long.MinValue, ulong.MaxValue, 0.1, 2.5f, true,
                     new Guid("00112233-4455-6677-8899-aabbccddeeff"), (byte)200, (short)-300);
    Shop.Log.Closed();
    Shop.Log.Detail(3);
    described.Write("Basket", new { Owner = "ann", Full = true, Size = new { Width = 4, Height = 5 } });
    described.Picked(new[] { 1, 2, 3 }, "ann");
    described.Write("Undescribed", new { Items = new[] { 1 } }); // the runtime lists no field for this
});
Workload.On("flood", a => { for (int i = 0; i < a.Int(0); i++) Shop.Log.Noted(new string('x', 1000)); });
Workload.On("pool", _ => { using var done = new ManualResetEventSlim(); ThreadPool.QueueUserWorkItem(_ => done.Set()); done.Wait(); });
Workload.On("sell", _ => sales.Add(5));
Shop.Log.IsEnabled();
Workload.Run();

[EventSource(Name = "Shop-Orders")]
sealed class Shop : EventSource
{
    public static readonly Shop Log = new();

    [Event(1)]
    public void Ordered(string name, int count, long least, ulong most, double share, float weight, bool paid, Guid id, byte aisle, short floor) =>
        WriteEvent(1, name, count, least, most, share, weight, paid, id, aisle, floor);

    [Event(2)] public void Closed() => WriteEvent(2);
    [Event(3, Level = EventLevel.Verbose)] public void Detail(int number) => WriteEvent(3, number);
    [Event(4)] public void Noted(string note) => WriteEvent(4, note);
}

[EventSource(Name = "Shop-Described")]
sealed class Described : EventSource
{
    public Described() : base(EventSourceSettings.EtwSelfDescribingEventFormat) { }

    [Event(1)] public void Picked(int[] items, string by) => WriteEvent(1, items, by);
}
