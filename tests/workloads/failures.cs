// Ways to fail and to die, for triage. What has Innocent in its name must never be blamed.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Failures;

public static class Program
{
    static long total;
    static volatile string missing;

    static void Main()
    {
        Workload.On("overflow", _ => Die(() => ResolveAlias(0)));
        Workload.On("native-fault", _ => Die(MeasureLabel));
        Workload.On("wild-pointer", _ => Die(ReadHeader));
        Workload.On("fail-fast", _ => Die(CheckInvariants));
        Workload.On("async-void", _ => Die(FailAmidOthers));
        Workload.On("rethrow", a => Every(a.Int(0), () => HandleAsync().Wait()));
        Workload.On("corrupt", _ => Corrupt());
        Workload.On("bad-type", _ => Every(300, () => Survive(ReadSettings)));
        Workload.On("full-disk", _ => Every(300, () => Survive(AppendJournal)));
        Workload.On("regex", _ => Every(20, MatchRoute));
        Workload.On("reload", _ => Every(20, RunPlugIn));
        Workload.On("pollers", a => StartPollers(a.Int(0)));
        Workload.Run();
    }

    static void Every(int ms, Action body)
    {
        body();
        Workload.Spawn("failing", () => { for (;; Thread.Sleep(ms)) body(); });
    }

    static void Survive(Action body)
    {
        try { body(); }
        catch (Exception) { total++; }
    }

    // A null reference is a fault too, and one that the process gets over.
    static void Die(Action how) => Workload.Spawn("dying", () => { Survive(ProbeInnocently); how(); });

    [MethodImpl(NoInlining)] static void ProbeInnocently() => total += missing.Length;

    [MethodImpl(NoInlining)]
    static unsafe int LogInnocently(int hops)
    {
        byte* line = stackalloc byte[2000];
        return line[hops % 2000];
    }

    [MethodImpl(NoInlining)] static int ResolveAlias(int hops) => LogInnocently(hops) + ResolveAlias(hops + 1);

    [DllImport("libc")] static extern nint strlen(nint text);
    [MethodImpl(NoInlining)] static void MeasureLabel() => total += strlen(0x10000000);

    [MethodImpl(NoInlining)] static unsafe void ReadHeader() => total += *(long*)0x10000000;

    [MethodImpl(NoInlining)]
    static void CheckInvariants()
    {
        Environment.FailFast("the books do not balance");
        total++;
    }

    // Other failures come between its throw and the rethrow that ends the process.
    static void FailAmidOthers()
    {
        Task failed = FetchAsync();
        Survive(failed.Wait);
        for (int i = 0; i < 50; i++)
            Survive(ProbeInnocently);
        EscapeInnocently(failed);
    }

    static async void EscapeInnocently(Task failed) => await failed;

    // One failure, and four throws.
    static async Task FetchAsync() { await Task.Yield(); throw new TimeoutException("no reply"); }
    static async Task LoadInnocentlyAsync() => await FetchAsync();
    static async Task RenderInnocentlyAsync() => await LoadInnocentlyAsync();

    static async Task HandleAsync()
    {
        try { await RenderInnocentlyAsync(); }
        catch (TimeoutException) { total++; }
    }

    // Leaves what a race leaves: a chain of entries that leads back to itself.
    static void Corrupt()
    {
        var prices = new Dictionary<int, int> { [0] = 0 };
        const BindingFlags any = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;
        var entries = (Array)prices.GetType().GetField("_entries", any).GetValue(prices);
        object first = entries.GetValue(0);
        first.GetType().GetField("next", any).SetValue(first, 0);
        entries.SetValue(first, 0);
        Every(700, () => Survive(() => LookUpPrice(prices, entries.Length)));
    }

    [MethodImpl(NoInlining)]
    static void LookUpPrice(Dictionary<int, int> prices, int sku) => total += prices.ContainsKey(sku) ? 1 : 0;

    static class Settings
    {
        public static readonly int Port;
        static Settings() => Port = int.Parse("http");
    }

    [MethodImpl(NoInlining)] static void ReadSettings() => total += Settings.Port;

    [MethodImpl(NoInlining)]
    static void AppendJournal()
    {
        using var journal = new FileStream("/dev/full", FileMode.Open, FileAccess.Write, FileShare.ReadWrite, 0);
        journal.WriteByte(1);
    }

    [MethodImpl(NoInlining)]
    static void MatchRoute() => total += new Regex("^/a+/" + total, RegexOptions.Compiled).Match("/aa/1").Length + 1;

    public static int PlugIn() => 1;

    [MethodImpl(NoInlining)]
    static void RunPlugIn()
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        Type copy = context.LoadFromAssemblyPath(typeof(Program).Assembly.Location).GetType("Failures.Program");
        total += copy.GetMethod(nameof(PlugIn)).CreateDelegate<Func<int>>()();
        context.Unload();
    }

    // Healthy, and dear to watch.
    static void StartPollers(int count)
    {
        foreach (int _ in Enumerable.Range(0, count))
            new Thread(() => Descend(900), 256 << 10) { IsBackground = true }.Start();
    }

    [MethodImpl(NoInlining)]
    static int Descend(int depth)
    {
        while (depth == 0)
            Thread.Sleep(500);
        return Descend(depth - 1) + 1;
    }
}
